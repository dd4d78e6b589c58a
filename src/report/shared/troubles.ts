// What went wrong in a night, for every view of it.
import { sum } from "../../arrays.ts";
import type { Spell } from "../../journal/spell.ts";
import { isOfChat } from "../../journal/spells.ts";
import { type Attempt, elapsed, isScored, type RunState } from "../../journal/state.ts";
import { counted, oneLine, printable } from "../../text.ts";
import { duration } from "../lines.ts";

export interface Trouble {
  kind: Spell["kind"] | "chat-silent" | "chat-unusable" | "timeout" | "failed";
  /** The chat or the host. */
  of?: string;
  /** A few words, for a status. */
  label: string;
  /** What happened, for how long, and why. */
  text: string;
  /** What the person can do about it. */
  advice?: string;
  /** How often it happened, and how long it lasted in all: 0 for what has no length. */
  times: number;
  seconds: number;
  /** It lasts as of the last event. Whether a controller still runs is for the caller to know. */
  ongoing: boolean;
  /** It took a tenth of the night, or the night's result is the worse for it. */
  serious: boolean;
}

const SERIOUS_SHARE = 0.1;
/** A reply that takes longer is a trouble even in a night that had others. */
const LONG_SILENCE = 15 * 60_000;
const FALL_BACK = "`--chat A,B` names a second chat to fall back on.";
const DOCTOR = "`nightfit doctor` tries it, and names the cause.";

/** For each kind of spell with a length: its label, its sentence from the subject and the tense, and advice. */
const WORDS: Partial<Record<Spell["kind"], [string, (of: string, was: string) => string, string?]>> = {
  "chat-limit": ["Chat at its limit", (of, was) => `The chat "${of}" ${was} at its usage limit`, FALL_BACK],
  "chat-blocked": [
    "Chat refused",
    (of, was) => `The chat "${of}" ${was} refusing messages`,
    `It may need a sign-in or a new key. ${DOCTOR}`,
  ],
  "chat-down": ["Chat down", (of, was) => `The chat "${of}" ${was} down`, `${DOCTOR} ${FALL_BACK}`],
  "chat-lost": ["Chat lost its replies", (of, was) => `The chat "${of}" ${was} losing its replies`],
  "host-away": ["Host away", (of, was) => `The host ${of} ${was} out of reach`],
  "host-reset": ["Host reset", (of, was) => `The host ${of} ${was} out of use after a reset`],
  "host-queued": ["Queued", (of, was) => `The queue of ${of} ${was} holding jobs back`],
  packages: ["No package index", (of, was) => `The host ${of} ${was} cut off from its package index`],
  mlflow: [
    "MLflow unreachable",
    (_, was) => `MLflow ${was} out of reach`,
    "`nightfit resume` sends it whatever it lacks.",
  ],
  asleep: ["Computer asleep", () => "The run stood still", "Keep the computer that runs nightfit awake."],
  controller: ["Stopped and resumed", () => "nightfit was stopped during the night, and later resumed. It stood still"],
};
const MOMENT_LABELS: Partial<Record<Spell["kind"], string>> = { preempted: "Job preempted", stopped: "Stopped" };

/** Every outage, limit, lost member and skipped step, the serious ones first. */
export function nightTroubles(state: RunState, now = state.clock.last): Trouble[] {
  const lengthy = (seconds: number): boolean => 1000 * seconds >= SERIOUS_SHARE * elapsed(state, now);
  const troubles = [
    ...ofSpells(state, now, lengthy),
    ...ofReplies(state, now),
    ...ofAttempts(state, lengthy),
    ...leftOut(state).map((text) => trouble("left-out", "Left out", text)),
  ];
  return troubles.sort((a, b) => Number(b.serious) - Number(a.serious) || b.seconds - a.seconds);
}

/** The warnings on the data and the hosts, which are not among the troubles. */
export function otherWarnings(state: RunState): string[] {
  const told = new Set(leftOut(state));
  return state.warnings.filter((text) => !told.has(text));
}

function trouble(kind: Trouble["kind"], label: string, text: string, more: Partial<Trouble> = {}): Trouble {
  return { kind, label, text: printable(text), times: 1, seconds: 0, ongoing: false, serious: false, ...more };
}

function leftOut({ attempts, delivery }: RunState): string[] {
  return [...new Set([...(delivery?.warnings ?? []), ...attempts.flatMap(({ outcome }) => outcome?.warnings ?? [])])];
}

function groupBy<Item>(items: Item[], key: (item: Item) => string): Item[][] {
  const groups = new Map<string, Item[]>();
  for (const item of items) groups.get(key(item))?.push(item) ?? groups.set(key(item), [item]);
  return [...groups.values()];
}

function ofSpells(state: RunState, now: number, lengthy: (seconds: number) => boolean): Trouble[] {
  const key = ({ kind, of, text }: Spell): string => `${kind} ${of} ${kind in WORDS ? "" : text}`;
  return groupBy(state.spells.all, key).map((spells) => {
    const { kind, of, text: cause, to } = spells[spells.length - 1];
    const times = spells.length;
    const words = WORDS[kind];
    if (!words) {
      const text = times > 1 ? `${cause} This happened ${counted(times, "time")}.` : cause;
      const serious = kind === "stopped" && !state.delivery;
      return trouble(kind, MOMENT_LABELS[kind] ?? "Left out", text, { of, times, serious });
    }
    const [label, sentence, advice] = words;
    const ms = sum(spells.map(({ from, to = now }) => to - from));
    const ongoing = to === undefined && !state.delivery;
    const mute = isOfChat({ kind }) && !state.turns.some(({ chat, reply }) => chat === of && reply);
    const text = [
      `${sentence(of ?? "", ongoing ? "has been" : "was")} for ${duration(ms)}`,
      times > 1 ? ` in all, on ${counted(times, "occasion")}` : "",
      mute && !ongoing ? ", and never answered." : ".",
      cause && ` Notice: ${oneLine(cause, 1000)}`,
    ].join("");
    const seconds = ms / 1000;
    const serious = mute || (lengthy(seconds) && kind !== "controller" && kind !== "mlflow");
    return trouble(kind, label, text, { of, advice, times, seconds, ongoing, serious });
  });
}

function ofReplies(state: RunState, now: number): Trouble[] {
  const { turns, awaited, stop, clock } = state;
  const troubles: Trouble[] = [];
  const replies = turns.flatMap(({ reply }) => reply ?? []);
  if (awaited && !awaited.setback && awaited.at >= clock.since) {
    const ms = (state.searched ?? elapsed(state, now)) - elapsed(state, awaited.at);
    const mute = replies.length === 0 && stop !== undefined && stop !== "interrupted" && stop !== "until";
    if (mute || ms >= LONG_SILENCE) {
      const text = `The chat "${awaited.chat}" left message ${awaited.id} unanswered for ${duration(ms)}.`;
      const facts = { of: awaited.chat, advice: DOCTOR, seconds: ms / 1000, ongoing: !stop, serious: mute };
      troubles.push(trouble("chat-silent", "Chat silent", text, facts));
    }
  }
  const times = replies.filter(({ reading }) => ["none", "cut", "fragment", "repeat"].includes(reading.kind)).length;
  if (times > 0 && 3 * times >= replies.length) {
    const text = `${times} of the chat's ${counted(replies.length, "answer")} held nothing new to run.`;
    const facts = { advice: "messages.json has what it said.", times, serious: 2 * times > replies.length };
    troubles.push(trouble("chat-unusable", "Replies without code", text, facts));
  }
  return troubles;
}

/** A script of the chat's that fails is part of the work, until most of them do. */
function ofAttempts({ attempts, written }: RunState, lengthy: (seconds: number) => boolean): Trouble[] {
  const hasFailed = ({ outcome }: Attempt): boolean =>
    outcome?.status === "failed" || outcome?.status === "disqualified";
  const tell = (kind: Trouble["kind"], label: string, own: Attempt[], what: string, grave = false): Trouble[] => {
    const last = own.at(-1)?.outcome;
    if (!last || last.status === "scored") return [];
    const seconds = sum(own.map(({ outcome }) => outcome?.seconds ?? 0));
    const text = `${what}, which cost ${duration(1000 * seconds)}. ${own.length > 1 ? "The last one: " : ""}${oneLine(last.reason, 1000)}`;
    const advice = kind === "timeout" ? "`--attempt-time` gives each attempt longer." : undefined;
    return [trouble(kind, label, text, { advice, times: own.length, seconds, serious: grave || lengthy(seconds) })];
  };
  const late = attempts.filter(({ outcome }) => outcome?.status === "timeout");
  const builtin = attempts.filter((attempt) => attempt.source !== "chat" && hasFailed(attempt));
  const failed = written.filter(hasFailed);
  const mostly = 2 * failed.length > written.length ? failed : [];
  const ofChat = `${failed.length} of the chat's ${counted(written.length, "attempt")} failed`;
  return [
    ...tell("timeout", "Out of time", late, `${counted(late.length, "attempt")} ran out of time`),
    ...tell("failed", "Attempts failed", builtin, `${counted(builtin.length, "built-in attempt")} failed`),
    ...tell("failed", "Attempts failed", mostly, ofChat, !written.some(isScored)),
  ];
}
