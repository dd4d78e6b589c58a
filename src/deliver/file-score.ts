// What `nightfit predict` says of a file that has the target.
import type { RunState } from "../journal/state.ts";
import { margin } from "../problem/comparison.ts";
import type { Predictions } from "../problem/index.ts";
import type { Labelled } from "../problem/labelled.ts";
import { gain } from "../problem/metrics/catalog.ts";
import { standardError } from "../problem/scoring/evaluation.ts";
import { counted, figure } from "../text.ts";

/** With fewer rows a score says too little to be held against the sealed one. */
const FEWEST_ROWS = 20;

/** The file's score beside the sealed one. `seen` marks the rows that the model was trained on, which are scored apart. */
export function scoreLines(
  { task, delivery }: Pick<RunState, "task" | "delivery">,
  {
    labelled,
    answers,
    seen,
    attempt,
  }: { labelled: Labelled; answers: Predictions; seen: Uint8Array; attempt?: number },
): string[] {
  const [fresh, old] = [0, 1].map((mark) => labelled.places.filter((row) => seen[row] === mark));
  const [onFresh, onOld] = [fresh, old].map((rows) => (rows.length > 0 ? labelled.measure(answers, rows) : undefined));
  const scored = (score: number) => (Number.isFinite(score) ? `${task.metric} ${figure(score)}` : `no ${task.metric}`);
  const lines: string[] = [];
  if (onFresh) lines.push(`Score: ${scored(onFresh.score)} on ${counted(fresh.length, "new row")}`);
  if (onOld) {
    const rows = counted(old.length, "row");
    lines.push(`Training score: ${scored(onOld.score)} on ${rows} that the model was trained on, which flatters it`);
  }
  const sealed = delivery?.sealed;
  if (!sealed || lines.length === 0) return lines;
  const { score, low, high } = sealed;
  const whose = attempt === undefined ? "" : ", of the run's own model";
  lines.push(`Sealed score${whose}: ${scored(score)} (95% interval ${figure(low)} to ${figure(high)})`);
  if (!onFresh || !Number.isFinite(onFresh.score) || task.custom?.total) return lines;
  if (fresh.length < FEWEST_ROWS) return [...lines, "These are too few new rows to hold against it."];
  const gained = gain(task, onFresh.score, score);
  const gap = Math.abs(gained);
  const reach = onFresh.score < score ? score - low : high - score;
  if (gap <= reach) return [...lines, "The new rows' score lies inside that interval."];
  const noise = standardError(onFresh.evaluation, onFresh.influence);
  const side = gained > 0 ? "better" : "worse";
  return [
    ...lines,
    gap <= Math.hypot(reach, margin({ noise }))
      ? `The new rows' score is ${side} than that interval, but within the noise of so few rows.`
      : `The new rows' score is ${side} than that interval, beyond the noise: these rows differ from the training rows.`,
  ];
}
