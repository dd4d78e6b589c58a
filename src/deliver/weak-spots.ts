import type { Slicing } from "../problem/labels.ts";
import * as scoring from "../problem/scoring/index.ts";
import { oneLine } from "../text.ts";
import type { RunData } from "../validate/run-data.ts";
import type { WeakSpots } from "./insights.ts";

const MOST_ROWS = 8;
const MOST_COLUMNS = 6;
/** A cell may hold a whole document. */
const LONGEST_CELL = 300;

/**
 * Where one target's validation rows go wrong. They are many more than the sealed ones, and the person can act on
 * them without spoiling the sealed score. Each row shows its first few `columns`, unless cells are not to be shared.
 */
export async function findWeakSpots(
  { dataset, task }: RunData,
  part: scoring.Evaluation,
  oof: scoring.Predictions,
  { slicings, columns }: { slicings: Slicing[]; columns: string[] },
): Promise<WeakSpots> {
  const { rows, output, scorer, labels } = part;
  const answers = scoring.crossAnswers(part, oof);
  const worst = scoring.worstRows(part, rows, oof, answers, MOST_ROWS);
  const read = worst.length > 0 ? await dataset.cells(Int32Array.from(worst, ({ row }) => row)) : [];
  const shown = task.share === "samples" ? columns.slice(0, MOST_COLUMNS) : [];
  const places = shown.map((column) => dataset.inputs.findIndex(({ name }) => name === column));
  const { name: error, show } = output.rowError(scorer);
  const worded = (mean: number) => (output.continuous ? mean : show(mean));
  return {
    count: rows.length,
    columns: shown,
    rows: worst.map(({ truth, answer, chance }, i) => ({
      row: read[i].place + 1,
      actual: labels.classes[truth] ?? truth,
      predicted: labels.classes[answer] ?? answer,
      chance,
      cells: places.map((place) => oneLine(read[i].cells[place] ?? "", LONGEST_CELL)),
    })),
    error,
    cutBy: slicings.map(({ column }) => column),
    segments: scoring
      .weakSegments(part, rows, answers, slicings)
      .map((segment) => ({ ...segment, inside: worded(segment.inside), outside: worded(segment.outside) })),
    calibration: scoring.calibration(part, rows, output.continuous ? answers : oof),
  };
}
