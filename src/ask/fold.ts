import { mayHaveArrived, nextOutage } from "../chat/retry.ts";
import type { Fold } from "../journal/read.ts";
import { threadKey } from "../journal/state.ts";
import { elapsed } from "./budget.ts";
import { type Entry, FORMAT, type Loss } from "./events.ts";
import { messagesSent, nextStep, type State, type Step, type Turn } from "./state.ts";

type Of<Type extends Entry["type"]> = Extract<Entry, { type: Type }>;

export const ASK: Fold<State, Entry> = { header: "ask", format: FORMAT, begin, apply };

function begin({ id, setting, limits, wiring, at }: Of<"ask">): State {
  return {
    ...{ id, setting, limits, wiring, story: [], steps: [], turns: [], threads: new Map(), outages: new Map() },
    ...{ kernel: { number: 1, used: false, names: [] }, clock: { before: 0, since: at, last: at } },
    ...{ pricePerHour: 0, chatUsd: 0 },
  };
}

/** Updates the state in place. Throws on an event that cannot follow. */
function apply(state: State, entry: Entry): void {
  switch (entry.type) {
    case "resumed":
      resumed(state, entry);
      break;
    case "alive":
      break;
    case "host":
      Object.assign(state, { host: entry.info, pricePerHour: entry.pricePerHour });
      break;
    case "question":
      giveUpAwaited(state);
      state.story.push({ kind: "question", text: entry.text });
      Object.assign(state, { open: { replies: 0, planned: false }, stop: undefined });
      break;
    case "asked":
      asked(state, entry);
      break;
    case "conversation": {
      const thread = state.threads.get(threadKey(awaited(state)));
      if (thread) thread.handle = entry.handle;
      break;
    }
    case "replied":
      replied(state, entry);
      break;
    case "setback":
      setBack(state, entry);
      break;
    case "started":
      due(state, entry.step).started = true;
      break;
    case "ended":
      ended(state, entry);
      break;
    case "lost":
      lose(state, entry.loss);
      break;
    case "stopped":
      state.stop = entry.stop;
      skipRest(state);
      break;
    default:
      throw new Error(`an event of type ${entry.type} cannot stand here`);
  }
  state.clock.last = entry.at;
}

function awaited(state: State): Turn {
  if (!state.awaited) throw new Error("no message is waiting for its answer");
  return state.awaited;
}

function due(state: State, id: number): Step {
  const step = nextStep(state);
  if (step?.id !== id) throw new Error(`step ${id} is out of order`);
  return step;
}

function resumed(state: State, { at, limits, wiring, id }: Of<"resumed">): void {
  if (id) Object.assign(state, { id, threads: new Map() });
  if (state.open && state.stop) state.open.replies = 0;
  Object.assign(state, { limits, wiring, stop: undefined, clock: { before: elapsed(state), since: at, last: at } });
  for (const outage of state.outages.values()) {
    if (outage.setback.kind !== "limit" || outage.setback.until === null) outage.retryAt = at;
  }
}

/** A page's conversation that was left with an unanswered message in it cannot be continued. */
function giveUpAwaited(state: State): void {
  const key = state.awaited && threadKey(state.awaited);
  if (key && state.threads.get(key)?.handle) state.threads.delete(key);
  state.awaited = undefined;
}

function asked(state: State, { type, turn: id, ...outgoing }: Of<"asked">): void {
  if (id !== messagesSent(state) + 1) throw new Error(`message ${id} is out of order`);
  giveUpAwaited(state);
  state.awaited = { id, told: state.story.length, ...outgoing };
  state.turns[id - 1] = state.awaited;
  if (outgoing.fresh) state.threads.set(threadKey(outgoing), { handle: null, turns: [] });
}

function replied(state: State, { text, calls, reading, usage, worn }: Of<"replied">): void {
  const { story, steps, open } = state;
  const turn = Object.assign(awaited(state), { reply: { text, calls, usage }, setback: undefined });
  if (!open) throw new Error("there is no question to answer");
  state.awaited = undefined;
  state.chatUsd += usage?.usd ?? 0;
  state.outages.delete(turn.chat);
  state.threads.get(threadKey(turn))?.turns.push(turn);
  if (worn) state.threads.delete(threadKey(turn));

  open.planned = true;
  if (turn.role === "coder") open.replies++;
  if (reading.kind === "answer") state.open = undefined;
  if (reading.kind === "cut") story.push({ kind: "cut", turn: turn.id });
  else if (reading.kind !== "actions") story.push({ kind: reading.kind, text, turn: turn.id });
  else {
    if (reading.note) story.push({ kind: "note", text: reading.note, turn: turn.id });
    for (const action of reading.actions) {
      const step: Step = { kind: "step", id: steps.length + 1, turn: turn.id, action };
      steps.push(step);
      story.push(step);
    }
  }
}

function setBack(state: State, { setback, retryAt }: Of<"setback">): void {
  const turn = Object.assign(awaited(state), { setback });
  state.outages.set(turn.chat, nextOutage(state.outages.get(turn.chat), setback, retryAt));
  // An API has no handle and cannot tell what arrived, but its history is here and still good.
  const stateless = setback.sent === "unknown" && !state.threads.get(threadKey(turn))?.handle;
  if (setback.kind === "lost" && !stateless) state.threads.delete(threadKey(turn));
  if (setback.sent === "no") state.awaited = undefined;
  else if (!mayHaveArrived(setback)) giveUpAwaited(state);
}

function ended(state: State, { step: id, result }: Of<"ended">): void {
  const { action } = Object.assign(due(state, id), { result });
  if (action.kind !== "cell") return;
  if (result.status !== "refused" && result.status !== "skipped") state.kernel.used = true;
  state.kernel.names = result.names ?? state.kernel.names;
  if (result.lost) lose(state, result.lost);
  // What follows in the same reply counted on this cell.
  if (result.status !== "ok") skipRest(state);
}

function skipRest(state: State): void {
  for (const step of state.steps) step.result ??= { status: "skipped", outputs: [] };
}

function lose(state: State, loss: Loss): void {
  const { number, used, names } = state.kernel;
  if (used) state.story.push({ kind: "lost", loss, names });
  state.kernel = { number: number + 1, used: false, names: [] };
}
