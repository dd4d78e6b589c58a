import type { Database } from "../../data/table/database.ts";
import { writeFeatures } from "../dataset.ts";
import { joinColumns } from "../outputs/columns.ts";
import { eachTarget } from "../outputs/several.ts";
import type { Contents } from "../types.ts";
import { LOSS_NAMES } from "./advice.ts";
import type { CustomMetric } from "./catalog.ts";
import type { MetricFile } from "./user-file.ts";

/** Tries any metric of the user's on the labels, and adds what that shows of it. Throws a UserFault where it fails. */
export async function withMetricFile(db: Database, contents: Contents, metricFile?: MetricFile): Promise<Contents> {
  if (!metricFile?.declared) return contents;
  const { declared, name } = metricFile;
  const { schema, labels, places, inferred, warnings } = contents;
  await writeFeatures(db, schema.features, places, metricFile.rowsFile);
  const targets = eachTarget(labels).map(({ y }) => y);
  const y = joinColumns(targets, places.length);
  const { weights, ...found } = metricFile.probe(schema, places.length, y, labels.weights);
  const reads = labels.classes.length > 0 ? declared.reads : "values";
  const custom: CustomMetric = { ...declared, ...found, reads, weighs: weights && true };
  const weighted = weights ? ", with the weights that it gives the rows" : "";
  const adds = `${name} adds up over the rows, so the sealed score is on a smaller scale than the cross-validated ones.`;
  return {
    ...contents,
    schema: { ...schema, custom },
    labels: weights ? { ...labels, weights: Float64Array.from(weights) } : labels,
    metricFile,
    inferred: `${inferred}\nIn ${name} ${custom.better} is better. Models train for ${LOSS_NAMES[custom.loss]}${weighted}.`,
    warnings: custom.total ? [...warnings, adds] : warnings,
  };
}
