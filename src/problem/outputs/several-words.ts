// The targets in words, whether there is one, several, or one class spread over columns.
import { tabulate } from "../../arrays.ts";
import { listed, named, quoted, tally } from "../../data/table/words.ts";
import type { Labels } from "../labels.ts";
import type { Schema } from "../types.ts";
import { OUTPUTS } from "./index.ts";
import { eachTarget, targetsOf } from "./several.ts";

const MOST_PROFILED = 30;

/** For the person. */
export function describeTargets(schema: Schema): string {
  const { target, targets, several, metric, weight } = schema;
  const tasks = targetsOf(schema).map(({ kind, classes }) => OUTPUTS[kind].describe(classes));
  const weighted = weight === undefined ? "" : `, with rows weighted by ${quoted(weight)}`;
  if (!targets) return `Target ${quoted(target)}: ${tasks[0]}, scored by ${metric}${weighted}.`;
  if (!several) {
    return `Each row has a 1 in just one of ${named(targets)}, so they are one target of ${targets.length} classes, scored by ${metric}${weighted}. --task binary keeps them apart.`;
  }
  const each =
    tally(tasks).length === 1
      ? `${named(targets)}: ${tasks[0]}`
      : listed(targets.map((name, j) => `${quoted(name)} (${tasks[j]})`));
  const how = schema.custom ? metric : `the mean of their ${metric}`;
  return `Targets ${each}, scored by ${how}${weighted}.`;
}

/** For the model: a line for each target, from these rows. It holds cell values only with `cells`. */
export function profileTargets(schema: Schema, labels: Labels, rows: Int32Array, cells: boolean): string[] {
  const names = targetsOf(schema).map(({ name }) => quoted(name, 200));
  const lines = eachTarget(labels)
    .slice(0, MOST_PROFILED)
    .map(({ kind, classes, y }, j) => {
      const picked = tabulate(rows.length, (i) => y[rows[i]]);
      if (schema.several) return `Target y[:, ${j}], ${names[j]}: ${OUTPUTS[kind].profile(picked, classes, cells)}`;
      // Classes that are the names of columns are no cells.
      if (schema.targets) return `Target, which of its columns is 1: ${OUTPUTS[kind].profile(picked, classes, true)}`;
      return `Target ${names[j]}: ${OUTPUTS[kind].profile(picked, classes, cells)}`;
    });
  return names.length > lines.length ? [...lines, `Further targets: ${listed(names.slice(lines.length), 60)}`] : lines;
}
