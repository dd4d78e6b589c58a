import { execFileSync } from "node:child_process";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { hostSchema } from "../../../src/host/config.ts";
import { slurmSettings } from "../../../src/host/slurm/settings.ts";
import { PYTHON, ROOT } from "../../support/plain.ts";

const parse = (keys) => hostSchema.safeParse({ kind: "slurm", address: "me@login", ...keys });

test("every way to write a time comes to the same minutes on the login node", () => {
  const part = (max) => fc.integer({ min: 1, max });
  const cases = fc.sample(fc.tuple(part(20), part(23), part(59)), { seed: 1, numRuns: 50 }).flatMap(([d, h, m]) => [
    [m, m],
    [`${m}m`, m],
    [`${h}h`, 60 * h],
    [`${d}d`, 1440 * d],
    [`${m}:${h}`, m + 1],
    [`${h}:${m}:00`, 60 * h + m],
    [`${d}-${h}`, 1440 * d + 60 * h],
    [`${d}-${h}:${m}`, 1440 * d + 60 * h + m],
    [`${d}-${h}:${m}:01`, 1440 * d + 60 * h + m + 1],
  ]);
  const times = cases.map(([time]) => slurmSettings(parse({ time }).data).slurm.time);
  const code = "import sys; from host.slurm import minutes; print([minutes(text) for text in sys.argv[1:]])";
  const said = execFileSync(PYTHON, ["-B", "-c", code, ...times], { cwd: join(ROOT, "src/python") });
  expect(JSON.parse(said)).toEqual(cases.map(([, minutes]) => minutes));
});

test.each([
  [{ time: "soon" }, /such as 4h/],
  [{ memory: 32 }, /such as 32G/],
  [{ options: ["qos=high"] }, /--qos=high/],
])("%j is refused with an example", (keys, message) => {
  expect(parse(keys).error.issues[0].message).toMatch(message);
});
