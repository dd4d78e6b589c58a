// Whether a search has stopped gaining.
import prettyMs from "pretty-ms";
import { type Attempt, elapsed, isScored, type RunState } from "../journal/state.ts";
import { gain } from "../problem/metrics/catalog.ts";
import { counted } from "../text.ts";

/** The share of the blend's loss that counts as a gain. Less comes from fitting the folds' noise alone. */
const GAIN = 0.002;
/** However long they took, fewer attempts, or fewer messages with something to run, say too little. */
const FEWEST = { attempts: 10, messages: 15 };

/** The attempts since the last gain, and the milliseconds that they span. */
interface Drought {
  attempts: Attempt[];
  ms: number;
}

/** Counts only what ended after the run's time `from`, and during the search. */
function drought(state: RunState, from = 0): Drought {
  const ended = state.attempts
    .filter(({ endedAfter = Infinity }) => endedAfter < Infinity && endedAfter <= (state.searched ?? Infinity))
    .sort((a, b) => (a.order ?? 0) - (b.order ?? 0));
  let since: Drought = { attempts: [], ms: 0 };
  let [last, loss, best] = [from, Infinity, Number.NaN];
  for (const attempt of ended) {
    const { endedAfter = 0 } = attempt;
    if (endedAfter > from) {
      since.attempts.push(attempt);
      // A longer gap is a pause, a queue or an outage, in which nothing was tried.
      since.ms += Math.min(endedAfter - last, state.budget.attemptTime);
      last = endedAfter;
    }
    if (!isScored(attempt)) continue;
    const { score, validation } = attempt.outcome;
    // Self-reported scores have no blend and no measure of noise, so there any gain counts.
    const gained = validation?.blend
      ? validation.blend.loss < (1 - GAIN) * loss || validation.versusBest?.verdict === "gain"
      : !(gain(state.task, score, best) <= 0);
    if (!gained) continue;
    [loss, best] = [Math.min(loss, validation?.blend?.loss ?? Infinity), score];
    since = { attempts: [], ms: 0 };
  }
  return since;
}

function messagesIn({ attempts }: Drought): number {
  return new Set(attempts.flatMap(({ source, turn }) => (source === "chat" && turn) || [])).size;
}

/** Whether `patience` milliseconds of work brought nothing. A resume or a hint starts the count again. */
export function hasStalled(state: RunState, patience: number, withChat: boolean): boolean {
  const hint = state.hints.at(-1);
  const from = Math.max(state.clock.before, hint ? elapsed(state, hint.at) : 0);
  if (!state.best || elapsed(state) - from < patience) return false;
  const since = drought(state, from);
  const tried = since.attempts.length >= FEWEST.attempts && (!withChat || messagesIn(since) >= FEWEST.messages);
  return tried && since.ms >= patience;
}

export function stallInWords(state: RunState): string {
  const since = drought(state);
  const messages = messagesIn(since) > 0 ? ` and ${counted(messagesIn(since), "message")}` : "";
  const time = prettyMs(since.ms, { unitCount: 2, secondsDecimalDigits: 0 });
  const what = state.task.mode === "script" ? "no better score" : `a gain of under ${100 * GAIN}% in the blend's loss`;
  return `The last ${time}, with ${counted(since.attempts.length, "attempt")}${messages}, brought ${what}. \`nightfit resume\` goes on, and a longer --patience keeps it going.`;
}
