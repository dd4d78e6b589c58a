import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { PYTHON, ROOT } from "../support/basics.ts";

const CANDIDATES = {
  naive: ["seasonal_naive", {}],
  smoothed: ["smoothed_seasons", {}],
  ets: ["exponential_smoothing", {}],
  theta: ["exponential_smoothing", { theta: true }],
  trees: ["lag_trees", { cells: 5000 }],
};

test("the forecasters follow seasons, trends and known columns, through gaps and for new series", () => {
  const env = { ...process.env, OMP_NUM_THREADS: "1", PYTHONWARNINGS: "error::RuntimeWarning" };
  const command = ["-B", join(ROOT, "test/candidates/builtin_forecasts.py"), JSON.stringify(CANDIDATES)];
  const { offers, ragged, ...plain } = JSON.parse(execFileSync(PYTHON, command, { encoding: "utf8", env }));
  // The noise alone is 0.008.
  for (const { naive, ...others } of Object.values(plain)) {
    expect(Math.max(...Object.values(others))).toBeLessThan(Math.min(0.04, 0.7 * naive));
  }
  expect(Math.max(...Object.values(ragged))).toBeLessThan(0.015);
  expect(offers.trees).toBeLessThan(0.03);
});
