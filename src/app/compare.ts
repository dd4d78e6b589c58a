// Two runs' models, row by row, on rows that neither was fitted or chosen on.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { where } from "../arrays.ts";
import { named } from "../data/table/words.ts";
import { UserFault } from "../faults.ts";
import { aligned } from "../files.ts";
import type { Comparison, VerifiedTask } from "../journal/events.ts";
import { readJournal } from "../journal/read.ts";
import type { RunState } from "../journal/state.ts";
import { shortPath } from "../paths.ts";
import type { Dataset } from "../problem/index.ts";
import type { Measure } from "../problem/metrics/catalog.ts";
import { type Evaluation, selectRows } from "../problem/scoring/evaluation.ts";
import { chooseRule, type Member, mix } from "../problem/scoring/index.ts";
import { measureRows, paired } from "../problem/scoring/score.ts";
import { matchRows } from "../problem/seen/match.ts";
import { joinedColumns, readSeen, rowFile, withScratch } from "../problem/seen/seen.ts";
import { storedFacts } from "../problem/stored.ts";
import { runFiles } from "../run-folder.ts";
import { readPredictions } from "../validate/records.ts";
import { openRunData } from "../validate/run-data.ts";

/** On fewer rows the noise itself cannot be measured. */
export const FEWEST_ROWS = 10;

export interface Finished {
  folder: string;
  name: string;
  state: RunState & { task: VerifiedTask };
  members: Member[];
}

export type Opened = Finished & { dataset: Dataset };

/** Without `scores` there were too few rows. A positive `difference` is in favour of the first run. */
export type Verdict = Judged | { rows: number; scores?: undefined };
export type Judged = Omit<Comparison, "attempt"> & { rows: number; scores: number[] };

export function readFinished(folder: string): Finished {
  const name = shortPath(folder);
  const state = readJournal(folder)?.state;
  if (state?.task.mode !== "verified") {
    throw new UserFault(
      `${name} is no verified run. Its scripts report their own scores, so there are no rows to compare on.`,
    );
  }
  if (!state.delivery)
    throw new UserFault(`${name} is not finished. Wait for it, or go on with: nightfit resume ${name}`);
  if (!state.delivery.blend) throw new UserFault(`${name} has no model to compare.`);
  return { folder, name, state: { ...state, task: state.task }, members: state.delivery.blend.members };
}

/** Throws unless a score means the same in both. */
export function checkAlike(runs: Finished[]): void {
  const [a, b] = runs.map(({ folder, state: { task } }) => {
    const { schema } = storedFacts(folder);
    const metricFile = task.custom && readFileSync(runFiles(folder).metricSource, "utf8");
    // Only these few change with which class is the positive one.
    const positive = task.custom || /^(f1|average_precision)$/.test(task.metric) ? schema.classes[1] : undefined;
    const facts: [string, string, unknown?][] = [
      ["target", named(task.targets ?? [task.target])],
      ["task", schema.classes.length > 0 ? "classes" : "values"],
      ["metric", task.metric, metricFile],
      ["positive class", task.kind === "binary" && positive ? named([positive]) : "none"],
      ["weight", task.weight === undefined ? "none" : named([task.weight])],
    ];
    return facts;
  });
  const at = a.findIndex(([, text, exact], i) => (exact ?? text.toLowerCase()) !== (b[i][2] ?? b[i][1].toLowerCase()));
  if (at < 0) return;
  const [first, second] = runs.map(({ name }) => name);
  const fix =
    at === 0 ? "" : `\nFor two that can, search again with the first one's task: nightfit run --from ${first}`;
  throw new UserFault(
    `The runs differ in their ${a[at][0]}: ${a[at][1]} in ${first}, and ${b[at][1]} in ${second}. So their scores cannot be compared.${fix}`,
  );
}

export function verdictOf([one, other]: (Measure & { evaluation: Evaluation })[]): Verdict {
  // Where only one run knows of groups, its larger units give the honest noise.
  const { evaluation } = other.evaluation.units.count < one.evaluation.units.count ? other : one;
  const rows = evaluation.y.length;
  if (!Number.isFinite(one.score + other.score)) return { rows };
  return { rows, scores: [one.score, other.score], ...paired(evaluation, one, other) };
}

/** On the rows that both sealed, as predicted by models that were fitted without them. */
export async function compareSealed(runs: Opened[]): Promise<Verdict> {
  const sides = runs.map((run, side) => {
    const { folder, state, dataset } = run;
    const data = openRunData(state.task, dataset, state.seed, folder);
    // What the other run sealed chose nothing there, so it did not reach this one by --from either.
    const inherits = state.from?.kind === "run" && state.from.id !== runs[1 - side].state.id;
    const seen = inherits ? readSeen(folder, dataset.labels.y.length) : undefined;
    return { ...run, data, unseen: where(data.sealed.length, (i) => !seen?.[data.sealed[i]]) };
  });
  if (sides.some(({ unseen }) => unseen.length === 0)) return { rows: 0 };
  const pairs = await withScratch(async (scratch) => {
    const [a, b] = await Promise.all(
      sides.map(({ dataset, data, unseen }, side) =>
        rowFile(
          dataset,
          join(scratch, `${side}.parquet`),
          unseen.map((i) => data.sealed[i]),
        ),
      ),
    );
    const { earlier = new Int32Array() } =
      (await matchRows(a, b, joinedColumns(...runs.map(({ dataset }) => dataset.schema)))) ?? {};
    const agreed = where(earlier.length, (row) => earlier[row] >= 0 && a.labels?.[earlier[row]] === b.labels?.[row]);
    return [agreed.map((row) => sides[0].unseen[earlier[row]]), agreed.map((row) => sides[1].unseen[row])];
  });
  if (pairs[0].length < FEWEST_ROWS) return { rows: pairs[0].length };

  // Runs of the first release kept only the predictions of their folds' models, and like must meet like.
  const kept = runs.every(({ folder }) => existsSync(runFiles(folder).sealedPredictions));
  const measured = sides.map(({ folder, data, members }, side) => {
    const { evaluation } = data;
    const { width } = evaluation;
    const blended = (part: "oof" | "sealed") =>
      mix(members.map(({ attempt, weight }) => ({ weight, predictions: readPredictions(data, attempt)[part] })));
    const all = kept ? new Float64Array(aligned(readFileSync(runFiles(folder).sealedPredictions))) : blended("sealed");
    const picked = new Float64Array(pairs[side].length * width).map(
      (_, i) => all[pairs[side][Math.floor(i / width)] * width + (i % width)],
    );
    const sample = selectRows(
      evaluation.labels,
      pairs[side].map((i) => data.sealed[i]),
    );
    const { score, influence } = measureRows(evaluation, sample, picked, chooseRule(evaluation, blended("oof")));
    return { score, influence, evaluation: { ...evaluation, ...sample } };
  });
  return verdictOf(measured);
}
