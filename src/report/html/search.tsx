// The report's sections on the search: what helped, what did not, and what the model is made of.

import type { VNode } from "preact";
import { getAttempt, type RunState } from "../../journal/state.ts";
import { margin } from "../../problem/comparison.ts";
import { counted, figure, grouped } from "../../text.ts";
import { scoring, whyBlend } from "../lines.ts";
import { ideaText, signed } from "../shared/describe.ts";
import { Bars, Card, percent } from "../shared/parts.tsx";
import { groupFailures, type Idea, ideasByVerdict } from "./ideas.ts";

const MOST_SHOWN = 8;

const WORDS = {
  verified: {
    gain: "Really helped",
    tie: "Only noise",
    loss: "Did worse",
    note:
      "Each idea is compared on the validation rows with its parent, or with the best attempt before it. A gain above 0 is better, " +
      "and ± is the noise between those two: two standard errors. About one useless idea in forty clears that by luck.",
  },
  script: {
    gain: "Improved the score",
    tie: "Changed nothing",
    loss: "Did worse",
    note:
      "Each idea is compared with its parent, or with the best attempt before it. A gain above 0 is better. " +
      "The scores are self-reported and have no measure of noise, so a small gain may be luck.",
  },
};

function More({ count }: { count: number }): VNode | null {
  return count > MOST_SHOWN ? <p class="note">And {grouped(count - MOST_SHOWN)} more.</p> : null;
}

export function Ideas({ state }: { state: RunState }): VNode | null {
  const ideas = ideasByVerdict(state);
  if (Object.values(ideas).every(({ length }) => length === 0)) return null;
  const words = WORDS[state.task.mode];
  // A wild loss runs off the scale, so that the gains and ties can still be told apart.
  const telling = [...ideas.gain.slice(0, MOST_SHOWN), ...ideas.tie.slice(0, MOST_SHOWN), ...ideas.loss.slice(0, 1)];
  const reach = Math.max(...telling.map((idea) => Math.abs(idea.difference) + margin(idea))) || 1;
  const group = (verdict: Idea["verdict"]): VNode => (
    <section aria-label={words[verdict]}>
      <h3 class={verdict}>{words[verdict]}</h3>
      {ideas[verdict].length === 0 && <p class="note">None of the ideas.</p>}
      <table class="ideas">
        <tbody>
          {ideas[verdict].slice(0, MOST_SHOWN).map((idea) => (
            <IdeaRow key={idea.id} idea={idea} reach={reach} scoring={scoring(state)} />
          ))}
        </tbody>
      </table>
      <More count={ideas[verdict].length} />
    </section>
  );
  return (
    <Card title="What helped, and what did not" note={words.note}>
      {group("gain")}
      {ideas.tie.length > 0 && group("tie")}
      {ideas.loss.length > 0 && group("loss")}
    </Card>
  );
}

function IdeaRow({ idea, reach, scoring }: { idea: Idea; reach: number; scoring: string }): VNode {
  const { id, text, score, tries, attempt, difference, verdict } = idea;
  const share = (value: number): number => 0.5 + Math.min(1, Math.max(-1, value / reach)) / 2;
  const [low, high] = [share(difference - margin(idea)), share(difference + margin(idea))];
  return (
    <tr>
      <th scope="row">
        {text}
        <div class="note">
          #{id} against #{attempt} · {figure(score)} {scoring}
          {tries > 1 && ` · the best of ${counted(tries, "such trial")}`}
        </div>
      </th>
      <td class={`whisker ${verdict}`} aria-hidden="true">
        <div>
          <i class="span" style={{ left: percent(low), width: percent(high - low) }} />
          <i class={difference < -reach ? "dot far" : "dot"} style={{ left: percent(share(difference)) }} />
        </div>
      </td>
      <td class="number">
        {signed(difference)}
        {idea.noise > 0 && <div class="note">±{figure(margin(idea))}</div>}
      </td>
    </tr>
  );
}

export function Model({ state }: { state: RunState }): VNode | null {
  if (!state.delivery?.blend) return null;
  const { members, score, threshold } = state.delivery.blend;
  const bars = members
    .toSorted((a, b) => b.weight - a.weight)
    .map(({ attempt, weight }) => ({
      label: `#${attempt} ${ideaText(getAttempt(state, attempt), Infinity)}`,
      value: weight,
      text: `${Math.round(100 * weight)}%`,
    }));
  const notes = [
    members.length > 1 ? `A blend of ${counted(members.length, "attempt")},` : "One attempt,",
    `refitted on all rows. Its ${state.task.metric} is ${figure(score)}, ${scoring(state)}.`,
    whyBlend(state) ?? "",
    threshold === undefined ? "" : `The decision threshold is ${threshold.toFixed(3)}.`,
  ];
  return (
    <Card title="The model" note={notes.join(" ")}>
      <Bars bars={bars} parts />
    </Card>
  );
}

export function Failures({ state }: { state: RunState }): VNode | null {
  const failures = groupFailures(state);
  if (failures.length === 0) return null;
  return (
    <Card title="Attempts without a score">
      <table class="ideas">
        <tbody>
          {failures.slice(0, MOST_SHOWN).map(({ reason, which }) => (
            <tr key={reason}>
              <th scope="row">{reason}</th>
              <td class="number note">{which}</td>
            </tr>
          ))}
        </tbody>
      </table>
      <More count={failures.length} />
    </Card>
  );
}
