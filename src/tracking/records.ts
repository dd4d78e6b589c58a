// What MLflow is told of a run: pure functions of its state, so that saying it twice says the same.

import { basename } from "node:path";
import type { Usage } from "../chat/chat.ts";
import type { Delivery, Outcome } from "../journal/events.ts";
import { type Attempt, fixedMetric, isScored, type RunState, totalUsage, usageFor } from "../journal/state.ts";
import { inlineCode } from "../markdown.ts";
import { gain } from "../problem/metrics/catalog.ts";
import { whyUnscored } from "../report/lines.ts";
import { nightTitle } from "../report/shared/title.ts";
import { scoreKind } from "../report/summary.ts";
import { attemptName } from "../run-folder.ts";
import { figure } from "../text.ts";
import type { Pairs, Point, Status } from "./client.ts";

export const TAG = {
  /** On the parent and on each child. */
  run: "nightfit.run",
  kind: "nightfit.kind",
  attempt: "nightfit.attempt",
  /** On the parent: how many attempts are whole in MLflow, and how many finishes. */
  attempts: "nightfit.attempts",
  finishes: "nightfit.finishes",
  /** On the parent: the address of the last model that is whole. */
  model: "model_uri",
  /** A run's description, and on the parent a digest by which the user's own edit of that is known. */
  description: "mlflow.note.content",
  described: "nightfit.description",
  parent: "mlflow.parentRunId",
} as const;

const MAX_VALUE = 2000;
const MAX_PARAMS = 90;

const STATUS: Record<Outcome["status"], Status> = {
  scored: "FINISHED",
  failed: "FAILED",
  timeout: "FAILED",
  disqualified: "FAILED",
  stopped: "KILLED",
};

export type Ended = Attempt & { outcome: Outcome };

/** The run's id in a form that is safe inside a quoted search filter. */
export function runKey(state: RunState): string {
  return encodeURIComponent(state.id).replaceAll("'", "%27");
}

/** The metric's name in the few characters that MLflow takes: map@3 is map_at_3. */
export function metricKey({ task }: RunState): string {
  return task.metric
    .replace("@", "_at_")
    .replace(/[^\w.-]/g, "_")
    .slice(0, 200);
}

/** A search filter for the parent and its children. */
export function ofRun(state: RunState): string {
  return `tags.\`${TAG.run}\` = '${runKey(state)}'`;
}

export function parentRecord(state: RunState) {
  const { task, wiring, budget } = state;
  const { goal, mode, target, targets, weight, positive, group, order, sealed } = task;
  const joins = task.joins?.map(({ file }) => basename(file)).join(", ");
  const problem = { target, targets, weight, positive, joins, split: task.split?.kind, group, order, sealed };
  return {
    name: clip(nightTitle(state), 200),
    identity: { ...commonTags(state), [TAG.kind]: "night" },
    params: pairs({ goal, metric: fixedMetric(state), mode, seed: state.seed, ...problem }),
    // A resume may change these, and a param cannot be changed.
    tags: pairs({ chat: wiring.chats.join(", "), planner: wiring.planner, host: wiring.hosts.join(", "), budget }),
  };
}

export function attemptRecord(attempt: Ended, state: RunState) {
  const { id, outcome, move, source, idea } = attempt;
  const turn = attempt.turn === undefined ? undefined : state.turns[attempt.turn - 1];
  const scored = outcome.status === "scored" ? outcome : undefined;
  const settings = Object.entries({ ...attempt.params, ...outcome.params })
    .slice(0, MAX_PARAMS)
    .map(([key, value]) => [`hp.${key.replace(/[^\w.-]/g, "_").slice(0, 200)}`, value]);
  const end = attempt.endedAt ?? attempt.startedAt;
  const metrics = {
    [metricKey(state)]: scored?.score,
    spread: scored?.validation?.spread,
    seconds: outcome.seconds,
    peak_memory: outcome.peakMemory,
    gpu_memory: outcome.gpu?.memory,
    gpu_use: outcome.gpu?.busy,
    ...usageMetrics(usageFor(state, attempt)),
  };
  return {
    // The name is all of a row that a phone shows.
    name: clip(`${attemptName(id)} ${scored ? `(${figure(scored.score)}) ` : ""}${idea}`, 120).trim(),
    status: STATUS[outcome.status],
    end,
    tags: pairs({
      ...commonTags(state),
      [TAG.kind]: "attempt",
      [TAG.attempt]: id,
      status: outcome.status,
      idea,
      reason: "reason" in outcome ? outcome.reason : undefined,
      // A table shows its Markdown as it is, and the run's page renders it.
      [TAG.description]: "reason" in outcome ? inlineCode(clip(whyUnscored(outcome), 1000)) : undefined,
    }),
    params: pairs({
      attempt: id,
      source,
      move: move.kind,
      parent: "parent" in move ? move.parent : undefined,
      chat: turn?.chat,
      host: attempt.place.host,
      ...Object.fromEntries(settings),
    }),
    metrics: points(metrics, end, 0),
  };
}

/** The parent's points for these attempts, and the best score after them. That is its headline until there is a model. */
export function chart(attempts: Attempt[], state: RunState, bestBefore?: number) {
  const metric = metricKey(state);
  let best = bestBefore;
  const metrics = attempts.flatMap((attempt) => {
    const score = isScored(attempt) ? attempt.outcome.score : undefined;
    if (score !== undefined && (best === undefined || gain(state.task, score, best) > 0)) best = score;
    const values = { [metric]: best, [`best_${metric}`]: best, [`attempt_${metric}`]: score };
    return points(values, attempt.endedAt ?? attempt.startedAt, attempt.id);
  });
  return { metrics, best };
}

/** A night that ended without a model has failed. `last`: the program is ending. */
export function nightStatus({ delivery }: RunState, last: boolean): Status {
  if (!delivery) return last ? "KILLED" : "RUNNING";
  return delivery.files.includes("model") ? "FINISHED" : "FAILED";
}

/** From the journal, so that gaps filled the next day do not lengthen the night. */
export function endTime({ attempts, startedAt, searched = 0 }: RunState): number {
  return attempts.reduce((latest, { endedAt = 0 }) => Math.max(latest, endedAt), startedAt + searched);
}

export function finishRecord({ sealed, blend }: Delivery, state: RunState) {
  const metric = metricKey(state);
  const values = {
    [`sealed_${metric}`]: sealed?.score,
    [`sealed_${metric}_low`]: sealed?.low,
    [`sealed_${metric}_high`]: sealed?.high,
    [`blend_${metric}`]: blend?.score,
    ...usageMetrics(totalUsage(state.turns)),
  };
  // MLflow shows the point of the highest step, and of those the latest.
  const headline = points({ [metric]: blend?.score }, endTime(state) + state.finishes, state.attempts.length + 1);
  return {
    params: pairs({ metric: fixedMetric(state) }),
    metrics: [...points(values, endTime(state), state.finishes), ...headline],
    tags: pairs({
      [TAG.finishes]: state.finishes,
      stop: state.stop,
      members: blend?.members.map(({ attempt }) => attempt).join(", "),
      best_attempt: state.best?.id,
      sealed_reused: sealed?.reused,
    }),
  };
}

function commonTags(state: RunState): Pairs {
  return { [TAG.run]: runKey(state), scoring: scoreKind(state) };
}

function usageMetrics(usage: Usage | undefined): Record<string, number | undefined> {
  const { input, cached, output, usd } = usage ?? {};
  return { input_tokens: input, cached_tokens: cached, output_tokens: output, cost_usd: usd ?? undefined };
}

function points(values: Record<string, number | undefined>, timestamp: number, step: number): Point[] {
  return Object.entries(values).flatMap(([key, value]) =>
    value !== undefined && Number.isFinite(value) ? [{ key, value, timestamp, step }] : [],
  );
}

function pairs(values: Record<string, unknown>): Pairs {
  const given = Object.entries(values).filter(([, value]) => value !== undefined && value !== "");
  return Object.fromEntries(
    given.map(([key, value]) => [key, clip(typeof value === "string" ? value : JSON.stringify(value), MAX_VALUE)]),
  );
}

/** MLflow refuses half a surrogate pair, and PostgreSQL a NUL. */
export function clip(text: string, length: number): string {
  return text.slice(0, length).replace(/[\p{Cs}\0]/gu, "\uFFFD");
}
