// nightfit's own cost for one verified attempt: a trivial model on 10,000 rows, against a cold Python for each fold.
// npx tsx scripts/bench/attempt-cost.ts [attempts]
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PYTHON } from "../../test/support/plain.ts";
import { makeRows, openNight } from "../../test/validate/night.ts";

const TRIVIAL = `import numpy as np
def fit(X, y):
    return float(y.mean())
def predict(model, X):
    return np.full(len(X), model)
`;

async function medianSeconds(times: number, action: () => unknown): Promise<number> {
  const seconds: number[] = [];
  for (let i = 0; i < times; i++) {
    const started = performance.now();
    await action();
    seconds.push((performance.now() - started) / 1000);
  }
  return seconds.sort((a, b) => a - b)[times >> 1];
}

const home = mkdtempSync(join(tmpdir(), "nightfit-bench-"));
process.env.NIGHTFIT_HOME = home;
const night = await openNight(home, { rows: makeRows(10_000) });
try {
  const attempt = async () => {
    const outcome = await night.run(TRIVIAL);
    if (outcome.status !== "scored") throw new Error(`${outcome.reason}\n${outcome.output}`);
  };
  const first = await medianSeconds(1, attempt);
  const own = await medianSeconds(Number(process.argv[2] ?? 21), attempt);
  const folds = night.state.best.outcome.validation.foldSeconds.length;
  const cold = folds * (await medianSeconds(3, () => execFileSync(PYTHON, ["-c", "import pandas, sklearn"])));
  console.log(`first attempt        ${first.toFixed(3)} s`);
  console.log(`median attempt       ${own.toFixed(3)} s (target 0.3)`);
  console.log(`${folds} cold interpreters  ${cold.toFixed(3)} s`);
  console.log(`ratio                ${(own / cold).toFixed(3)} (target 0.2)`);
} finally {
  await night.close();
  rmSync(home, { recursive: true, force: true });
}
