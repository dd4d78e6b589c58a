import { createHash } from "node:crypto";
import { createReadStream, existsSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import type { Task } from "../journal/events.ts";
import { targetsOf } from "../problem/outputs/several.ts";
import { storedFacts } from "../problem/stored.ts";
import { runFiles } from "../run-folder.ts";
import { keyValueList } from "./client.ts";
import { clip } from "./records.ts";

const TYPES = { number: "double", date: "datetime", category: "string", text: "string", file: "string" };

/** The run's data as MLflow's logged input: its name, digest and columns, and none of its rows. */
export async function datasetInput(task: Task, folder: string): Promise<object | undefined> {
  const { data } = task;
  const path = typeof data === "string" ? data : data && ("local" in data ? data.local : data.remote);
  if (!path) return undefined;
  const facts = existsSync(runFiles(folder).tableFacts) ? await ofTable(folder) : ofPath(path);
  const source = { source_type: "local", source: JSON.stringify({ uri: path }) };
  return {
    tags: keyValueList({ "mlflow.data.context": "training" }),
    dataset: { name: clip(basename(path) || path, 500), ...source, ...facts },
  };
}

/** The digest is of the typed table, so two nights share it when they trained on the same cells. */
async function ofTable(folder: string) {
  const { rows, schema } = storedFacts(folder);
  const columns = [
    ...schema.features
      .filter(({ link }) => !link)
      .map(({ name, role }) => ({ name, type: TYPES[role], required: false })),
    ...targetsOf(schema).map(({ name, classes }) => ({
      name,
      type: classes.length > 0 ? "string" : "double",
      required: true,
    })),
    ...(schema.weight === undefined ? [] : [{ name: schema.weight, type: "double", required: true }]),
  ];
  const hash = createHash("sha256").update(JSON.stringify(columns));
  const files = ["train.parquet", "labels.bin", "targets.bin", "weights.bin"];
  for (const path of files.map((name) => join(runFiles(folder).table, name)).filter(existsSync)) {
    for await (const chunk of createReadStream(path)) hash.update(chunk);
  }
  return {
    digest: hash.digest("hex").slice(0, 8),
    schema: JSON.stringify({ mlflow_colspec: columns }),
    profile: JSON.stringify({ num_rows: rows, num_elements: rows * columns.length }),
  };
}

/** A script's data may be huge or on the host, and is not read for this. */
function ofPath(path: string) {
  const stats = existsSync(path) ? statSync(path) : undefined;
  return { digest: createHash("sha256").update(`${path}:${stats?.size}:${stats?.mtimeMs}`).digest("hex").slice(0, 8) };
}
