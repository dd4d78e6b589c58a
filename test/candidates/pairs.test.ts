import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { PYTHON, ROOT } from "../support/basics.ts";

const SCRIPT = `
import json, sys
from pathlib import Path
sys.path[:0] = ["validate", "candidates"]
import numpy as np, pandas as pd
import gaussian_process, linear
from contract import Context, call
from nightfit_lib.pairs import with_pairs

random = np.random.default_rng(0)
X = pd.DataFrame(random.uniform(0, 100, (600, 4)), columns=["start", "end", "level", "gappy"])
X["end"] = X["start"] + random.uniform(0, 1, 600)
X["gappy"] = random.choice([0, 1, 2, np.nan], 600)

def error(module, truth, noise, names, **params):
    context = Context(0, "rmse", dict.fromkeys(names, "number"), 1, "cpu", 60, Path())
    y = (truth + noise * np.random.default_rng(1).normal(size=600)).to_numpy()
    model = call(module.fit, context, X[names][:400], y[:400], **params)
    found = call(module.predict, context, model, X[names][400:])
    return model, float(abs(found - truth[400:])[X["level"] < 45].mean())

wave, noise = np.sin(X["level"] / 8), np.where(X["level"] > 50, 1.5, 0.05)
even, uneven = (error(gaussian_process, wave, noise, ["level"], uneven=flag)[1] for flag in (False, True))
with_pairs(vars(linear))
length = X["end"] - X["start"]
(pairs, *_), paired = error(linear, np.sin(6 * length), 0.01, list(X))
(none, *_), _ = error(linear, wave, 0.01, ["level"])
print(json.dumps({"best": sorted(pairs[0][1:]), "paired": paired, "none": none, "ratio": uneven / even}))
`;

test("the pair that matters is found among blanks and zeros, and noisy rows count for less", () => {
  const env = { ...process.env, OMP_NUM_THREADS: "1" };
  const found = JSON.parse(execFileSync(PYTHON, ["-B", "-c", SCRIPT], { cwd: join(ROOT, "src/python"), env }));
  expect(found).toMatchObject({ best: ["end", "start"], none: [] });
  expect(found.paired).toBeLessThan(0.15);
  expect(found.ratio).toBeLessThan(0.9);
});
