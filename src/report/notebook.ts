import { saveNotebook } from "../edited-results.ts";
import type { RunState } from "../journal/state.ts";
import { notebook } from "./notebook-format.ts";
import { scriptCells } from "./notebook-script.ts";

/** Writes notebook.ipynb, which retrains the winner without nightfit. A run with no score has none. */
export async function writeNotebook(folder: string, state: RunState): Promise<string | undefined> {
  const { task, best } = state;
  if (!best) return undefined;
  const cells =
    task.mode === "script"
      ? scriptCells(state, task, best)
      : await (await import("./notebook-verified.ts")).verifiedCells(folder, state, task, best);
  return saveNotebook(folder, notebook(cells, state.host?.python));
}
