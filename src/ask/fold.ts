import {
  applyDelivery,
  applyMessage,
  applyReply,
  applyResume,
  beginConversation,
  giveUpAwaited,
} from "../conversation/state.ts";
import type { Fold } from "../journal/read.ts";
import { type Entry, FORMAT, type Loss } from "./events.ts";
import { nextStep, type State, type Step, type Turn } from "./state.ts";

type Of<Type extends Entry["type"]> = Extract<Entry, { type: Type }>;

export const ASK: Fold<State, Entry> = { header: "ask", format: FORMAT, begin, apply };

function begin({ id, setting, limits, wiring, at }: Of<"ask">): State {
  return {
    ...beginConversation<Turn>(id, limits, at),
    ...{ setting, budget: limits, wiring, timeline: [], steps: [], kernel: { number: 1, used: false, names: [] } },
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
      state.timeline.push({ kind: "question", text: entry.text });
      Object.assign(state, { open: { replies: 0, planned: false }, stop: undefined });
      break;
    case "asked": {
      const { type, turn: id, ...turn } = entry;
      applyMessage(state, { id, told: state.timeline.length, ...turn });
      break;
    }
    case "conversation":
    case "setback":
      applyDelivery(state, awaited(state), entry);
      break;
    case "replied":
      replied(state, entry);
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
  applyResume(state, limits, at, id);
  if (state.open && state.stop) state.open.replies = 0;
  Object.assign(state, { wiring, stop: undefined });
}

function replied(state: State, { text, calls, reading, usage, worn }: Of<"replied">): void {
  const { timeline, steps, open } = state;
  const turn = awaited(state);
  if (!open) throw new Error("there is no question to answer");
  applyReply(state, turn, { text, calls, usage }, worn);

  open.planned = true;
  if (turn.role === "coder") open.replies++;
  if (reading.kind === "answer") state.open = undefined;
  if (reading.kind === "cut") timeline.push({ kind: "cut", turn: turn.id });
  else if (reading.kind !== "actions") timeline.push({ kind: reading.kind, text, turn: turn.id });
  else {
    if (reading.note) timeline.push({ kind: "note", text: reading.note, turn: turn.id });
    for (const action of reading.actions) {
      const step: Step = { kind: "step", id: steps.length + 1, turn: turn.id, action };
      steps.push(step);
      timeline.push(step);
    }
  }
}

function ended(state: State, { step: id, result }: Of<"ended">): void {
  const { action } = Object.assign(due(state, id), { result });
  if (action.kind !== "cell") return;
  if (result.status !== "skipped") state.iterations++;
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
  if (used) state.timeline.push({ kind: "lost", loss, names });
  state.kernel = { number: number + 1, used: false, names: [] };
}
