import { readFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { replaceFile } from "../files.ts";

const noteSchema = z.object({
  /** Where the tracker last found the run, and the experiment's id there. */
  url: z.url({ protocol: /^https?$/ }).optional(),
  workspace: z.string().optional(),
  experiment: z.string().optional(),
  /** The store that came home from the host: the MLflow that wrote it, and the experiment's id in it. */
  home: z.object({ version: z.string().regex(/^\d[\w.]*$/), experiment: z.string() }).optional(),
});

/** mlflow.json in a run's folder, by which its dashboard is found again. */
export type Note = z.infer<typeof noteSchema>;

export function readNote(folder: string): Note {
  try {
    return noteSchema.parse(JSON.parse(readFileSync(join(folder, "mlflow.json"), "utf8")));
  } catch {
    return {};
  }
}

export function amendNote(folder: string, change: Note): void {
  replaceFile(join(folder, "mlflow.json"), `${JSON.stringify({ ...readNote(folder), ...change })}\n`);
}
