import { expect, test } from "vitest";
import { ended } from "../../src/candidates/imports.ts";
import { nextLook } from "../../src/search/looks.ts";
import { mayStopEarly } from "../../src/validate/all-folds.ts";
import { speltNames } from "../../src/validate/spelt-names.ts";

test("a column's name counts as known to the chat only where it spelt all of it, as a string or a keyword", () => {
  const own = `# it's "no"\nS = 1\ndef features(X):\n    X["a (b"] = f(X == 1, 'it\\'s')\n    C = 2\n    return X.assign(größe=S)\n`;
  const helper = 'def helper(X): return X["kept"]\n';
  const modules = new Map([
    ["attempt_1", 'MODE = "auto"'],
    ["attempt_2", `${helper}\nas_import(globals(), "{}")`],
    ["features_0123abcd", "X.assign(shared=1)"],
  ]);
  const script = ended(own, 'ours("Q")\n', modules);
  const written = [script, helper, 'other("male")'].map((script) => ({ source: "chat", script }));
  expect([...speltNames(script, { written })]).toEqual(["a (b", "it\\'s", "größe", "kept", "shared"]);
});

test("the chat's adaptation of a baseline runs all of its folds, and so does its repair", () => {
  const attempts = ["builtin", "chat", "chat"].map((source, at) => ({ id: at + 1, source, move: { kind: "draft" } }));
  const stoppable = (from) => attempts.map((one) => mayStopEarly(one, { attempts, from, best: attempts[0] }));
  expect(stoppable(undefined)).toEqual([true, true, true]);
  expect(stoppable({ adapt: "code" })).toEqual([true, false, true]);
  attempts[1].outcome = { status: "failed" };
  attempts[2].move = { kind: "repair", parent: 2 };
  expect(stoppable({ adapt: "code" })[2]).toBe(false);
});

test("a look at predictions waits only for the chat's own attempts", () => {
  const looks = [{ id: 1, script: 'print(oof["best"])' }];
  const beside = (source) =>
    nextLook({ looks, running: [{ source }], queue: [], written: [], attempts: [], turns: [], budget: {} })?.id;
  expect(["builtin", "given", "chat"].map(beside)).toEqual([1, 1, undefined]);
});
