import { join } from "node:path";

export { openRunData as openLayout, type RunData as Layout } from "./run-data.ts";

export function kept(folder: string, ...parts: string[]): string {
  return join(folder, "verified", ...parts);
}
