import type { Usage } from "../chat/chat.ts";
import { iterationsLeft, totalUsage } from "../conversation/budget.ts";
import type { BaseTurn, ConversationState } from "../conversation/state.ts";
import type { HostInfo } from "../host/host.ts";
import { attemptName } from "../run-folder.ts";
import type {
  Budget,
  Delivery,
  Idea,
  Move,
  Origin,
  Outcome,
  Place,
  Proposal,
  Reading,
  Sight,
  Stop,
  Task,
  Wiring,
} from "./events.ts";
import type { Spells } from "./spell.ts";

export { elapsed, messagesSent, spent, totalUsage } from "../conversation/budget.ts";

export interface Attempt extends Proposal {
  id: number;
  startedAt: number;
  place: Place;
  reruns: number;
  /** What its job waits for in a scheduler's queue. */
  waitsFor?: string;
  /** The person asked for it to be ended. */
  skipped?: boolean;
  /** Which attempt it was to end, from 1. */
  order?: number;
  endedAt?: number;
  /** The run's time used when it ended, which leaves out the time between controllers. */
  endedAfter?: number;
  outcome?: Outcome;
}

export type Scored = Attempt & { outcome: Extract<Outcome, { status: "scored" }> };

/** A script that only inspects and prints. Looks count from 1. */
export interface Look extends Pick<Idea, "idea" | "script" | "install"> {
  id: number;
  turn: number;
  sight?: Sight;
}

export interface Turn extends BaseTurn {
  move: Move;
  reports: number[];
  hints: number;
  looks?: number[];
  repliedAt?: number;
  reply?: { text: string; reading: Reading; usage?: Usage };
}

/** A run, folded from its events. Attempts count from 1. */
export interface RunState extends ConversationState<Turn> {
  name: string;
  seed: number;
  task: Task;
  wiring: Wiring;
  startedAt: number;
  startedIn?: string;
  fingerprints?: string[];
  from?: Origin;
  /** The size that each limit was last given. In `budget`, what was used before then is added. */
  allowance: Budget;
  /** The hosts that have been set up, by name, and the one of them that was last. */
  hosts: Map<string, { info: HostInfo; pricePerHour: number }>;
  host?: HostInfo;
  attempts: Attempt[];
  /** The attempts that have not ended, the oldest first. */
  running: Attempt[];
  best?: Scored;
  lastScored?: Scored;
  hints: { text: string; at: number }[];
  paused: boolean;
  /** The ids of the person's requests that have been taken. */
  steered: Set<string>;
  warnings: string[];
  spells: Spells;
  stop?: Stop;
  /** The run's time used when the search last ended. */
  searched?: number;
  /** Set while the run is finished; extending it clears this. */
  delivery?: Delivery;
  /** How often the run was finished, which is how often the sealed rows were scored. */
  finishes: number;
  /** An attempt has scored since the sealed rows first were. */
  sealedReused: boolean;
  /** In an extended run: the last finish's results, until an attempt scores. */
  standing?: Delivery;
  /** The hosts that are stopped. */
  released: Set<string>;
  /** The attempts that the chat wrote, or that `--from` gave. */
  written: Attempt[];
  /** Those of them that have yet to start, in order. */
  queue: Proposal[];
  looks: Look[];
  /** What the chat has asked the person. */
  questions: { turn: number; text: string; at: number }[];
  /** Replies in a row that held nothing to run. */
  unusableReplies: number;
}

export function getAttempt(state: RunState, id: number): Attempt {
  const attempt = state.attempts[id - 1];
  if (!attempt) throw new Error(`there is no attempt ${id}`);
  return attempt;
}

/** The attempts that a move starts from. */
export function parentIds(move: Move): number[] {
  if (move.kind === "draft") return [];
  return move.kind === "combine" ? [move.parent, move.other] : [move.parent];
}

/** A reply's cost goes to its first attempt, with that of its plan and of the replies before it that led to none. */
export function usageFor({ turns, written }: RunState, { id, turn }: Attempt): Usage | undefined {
  if (turn === undefined) return undefined;
  const before = written.findLast((other) => other.id < id && other.turn !== undefined)?.turn ?? 0;
  return totalUsage(turns.slice(before, turn));
}

/** The chat's work that starts next. What the iterations do not cover stays in the queue, for a resume. */
export function nextQueued(state: RunState): Proposal | undefined {
  const [next] = state.queue;
  return next?.source === "given" || iterationsLeft(state) > 0 ? next : undefined;
}

/** Looks cost no iteration, so after this many replies in a row with nothing else, more count as having nothing to run. */
export const MOST_LOOKING = 3;

/** How many replies have held only looks since one held something to score. */
export function looksInARow({ turns }: RunState): number {
  const ideas = ({ reply }: Turn): Idea[] => (reply?.reading.kind === "ideas" ? reply.reading.ideas : []);
  const last = turns.findLastIndex((turn) => ideas(turn).some(({ form }) => form !== "look"));
  return turns.slice(last + 1).filter((turn) => ideas(turn).length > 0).length;
}

/** Whether it came from the chat or from `--from`, and not from nightfit's own search. */
export function isWritten({ source }: Proposal): boolean {
  return source === "chat" || source === "given";
}

/** The built-in candidate that nightfit's own search made this attempt from. Undefined where that began as another's code. */
export function builtInRoot(state: RunState, attempt: Attempt): Attempt | undefined {
  let at = attempt;
  while (!isWritten(at) && at.move.kind !== "draft") at = getAttempt(state, at.move.parent);
  return at.source === "builtin" ? at : undefined;
}

/** Whether something from the chat or from `--from` runs, or is about to. */
export function chatAtWork(state: RunState): boolean {
  return state.running.some(isWritten) || nextQueued(state) !== undefined || state.looks.some(({ sight }) => !sight);
}

/** Undefined while it is left to the first score. */
export function fixedMetric({ task }: { task: Task }): Task["metric"] | undefined {
  return task.metricOpen ? undefined : task.metric;
}

export function isScored(attempt: Attempt): attempt is Scored {
  return attempt.outcome?.status === "scored";
}

/** The start of the ids of an attempt's jobs. A rerun gets new ones, since a job with a known id is never run again. */
export function jobName({ id, reruns }: Attempt): string {
  return attemptName(id) + (reruns > 0 ? `-r${reruns}` : "");
}
