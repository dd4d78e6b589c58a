import type { VNode } from "preact";
import { firstModel } from "../../deliver/findings.ts";
import type { Insights } from "../../deliver/insights.ts";
import { reuseReason } from "../../journal/origin.ts";
import { isScored, type RunState, type Scored } from "../../journal/state.ts";
import { gain, metricOf } from "../../problem/metrics/catalog.ts";
import { runSplit } from "../../problem/split-choice.ts";
import { counted, figure } from "../../text.ts";
import { scoring } from "../lines.ts";
import { againstBaseline, againstGuess, eachTarget, verdict } from "../shared/answers.ts";
import { ideaText, signed } from "../shared/describe.ts";
import { percent } from "../shared/parts.tsx";

/** The model's gain over something simpler. */
interface Gain {
  title: string;
  gained: number;
  verdict: "gain" | "loss" | "tie";
  text: string;
  /** The other's score, where it is on the sealed rows. */
  mark?: { label: string; score: number };
}

/** What the report opens with. */
export function Headline({ state, insights }: { state: RunState; insights: Insights | undefined }): VNode {
  const { tone, text } = verdict(state);
  return (
    <section class={`card answer ${tone}`} aria-label="The answer">
      <p class="verdict">{text}</p>
      {state.best && <Scores state={state} best={state.best} insights={insights} />}
    </section>
  );
}

function Scores({ state, best, insights }: { state: RunState; best: Scored; insights: Insights | undefined }): VNode {
  const { delivery, task } = state;
  const sealed = delivery?.sealed;
  const validated = delivery?.blend?.score ?? best.outcome.score;
  const guess = againstGuess(state);
  const gains: Gain[] = [
    guess ? { title: "Gain over guessing", ...guess, mark: { label: "guessing", score: guess.score } } : [],
    overFirst(state, validated, insights),
    overBaseline(state),
  ].flat();
  const trust = sealed
    ? `95% interval ${figure(sealed.low)} to ${figure(sealed.high)}, on ${counted(sealed.rows, "row")} that no attempt was trained or chosen on.`
    : task.mode === "verified"
      ? "No sealed rows were scored. This is the best of many noisy scores, so expect less on new data."
      : `Attempt ${best.id} printed this score itself, and nightfit could not check it.`;
  const metric =
    task.several && !task.custom ? `${task.metric}, the mean of ${task.targets?.length} targets` : task.metric;
  const each = eachTarget(insights);
  const marks = gains.flatMap(({ mark }) => mark ?? []);
  return (
    <>
      <div class="scores">
        <div>
          <h2>{sealed ? `Sealed ${metric}` : `Best ${metric}, ${scoring(state)}`}</h2>
          <p class="big">{figure(sealed?.score ?? validated)}</p>
          <p>{trust}</p>
          {each && <p>{each}</p>}
        </div>
        {gains.map(({ title, gained, verdict, text }) => (
          <div key={title}>
            <h2>{title}</h2>
            <p class={`big ${verdict}`}>{signed(gained)}</p>
            <p>{text}</p>
          </div>
        ))}
      </div>
      {sealed && <Interval {...sealed} marks={marks} />}
      <p class="note">
        {describeMetric(state)}
        {sealed &&
          !sealed.reused &&
          ` ${each ? "Each target's" : "The"} sealed score is the one to expect on new rows like these.`}
      </p>
      {sealed?.reused && (
        <ul class="warnings">
          <li>{reuseReason(state)}</li>
        </ul>
      )}
    </>
  );
}

function describeMetric({ task }: RunState): string {
  const { means, better, min, max } = metricOf(task);
  const perfect = better === "higher" ? max : min;
  const scale = `${better === "higher" ? "Higher" : "Lower"} is better${Number.isFinite(perfect) ? `, and ${perfect} is perfect` : ""}.`;
  return means ? `${task.metric} ${means}. ${scale}` : scale;
}

function overBaseline(state: RunState): Gain[] {
  const [baseline, text] = [state.delivery?.baseline, againstBaseline(state)];
  if (!baseline || !text) return [];
  const mark = baseline.on === "sealed" && baseline.model === state.delivery?.sealed?.score;
  const gained = { title: "Gain over your baseline", gained: baseline.difference, verdict: baseline.verdict, text };
  return [{ ...gained, mark: mark ? { label: "your baseline", score: baseline.baseline } : undefined }];
}

function overFirst(state: RunState, validated: number, insights: Insights | undefined): Gain[] {
  const { task, delivery, attempts } = state;
  const named = attempts[(insights?.baseline.attempt ?? 0) - 1];
  const first = named && isScored(named) ? named : firstModel(state);
  if (!first) return [];
  const title = first.source === "builtin" ? "Gain over the first simple model" : "Gain over the first attempt";
  const which = `attempt ${first.id} (${ideaText(first, Infinity)})`;
  const members = delivery?.blend?.members.map(({ attempt }) => attempt) ?? [state.best?.id];
  if (members.every((id) => id === first.id)) {
    return [{ title, gained: 0, verdict: "tie", text: `Nothing did better than ${which}.` }];
  }
  const over = (score: number, other: number, how: string): Gain => {
    const gained = gain(task, score, other);
    const verdict = gained > 0 ? "gain" : gained < 0 ? "loss" : "tie";
    return { title, gained, verdict, text: `${how}: ${figure(score)} against ${figure(other)} for ${which}.` };
  };
  // Under a split by time the first model is older than the blend's, which would swell the gain.
  const { kind } = runSplit(task);
  const where = kind === "forecast" ? "In the backtests" : "On the validation rows";
  const how = task.mode === "script" ? "Self-reported" : `${where}${delivery?.sealed ? ", not the sealed rows" : ""}`;
  const inValidation = over(validated, first.outcome.score, how);
  if (!delivery?.sealed || insights?.rows !== "sealed" || kind === "time" || kind === "forecast") return [inValidation];

  const [{ score, low, high }, other] = [delivery.sealed, insights.baseline.score];
  const found = { ...over(score, other, "On the sealed rows"), mark: { label: "first model", score: other } };
  if (other < low || other > high) return [found];
  // The interval is of one score, not of the difference, so this casts doubt without calling the gain noise.
  const doubt = `These rows are too few to rule out luck. On the validation rows, which judge the ideas below, the gain was ${signed(inValidation.gained)}.`;
  return [{ ...found, verdict: "tie", text: `${found.text} ${doubt}` }];
}

/** The sentences above say the same, so a screen reader is spared this. Each score has a line of its own. */
function Interval(props: {
  score: number;
  low: number;
  high: number;
  marks: { label: string; score: number }[];
}): VNode | null {
  const { score, low, high, marks } = props;
  const all = [low, high, ...marks.map((mark) => mark.score)];
  const [from, to] = [Math.min(...all), Math.max(...all)];
  if (!(to > from)) return null;
  const share = (value: number): number => (value - from) / (to - from);
  return (
    <div class="interval" aria-hidden="true">
      {[{ label: "this model", score }, ...marks.toReversed()].map((mark, index) => (
        <div key={mark.label} class={index === 0 ? "own" : undefined}>
          <span>{mark.label}</span>
          <div>
            {index === 0 && (
              <i class="span" style={{ left: percent(share(low)), width: percent(share(high) - share(low)) }} />
            )}
            <i class="dot" style={{ left: percent(share(mark.score)) }} />
          </div>
          <span class="number">{figure(mark.score)}</span>
        </div>
      ))}
    </div>
  );
}
