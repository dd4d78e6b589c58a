import { readFileSync } from "node:fs";
import { runFiles } from "../run-folder.ts";
import type { Schema, Unseen } from "./types.ts";

/** What a run's stored table says of itself, without loading it. */
export function storedFacts(runFolder: string): { rows: number; schema: Schema; test: Unseen | null } {
  return JSON.parse(readFileSync(runFiles(runFolder).tableFacts, "utf8"));
}
