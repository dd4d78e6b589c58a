// The morning's questions, answered in plain words for the report, the terminal and MLflow.
import { sum } from "../../arrays.ts";
import { sharedFeatures } from "../../candidates/feature-trials.ts";
import { stallInWords } from "../../candidates/stall.ts";
import type { Insights } from "../../deliver/insights.ts";
import { owedToChat, owedToFeatures } from "../../deliver/owed.ts";
import type { Added } from "../../journal/events.ts";
import { baselineName } from "../../journal/origin.ts";
import { elapsed, isScored, messagesSent, type RunState, spent, totalUsage } from "../../journal/state.ts";
import { margin } from "../../problem/comparison.ts";
import { gain } from "../../problem/metrics/catalog.ts";
import { counted, figure, grouped, printable } from "../../text.ts";
import { duration, STOPS, scoring } from "../lines.ts";
import { dollars } from "./costs.ts";
import { nightTroubles } from "./troubles.ts";

const MOST_TARGETS = 6;

export type Verdict = { tone: "good" | "warning" | "bad"; text: string };

/** The night in a sentence or two: whether there is a model, whether it is any good, and whether the night was. */
export function verdict(state: RunState): Verdict {
  const { tone, text } = ofModel(state);
  const serious = [...new Set(nightTroubles(state).flatMap(({ serious, label }) => (serious ? label : [])))];
  if (serious.length === 0 || tone === "bad") return { tone, text };
  const labels = serious.map((label) => label[0].toLowerCase() + label.slice(1)).join(", ");
  return { tone: "warning", text: `${text} ${tone === "good" ? "But the" : "The"} night went badly: ${labels}.` };
}

function ofModel(state: RunState): Verdict {
  const { delivery, task } = state;
  if (!delivery) return { tone: "warning", text: "This run has not finished, so it has no model yet." };
  if (!delivery.files.includes("model")) return { tone: "bad", text: `There is no model. ${whyNoModel(state)}` };
  if (task.mode === "script") return { tone: "good", text: "The best script is ready. It reported its own score." };
  const standing = againstGuess(state)?.verdict;
  if (!standing) return { tone: "good", text: "The model is ready." };
  if (standing === "gain") return { tone: "good", text: "The model is ready, and it beats guessing." };
  const how = standing === "tie" ? "not clearly better" : "no better";
  return { tone: "warning", text: `There is a model, but it is ${how} than guessing.` };
}

function whyNoModel({ attempts, best, hosts, stop, turns }: RunState): string {
  if (best) return "Attempts got scores, but none of them could be saved as one.";
  if (attempts.some(({ outcome }) => outcome?.status !== "stopped")) return "No attempt got a score.";
  const cause = stop === "interrupted" ? "the run was interrupted" : "the budget was used";
  if (attempts.length > 0) return `No attempt got a score: ${cause} before one had ended.`;
  if (hosts.size === 0) return `No attempt was run: ${cause} before the host was set up.`;
  return `No attempt was run: ${turns.length > 0 ? "the chat sent no script" : `${cause} before one could start`}.`;
}

/** The delivered model's score beside that of one answer for every row. A tie lies inside the sealed interval. */
export function againstGuess({ delivery, task }: RunState) {
  const { guess } = delivery?.yardsticks ?? {};
  const { sealed, blend } = delivery ?? {};
  if (!guess || !blend) return undefined;
  const { score, answer } = guess;
  const gained = gain(task, sealed?.score ?? blend.score, score);
  const inside = sealed && score >= sealed.low && score <= sealed.high;
  const what =
    answer === undefined
      ? "Always giving the same prediction"
      : `Always answering ${typeof answer === "number" ? figure(answer) : `“${printable(answer)}”`}`;
  const verdict = gained <= 0 ? "loss" : inside ? "tie" : "gain";
  return { score, gained, verdict, text: `${what} scores ${figure(score)} on the same rows.` } as const;
}

/** Each of several targets' own score, since their mean may mix units. */
export function eachTarget(insights: Insights | undefined): string | undefined {
  const scores = (insights?.targets ?? []).flatMap(({ name, score }) =>
    typeof score === "number" ? `${printable(name)} ${figure(score)}` : [],
  );
  const more = scores.length > MOST_TARGETS ? `, and ${scores.length - MOST_TARGETS} more` : "";
  return scores.length > 0 ? `By target: ${scores.slice(0, MOST_TARGETS).join(", ")}${more}.` : undefined;
}

const beyondNoise = ({ verdict, noise }: Omit<Added, "without">): string =>
  noise > 0
    ? `, ${verdict === "tie" ? "within" : "beyond"} this comparison's noise of ±${figure(margin({ noise }))}`
    : "";

function betterOrWorse(added: Omit<Added, "without">): string {
  const { difference } = added;
  return `${figure(Math.abs(difference))} ${difference < 0 ? "worse" : "better"}${beyondNoise(added)}`;
}

/** The gain over what `--from` named. */
export function againstBaseline({ from, delivery }: RunState): string | undefined {
  if (!from || !delivery) return undefined;
  const name = printable(baselineName(from));
  const { baseline } = delivery;
  if (!baseline) return `There is no score for ${name}, so the gain over it is not known.`;
  const on = {
    sealed: `on the same ${counted(baseline.rows, "sealed row")}`,
    folds: "on the validation rows",
    "self-reported": "both self-reported",
  }[baseline.on];
  if (baseline.difference === 0) return `The model does no better than ${name}: both score ${figure(baseline.model)}.`;
  const scores = `${figure(baseline.model)} against ${figure(baseline.baseline)}`;
  return `The model is ${betterOrWorse(baseline)}: ${scores} for ${name}, ${on}.`;
}

/** What some of the attempts did for the model, going by their weight in it and by the blend without them. */
function contribution(state: RunState, attempts: Set<number>, added: Added | undefined, it: string): string {
  const blend = state.delivery?.blend;
  if (!blend) return "";
  const weight = sum(blend.members.map(({ attempt, weight }) => (attempts.has(attempt) ? weight : 0)));
  if (weight === 0) return "Nothing: none of that work made it into the model.";
  const share = `${Math.round(100 * weight)}% of the model uses ${it}.`;
  if (!added) return share;
  const scores = `${figure(blend.score)} against ${figure(added.without)} for a blend made without ${it}, ${scoring(state)}`;
  const found = `The model is ${betterOrWorse(added)}: ${scores}.`;
  return added.verdict === "gain" ? `A real gain. ${found} ${share}` : `No clear gain. ${found}`;
}

/** Undefined in a run without a chat. */
export function chatAdded(state: RunState): string | undefined {
  const { turns, attempts, wiring, delivery } = state;
  if (wiring.chats.length + turns.length === 0) return undefined;
  const replies = turns.filter(({ reply }) => reply).length;
  if (replies === 0) return turns.length > 0 ? "Nothing: it never answered." : "Nothing: no message was sent.";
  const own = attempts.filter(({ source }) => source === "chat");
  if (own.length === 0) return `Nothing: its ${counted(replies, "answer")} led to no attempt.`;
  const [led, scored] = [
    `${counted(replies, "answer")} led to ${counted(own.length, "attempt")}`,
    own.filter(isScored),
  ];
  if (scored.length === 0) return `Nothing: its ${led}, and none got a score.`;
  const work = `Its ${led}, of which ${grouped(scored.length)} scored.`;
  return `${contribution(state, owedToChat(state), delivery?.yardsticks?.chat, "the chat's work")} ${work}`.trim();
}

/** Undefined where the shared set is empty. */
export function featuresAdded(state: RunState): string | undefined {
  const ideas = sharedFeatures(state).map(({ idea }) => `“${printable(idea)}”`);
  if (ideas.length === 0) return undefined;
  const { chat, features } = state.delivery?.yardsticks ?? {};
  const told = features && features.without === chat?.without;
  const added = told
    ? "The chat's figures are theirs too."
    : contribution(state, owedToFeatures(state), features, "them");
  return `New columns that were passed on to other attempts: ${ideas.join(", ")}. ${added}`.trim();
}

export function cost(state: RunState): string {
  const [messages, usd] = [messagesSent(state), spent(state)];
  const work = counted(state.attempts.length, "attempt") + (messages > 0 ? ` and ${counted(messages, "message")}` : "");
  const unknown = totalUsage(state.turns)?.usd === null ? " The chat's price is not known, and not counted." : "";
  const money = usd > 0 ? ` and ${dollars(usd)}` : "";
  const free = usd === 0 && !unknown ? " Nothing with a price was used." : "";
  return `${duration(elapsed(state))}${money}, for ${work}.${unknown}${free}`;
}

export function whyEnded(state: RunState): string | undefined {
  const { stop } = state;
  if (stop === "stalled") return stallInWords(state);
  return stop && `The search ended: ${STOPS[stop]}.`;
}
