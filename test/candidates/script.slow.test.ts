import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { catalog } from "../../src/candidates/catalog.ts";
import { candidateScript, READ_TEXT_FILES } from "../../src/candidates/families.ts";
import { PYTHON, ROOT, scratch } from "../support/basics.ts";

test("every candidate's script learns awkward tables and keeps the contract", async () => {
  const folder = scratch();
  const shape = { rows: 200, kind: "binary", classes: 2, metric: "f1", roles: ["text", "number"], cores: 1 };
  const candidates = catalog(shape).map(({ family, params }) => ({ family, params }));
  for (const family of ["realmlp", "tabm", "xgboost_gpu", "catboost_gpu", "pixels", "textures"]) {
    candidates.push({ family, params: {} });
  }
  candidates.push({ family: "pixels", params: { kernel: true } });
  for (const { family } of candidates) writeFileSync(join(folder, `${family}.py`), candidateScript(family));
  writeFileSync(join(folder, "documents.py"), candidateScript("ngrams", [READ_TEXT_FILES]));
  candidates.push({ family: "documents", params: {} });
  writeFileSync(join(folder, "generated.py"), candidateScript("lightgbm_trees", ["generated.with_generated"]));
  writeFileSync(join(folder, "catboost_native.py"), candidateScript("catboost_trees"));
  candidates.push({ family: "generated", params: {} }, { family: "catboost_native", params: { native: true } });
  const { stdout } = await promisify(execFile)(
    PYTHON,
    ["-B", join(ROOT, "test/candidates/builtin_tables.py"), JSON.stringify(candidates)],
    { cwd: folder, env: { ...process.env, OMP_NUM_THREADS: "1", OPENBLAS_NUM_THREADS: "1", CUDA_VISIBLE_DEVICES: "" } },
  );
  const results = JSON.parse(stdout.trim().split("\n").at(-1));
  expect(new Set(results.map(({ family }) => family)).size).toBe(17);
  for (const name of ["xgboost", "catboost"]) expect(stdout).toContain(`Notice: ${name} cannot use the GPU`);
  // Each image is read once for all the fits, and those that are absent count as one.
  const encoded = [...stdout.matchAll(/^Encoded (\d+) of \1 /gm)].reduce((sum, [, count]) => sum + Number(count), 0);
  expect(encoded).toBe(2 * 258);
  expect(results.filter(({ fault, skill, least }) => fault || !(skill >= least))).toEqual([]);
}, 900_000);
