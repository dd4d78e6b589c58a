import type { ScriptTask } from "../journal/events.ts";
import type { RunState, Scored } from "../journal/state.ts";
import { figure } from "../text.ts";
import { code } from "./notebook-format.ts";
import {
  lineage,
  literal,
  notebookRequirements,
  OUTPUT,
  opening,
  paragraphs,
  plain,
  scriptCell,
} from "./notebook-text.ts";

/** The best script, run as it was in the night: as a program, in a folder of its own, with the data under `data/`. */
export function scriptCells(state: RunState, task: ScriptTask, best: Scored): object[] {
  const { data, metric } = task;
  const where =
    data && "remote" in data
      ? "The data was on the host. Run this notebook there, or point `DATA` at a copy."
      : "Change `DATA` if it has moved.";
  return [
    opening(state, `This notebook runs the script of attempt ${best.id} again.`, notebookRequirements(state, [best])),
    paragraphs(
      "## The data",
      data ? `The script reads \`data/\`, which is made of links. ${where}` : "The run had none.",
    ),
    code(data ? linkData("local" in data ? data.local : data.remote) : NO_DATA),
    paragraphs("## The script", `Attempt ${best.id}: ${plain(best.idea)}`, lineage(state, best)),
    scriptCell(`${OUTPUT}/script.py`, best.script),
    paragraphs(
      "## Train",
      `In the run it took ${Math.ceil(best.outcome.seconds)} s and printed ${plain(metric)} ${figure(best.outcome.score)}. That score is self-reported: nothing checked how the script computes it.`,
    ),
    code(RUN),
    paragraphs("## What it saved"),
    code('sorted(path.name for path in OUTPUT.iterdir() if path.name not in ("data", "script.py"))'),
  ];
}

const HEAD = `import os
from pathlib import Path

OUTPUT = Path("${OUTPUT}").absolute()`;

const NO_DATA = `${HEAD}
(OUTPUT / "data").mkdir(parents=True, exist_ok=True)`;

const linkData = (path: string) => `${HEAD}
DATA = Path(${literal(path)}).expanduser().absolute()
if not DATA.exists():
    raise FileNotFoundError(f"There is no {DATA}. Point DATA at the run's data.")

link = OUTPUT / "data" / DATA.name if DATA.is_file() else OUTPUT / "data"
link.parent.mkdir(parents=True, exist_ok=True)
link.unlink(missing_ok=True)
link.symlink_to(DATA)`;

const RUN = `os.chdir(OUTPUT)
try:
    %run script.py
finally:
    os.chdir(OUTPUT.parent)`;
