import { replaceFile } from "../files.ts";
import { type Attempt, elapsed, messagesSent, type RunState, spent, totalUsage, usageFor } from "../journal/state.ts";
import { runSplit } from "../problem/split-choice.ts";
import { runFiles } from "../run-folder.ts";
import { scoring } from "./lines.ts";
import { verdict, whyEnded } from "./shared/answers.ts";
import { nightTitle } from "./shared/title.ts";
import { nightTroubles, otherWarnings } from "./shared/troubles.ts";

/** Who computed the run's scores. */
export function scoreKind({ task }: RunState): "verified" | "self-reported" {
  return task.mode === "verified" ? "verified" : "self-reported";
}

export function buildSummary(state: RunState) {
  const { best, delivery, task, from } = state;
  const troubles = nightTroubles(state);
  const verified = scoreKind(state) === "verified";
  return {
    title: nightTitle(state),
    verdict: verdict(state).text,
    stop: state.stop ?? null,
    stopReason: whyEnded(state) ?? null,
    finished: delivery !== undefined,
    metric: task.metric,
    verified,
    scoring: scoreKind(state),
    validation: verified ? scoring(state) : null,
    split: verified ? runSplit(task) : null,
    messages: messagesSent(state),
    best: best ? { attempt: best.id, score: best.outcome.score } : null,
    sealed: delivery?.sealed ?? null,
    blend: delivery?.blend ?? null,
    guess: delivery?.yardsticks?.guess ?? null,
    added: { chat: delivery?.yardsticks?.chat ?? null, features: delivery?.yardsticks?.features ?? null },
    from: from ? { kind: from.kind, name: from.name } : null,
    baseline: delivery?.baseline ?? null,
    questions: state.questions.map(({ text }) => text),
    seconds: Math.round(elapsed(state)) / 1000,
    usd: spent(state),
    usage: totalUsage(state.turns),
    attempts: state.attempts.map((attempt) => summariseAttempt(state, attempt)),
    troubles: troubles.map(({ label, advice, ongoing, ...facts }) => facts),
    warnings: [...troubles.map(({ text }) => text), ...otherWarnings(state)],
  };
}

export type Summary = ReturnType<typeof buildSummary>;

function summariseAttempt(state: RunState, attempt: Attempt) {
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

function transcript(state: RunState) {
  return state.turns
    .slice(0, messagesSent(state))
    .flatMap(({ id, chat, prompt, reply }) => [
      { message: id, chat, role: "user", content: prompt },
      ...(reply ? [{ message: id, chat, role: "assistant", content: reply.text }] : []),
    ]);
}

export function writeSummary(folder: string, state: RunState): void {
  replaceFile(runFiles(folder).summary, `${JSON.stringify(buildSummary(state), null, 2)}\n`);
  replaceFile(runFiles(folder).messages, `${JSON.stringify(transcript(state), null, 2)}\n`);
}
