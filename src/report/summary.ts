import { join } from "node:path";
import { replaceFile } from "../files.ts";
import { type Attempt, elapsed, messagesSent, type RunState, spent } from "../journal/state.ts";
import { usageFor, usageOf } from "../journal/usage.ts";
import { runSplit } from "../problem/split-choice.ts";

export function summaryOf(state: RunState) {
  const { best, delivery, task } = state;
  return {
    stop: state.stop ?? null,
    finished: delivery !== undefined,
    metric: task.metric,
    verified: task.mode === "verified",
    scoring: task.mode === "verified" ? "verified" : "self-reported",
    split: task.mode === "verified" ? runSplit(task) : null,
    messages: messagesSent(state),
    best: best ? { attempt: best.id, score: best.outcome.score } : null,
    sealed: delivery?.sealed ?? null,
    blend: delivery?.blend ?? null,
    seconds: Math.round(elapsed(state)) / 1000,
    usd: spent(state),
    usage: usageOf(state.turns),
    attempts: state.attempts.map((attempt) => entryOf(state, attempt)),
    warnings: state.warnings,
  };
}

export type Summary = ReturnType<typeof summaryOf>;

function entryOf(state: RunState, attempt: Attempt) {
  const { id, source, move, idea, outcome } = attempt;
  return {
    id,
    source,
    status: outcome?.status ?? "stopped",
    score: outcome?.status === "scored" ? outcome.score : null,
    move: move.kind,
    parent: "parent" in move ? move.parent : null,
    idea,
    host: attempt.place.host,
    seconds: outcome?.seconds ?? 0,
    peakMemory: outcome?.peakMemory,
    gpu: outcome?.gpu,
    ...(outcome && outcome.status !== "scored" && { reason: outcome.reason }),
    usage: usageFor(state, attempt),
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
