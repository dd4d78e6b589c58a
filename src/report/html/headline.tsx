import type { VNode } from "preact";
import type { Insights } from "../../deliver/insights.ts";
import { elapsed, isScored, messagesSent, type RunState, type Scored, spent } from "../../journal/state.ts";
import { gain } from "../../problem/metrics/catalog.ts";
import { describeSplit, runSplit } from "../../problem/split-choice.ts";
import { counted, figure } from "../../text.ts";
import { duration, STOPS, scoring } from "../lines.ts";
import { dollars } from "../shared/costs.ts";
import { ideaText, scoredInOrder, signed } from "../shared/describe.ts";
import { percent } from "../shared/parts.tsx";

/** What the report opens with. */
interface Headline {
  label: string;
  score?: string;
  /** How far the score can be trusted. */
  trust: string;
  gain?: { text: string; tone: "gain" | "loss" | "tie"; over: string };
  /** The sealed score with its interval, and the baseline where it was scored on the same rows. */
  scale?: { score: number; low: number; high: number; baseline?: number };
  /** Which rows the score describes, and why. */
  split?: string;
  cautions: string[];
  effort: string;
}

export function headline(state: RunState, insights: Insights | undefined): Headline {
  const { best, delivery, task } = state;
  const cautions = delivery ? [] : ["This run has not finished. `nightfit resume` goes on with it if it has stopped."];
  const split = task.mode === "verified" ? runSplit(task) : undefined;
  const common = { cautions, effort: describeEffort(state), split: split && describeSplit(split) };
  if (!best) {
    const trust = state.attempts.length > 0 ? "No attempt got a score." : "No attempt was run.";
    return { ...common, label: `Best ${task.metric}`, trust };
  }

  const named = state.attempts[(insights?.baseline.attempt ?? 0) - 1];
  const baseline = named && isScored(named) ? named : scoredInOrder(state)[0];
  const validated = delivery?.blend?.score ?? best.outcome.score;
  const validatedGain = gainOver(state, baseline, validated, baseline.outcome.score, scoring(state));
  if (!delivery?.sealed) {
    const trust = split
      ? "No sealed rows were scored. This is the best of many noisy scores, so expect less on new data."
      : `Attempt ${best.id} printed this score itself, and nightfit could not check it.`;
    const label = `Best ${task.metric}, ${scoring(state)}`;
    return { ...common, label, score: figure(validated), trust, gain: validatedGain };
  }

  const { score, low, high, rows, reused } = delivery.sealed;
  // Under a split by time the baseline's model is older than the blend's, which would swell the gain.
  const sealed =
    split?.kind !== "time" && split?.kind !== "forecast" && insights?.rows === "sealed"
      ? insights.baseline.score
      : undefined;
  if (reused) cautions.push("An earlier finish of this run scored the same sealed rows, so they are no longer new.");
  const gained = sealed === undefined ? validatedGain : gainOver(state, baseline, score, sealed, "on the same rows");
  // The interval is of one score, not of the difference, so this casts doubt without calling the gain noise.
  if (gained && sealed !== undefined && sealed >= low && sealed <= high && sealed !== score) {
    gained.tone = "tie";
    gained.over += ` The baseline lies inside the interval. The gain was ${validatedGain?.text} ${scoring(state)}.`;
  }
  return {
    ...common,
    label: `Sealed ${task.metric}`,
    score: figure(score),
    trust: `95% interval ${figure(low)} to ${figure(high)}, on ${counted(rows, "row")} that no attempt was trained or chosen on.`,
    gain: gained,
    scale: { score, low, high, baseline: sealed },
  };
}

function gainOver({ task }: RunState, baseline: Scored, score: number, other: number, how: string): Headline["gain"] {
  const gained = gain(task, score, other);
  return {
    text: signed(gained),
    tone: gained > 0 ? "gain" : gained < 0 ? "loss" : "tie",
    over: `${figure(score)} against ${figure(other)} for attempt ${baseline.id} (${ideaText(baseline, 80)}), ${how}.`,
  };
}

function describeEffort(state: RunState): string {
  const [messages, usd] = [messagesSent(state), spent(state)];
  const work = counted(state.attempts.length, "attempt") + (messages > 0 ? ` and ${counted(messages, "message")}` : "");
  const end = state.stop ? ` The search ended: ${STOPS[state.stop]}.` : "";
  return `${work} in ${duration(elapsed(state))}${usd > 0 ? `, for ${dollars(usd)}` : ""}.${end}`;
}

export function HeadlineCard({ label, score, trust, gain, scale, split, cautions, effort }: Headline): VNode {
  return (
    <section class="card answer" aria-label="The answer">
      <div class="pair">
        <div>
          <h2>{label}</h2>
          <p class="big">{score ?? "None"}</p>
          <p>{trust}</p>
        </div>
        {gain && (
          <div>
            <h2>Gain over the first baseline</h2>
            <p class={`big ${gain.tone}`}>{gain.text}</p>
            <p>{gain.over}</p>
          </div>
        )}
      </div>
      {scale && <Interval {...scale} />}
      {split && <p>{split}</p>}
      <ul class="warnings">
        {cautions.map((text) => (
          <li key={text}>
            {text.split("`").map((part, index) => (index % 2 ? <code key={part}>{part}</code> : part))}
          </li>
        ))}
      </ul>
      <p class="note">{effort}</p>
    </section>
  );
}

/** The sentences above say the same, so a screen reader is spared this. */
function Interval({ score, low, high, baseline }: NonNullable<Headline["scale"]>): VNode | null {
  const [from, to] = [Math.min(low, baseline ?? low), Math.max(high, baseline ?? high)];
  if (!(to > from)) return null;
  const share = (value: number): number => (value - from) / (to - from);
  const at = (value: number) => ({ left: percent(share(value)) });
  return (
    <div class="interval" aria-hidden="true">
      <i class="span" style={{ ...at(low), width: percent(share(high) - share(low)) }} />
      <i class="dot" style={at(score)} />
      <span class="from" style={at(low)}>
        {figure(low)}
      </span>
      <span class="to" style={at(high)}>
        {figure(high)}
      </span>
      {baseline !== undefined && (
        <>
          <i class="tick" style={at(baseline)} />
          <span class="under" style={at(baseline)}>
            baseline
          </span>
        </>
      )}
    </div>
  );
}
