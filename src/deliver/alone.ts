// Whether one member of the blend would do as well alone. The out-of-fold rows judge it, so sealed rows choose nothing.
import type { Delivery, Task } from "../journal/events.ts";
import { margin } from "../problem/comparison.ts";
import { measureAttempt, paired } from "../problem/scoring/score.ts";
import { figure } from "../text.ts";
import { type Blend, readPredictions } from "../validate/records.ts";
import type { RunData } from "../validate/run-data.ts";

/** The member that scores best alone, unless the blend beats it beyond the noise. */
export function memberAlone(run: RunData, { members, predictions }: Pick<Blend, "members" | "predictions">) {
  if (members.length < 2) return undefined;
  const { evaluation } = run;
  const whole = measureAttempt(evaluation, predictions);
  const [best] = members
    .map(({ attempt }) => {
      const own = measureAttempt(evaluation, readPredictions(run, attempt).oof);
      return { attempt, score: own.score, ...paired(evaluation, own, whole) };
    })
    .filter(({ verdict, difference, noise }) => verdict !== "loss" && Number.isFinite(difference + noise))
    .sort((a, b) => b.difference - a.difference);
  return best && { attempt: best.attempt, score: best.score, margin: margin(best) };
}

/** That finding in a sentence, and the command that takes the member alone. `run` is the run's folder, ready for a shell. */
export function describeAlone({ task, delivery }: { task: Task; delivery?: Pick<Delivery, "blend"> }, run: string) {
  const blend = delivery?.blend;
  if (!blend?.alone) return undefined;
  const { attempt, score, margin } = blend.alone;
  const verdict =
    Math.abs(score - blend.score) <= margin + 1e-9 * Math.abs(score)
      ? "is within the noise of the blend"
      : "does better than the blend";
  return {
    text: `Attempt ${attempt} alone ${verdict}: ${task.metric} ${figure(score)} against ${figure(blend.score)} in validation, where this comparison's noise is ±${figure(margin)}.`,
    command: `nightfit predict ${run} new.csv --attempt ${attempt}`,
  };
}
