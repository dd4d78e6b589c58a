import { join } from "node:path";
import { replaceFile } from "../files.ts";
import { type Attempt, elapsed, messagesSent, type RunState, spent } from "../journal/state.ts";

export function summaryOf(state: RunState) {
  const { best, delivery, task } = state;
  return {
    stop: state.stop ?? null,
    finished: delivery !== undefined,
    metric: task.metric,
    verified: task.mode === "verified",
    scoring: task.mode === "verified" ? "verified" : "self-reported",
    messages: messagesSent(state),
    best: best ? { attempt: best.id, score: best.outcome.score } : null,
    sealed: delivery?.sealed ?? null,
    blend: delivery?.blend ?? null,
    seconds: Math.round(elapsed(state)) / 1000,
    spend: { usd: spent(state), ...usageOf(state, 1, state.turns.length) },
    attempts: state.attempts.map((attempt) => entryOf(state, attempt)),
    warnings: state.warnings,
  };
}

function entryOf(state: RunState, { id, source, move, idea, turn, outcome }: Attempt) {
  return {
    id,
    source,
    status: outcome?.status ?? "stopped",
    score: outcome?.status === "scored" ? outcome.score : null,
    move: move.kind,
    parent: "parent" in move ? move.parent : null,
    idea,
    seconds: outcome?.seconds ?? 0,
    ...(outcome && outcome.status !== "scored" && { reason: outcome.reason }),
    ...(turn !== undefined && usageOf(state, firstTurnFor(state, turn), turn)),
  };
}

/** An attempt's cost includes its plan, and the replies before it that held no script. */
function firstTurnFor(state: RunState, turn: number): number {
  let first = turn;
  while (first > 1 && state.turns[first - 2]?.reply?.reading.kind !== "script") first--;
  return first;
}

function usageOf(state: RunState, first: number, last: number) {
  const all = state.turns.slice(first - 1, last).flatMap((turn) => turn.reply?.usage ?? []);
  if (all.length === 0) return {};
  const total = (key: "input" | "cached" | "output" | "usd"): number =>
    all.reduce((sum, one) => sum + (one[key] ?? 0), 0);
  return {
    tokens: { input: total("input"), cached: total("cached"), output: total("output") },
    chatUsd: all.some((one) => one.usd === null) ? null : total("usd"),
  };
}

function messagesOf(state: RunState) {
  return state.turns
    .slice(0, messagesSent(state))
    .flatMap(({ id, chat, prompt, reply }) => [
      { message: id, chat, role: "user", content: prompt },
      ...(reply ? [{ message: id, chat, role: "assistant", content: reply.text }] : []),
    ]);
}

export function writeSummary(folder: string, state: RunState): void {
  replaceFile(join(folder, "summary.json"), `${JSON.stringify(summaryOf(state), null, 2)}\n`);
  replaceFile(join(folder, "messages.json"), `${JSON.stringify(messagesOf(state), null, 2)}\n`);
}
