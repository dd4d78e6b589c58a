import { sum } from "../../arrays.ts";
import type { Spell } from "../../journal/spell.ts";
import { waitsForChat } from "../../journal/spells.ts";
import { type Attempt, elapsed, messagesSent, type RunState, spent, totalUsage } from "../../journal/state.ts";
import { counted, grouped } from "../../text.ts";
import { duration } from "../lines.ts";
import type { Costs } from "./view.ts";

const SOURCES = {
  chat: "The chat's scripts",
  given: "What --from gave",
  builtin: "Built-in candidates",
  tuned: "Tuning",
};
const UNSCORED = "Attempts without a score";
/** The share of the time by which the parts may miss the whole without a word. */
const SLACK = 0.02;

export function dollars(usd: number): string {
  return `$${grouped(usd, usd > 0 && usd < 0.1 ? 3 : 2)}`;
}

/** Where the time and the money went. */
export function costBreakdown(state: RunState, now?: number): Costs {
  const whole = elapsed(state, now);
  const soFar = (start: number): number => (now ?? state.clock.last) - Math.max(start, state.clock.since);
  const costKind = ({ source, outcome }: Attempt): string =>
    outcome && outcome.status !== "scored" ? UNSCORED : SOURCES[source];
  const attempts = [...Object.values(SOURCES), UNSCORED].map((kind) => {
    const own = state.attempts.filter((attempt) => costKind(attempt) === kind);
    const times = own.map(({ outcome, startedAt }) => (outcome ? 1000 * outcome.seconds : soFar(startedAt)));
    return { label: `${kind} (${grouped(own.length)})`, value: sum(times) };
  });
  const until = now ?? state.clock.last;
  const waited = state.spells.chatWait + (waitsForChat(state) ? until - state.clock.last : 0);
  const lasted = (which: (spell: Spell) => boolean): number =>
    sum(state.spells.all.filter(which).map(({ from, to = until }) => to - from));
  const looks = state.looks.flatMap(({ sight }) => sight?.seconds ?? []);
  const time = [
    { label: "Setting up", value: setUpTime(state) ?? state.searched ?? whole },
    { label: `Waiting for the chat (${counted(messagesSent(state), "message")})`, value: waited },
    { label: "Waiting for the host", value: lasted(({ kind }) => kind.startsWith("host-")) },
    ...attempts,
    { label: `The chat's looks at the data (${grouped(looks.length)})`, value: 1000 * sum(looks) },
    { label: "The finish: making the model", value: whole - (state.searched ?? whole) },
  ].filter(({ value }) => value > 0);
  const rest = whole - sum(time.map(({ value }) => value));
  if (rest > SLACK * whole) time.push({ label: "Starting jobs, scoring and the rest", value: rest });
  const money = [
    { label: "The chat's tokens", value: state.chatUsd },
    { label: `Host time at ${dollars(state.pricePerHour)} an hour`, value: spent(state, now) - state.chatUsd },
  ].filter(({ value }) => value > 0);

  const usage = totalUsage(state.turns);
  const overlaps = -rest > SLACK * whole;
  const notes = [
    overlaps && `Some of these ran side by side, so they add up to more than the run's ${duration(whole)}.`,
    usage && `The chat read ${counted(usage.input, "token")} and wrote ${counted(usage.output, "token")}.`,
    usage?.usd === null && "Its price is not known, so it is not counted.",
    money.length === 0 && usage?.usd !== null && "No money was counted: no chat or host with a price was used.",
  ];
  return {
    time: time.map((bar) => ({ ...bar, text: duration(bar.value) })),
    money: money.map((bar) => ({ ...bar, text: dollars(bar.value) })),
    notes: notes.filter((note) => typeof note === "string"),
  };
}

/** The time until the first message or attempt, if there has been one. */
function setUpTime(state: RunState): number | undefined {
  const first = Math.min(state.turns[0]?.at ?? Infinity, state.attempts[0]?.startedAt ?? Infinity);
  if (first === Infinity) return undefined;
  return first >= state.clock.since ? elapsed(state, first) : Math.min(first - state.startedAt, state.clock.before);
}
