import prettyMs from "pretty-ms";
import { type Entry, GAVE_WAY, type Steer, type Stop } from "../journal/events.ts";
import { reuseReason } from "../journal/origin.ts";
import { type Attempt, elapsed, getAttempt, messagesSent, type RunState, spent } from "../journal/state.ts";
import { gain } from "../problem/metrics/catalog.ts";
import { counted, figure, oneLine } from "../text.ts";

export type Tone = "plain" | "good" | "bad" | "warning";

export interface Line {
  text: string;
  tone: Tone;
}

export const STOPS: Record<Stop, string> = {
  time: "the time limit was reached",
  iterations: "the iteration limit was reached",
  messages: "the message limit was reached",
  spend: "the spending limit was reached",
  until: "the score was reached",
  interrupted: "it was interrupted",
  exhausted: "there is nothing left to try",
  stalled: "it had stopped gaining",
};

const PAUSED = "Paused: nothing new starts, and the clock goes on.";
const MOST_SHOWN = 4;

const NO_SCRIPT = { none: "held no script", cut: "was cut off", fragment: "held only part of a script" };

export function duration(ms: number): string {
  return prettyMs(Math.max(0, ms), { unitCount: 2, secondsDecimalDigits: ms < 10_000 ? 1 : 0 });
}

/** How the attempts' scores came about, which is said wherever one is shown. */
export function scoring({ task, best }: RunState): string {
  if (task.mode === "script") return "self-reported";
  if (task.split?.kind === "forecast") return "backtested";
  return best?.outcome.validation?.foldSeconds.length === 1 ? "on the validation split" : "cross-validated";
}

/** Why an attempt has no score. The journal's words for one that gave way are too terse for a person. */
export function whyUnscored({ reason }: { reason: string }): string {
  return reason === GAVE_WAY
    ? "Routine, not a failure: it was stopped so that the chat's new script could run at once."
    : reason;
}

/** Where the best attempt scored better than the blend, why the blend is the model all the same. */
export function whyBlend({ best, delivery, task }: RunState): string | undefined {
  const blend = delivery?.blend;
  if (!best || !blend || blend.members.length < 2 || gain(task, blend.score, best.outcome.score) >= 0) return undefined;
  const absent = blend.members.some(({ attempt }) => attempt === best.id) ? "" : " and is not in the blend";
  return `#${best.id} scored better${absent}, but the best of many scores is partly luck, and a blend tends to hold up better.`;
}

function score(state: RunState, value: number): string {
  return `${state.task.metric} ${figure(value)} ${scoring(state)}`;
}

/** What the person is told of an event, if anything. */
export function lineFor(entry: Entry, state: RunState): Line | undefined {
  switch (entry.type) {
    case "ended":
      return attemptLine(state, getAttempt(state, entry.attempt));
    case "rerun":
      if (entry.install.length === 0) return undefined;
      return { text: `Attempt ${entry.attempt} needs ${entry.install.join(", ")}: installing it.`, tone: "plain" };
    case "replied": {
      const { reading } = entry;
      if (reading.kind === "script" || reading.kind === "plan" || reading.kind === "ideas") return undefined;
      const fault = reading.kind === "repeat" ? `repeats attempt ${reading.of}` : NO_SCRIPT[reading.kind];
      return { text: `Reply ${entry.turn} ${fault}.`, tone: "plain" };
    }
    case "setback": {
      const chat = state.turns[entry.turn - 1]?.chat ?? "";
      if (state.outages.get(chat)?.repeated) return undefined;
      const next =
        entry.setback.kind === "limit" ? ` Next try at ${new Date(entry.retryAt).toLocaleTimeString()}.` : "";
      return { text: describeSetback(chat, entry.setback) + next, tone: "warning" };
    }
    case "moved":
      return { text: `Attempt ${entry.attempt} lost its host, and moves to ${entry.place.host}.`, tone: "warning" };
    case "steered":
      return { text: describeSteer(entry.steer), tone: "plain" };
    case "finishing":
      return { text: `The search ends: ${STOPS[entry.stop]}.`, tone: "plain" };
    case "released":
      return { text: `The host ${entry.host} is stopped.`, tone: "plain" };
    default:
      return undefined;
  }
}

/** It names the chat once, whether or not the text does. */
export function describeSetback(chat: string, { text }: { text: string }): string {
  return text.startsWith(`Chat "${chat}"`) ? text : `Chat "${chat}": ${text}`;
}

function describeSteer(steer: Steer): string {
  if (steer.kind === "hint") return `Your hint is taken: ${oneLine(steer.text, 120)}`;
  if (steer.kind === "skip") return `Skipping attempt ${steer.attempt}.`;
  return { pause: PAUSED, unpause: "Going on.", finish: "Finishing now, as you asked." }[steer.kind];
}

function attemptLine(state: RunState, attempt: Attempt): Line | undefined {
  const { id, source, move, idea, outcome } = attempt;
  if (!outcome) return undefined;
  const what = source === "chat" ? move.kind : source;
  const head = `#${String(id).padEnd(3)} ${`${what}${"parent" in move ? ` ${move.parent}` : ""}`.padEnd(11)}`;
  const time = duration(outcome.seconds * 1000);
  if (outcome.status !== "scored") {
    const tone = outcome.status === "stopped" ? "plain" : "bad";
    return { text: `${head} ${outcome.status} after ${time}  ${oneLine(whyUnscored(outcome), 160)}`, tone };
  }
  const best = state.best?.id === id;
  return {
    text: `${head} ${score(state, outcome.score)} ${best ? "best" : "    "} ${time.padStart(6)}  ${oneLine(idea, 80)}`,
    tone: best ? "good" : "plain",
  };
}

/** What the host and the chat are busy with, a line each. */
export function activity(state: RunState, now: number): string[] {
  if (state.stop) return [];
  const since = (at: number): string => `${Math.max(0, Math.floor((now - at) / 1000))}s`;
  const turn = state.turns.at(-1);
  const lines = state.running
    .slice(0, MOST_SHOWN)
    .map(
      ({ startedAt, id, idea, waitsFor }) =>
        `${since(startedAt)}  ${waitsFor ? "Queued" : "Running"} attempt ${id}: ${idea}`,
    );
  if (state.running.length > MOST_SHOWN) lines.push(`and ${state.running.length - MOST_SHOWN} more`);
  if (state.paused) lines.push(PAUSED);
  if (turn?.setback) lines.push(`Waiting. ${describeSetback(turn.chat, turn.setback)}`);
  else if (turn && !turn.reply) lines.push(`${since(turn.at)}  Waiting for ${turn.chat} to answer message ${turn.id}`);
  return lines;
}

/** The best score and what is left of the budget. */
export function standing(state: RunState, now: number): string {
  const { time, iterations, messages, spend } = state.budget;
  const left = [
    duration(time - elapsed(state, now)),
    iterations !== undefined && counted(Math.max(0, iterations - state.iterations), "iteration"),
    messages !== undefined && counted(Math.max(0, messages - messagesSent(state)), "message"),
    spend !== undefined && `$${Math.max(0, spend - spent(state, now)).toFixed(2)}`,
  ];
  const best = state.best ? `best ${score(state, state.best.outcome.score)} (#${state.best.id})` : "no score yet";
  return `${best} · left: ${left.filter(Boolean).join(", ")}`;
}

/** The run's result, for the terminal and for a notification. */
export function result(state: RunState): string[] {
  const { best, delivery, task } = state;
  const usd = spent(state);
  const used = [
    counted(state.attempts.length, "attempt"),
    counted(messagesSent(state), "message"),
    duration(elapsed(state)),
  ];
  const lines = [[...used, ...(usd > 0 ? [`$${usd.toFixed(2)}`] : [])].join(", ")];
  lines.push(best ? `Best attempt: #${best.id}, ${score(state, best.outcome.score)}` : "No attempt got a score.");
  if (delivery?.blend && delivery.blend.members.length > 1) {
    const { members, score: value } = delivery.blend;
    const why = whyBlend(state);
    lines.push(`Blend of ${counted(members.length, "attempt")}: ${score(state, value)}${why ? `. ${why}` : ""}`);
  }
  if (delivery?.sealed) {
    const { score, low, high, rows, reused } = delivery.sealed;
    const mean = task.several && !task.custom ? "mean " : "";
    const seen = reused ? `. ${reuseReason(state)}` : "";
    lines.push(
      `Sealed score: ${mean}${task.metric} ${figure(score)} (95% interval ${figure(low)} to ${figure(high)}), verified on ${counted(rows, "sealed row")}${seen}`,
    );
  }
  return lines;
}
