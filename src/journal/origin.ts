// What `--from` started a run from. The journal's first line holds all of it, so a resume needs neither file nor run.
import type { Origin } from "./events.ts";
import type { Attempt, RunState, Scored } from "./state.ts";

export type { BaselineGain, Origin } from "./events.ts";

/** The attempt that stands for what the user had: the first to score of it and its repairs, or else the last of them. */
export function baselineAttempt({ from, attempts }: RunState): Attempt | undefined {
  if (!from) return undefined;
  const source = from.adapt === undefined ? "given" : "chat";
  let last = attempts.find((attempt) => attempt.source === source);
  for (const attempt of attempts) {
    const repairs = attempt.move.kind === "repair" && attempt.move.parent === last?.id;
    if (repairs && last?.outcome?.status !== "scored") last = attempt;
  }
  return last;
}

/** The baseline, once it has a score. */
export function scoredBaseline(state: RunState): Scored | undefined {
  const attempt = baselineAttempt(state);
  return attempt?.outcome?.status === "scored" ? (attempt as Scored) : undefined;
}

/** What the baseline is, as a noun phrase: `train.py as the chat adapted it`. */
export function baselineName({ kind, name, adapt }: Origin): string {
  const what = kind === "file" ? name : `the best attempt of ${name}`;
  return adapt === undefined ? what : `${what} as the chat adapted it`;
}

/** Why the sealed score is marked as reused: a sentence. */
export function reuseReason({ from }: RunState): string {
  return from?.reused ?? "An earlier finish of this run scored the same sealed rows, so they are no longer new.";
}
