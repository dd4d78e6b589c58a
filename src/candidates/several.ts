import { FOR_EACH_TARGET } from "./families.ts";
import { type Candidate, matrixSizes, type Shape } from "./shape.ts";

/** With more targets than this, a model for each is too slow to set the floor. */
const MANY_TARGETS = 8;
const CELLS = 2.5e7;
const QUICK_ROWS = 5000;

/** For several targets: the candidates for one, fitted once for each, and those that learn them all together. */
export function forTargets(candidates: Candidate[], shape: Shape): Candidate[] {
  const { targets } = shape;
  if (!targets) return candidates;
  const each = candidates.map((one) =>
    one.joint
      ? one
      : { ...one, endings: [...(one.endings ?? []), FOR_EACH_TARGET], fit: (rows: number) => targets * one.fit(rows) },
  );
  if (shape.roles.every((role) => role === "file")) return each;

  const { oneHot, curved, outputs, prepare, tabular } = matrixSizes(shape);
  const width = targets * outputs;
  const linear: Candidate = {
    family: "joint",
    idea: "A linear model of all targets at once",
    params: {},
    worth: 1,
    rows: Math.min(QUICK_ROWS, CELLS / (curved + width)),
    fit: (n) => prepare(n) + 0.02 + n * curved * 1e-9 * (Math.min(n, curved) + 15 * width),
    settle: 0,
  };
  const forest: Candidate = {
    family: "joint",
    idea: "Extra trees of all targets at once",
    params: { leaf: 2 },
    worth: 0.7 * tabular,
    rows: Math.min(50_000, CELLS / (oneHot + width)),
    fit: (n) => prepare(n) + 0.2 + 1e-6 * n * Math.log2(n) * oneHot * (1 + width / 10),
    settle: 0,
  };
  return targets > MANY_TARGETS ? [linear, ...each, forest] : [...each, forest];
}
