import { z } from "zod";
import { checkAlike, compareSealed, FEWEST_ROWS, type Finished, type Judged, type Opened, readFinished, type Verdict, verdictOf } from "../app/compare.ts";
import { findRun } from "../app/folders.ts";
import { metricPython } from "../app/metric-file.ts";
import { loadConfig } from "../config/config.ts";
import { loadEnvironment } from "../config/environment.ts";
import { readFlags, readKeys } from "../config/values.ts";
import { UserFault } from "../faults.ts";
import { margin } from "../problem/comparison.ts";
import { loadDataset } from "../problem/index.ts";
import { Terminal } from "../report/terminal.ts";
import { runFiles } from "../run-folder.ts";
import { counted, figure } from "../text.ts";

const compareFlags = z.object({ join: z.array(z.string()).default([]), ...readKeys });

/** Exits with 1 where there are too few rows to compare on. */
export async function compare(names: string[], file: string | undefined, given: Record<string, unknown>): Promise<number> {
  const flags = readFlags(compareFlags, given);
  const runs = names.map((name) => readFinished(findRun(name)));
  if (runs[0].folder === runs[1].folder) throw new UserFault(`Both names are of ${runs[0].name}. Name two runs.`);
  checkAlike(runs);
  const config = loadConfig(undefined);
  const terminal = new Terminal(process.stdout, loadEnvironment(config));
  try {
    const python = runs[0].state.task.custom && (await metricPython(config, terminal));
    const verdict = file === undefined ? await onSealed(runs, python) : await onFile(runs, file, flags, python, terminal);
    terminal.doing("");
    for (const line of verdict.scores ? inWords(runs, verdict, file) : tooFew(runs, verdict.rows, file)) terminal.line(line);
    return verdict.scores ? 0 : 1;
  } finally {
    terminal.close();
  }
}

async function onSealed(runs: Finished[], python: string | undefined): Promise<Verdict> {
  const opened: Opened[] = [];
  try {
    for (const run of runs) opened.push({ ...run, dataset: await loadDataset(runFiles(run.folder).table, python) });
    return await compareSealed(opened);
  } finally {
    for (const { dataset } of opened) dataset.close();
  }
}

//ONFILE

function inWords(runs: Finished[], verdict: Judged, file: string | undefined): string[] {
  const { rows, scores, difference } = verdict;
  const which = file === undefined ? "that both runs sealed" : `of ${file} that neither run has seen`;
  const ahead = runs[difference >= 0 ? 0 : 1].name;
  const sizes = `${figure(Math.abs(difference))}, and noise alone can make up to ${figure(margin(verdict))}`;
  return [
    `On ${counted(rows, "row")} ${which}:`,
    ...runs.map(({ name, state }, side) => `  ${state.task.metric} ${figure(scores[side])}  ${name}`),
    verdict.verdict !== "tie"
      ? `${ahead} is better, beyond the noise: it leads by ${sizes}.`
      : difference === 0
        ? "Neither is better: they score the same."
        : `Neither is better beyond the noise: ${ahead} leads by ${sizes}.`,
  ];
}

function tooFew([one, other]: Finished[], rows: number, file: string | undefined): string[] {
  const some = rows === 0 ? "no rows" : `only ${counted(rows, "row")}`;
  const why = rows >= FEWEST_ROWS ? `, and ${one.state.task.metric} gives no score on those` : rows > 0 ? `, and ${FEWEST_ROWS} are needed` : "";
  if (file !== undefined) {
    return [`${file} has ${some} with a target that neither run has seen${why}.`, "Give a file of newer rows, with their targets."];
  }
  return [
    `There are ${some} that neither run has seen${why}. Their sealed scores are for different rows, so the gap between those says little.`,
    `Give a file of newer rows with their targets: nightfit compare ${one.name} ${other.name} FILE`,
    "Or search twice on one table with the same --seed and --sealed, which seals the same rows.",
  ];
}
