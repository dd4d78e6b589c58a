import type { Params, Proposal } from "../journal/events.ts";
import type { Forecast } from "../problem/forecast/forecast.ts";
import type { Metric, TaskKind } from "../problem/metrics/catalog.ts";
import { OUTPUTS } from "../problem/outputs/index.ts";
import type { Ending, Family } from "./families.ts";
import type { Heavy } from "./installs.ts";

/** The most numbers in a dense matrix, for each fold that runs at once. */
export const DENSE_CELLS = 2.5e7;

export interface Shape {
  /** The labelled rows. */
  rows: number;
  kind: TaskKind;
  /** 0 for regression. */
  classes: number;
  /** How many there are, where there are several. Each gets a model, and `kind` and `classes` describe the widest. */
  targets?: number;
  /** The classes are grades, which the candidates learn as a number. `kind` and `classes` are then a number's. */
  graded?: boolean;
  /** The classes are numbers, such as ratings, whatever the metric makes of that. */
  ordered?: boolean;
  metric: Metric;
  /** One for each column that `fit` is given. */
  roles: readonly ("number" | "category" | "date" | "text" | "file")[];
  /** How many a row has in its text and its sets, or 0 if that is unknown. */
  characters?: number;
  cores: number;
  /** 1 for a single validation split; else 5. */
  folds?: number;
  /** With the steps of its history, and those that its last window is trained on. */
  forecast?: Forecast & { steps: number; trained: number };
  /** The distinct files of a column of paths, how many of them are images, their median size, or else their kind. */
  files?: { count: number; images: number; pixels: number; bytes?: number; extension?: string | null };
}

export interface Candidate {
  family: Family;
  /** What wraps the family's script, the innermost first. */
  endings?: Ending[];
  /** Where it is made from an attempt: what runs in place of the family's script. */
  again?: Pick<Proposal, "move" | "script" | "given" | "averages">;
  /** Unique: the journal knows a candidate by it. */
  idea: string;
  params: Params;
  /** What it is expected to add to a blend, against the others. */
  worth: number;
  /** It trains on a sample of this many rows where there are more. */
  rows: number;
  /** The seconds that one fit on so many rows takes on one ordinary core. */
  fit(rows: number): number;
  /** What its `settle` costs, in fits. */
  settle: number;
  /** It goes before the others, unless it would take much of the time left. */
  early?: boolean;
  /** It runs on the GPU, one fold at a time, and `fit` gives its seconds there. */
  gpu?: boolean;
  /** The seconds that it takes to fill the cache, once for all attempts. */
  encoding?: number;
  /** A package that it needs beyond those that every host has. */
  needs?: Heavy;
  /** The candidate that must have a score first, by its idea. */
  after?: string;
  /** The candidate that it does the work of, by its idea. */
  replaces?: string;
  /** Its script learns several targets together, and `fit` gives the seconds for all. */
  joint?: boolean;
}

/** About how many numbers a column of each role becomes. */
const NARROW = { number: 1, category: 1, date: 6, text: 40, file: 0 };
const ONE_HOT = { number: 1, category: 5, date: 6, text: 40, file: 0 };
const CURVED = { number: 5, category: 5, date: 30, text: 70, file: 0 };

/** The seconds that any attempt takes, and the share of its rows that a fold trains on. */
const OVERHEAD = 0.5;
const FOLD_SHARE = 0.7;

/** The seconds of an attempt on a sample of `rows`, once the cache is filled. */
export function secondsFor(candidate: Candidate, rows: number, shape: Shape): number {
  const fit = candidate.fit(Math.min(rows, FOLD_SHARE * shape.rows));
  const cores = candidate.gpu ? 1 : shape.cores;
  return OVERHEAD + fit * (candidate.settle / Math.sqrt(cores) + (shape.folds ?? 5) / Math.min(cores, 8));
}

/** The sizes that the candidates' costs follow from. */
export function matrixSizes({ kind, classes, roles }: Shape) {
  const matrixWidth = (sizes: typeof NARROW) => roles.reduce((width, role) => width + sizes[role], 0);
  const texts = roles.filter((role) => role === "text").length;
  return {
    narrow: matrixWidth(NARROW),
    oneHot: matrixWidth(ONE_HOT),
    curved: Math.min(matrixWidth(CURVED), matrixWidth(ONE_HOT) + 600),
    texts,
    outputs: OUTPUTS[kind].width(classes),
    prepare: (n: number) => 0.002 * roles.length + n * (3e-7 * roles.length + 4e-5 * texts),
    // Where text is most of the table, little else matters.
    tabular: texts * 2 >= roles.length ? 0.15 : 1,
  };
}
