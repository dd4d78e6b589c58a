import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { catalog } from "../../src/candidates/catalog.ts";
import { spareWork } from "../../src/candidates/schedule.ts";
import { PYTHON, ROOT } from "../support/basics.ts";

const SHAPE = { rows: 30_000, kind: "multiclass", classes: 20, metric: "accuracy", roles: ["text"], cores: 2 };
const families = (more) => catalog({ ...SHAPE, ...more }).map(({ family }) => family);

test("the candidates follow from how much of the table is text", () => {
  expect(new Set(families({}))).toEqual(new Set(["ngrams", "sparse_mlp"]));
  expect(families({ classes: 500 })[0]).toBe("sparse_mlp");

  const mostly = ["text", "number"];
  expect(families({ roles: mostly })[0]).toBe("ngrams");
  expect(families({ roles: mostly }).join()).not.toMatch(/lightgbm|catboost/);
  expect(families({ roles: mostly, classes: 3 })).toContain("lightgbm_trees");

  const plain = Array(9).fill("number");
  const beside = families({ roles: [...plain, "text"] });
  expect(beside.filter((family) => family !== "ngrams" && family !== "sparse_mlp")).toEqual(families({ roles: plain }));
  expect([beside[0], beside.includes("ngrams")]).toEqual(["lightgbm_trees", true]);
});

test("long documents are sampled sooner than short ones, and several targets share one n-gram model", () => {
  const state = { seed: 1, task: { mode: "verified", metric: "accuracy", builtin: true }, attempts: [] };
  const first = (more) => spareWork(state, { ...SHAPE, kind: "binary", classes: 2, ...more }, 300);
  expect(first({ characters: 2000 }).params.rows).toBeLessThan(first({ characters: 100 }).params.rows);
  expect(first({ targets: 4 }).script).not.toContain("for_each_target");
});

test("the text models learn words, pairs of items, numbers, weights, overlaps and several targets", () => {
  const printed = execFileSync(PYTHON, ["-B", join(ROOT, "test/candidates/text_tables.py")], {
    env: {
      PYTHONPATH: ["validate", "candidates"].map((name) => join(ROOT, "src/python", name)).join(":"),
      OMP_NUM_THREADS: "1",
    },
  });
  const skills = Object.entries<number>(JSON.parse(printed.toString()));
  expect(skills).toHaveLength(12);
  expect(skills.filter(([, skill]) => !(skill > 0.7))).toEqual([]);
}, 60_000);
