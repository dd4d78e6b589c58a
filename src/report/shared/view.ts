// What the live page and the report show. Figures come as text, so that they read as they do on the terminal.
import type { Comparison, Outcome } from "../../journal/events.ts";

/** A scored attempt: its id, the run's milliseconds used when it ended, its score, and a line on it. */
export type ScorePoint = [id: number, after: number, score: number, label: string];

/** How the scores are to be drawn. */
export interface ScoreChart {
  metric: string;
  higherIsBetter: boolean;
  /** The run's milliseconds used. */
  until: number;
  /** Half the width of the noise band. */
  noise?: number;
  /** Worse scores are drawn here, so that one wild attempt does not flatten the rest. */
  edge?: number;
  caption: string;
}

export type ChartSpec =
  | { kind: "scores"; chart: ScoreChart; dots: ScorePoint[] }
  | { kind: "curves"; curves: { label: string; points: [number, number][] }[] }
  | { kind: "forecast"; unit: string; actual: [number, number][]; predicted: [number, number][] }
  | { kind: "calibration"; x: string; y: string; shares: boolean; points: [predicted: number, actual: number][] }
  | { kind: "residuals"; points: [predicted: number, actual: number][] };

export interface Bar {
  label: string;
  value: number;
  text: string;
}

/** One figure at the top of a page. `share` is how much of its budget is used. */
export interface Tile {
  label: string;
  value: string;
  note: string;
  share?: number;
}

export interface Costs {
  time: Bar[];
  money: Bar[];
  notes: string[];
}

/** An attempt in the tree. Once it has ended, its row never changes. */
export interface Row {
  id: number;
  parent?: number;
  /** The chat's move, or "built-in" or "tuned". */
  origin: string;
  idea: string;
  status: Outcome["status"] | "queued" | "running" | "unfinished";
  score?: string;
  verdict?: Comparison["verdict"];
  dot?: ScorePoint;
}
