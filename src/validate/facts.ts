// What the chat is told of an attempt beside its score.
import { sum } from "../arrays.ts";
import { quoted, rounded } from "../data/table/words.ts";
import { type Attempt, isScored, type RunState } from "../journal/state.ts";
import type { Facts, Importance } from "../problem/facts.ts";
import { gain } from "../problem/metrics/catalog.ts";
import { crossAnswers, type Evaluation, type Predictions, worstRows } from "../problem/scoring/index.ts";
import { classPhrases, percent, weakestTargets } from "../problem/scoring/weakest.ts";
import { figure, oneLine } from "../text.ts";
import type { Fold } from "./folds.ts";
import type { RunData } from "./run-data.ts";

const MOST = { importances: 10, added: 6, classes: 7, rows: 4, sifted: 500, cells: 8 };
/** A column with less than this share is not worth its words. */
const LEAST_SHARE = 0.005;

/** Only the chat reads facts, and it is told of its own attempts and of the leading built-in one. */
export function wantsFacts({ source }: Attempt, { wiring, best }: RunState): boolean {
  return source === "chat" || (source === "builtin" && wiring.chats.length > 0 && best !== undefined);
}

export async function gatherFacts(run: RunData, spelt: Set<string>, folds: Fold[], oof: Predictions): Promise<Facts> {
  const { evaluation, task } = run;
  const { importances, added } = readMoves(run, spelt, folds.at(-1)?.moves ?? []);
  const others = added.slice(MOST.added);
  const rest = { name: `the other ${others.length} together`, share: sum(others.map(({ share }) => share)) };
  const [target] = evaluation.labels.several ? weakestTargets(evaluation, oof) : [];
  const [part, own] = target ? [target.part, target.take(oof)] : [evaluation, oof];
  const answers = crossAnswers(part, own);
  const worst = task.share === "samples" ? await worstInWords(run, part, own, answers, importances) : [];
  return {
    fit: sum(folds.map(({ times }) => times.fit)) / folds.length,
    predict: sum(folds.map(({ times }) => times.predict)) / folds.length,
    importances: importances.filter(({ share }) => share >= LEAST_SHARE).slice(0, MOST.importances),
    added: others.length > 1 ? [...added.slice(0, MOST.added), rest] : added,
    classes: target ? [] : classPhrases(part, answers, task.share).others.slice(0, MOST.classes),
    worst: worst.map((phrase) => (target ? `${oneLine(target.name, 60)} ${phrase}` : phrase)),
  };
}

/** A script names its new columns, perhaps after cells. So under `--share schema` only those that the chat `spelt` are kept. */
function readMoves({ dataset, task }: RunData, spelt: Set<string>, moves: NonNullable<Fold["moves"]>) {
  const total = sum(moves.map(([, move]) => move));
  const inputs = new Set(dataset.inputs.map(({ name }) => name));
  const all = (total > 0 ? moves : [])
    .map(([name, move]) => ({ name, share: Math.round((1000 * move) / total) / 1000 }))
    .sort((a, b) => b.share - a.share);
  return {
    importances: all.filter(({ name }) => inputs.has(name)),
    added: all
      .filter(({ name }) => !inputs.has(name) && (task.share === "samples" || spelt.has(name)))
      .map(({ name, share }) => ({ name: oneLine(name, 60), share })),
  };
}

/** Each with the cells of the columns that matter most. */
async function worstInWords(
  { dataset }: RunData,
  evaluation: Evaluation,
  oof: Predictions,
  answers: Float64Array,
  importances: Importance[],
): Promise<string[]> {
  // The very worst are often all of the rarest class, so each class has at most half of the places.
  const worst = worstRows(evaluation, evaluation.rows, oof, answers, MOST.sifted)
    .filter(({ truth }, i, all) => all.slice(0, i).filter((other) => other.truth === truth).length < MOST.rows / 2)
    .slice(0, MOST.rows);
  const shares = new Map(importances.map(({ name, share }) => [name, share]));
  const columns = dataset.inputs
    .map((input, at) => ({ ...input, at, share: shares.get(input.name) ?? 0 }))
    .filter(({ role, link }) => role !== "file" && !link)
    .sort((a, b) => b.share - a.share)
    .slice(0, MOST.cells);
  if (worst.length === 0 || columns.length === 0) return [];
  const rows = await dataset.cells(worst.map(({ row }) => row));
  return worst.map(({ truth, answer, chance }, i) => {
    const cells = columns.map(({ name, role, at }) => {
      const cell = rows[i].cells[at];
      const words = role === "text" || role === "category";
      const length = role === "text" ? 240 / Math.max(2, columns.length) + 20 : 30;
      return `${oneLine(name, 40)}=${cell === null ? "blank" : words ? quoted(cell, length).toWellFormed() : cell}`;
    });
    const verdict =
      chance === undefined
        ? `is ${rounded(truth)}, got ${rounded(answer)}`
        : `is class ${truth} (given ${percent(chance)}), got ${answer}`;
    return `${verdict}: ${cells.join(", ")}`;
  });
}

/** Lines of a Markdown list. `brief` leaves out what differs little between like attempts. */
export function factsInWords({ outcome }: Attempt, brief = false): string {
  const facts = outcome?.status === "scored" ? outcome.validation?.facts : undefined;
  if (!facts) return "";
  const { importances, added, classes, worst, fit, predict } = facts;
  const shares = (columns: Importance[]) =>
    columns.map(({ name, share }) => `${oneLine(name, 60)} ${percent(share)}`).join(", ");
  const time = (seconds: number) => `${Number(seconds.toPrecision(2))} s`;
  return [
    importances.length > 0 && !(brief && added.length > 0) && `- Its predictions rest on: ${shares(importances)}.`,
    added.length > 0 && `- Its predictions rest on these added columns: ${shares(added)}.`,
    !brief && classes.length > 0 && `- Its other classes: ${classes.join("; ")}.`,
    !brief && worst.length > 0 && ["- Its worst rows:", ...worst].join("\n  - "),
    fit + predict >= 1 && `- A fold takes ${time(fit)} to fit and ${time(predict)} to predict.`,
  ]
    .filter(Boolean)
    .join("\n");
}

/** The same, briefly, of the best built-in candidate that has facts, under a line that names it. Empty until there is one. */
export function leaderInWords(state: RunState): string {
  const [leader] = state.attempts
    .filter(isScored)
    .filter(({ source, outcome }) => source === "builtin" && outcome.validation?.facts)
    .sort((a, b) => gain(state.task, b.outcome.score, a.outcome.score));
  if (!leader) return "";
  const { id, idea, outcome } = leader;
  const weak = outcome.validation?.weakest.join("; ");
  return [
    `A leading built-in model is attempt ${id} (${oneLine(idea, 120)}), with ${state.task.metric} ${figure(outcome.score)}.`,
    weak && `- It is weakest on: ${weak}.`,
    factsInWords(leader, true),
  ]
    .filter(Boolean)
    .join("\n");
}
