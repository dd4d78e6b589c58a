import { join } from "node:path";
import { replaceFile } from "../files.ts";
import type { RunState } from "../journal/state.ts";
import { notebook } from "./notebook-format.ts";
import { scriptCells } from "./notebook-script.ts";

/** Writes notebook.ipynb, which retrains the winner without nightfit. A run with no score has none. */
export async function writeNotebook(folder: string, state: RunState): Promise<void> {
  const { task, best } = state;
  if (!best) return;
  const cells =
    task.mode === "script"
      ? scriptCells(state, task, best)
      : await (await import("./notebook-verified.ts")).verifiedCells(folder, state, task, best);
  replaceFile(join(folder, "notebook.ipynb"), `${JSON.stringify(notebook(cells, state.host?.python), null, 1)}\n`);
}
