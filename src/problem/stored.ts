import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Unseen } from "./new-rows.ts";
import type { Schema } from "./types.ts";

/** What a run's stored table says of itself, without loading it. */
export function storedFacts(runFolder: string): { rows: number; schema: Schema; test: Unseen | null } {
  return JSON.parse(readFileSync(join(runFolder, "table", "dataset.json"), "utf8"));
}
