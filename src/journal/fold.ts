import { isHalted } from "../chat/chat.ts";
import { elapsed, LIMITS, used } from "../conversation/budget.ts";
import { applyDelivery, applyMessage, applyReply, applyResume, beginConversation } from "../conversation/state.ts";
import { gain } from "../problem/metrics/catalog.ts";
import { type Entry, hostLabel } from "./events.ts";
import { applySpells } from "./spells.ts";
import { getAttempt, isScored, isWritten, looksInARow, MOST_LOOKING, type RunState, type Turn } from "./state.ts";

type Of<Type extends Entry["type"]> = Extract<Entry, { type: Type }>;

export function begin({ id, name, seed, task, budget, wiring, at, folder, fingerprints, from }: Of<"run">): RunState {
  return {
    ...beginConversation<Turn>(id, budget, at),
    ...{ name, seed, task, wiring, startedAt: at, startedIn: folder, fingerprints, allowance: { ...budget } },
    ...{ attempts: [], written: [], running: [], unusableReplies: 0, finishes: 0, sealedReused: false },
    ...{ from, queue: [...(from?.modules ?? [])], looks: [], questions: [] },
    ...{ hosts: new Map(), released: new Set(), warnings: [], hints: [], paused: false, steered: new Set() },
    spells: { all: [], open: [], chatWait: 0 },
  };
}

/** Updates the state in place, so that reading a journal is linear. Throws on an event that cannot follow. */
export function apply(state: RunState, entry: Entry): void {
  applySpells(state, entry);
  switch (entry.type) {
    case "resumed":
      resumed(state, entry);
      for (const attempt of state.running) attempt.waitsFor = undefined;
      break;
    case "alive":
    case "trouble":
      break;
    case "host":
      state.host = entry.info;
      state.hosts.set(entry.name, { info: entry.info, pricePerHour: entry.pricePerHour });
      state.pricePerHour = [...state.hosts.values()].reduce((sum, host) => sum + host.pricePerHour, 0);
      warn(state, entry.info.warnings);
      break;
    case "warning":
      warn(state, [entry.text]);
      break;
    case "asked": {
      const { type, turn: id, ...turn } = entry;
      applyMessage(state, { id, ...turn });
      break;
    }
    case "conversation":
    case "setback":
      applyDelivery(state, getTurn(state, entry.turn), entry);
      break;
    case "replied":
      replied(state, entry);
      break;
    case "started":
      started(state, entry);
      break;
    case "looked": {
      const look = state.looks[entry.look - 1];
      if (!look) throw new Error(`there is no look ${entry.look}`);
      look.sight = entry.sight;
      break;
    }
    case "rerun": {
      const attempt = getAttempt(state, entry.attempt);
      attempt.reruns++;
      attempt.install = [...(attempt.install ?? []), ...entry.install];
      break;
    }
    case "queued":
      getAttempt(state, entry.attempt).waitsFor = entry.reason ?? undefined;
      break;
    case "moved": {
      const attempt = getAttempt(state, entry.attempt);
      attempt.reruns++;
      attempt.place = entry.place;
      break;
    }
    case "steered":
      steered(state, entry);
      break;
    case "ended":
      ended(state, entry);
      break;
    case "finishing":
      state.stop = entry.stop;
      break;
    case "finished":
      state.delivery = entry.delivery;
      state.finishes++;
      warn(state, entry.delivery.warnings);
      break;
    case "released":
      state.released.add(entry.host);
      break;
    default:
      throw new Error(`an event of type ${entry.type} cannot stand here`);
  }
  state.clock.last = entry.at;
  state.searched = state.stop && (state.searched ?? elapsed(state));
}

function warn(state: RunState, texts: string[]): void {
  for (const text of texts) if (!state.warnings.includes(text)) state.warnings.push(text);
}

function getTurn(state: RunState, id: number): Turn {
  const turn = state.turns[id - 1];
  if (!turn) throw new Error(`there is no message ${id}`);
  return turn;
}

function resumed(state: RunState, { at, budget, wiring, reopens, refits, id }: Of<"resumed">): void {
  const before = used(state);
  for (const key of LIMITS) {
    const limit = budget[key];
    if (limit !== undefined && limit !== state.budget[key]) state.allowance[key] = limit - before[key];
  }
  applyResume(state, budget, at, id);
  Object.assign(state, { wiring, paused: false });
  const named = wiring.hosts.map(hostLabel);
  for (const name of state.hosts.keys()) if (!named.includes(name)) state.hosts.delete(name);
  if (refits) state.delivery = undefined;
  // The finish needs the hosts, so the person has started them again.
  if (!state.delivery) state.released.clear();
  if (!reopens) return;
  // A finish that was cut off may have put the sealed labels on the host already.
  if (state.stop && !state.delivery) state.finishes++;
  state.standing = state.delivery ?? state.standing;
  Object.assign(state, { stop: undefined, delivery: undefined, released: new Set(), unusableReplies: 0 });
}

function replied(state: RunState, { at, turn: id, text, reading, usage, worn, question }: Of<"replied">): void {
  const turn = getTurn(state, id);
  applyReply(state, turn, { text, reading, usage }, worn);
  turn.repliedAt = at;
  if (question) state.questions.push({ turn: id, text: question, at });
  if (reading.kind === "script") {
    const { script, install, idea } = reading;
    state.queue.push({ source: "chat", move: turn.move, turn: id, script, install, idea });
  }
  const ideas = reading.kind === "ideas" ? reading.ideas : [];
  for (const { form, move, part, ...rest } of ideas) {
    if (form === "look") state.looks.push({ ...rest, id: state.looks.length + 1, turn: id });
    else state.queue.push({ ...rest, source: "chat", move, turn: id, part });
  }
  if (reading.kind === "plan") return;
  const usable = reading.kind === "script" || (ideas.length > 0 && looksInARow(state) <= MOST_LOOKING);
  state.unusableReplies = usable ? 0 : state.unusableReplies + 1;
}

function started(state: RunState, { type, at, attempt: id, ...work }: Of<"started">): void {
  if (id !== state.attempts.length + 1) throw new Error(`attempt ${id} is out of order`);
  const script = work.move.kind === "tune" ? getAttempt(state, work.move.parent).script : work.script;
  if (script === undefined) throw new Error(`attempt ${id} has no script`);
  const attempt = { ...work, id, script, startedAt: at, reruns: 0 };
  state.attempts.push(attempt);
  state.running.push(attempt);
  if (isWritten(attempt) ? work.source === "chat" : state.wiring.chats.length === 0) state.iterations++;
  if (!isWritten(attempt)) return;
  state.written.push(attempt);
  state.queue.shift();
}

function steered(state: RunState, { at, id, steer }: Of<"steered">): void {
  state.steered.add(id);
  // A word from the person is their answer to a chat's call.
  if (steer.kind === "hint" || steer.kind === "unpause") {
    for (const outage of state.outages.values()) if (isHalted(outage.setback)) outage.retryAt = at;
  }
  if (steer.kind === "hint") state.hints.push({ text: steer.text, at });
  else if (steer.kind === "skip") getAttempt(state, steer.attempt).skipped = true;
  else if (steer.kind === "finish") state.stop ??= "interrupted";
  else state.paused = steer.kind === "pause";
}

function ended(state: RunState, { at, attempt: id, outcome }: Of<"ended">): void {
  const attempt = getAttempt(state, id);
  if (attempt.outcome) throw new Error(`attempt ${id} has ended before`);
  attempt.outcome = outcome;
  attempt.endedAt = at;
  attempt.endedAfter = elapsed(state, at);
  state.running = state.running.filter((other) => other !== attempt);
  attempt.order = state.attempts.length - state.running.length;
  warn(state, outcome.warnings ?? []);
  if (!isScored(attempt)) return;
  const sealedReused = state.finishes > 0 || state.from?.reused !== undefined;
  Object.assign(state, { lastScored: attempt, sealedReused, standing: undefined });
  const { metric } = attempt.outcome;
  if (metric) state.task = { ...state.task, metric, metricOpen: undefined };
  if (!state.best || gain(state.task, attempt.outcome.score, state.best.outcome.score) > 0) state.best = attempt;
}
