import type { Usage } from "../chat/chat.ts";
import type { Budget } from "../conversation/budget.ts";
import type { DeliveryEvent, Role } from "../conversation/state.ts";
import type { Join } from "../data/table/types.ts";
import type { GpuUse, HostInfo } from "../host/host.ts";
import type { Comparison } from "../problem/comparison.ts";
import type { Facts } from "../problem/facts.ts";
import type { CustomMetric, Metric, TaskKind } from "../problem/metrics/catalog.ts";
import type { SplitChoice } from "../problem/split-choice.ts";
import type { Concern } from "../progress.ts";

export type { Budget, Comparison };

export const FORMAT = 1;

/** The reason of built-in work that was stopped for the chat's. The views know it by these words. */
export const GAVE_WAY = "It gave way to the chat's script.";

/** What only a verified task has may be read of any task, and is absent from a script's. */
type VerifiedOnly = Exclude<keyof VerifiedTask, "mode" | "goal" | "metric" | "metricOpen" | "data" | "share">;

/** Paths are absolute. */
export interface ScriptTask extends Partial<Record<VerifiedOnly, undefined>> {
  mode: "script";
  goal: string;
  metric: Metric;
  /** Nobody named a metric, so `metric` only stands in until the first score fixes one. */
  metricOpen?: true;
  data: { local: string } | { remote: string } | null;
  share: "samples" | "schema";
}

export interface VerifiedTask {
  mode: "verified";
  metricOpen?: undefined;
  goal: string;
  metric: Metric;
  /** Where the metric is the user's own file, whose name `metric` then is. */
  custom?: CustomMetric;
  kind: TaskKind;
  data: string;
  target: string;
  /** All the targets, where there is more than one. `target` is the first. */
  targets?: string[];
  /** Each of `targets` is predicted for itself. Otherwise they spell one class. */
  several?: true;
  weight?: string;
  positive?: string;
  test?: string;
  sample?: string;
  labels?: string;
  /** The folder in which all this was found, and what the person was told of it. */
  contest?: { folder: string; understood: string[] };
  id?: string;
  /** The column of paths. */
  files?: string;
  /** These two were given, or chosen as `split` says. */
  group?: string;
  order?: string;
  /** Absent from runs of the first release. */
  split?: SplitChoice;
  drop: string[];
  keep?: string[];
  joins?: readonly Join[];
  /** The share of rows that is sealed. */
  sealed: number;
  share: "samples" | "schema";
  builtin: boolean;
}

export type Task = ScriptTask | VerifiedTask;

/** What `resume` needs to find the same chats, host and MLflow again. It holds names, never secrets. */
export interface Wiring {
  config: string | null;
  chats: string[];
  planner?: string;
  model?: string;
  hosts: string[];
  mlflow: string;
  /** The name under which MLflow's registry gets the model. */
  register?: string;
}

/** What one of the wiring's hosts is called in the output and in events. A pasted ssh line goes by its address. */
export function hostLabel(name: string): string {
  return name.startsWith("ssh ") ? name.split(" ")[1] : name;
}

export type Stop = "time" | "iterations" | "messages" | "spend" | "until" | "interrupted" | "exhausted" | "stalled";

export type Move =
  | { kind: "draft" }
  | { kind: "repair" | "improve" | "tune"; parent: number }
  | { kind: "combine"; parent: number; other: number };

export type Params = Record<string, unknown>;

/** A script that is ready to run. */
export interface Proposal {
  /** `given`: by `--from`. */
  source: "chat" | "given" | "builtin" | "tuned";
  move: Move;
  /** One line on what it tries. */
  idea: string;
  script: string;
  params?: Params;
  /** Params as Python wrote them, under `params`: JavaScript would turn 1.0 into 1. */
  given?: string;
  install?: string[];
  /** Its own time limit, where that is under the run's. */
  seconds?: number;
  /** It is its parent again, as a mean over seeds. */
  averages?: true;
  /** The message whose reply held it. */
  turn?: number;
  /** Which of that reply's ideas it tries, from 1. */
  part?: number;
}

/** One of the independent scripts of a reply in verified mode. */
export interface Idea {
  /** A module is scored as it is, features under another learner, and a look only prints. */
  form: "module" | "features" | "look";
  /** Its place among the reply's scripts, from 1. */
  part: number;
  move: Move;
  idea: string;
  script: string;
  install: string[];
}

/** A part of a reply that is not run, which the next message says. */
export type Dropped = { idea: string } & (
  | { why: "repeat"; of: number }
  /** `twice`: in this reply. `over`: past the cap. `loose`: part of no script. `early`: the baseline was asked for. */
  | { why: "cut" | "fragment" | "twice" | "over" | "loose" | "early" }
);

/** What a look printed, fit for the model to read. */
export interface Sight {
  ok: boolean;
  output: string;
  seconds: number;
}

/** What verified mode knows of a scored attempt. */
export interface Validation {
  spread: number;
  /** For classes: what the blend is chosen on. */
  logLoss?: number;
  foldSeconds: number[];
  versusBest?: Comparison;
  versusParent?: Comparison;
  /** By log loss, where the metric is coarser. */
  lossVersusParent?: Comparison;
  /** Its weight in the blend of the attempts so far; 0 where it adds nothing. */
  blendWeight: number;
  /** The weakest classes or slices, a phrase each, fit for the model to read. */
  weakest: string[];
  /** The module has a `space`. */
  tunable: boolean;
  /** Its params before `settle`, as Python wrote them. */
  given?: string;
  facts?: Facts;
  /** The blend once this attempt had been offered to it, and its smooth loss. */
  blend?: { members: { attempt: number; weight: number }[]; loss: number };
}

export type Outcome = {
  seconds: number;
  peakMemory?: number;
  gpu?: GpuUse;
  /** The params that it ran with, where tuning or the runner chose them. */
  params?: Params;
  /** For the person and the summary, never for the model. */
  warnings?: string[];
  /** It was interrupted, but got further, and its next start goes on from there. */
  kept?: true;
} /** `metric`: the one that it reported, where the task left that open. */ & (
  | { status: "scored"; score: number; output: string; validation?: Validation; metric?: Metric }
  /** `reason` is one sentence and `output` a short excerpt, both fit for the model to read. */
  | { status: "failed" | "timeout" | "disqualified" | "stopped"; reason: string; output: string }
);

/** The delivered blend against the best one without some of the attempts, on the validation rows. */
export type Added = Omit<Comparison, "attempt"> & { without: number };

export interface Yardsticks {
  /** One answer for every row: on the sealed rows, or without any on the validation rows. */
  guess?: { score: number; answer?: string | number };
  /** Absent where the model holds none of their attempts, or nothing else scored. */
  chat?: Added;
  features?: Added;
}

export interface Delivery {
  yardsticks?: Yardsticks;
  sealed: { score: number; low: number; high: number; rows: number; reused: boolean } | null;
  blend: {
    members: { attempt: number; weight: number }[];
    score: number;
    threshold?: number;
    /** A member that does as well alone, out of fold. `margin` is the noise of its difference from the blend. */
    alone?: { attempt: number; score: number; margin: number };
  } | null;
  /** What was written, relative to the run's folder. */
  files: string[];
  warnings: string[];
  baseline?: BaselineGain;
}

/** What `--from` started a run from. A resume needs neither that file nor that run. */
export interface Origin {
  kind: "file" | "run";
  /** The file's name, or that of the run's folder. */
  name: string;
  /** Absolute. It is hidden from scripts, and need not exist any more. */
  path: string;
  /** The earlier run's id. */
  id?: string;
  /** They run before all else, with the source "given". The first is the baseline. */
  modules: Proposal[];
  /** Code that cannot run here as it is. The chat's first script is its adaptation, and the baseline. */
  adapt?: string;
  /** What the earlier run's chat tried and how that went, a line each. */
  ideas?: string[];
  /** A chat was shown cell values in the earlier run or one before it, so `modules` and `ideas` may hold some. */
  sawCells?: boolean;
  /** Why the sealed rows are not new, where they are not: a sentence. */
  reused?: string;
}

/** The delivered model against the baseline. A positive `difference` is better, whatever the metric. */
export interface BaselineGain extends Comparison {
  /** The two scores, on the same rows. */
  baseline: number;
  model: number;
  /** "folds" where nothing is sealed: the model was chosen on those. Scripts' own scores have no `rows` or `noise`. */
  on: "sealed" | "folds" | "self-reported";
  rows: number;
}

/** Where an attempt runs. */
export interface Place {
  host: string;
  slot: number;
}

/** What the person asks of a run from outside. A pause starts nothing new, and the clock goes on. */
export type Steer =
  { kind: "hint"; text: string } | { kind: "skip"; attempt: number } | { kind: "pause" | "unpause" | "finish" };

export type Event =
  | {
      type: "run";
      format: number;
      id: string;
      name: string;
      seed: number;
      task: Task;
      budget: Budget;
      wiring: Wiring;
      /** Where it began, and what its data was like then. */
      folder?: string;
      fingerprints?: string[];
      from?: Origin;
    }
  | {
      type: "resumed";
      budget: Budget;
      wiring: Wiring;
      /** The search goes on, though it had ended. */
      reopens: boolean;
      /** The finish is made again, since the run has no model. */
      refits?: boolean;
      /** This is a copy, which goes by this id from here on. */
      id?: string;
    }
  /** Written every so often, so that the time spent is known after a kill. */
  | { type: "alive" }
  | { type: "host"; name: string; info: HostInfo; pricePerHour: number }
  | { type: "warning"; text: string }
  /** A notice of a trouble that no other event shows, or of its end. */
  | ({ type: "trouble"; text: string } & Concern)
  /** Written before the message is sent. `reports` are the attempts whose results it carries, and `hints` counts those given by then. */
  | {
      type: "asked";
      turn: number;
      chat: string;
      role: Role;
      move: Move;
      fresh: boolean;
      prompt: string;
      reports: number[];
      hints: number;
      /** The looks whose output it carries. */
      looks?: number[];
    }
  | (DeliveryEvent & { turn: number })
  /** `worn`: the reply ends its thread. `question` is for the person, and nothing waits for the answer. */
  | { type: "replied"; turn: number; text: string; reading: Reading; worn?: boolean; usage?: Usage; question?: string }
  /** A tuned attempt leaves out its script, which is its parent's. */
  | ({ type: "started"; attempt: number; script?: string; place: Place } & Omit<Proposal, "script">)
  | { type: "looked"; look: number; sight: Sight }
  /** The attempt runs again under a new job name, after an install or a reset of the host. */
  | { type: "rerun"; attempt: number; install: string[] }
  /** What its job waits for in a scheduler's queue, or null once it runs. */
  | { type: "queued"; attempt: number; reason: string | null }
  /** Its host was lost, so it runs again on another. */
  | { type: "moved"; attempt: number; place: Place }
  | { type: "ended"; attempt: number; outcome: Outcome }
  | { type: "steered"; id: string; steer: Steer }
  | { type: "finishing"; stop: Stop }
  | { type: "finished"; delivery: Delivery }
  /** The host's `stop:` command was seen to take effect. */
  | { type: "released"; host: string };

/** What a reply turned out to hold. */
export type Reading =
  | { kind: "script"; script: string; install: string[]; idea: string }
  /** In verified mode. */
  | { kind: "ideas"; ideas: Idea[]; dropped: Dropped[] }
  | { kind: "repeat"; of: number }
  | { kind: "plan" | "none" | "cut" | "fragment" };

/** An event as the journal holds it, with its time in milliseconds since the epoch. */
export type Entry = Event & { at: number };
