// What the server tells the page.
import type { Comparison } from "../../journal/events.ts";
import type { Costs, Row, ScoreChart, Tile } from "../shared/view.ts";

export type Status =
  "Setting up" | "Running" | "Held up" | "Paused" | "Finishing" | "Finished" | "No model" | "Stopped";

export interface RunView {
  /** The run's folder, as the commands take it. */
  run: string;
  id: string;
  title: string;
  task: string;
  scoring: string;
  status: Status;
  /** Whether the search is going on, so that it can be steered. */
  searching: boolean;
  /** What becomes of a hint that is given now. Absent where there is no chat. */
  hintOutlook?: string;
  questions: string[];
  tiles: Tile[];
  running: { id: number; idea: string; since: string; skipped: boolean }[];
  /** What else is happening, or how the run ended. */
  news: string[];
  hints: { text: string; state: "sent" | "waiting" | "not sent" }[];
  /** The last attempts that were the best when they ended, the latest first. */
  records: number[];
  chart: ScoreChart;
  costs: Costs;
  /** The troubles that are going on now. */
  alerts: string[];
  warnings: string[];
  mlflow?: string;
  best?: number;
  /** The attempt to show until the person picks one. */
  suggested?: number;
  /** The page has the first `from` rows already. */
  from: number;
  rows: Row[];
}

export interface Line {
  kind: "added" | "removed" | "same" | "gap";
  text: string;
}

export interface AttemptView extends Row {
  facts: string[];
  reason?: string;
  comparisons: { verdict: Comparison["verdict"]; text: string }[];
  /** From its parent's params and script; its params alone where it has no parent. */
  params: Line[];
  changes?: Line[];
  script: string;
  reply?: string;
  output: string;
  /** The output's start is left out. */
  cut: boolean;
  charts: string[];
}

export interface ListedRun {
  run: string;
  status: Status | "Unreadable";
  changed: number;
  result: string;
  attempts: number;
}

/** What the parts of a run's page are given. */
export interface RunProps {
  night: RunView;
  pick(attempt: number): void;
}
