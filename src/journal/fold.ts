import { isHalted, nextOutage } from "../chat/retry.ts";
import { gain } from "../problem/metric.ts";
import { type Entry, hostLabel } from "./events.ts";
import {
  elapsed,
  getAttempt,
  isScored,
  LIMITS,
  messagesSent,
  type RunState,
  type Turn,
  threadKey,
  used,
} from "./state.ts";

type Of<Type extends Entry["type"]> = Extract<Entry, { type: Type }>;

export function begin({ id, name, seed, task, budget, wiring, at, folder, fingerprints }: Of<"run">): RunState {
  return {
    ...{ id, name, seed, task, budget, wiring, startedAt: at, startedIn: folder, fingerprints },
    ...{ allowance: { ...budget }, iterations: 0, sealedReused: false },
    ...{ attempts: [], written: [], turns: [], warnings: [], threads: new Map(), outages: new Map() },
    ...{ hosts: new Map(), released: new Set(), running: [], hints: [], paused: false, steered: new Set() },
    ...{ finishes: 0, pricePerHour: 0, chatUsd: 0, unusableReplies: 0, clock: { before: 0, since: at, last: at } },
  };
}

/** Updates the state in place, so that reading a journal is linear. Throws on an event that cannot follow. */
export function apply(state: RunState, entry: Entry): void {
  switch (entry.type) {
    case "resumed":
      resumed(state, entry);
      for (const attempt of state.running) attempt.waitsFor = undefined;
      break;
    case "alive":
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
    case "asked":
      asked(state, entry);
      break;
    case "conversation": {
      const thread = state.threads.get(threadKey(getTurn(state, entry.turn)));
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
      started(state, entry);
      break;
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
  // The original goes on in its conversations.
  if (id) Object.assign(state, { id, threads: new Map() });
  Object.assign(state, { budget, wiring, paused: false, clock: { before: elapsed(state), since: at, last: at } });
  const kept = wiring.hosts.map(hostLabel);
  for (const name of state.hosts.keys()) if (!kept.includes(name)) state.hosts.delete(name);
  // The person may have mended the cause, but a limit with a stated end still holds.
  for (const outage of state.outages.values()) {
    if (outage.setback.kind !== "limit" || outage.setback.until === null) outage.retryAt = at;
  }
  if (refits) state.delivery = undefined;
  // The finish needs the hosts, so the person has started them again.
  if (!state.delivery) state.released.clear();
  if (!reopens) return;
  // A finish that was cut off may have put the sealed labels on the host already.
  if (state.stop && !state.delivery) state.finishes++;
  state.standing = state.delivery ?? state.standing;
  Object.assign(state, { stop: undefined, delivery: undefined, released: new Set(), unusableReplies: 0 });
}

function asked(state: RunState, { type, turn: id, ...turn }: Of<"asked">): void {
  if (id !== messagesSent(state) + 1) throw new Error(`message ${id} is out of order`);
  // A conversation that was left with an unanswered message in it cannot be continued.
  const last = state.turns.at(-1);
  if (last && last.id < id && !last.reply && state.threads.get(threadKey(last))?.handle) {
    state.threads.delete(threadKey(last));
  }
  state.turns[id - 1] = { id, ...turn };
  if (turn.fresh) state.threads.set(threadKey(turn), { handle: null, turns: [] });
}

function replied(state: RunState, { at, turn: id, text, reading, usage, worn }: Of<"replied">): void {
  const turn = getTurn(state, id);
  turn.reply = { text, reading, usage };
  turn.waited = at - Math.max(turn.at, state.clock.since);
  turn.setback = undefined;
  state.chatUsd += usage?.usd ?? 0;
  state.outages.delete(turn.chat);
  state.threads.get(threadKey(turn))?.turns.push(turn);
  if (reading.kind === "script") {
    const { script, install, idea } = reading;
    state.queued = { source: "chat", move: turn.move, turn: id, script, install, idea };
    state.unusableReplies = 0;
  } else if (reading.kind !== "plan") {
    state.unusableReplies++;
  }
  if (worn) state.threads.delete(threadKey(turn));
}

function setBack(state: RunState, { turn: id, setback, retryAt }: Of<"setback">): void {
  const turn = getTurn(state, id);
  turn.setback = setback;
  state.outages.set(turn.chat, nextOutage(state.outages.get(turn.chat), setback, retryAt));
  // An API has no handle and cannot tell what arrived, but its history is here and still good.
  const stateless = setback.sent === "unknown" && !state.threads.get(threadKey(turn))?.handle;
  if (setback.kind === "lost" && !stateless) state.threads.delete(threadKey(turn));
}

function started(state: RunState, { type, at, attempt: id, ...work }: Of<"started">): void {
  if (id !== state.attempts.length + 1) throw new Error(`attempt ${id} is out of order`);
  const script = work.move.kind === "tune" ? getAttempt(state, work.move.parent).script : work.script;
  if (script === undefined) throw new Error(`attempt ${id} has no script`);
  const attempt = { ...work, id, script, startedAt: at, reruns: 0 };
  state.attempts.push(attempt);
  state.running.push(attempt);
  if (work.source === "chat" || state.wiring.chats.length === 0) state.iterations++;
  if (work.source !== "chat") return;
  state.written.push(attempt);
  state.queued = undefined;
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
  Object.assign(state, { lastScored: attempt, sealedReused: state.finishes > 0, standing: undefined });
  const { metric } = attempt.outcome;
  if (metric && state.task.mode === "script") state.task = { ...state.task, metric, metricOpen: undefined };
  if (!state.best || gain(state.task.metric, attempt.outcome.score, state.best.outcome.score) > 0) state.best = attempt;
}
