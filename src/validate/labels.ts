// Labels lie on a host only enciphered, each training set under its own key. A job gets its keys on stdin.
import { createHash, createHmac, randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { replaceFile } from "../files.ts";
import { toBytes } from "./bytes.ts";
import type { Layout } from "./layout.ts";

/** A fold's training rows, all but the sealed rows, or every row. */
export type TrainingSet = number | "unsealed" | "all";

function key({ folder }: Layout, set: TrainingSet): string {
  const path = join(folder, "verified", "labels.key");
  if (!existsSync(path)) replaceFile(path, randomBytes(32));
  return createHmac("sha256", readFileSync(path)).update(String(set)).digest("hex");
}

/** Writes the labels of a set, whose rows are at these positions on the host, as table.py reads them. */
export function writeLabels(layout: Layout, folder: string, set: TrainingSet, positions: Int32Array): void {
  const { evaluation, hostRows } = layout;
  const bytes = toBytes(new Float64Array(positions).map((position) => evaluation.labels.y[hostRows[position]]));
  // Python's standard library has no cipher, but it has SHAKE-256, whose output serves as a key stream.
  const stream = createHash("shake256", { outputLength: bytes.length }).update(key(layout, set)).digest();
  for (let i = 0; i < bytes.length; i++) bytes[i] ^= stream[i];
  replaceFile(join(folder, `train-${set}.labels`), bytes);
}

/** What a job needs to train on these sets: its stdin, and its plan's part for table.py. */
export function accessTo(layout: Layout, sets: TrainingSet[]) {
  const { task, folder, dataset, evaluation } = layout;
  const table = {
    keys: sets.map(String),
    classes: evaluation.labels.classes,
    // These hold labels too, where the host is this machine.
    private: [task.data, folder, ...(dataset.files?.origins ?? [])],
  };
  return { stdin: sets.map((set) => key(layout, set)).join(""), table };
}
