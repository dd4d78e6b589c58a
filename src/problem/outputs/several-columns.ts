// A submission's columns where there is more than one target column.
import { findName, folded } from "../../data/table/names.ts";
import { quoted } from "../../data/table/words.ts";
import { UserFault } from "../../faults.ts";
import { metricOf } from "../metrics/catalog.ts";
import type { Schema } from "../types.ts";
import type { SubmissionColumn } from "./output.ts";

const PUNCTUATION = /[^\p{L}\p{N}]/gu;

/** The schema of each of several targets, as if it were the only one. */
function alone({ several = [], targets, ...schema }: Schema): Schema[] {
  return several.map(({ name, ...own }) => ({ ...schema, ...own, target: name }));
}

/** For one class spread over columns: the column of the class `label`. */
function spreadColumn(schema: Schema, label: string, name = label): SubmissionColumn {
  const { classes } = schema;
  return metricOf(schema).reads !== "classes"
    ? { name, holds: "probability", of: classes.indexOf(label) }
    : { name, holds: "prediction", labels: classes.map((other) => (other === label ? "1" : "0")) };
}

/** Where no sample gives them. `plain` gives those of one target. */
export function plainTargetColumns(schema: Schema, plain: (one: Schema) => SubmissionColumn[]): SubmissionColumn[] {
  if (!schema.several) return (schema.targets ?? []).map((label) => spreadColumn(schema, label));
  return alone(schema).flatMap((one, target) => plain(one).map((column) => ({ ...column, target })));
}

/**
 * What the sample's columns for the targets hold, by index. `answer` says so for a column of one target.
 * Undefined where the targets are one class, and the sample asks for that in its own way.
 */
export function targetColumns(
  schema: Schema,
  names: string[],
  file: string,
  answer: (index: number, one: Schema) => SubmissionColumn,
): Map<number, SubmissionColumn> | undefined {
  if (!schema.several && !schema.targets?.some((name) => findName(names, name) >= 0)) return undefined;
  const found = new Map<number, SubmissionColumn>();
  const each = alone(schema);
  const bare = names.map((name) => folded(name).replace(PUNCTUATION, ""));
  for (const [target, name] of (schema.targets ?? []).entries()) {
    const index = findName(names, name);
    const one = each.at(target);
    const perClass = (one?.classes ?? []).map((label) => bare.indexOf(folded(name + label).replace(PUNCTUATION, "")));
    if (index >= 0 && one) found.set(index, Object.assign(answer(index, one), { target }));
    else if (index >= 0) {
      const classes = ["0", "1"];
      const asked = answer(index, { ...schema, targets: undefined, kind: "binary", classes });
      const chance = { name: names[index], holds: "probability", of: schema.classes.indexOf(name) } as const;
      found.set(index, asked.holds === "probability" ? chance : spreadColumn(schema, name, names[index]));
    } else if (new Set(perClass).size === perClass.length && perClass.length > 0 && !perClass.includes(-1)) {
      for (const [of, at] of perClass.entries()) found.set(at, { name: names[at], holds: "probability", of, target });
    } else {
      throw new UserFault(
        `${file} has no column for the target ${quoted(name)}. Add one of that name, or leave out that --target or --sample.`,
      );
    }
  }
  return found;
}
