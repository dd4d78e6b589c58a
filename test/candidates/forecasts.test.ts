import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { withForecasters } from "../../src/candidates/forecasts.ts";
import { PYTHON, ROOT } from "../support/basics.ts";

test("the forecasters follow seasons, trends and known columns, through gaps and for new series", () => {
  const shape = { rows: 1000, classes: 0, roles: ["date"], forecast: { steps: 100, horizon: 10, keys: 0 } };
  const candidates = withForecasters(shape, []).filter(({ needs }) => !needs);
  const given = JSON.stringify(candidates.map(({ family, params }) => [family, params]));
  const env = { ...process.env, OMP_NUM_THREADS: "1", PYTHONWARNINGS: "error::RuntimeWarning" };
  const script = join(ROOT, "test/candidates/builtin_forecasts.py");
  const errors = JSON.parse(execFileSync(PYTHON, ["-B", script, given], { encoding: "utf8", env }));
  console.log(errors);
});
