// What MLflow shows of a model's inputs and outputs. The example is made up from the columns' record, and is no one's row.
import type { Feature, Share } from "../data/table/types.ts";
import { answerColumns, inputColumns, type ModelFacts } from "../deliver/model.ts";
import { timeInWords } from "../problem/forecast/forecast.ts";
import type { Schema } from "../problem/index.ts";

const EXAMPLE = "input_example.json";
const SERVING = "serving_input_example.json";
/** Where more of the rows have a category of their own, it may be a name or a key. */
const MOST_UNSEEN = 0.01;
const MOST_CATEGORIES = 100;

/** The entries for MLmodel, and the files that they name. */
export function signatureOf(facts: ModelFacts, share: Share) {
  const columns = inputColumns(facts.schema);
  const inputs = columns.map((column) => ({ name: column.name, type: isPlain(column) ? "double" : "string" }));
  const specs = (some: object[]) => JSON.stringify(some.map((column) => ({ ...column, required: true })));
  const frame = {
    columns: columns.map(({ name }) => name),
    data: [columns.map((column) => exampleCell(column, facts.schema, share))],
  };
  return {
    entries: {
      signature: { inputs: specs(inputs), outputs: specs(answerColumns(facts)), params: null },
      saved_input_example_info: {
        artifact_path: EXAMPLE,
        serving_input_path: SERVING,
        type: "dataframe",
        pandas_orient: "split",
      },
    },
    files: { [EXAMPLE]: JSON.stringify(frame), [SERVING]: JSON.stringify({ dataframe_split: frame }, null, 2) },
  };
}

/** Other numbers, and dates, are text that the model reads as training did. */
function isPlain(column: Feature): boolean {
  return column.role === "number" && column.format === "point" && !column.unit && !column.largest;
}

function exampleCell(column: Feature, { forecast }: Schema, share: Share): string | number | null {
  if (column.item) return JSON.stringify(Array(column.item.length).fill(0));
  if (forecast?.time === column.name && share === "samples") {
    return isPlain(column) ? forecast.until : timeInWords(forecast, forecast.until);
  }
  if (column.role === "date") return "2025-01-31";
  if (column.role === "number") return isPlain(column) ? 1 : column.format === "duration" ? "01:00:00" : "1";
  if (column.role === "file") return null;
  const { categories = [], unseen = 1 } = column;
  const shown = share === "samples" && unseen <= MOST_UNSEEN && categories.length <= MOST_CATEGORIES;
  return (shown && categories[0]) || "example";
}
