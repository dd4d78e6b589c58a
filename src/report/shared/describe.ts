import { basename } from "node:path";
import { median } from "../../arrays.ts";
import { listed } from "../../data/table/words.ts";
import type { Comparison, VerifiedTask } from "../../journal/events.ts";
import { type Attempt, elapsed, fixedMetric, isScored, type RunState, type Scored } from "../../journal/state.ts";
import { margin } from "../../problem/comparison.ts";
import { gain, metricOf } from "../../problem/metrics/catalog.ts";
import { figure, oneLine, printable } from "../../text.ts";
import { scoring } from "../lines.ts";
import type { Row, ScoreChart, ScorePoint } from "./view.ts";

/** A goal is cut to `length`. */
export function describeTask(state: RunState, length = 300): string {
  const { task } = state;
  const what = printable(task.mode === "verified" ? describeProblem(task) : oneLine(task.goal, length));
  if (!fixedMetric(state)) return what;
  const mean = task.several && !task.custom ? "mean " : "";
  const weighted = task.weight === undefined ? "" : ` weighted by ${task.weight}`;
  return `${what} · ${printable(mean + task.metric + weighted)}, ${metricOf(task).better} is better`;
}

function describeProblem({ target, targets, several, split, data }: VerifiedTask): string {
  const what = targets ? `${several ? "" : "which of "}${listed(targets, 6)}` : target;
  return `${split?.kind === "forecast" ? "Forecast" : "Predict"} ${what} from ${basename(data)}`;
}

export function signed(value: number): string {
  return `${value < 0 ? "−" : "+"}${figure(Math.abs(value))}`;
}

/** An attempt is judged against its parent, or where that has no score, against the best before it. */
export function mainComparison({ outcome }: Scored): Comparison | undefined {
  return outcome.validation?.versusParent ?? outcome.validation?.versusBest;
}

export function ideaText({ idea }: Attempt, length = 200): string {
  return oneLine(printable(idea), length) || "No idea was stated";
}

/** The attempts that got a score, in the order that they did. */
export function scoredInOrder({ attempts }: RunState): Scored[] {
  return attempts.filter(isScored).sort((a, b) => (a.order ?? 0) - (b.order ?? 0));
}

export function scorePoint(attempt: Scored): ScorePoint {
  const { id, endedAfter = 0, outcome } = attempt;
  return [id, endedAfter, outcome.score, `#${id}  ${figure(outcome.score)}  ${ideaText(attempt, 48)}`];
}

export function attemptRow(attempt: Attempt, live: boolean): Row {
  const { id, source, move, outcome } = attempt;
  return {
    id,
    parent: "parent" in move ? move.parent : undefined,
    origin: { chat: move.kind, given: "given", builtin: "built-in", tuned: "tuned" }[source],
    idea: ideaText(attempt),
    status: outcome?.status ?? (live ? (attempt.waitsFor ? "queued" : "running") : "unfinished"),
    ...(isScored(attempt) && {
      score: figure(attempt.outcome.score),
      verdict: mainComparison(attempt)?.verdict,
      dot: scorePoint(attempt),
    }),
  };
}

export function scoreChart(state: RunState, now?: number): ScoreChart {
  const { metric } = state.task;
  const scored = scoredInOrder(state);
  const errors = scored.flatMap(({ outcome }) => outcome.validation?.versusBest?.noise ?? []);
  const noise = errors.length > 0 ? margin({ noise: median(errors) }) : undefined;
  const edge = axisLimit(state, scored, noise ?? 0);
  const caption = [
    `Each dot is an attempt's ${metric}, ${scoring(state)}, and the line is the best so far.`,
    noise === undefined
      ? scored.length > 1 && "Such scores have no measure of noise."
      : `The band of ±${figure(noise)} is the usual noise between two attempts: a dot inside it is probably a tie.`,
    edge !== undefined && "Triangles are far worse than the scale.",
  ];
  return {
    ...{ metric, higherIsBetter: metricOf(state.task).better === "higher", until: elapsed(state, now), noise, edge },
    caption: caption.filter(Boolean).join(" "),
  };
}

/** Three times as far from the best as the poorer attempts are, if any lies beyond that. */
function axisLimit({ best, task }: RunState, scored: Scored[], noise: number): number | undefined {
  if (!best) return undefined;
  const top = best.outcome.score;
  const behind = scored.map(({ outcome }) => gain(task, top, outcome.score)).sort((a, b) => a - b);
  // The way from the first score to the best is the story, so it always fits.
  const climb = gain(task, top, scored[0].outcome.score);
  const reach = Math.max(3 * behind[Math.floor(0.75 * (behind.length - 1))], 3 * noise, 1.1 * climb);
  if (reach === 0 || behind[behind.length - 1] <= reach) return undefined;
  return metricOf(task).better === "higher" ? top - reach : top + reach;
}
