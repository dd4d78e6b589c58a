import type { VNode } from "preact";
import { figure } from "../../text.ts";
import { percent } from "../web/parts.tsx";
import type { Answer } from "./answer.ts";

export function Opening({ answer }: { answer: Answer }): VNode {
  const { label, score, trust, gain, scale, split, cautions, effort } = answer;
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
function Interval({ score, low, high, baseline }: NonNullable<Answer["scale"]>): VNode | null {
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
