// What the delivered model is set against: always guessing, and the blends that the night would have had with less.
import type { Added, Yardsticks } from "../journal/events.ts";
import type { RunState } from "../journal/state.ts";
import { scoreGuess } from "../problem/scoring/guess.ts";
import { compare, scoreAttempt } from "../problem/scoring/index.ts";
import type { Blend } from "../validate/records.ts";
import type { RunData } from "../validate/run-data.ts";
import { owedToChat, owedToFeatures } from "./owed.ts";

/** `blendWithout` gives the blend that the finish would have chosen, had these attempts never run. */
export function measureYardsticks(
  { evaluation, sealed }: RunData,
  state: RunState,
  chosen: Blend,
  blendWithout: (attempts: ReadonlySet<number>) => Blend | undefined,
): Yardsticks {
  const added = (attempts: ReadonlySet<number>): Added | undefined => {
    const other = chosen.members.some(({ attempt }) => attempts.has(attempt)) && blendWithout(attempts);
    if (!other) return undefined;
    const comparison = compare(evaluation, chosen.predictions, other.predictions);
    const without = scoreAttempt(evaluation, other.predictions).score;
    return Number.isFinite(comparison.difference + comparison.noise) ? { ...comparison, without } : undefined;
  };
  const guess = scoreGuess(evaluation, sealed.length > 0 ? sealed : evaluation.rows);
  return {
    guess: Number.isFinite(guess.score) ? guess : undefined,
    chat: added(owedToChat(state)),
    features: added(owedToFeatures(state)),
  };
}
