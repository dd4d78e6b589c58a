// Follows, event by event, when each outage began and ended.
import type { Entry } from "./events.ts";
import type { Spell, Spells } from "./spell.ts";
import { chatAtWork, type RunState } from "./state.ts";

/** These are over by the time that they are told. */
const MOMENTS: Spell["kind"][] = ["preempted", "left-out", "stopped", "asleep"];

export const isOfChat = ({ kind }: Pick<Spell, "kind">): boolean => kind.startsWith("chat-");

/** Whether the time until the next event is spent waiting for a chat. */
export function waitsForChat(state: RunState): boolean {
  const { stop, paused, awaited, turns, running, spells } = state;
  if (stop || paused || turns.length === 0) return false;
  if (awaited || turns.at(-1)?.setback) return true;
  return running.length === 0 && !chatAtWork(state) && !spells.open.some(({ kind }) => kind.startsWith("host-"));
}

/** Takes an entry that the rest of the state has not seen yet. */
export function applySpells(state: RunState, entry: Entry): void {
  const { spells, clock } = state;
  const { at } = entry;
  if (entry.type !== "resumed" && waitsForChat(state)) spells.chatWait += at - clock.last;
  switch (entry.type) {
    case "resumed":
      // What became of them while nobody watched is not known.
      close(spells, clock.last, () => true);
      if (!state.delivery) spells.all.push({ kind: "controller", text: "", from: clock.last, to: at });
      break;
    case "setback": {
      const { chat, at: asked } = state.turns[entry.turn - 1] ?? {};
      const kind = `chat-${entry.setback.kind}` as const;
      const ofChat = (spell: Spell): boolean => isOfChat(spell) && spell.of === chat;
      const from = spells.open.some(ofChat) ? at : Math.max(asked ?? at, clock.since);
      close(spells, at, (spell) => ofChat(spell) && spell.kind !== kind);
      open(spells, { kind, of: chat, text: entry.setback.text, from });
      break;
    }
    case "replied": {
      const turn = state.turns[entry.turn - 1];
      if (!turn) break;
      // A fallback is not asked again while a chat before it answers.
      const { chats } = state.wiring;
      const over = [turn.chat, ...(turn.role === "coder" ? chats.slice(chats.indexOf(turn.chat)) : [])];
      close(spells, turn.setback ? at : turn.at, (spell) => isOfChat(spell) && over.includes(spell.of ?? ""));
      break;
    }
    case "trouble": {
      const { kind, of, text, over, lasted = 0 } = entry;
      if (over) close(spells, at, (spell) => spell.kind === kind && spell.of === of);
      else if (MOMENTS.includes(kind)) spells.all.push({ kind, of, text, from: at - lasted, to: at });
      else open(spells, { kind, of, text, from: at });
      break;
    }
    case "host":
      close(spells, at, ({ kind, of }) => of === entry.name && (kind === "host-reset" || kind === "host-away"));
      break;
    case "queued":
    case "moved":
    case "ended": {
      const of = state.attempts[entry.attempt - 1]?.place.host;
      const others = state.running.some(
        ({ id, place, waitsFor }) => id !== entry.attempt && place.host === of && waitsFor,
      );
      if (entry.type === "queued" && entry.reason)
        open(spells, { kind: "host-queued", of, text: entry.reason, from: at });
      else if (!others) close(spells, at, (spell) => spell.kind === "host-queued" && spell.of === of);
      break;
    }
    case "finishing":
      close(spells, at, isOfChat);
      break;
    case "steered":
      if (entry.steer.kind === "finish") close(spells, at, isOfChat);
      break;
    case "finished":
      close(spells, at, ({ kind }) => kind !== "mlflow");
      break;
  }
}

function open(spells: Spells, spell: Spell): void {
  const same = spells.open.find(({ kind, of }) => kind === spell.kind && of === spell.of);
  if (!same) for (const list of [spells.all, spells.open]) list.push(spell);
  else if (isOfChat(spell)) same.text = spell.text;
}

function close(spells: Spells, at: number, which: (spell: Spell) => boolean): void {
  for (const spell of spells.open.filter(which)) spell.to = Math.max(at, spell.from);
  spells.open = spells.open.filter(({ to }) => to === undefined);
}
