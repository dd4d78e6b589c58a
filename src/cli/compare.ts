import { z } from "zod";
import {
  checkAlike,
  compareSealed,
  FEWEST_ROWS,
  type Finished,
  type Judged,
  type Opened,
  readFinished,
  type Verdict,
  verdictOf,
} from "../app/compare.ts";
import { findRun } from "../app/folders.ts";
import { metricPython } from "../app/metric-file.ts";
import { where } from "../arrays.ts";
import { loadConfig } from "../config/config.ts";
import { loadEnvironment } from "../config/environment.ts";
import { readFlags, readKeys } from "../config/values.ts";
import { quoted } from "../data/table/words.ts";
import { answerFile } from "../deliver/predict.ts";
import { UserFault } from "../faults.ts";
import { margin } from "../problem/comparison.ts";
import { loadDataset } from "../problem/index.ts";
import { seenInFile } from "../problem/seen/seen.ts";
import { Terminal } from "../report/terminal.ts";
import { runFiles } from "../run-folder.ts";
import { counted, figure } from "../text.ts";
import { predictSetup } from "./predict.ts";

const compareFlags = z.object({ join: z.array(z.string()).default([]), ...readKeys });

/** Exits with 1 where there are too few rows to compare on. */
export async function compare(
  names: string[],
  file: string | undefined,
  given: Record<string, unknown>,
): Promise<number> {
  const flags = readFlags(compareFlags, given);
  const runs = names.map((name) => readFinished(findRun(name)));
  if (runs[0].folder === runs[1].folder) throw new UserFault(`Both names are of ${runs[0].name}. Name two runs.`);
  checkAlike(runs);
  const config = loadConfig(undefined);
  const terminal = new Terminal(process.stdout, loadEnvironment(config));
  try {
    const python = runs[0].state.task.custom && (await metricPython(config, terminal));
    const verdict = await (file === undefined ? onSealed(runs, python) : onFile(runs, file, flags, terminal));
    terminal.doing("");
    for (const line of verdict.scores ? inWords(runs, verdict, file) : tooFew(runs, verdict.rows, file))
      terminal.line(line);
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

async function onFile(
  runs: Finished[],
  file: string,
  flags: z.infer<typeof compareFlags>,
  terminal: Terminal,
): Promise<Verdict> {
  const setups = runs.map(({ folder }) => predictSetup(folder, file, flags, terminal));
  terminal.doing("Finding the rows that the runs have seen");
  const seen = await Promise.all(setups.map((one) => seenInFile(one.folder, file, one.reading, one.joins)));
  const unseen = where(seen[0].length, (row) => !seen[0][row] && !seen[1][row]);
  if (unseen.length < FEWEST_ROWS) return { rows: unseen.length };
  const left = seen[0].length - unseen.length;
  if (left > 0) terminal.line(`Left out ${counted(left, "row")} that a run has seen.`);

  const answered: Awaited<ReturnType<typeof answerFile>>[] = [];
  try {
    const sides = [];
    let rows = unseen;
    for (const setup of setups) {
      const one = await answerFile(setup);
      answered.push(one);
      const labelled = await one.labelled();
      const { target } = setup.state.task;
      if (!labelled) throw new UserFault(`${file} has no values of ${quoted(target)}. Give rows with their targets.`);
      const places = new Set(labelled.places);
      rows = rows.filter((row) => places.has(row));
      sides.push({ labelled, answers: one.answers });
    }
    for (const warning of new Set(sides.flatMap(({ labelled }) => labelled.warnings))) terminal.notice(warning);
    if (rows.length < FEWEST_ROWS) return { rows: rows.length };
    return verdictOf(sides.map(({ labelled, answers }) => labelled.measure(answers, rows)));
  } finally {
    for (const one of answered) one.close();
  }
}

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
  const why =
    rows >= FEWEST_ROWS
      ? `, and ${one.state.task.metric} gives no score on those`
      : rows > 0
        ? `, and ${FEWEST_ROWS} are needed`
        : "";
  if (file !== undefined) {
    return [
      `${file} has ${some} with a target that neither run has seen${why}.`,
      "Give a file of newer rows, with their targets.",
    ];
  }
  return [
    `There are ${some} that neither run has seen${why}. Their sealed scores are for different rows, so the gap between those says little.`,
    `Give a file of newer rows with their targets: nightfit compare ${one.name} ${other.name} FILE`,
    "Or search twice on one table with the same --seed and --sealed, which seals the same rows.",
  ];
}
