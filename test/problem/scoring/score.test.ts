import { expect, test } from "vitest";
import {
  applyRule,
  chooseRule,
  compare,
  crossAnswers,
  scoreAttempt,
  weakest,
} from "../../../src/problem/scoring/index.ts";
import { CASES, contest, copied } from "./synthetic.ts";

test.each(CASES)("%s with %i classes tells a gain from a tie and a loss", (metric, classes) => {
  const { evaluation, attempt } = contest(metric, { rows: 2000, classes, seed: 1 });
  const [sharp, blurred] = [attempt({ blur: 0.2 }).oof, attempt({ blur: 2, seed: 2 }).oof];
  expect(compare(evaluation, sharp, blurred).verdict).toBe("gain");
  expect(compare(evaluation, blurred, sharp).verdict).toBe("loss");
  expect(compare(evaluation, sharp, sharp)).toEqual({ difference: 0, noise: 0, verdict: "tie" });
  const scores = scoreAttempt(evaluation, new Float32Array(sharp));
  expect(scores.loss).toBeLessThan(scoreAttempt(evaluation, blurred).loss);
  expect(Math.min(...scores.folds)).toBeLessThan(scores.score);
  expect(Math.max(...scores.folds)).toBeGreaterThan(scores.score);
});

test("equally good attempts tie nearly always", () => {
  const { evaluation, attempt } = contest("f1", { rows: 900, classes: 2, seed: 2 });
  const verdicts = Array.from(
    { length: 100 },
    (_, i) => compare(evaluation, attempt({ seed: i }).oof, attempt({ seed: i + 100 }).oof).verdict,
  );
  expect(verdicts.filter((verdict) => verdict === "tie").length).toBeGreaterThan(88);
});

test.each([
  ["f1", 2, 1e-9],
  ["f1_macro", 4, 0.01],
])("reweighting classes changes no %s", (metric, classes, slack) => {
  const { evaluation, attempt } = contest(metric, { rows: 4000, classes, seed: 3, signal: 1 });
  const [plain, tilted] = [0, 0.7].map((tilt) => scoreAttempt(evaluation, attempt({ tilt }).oof).score);
  expect(Math.abs(plain - tilted)).toBeLessThan(slack);
});

test.each([2, 4])("a fold's labels have no say in its own answers, with %i classes", (classes) => {
  const { evaluation, attempt } = contest("f1_macro", { rows: 900, classes, seed: 4 });
  const { oof } = attempt();
  const end = evaluation.starts[1];
  const answers = crossAnswers(evaluation, oof);
  const changed = crossAnswers({ ...evaluation, y: evaluation.y.slice().fill(classes - 1, 0, end) }, oof);
  expect(changed.slice(0, end)).toEqual(answers.slice(0, end));
  expect(changed.slice(end)).not.toEqual(answers.slice(end));
});

test("the threshold is near half the best F1, as theory has it for true probabilities", () => {
  const { evaluation, attempt } = contest("f1", { rows: 20_000, classes: 2, seed: 5 });
  const { oof } = attempt({ blur: 0 });
  expect(Math.abs(chooseRule(evaluation, oof).threshold - scoreAttempt(evaluation, oof).score / 2)).toBeLessThan(0.04);
});

test("constant and all-or-nothing predictions get a sensible rule", () => {
  const { evaluation } = contest("f1", { rows: 300, classes: 2, seed: 6 });
  const constant = evaluation.y.map(() => 0.2);
  expect(new Set(applyRule(chooseRule(evaluation, constant), constant))).toEqual(new Set([1]));
  expect(scoreAttempt(evaluation, copied(evaluation)).score).toBe(1);
  expect(() => scoreAttempt(evaluation, constant.slice(1))).toThrow(/Expected/);
});

test("the weakest class and slice are named, without values where only the schema is shared", () => {
  const { evaluation, attempt } = contest("accuracy", { rows: 2000, classes: 4, seed: 7, signal: 3 });
  const { oof } = attempt();
  const town = {
    column: "town",
    parts: ["= Oslo\n```", "= Rome"],
    of: Uint8Array.from(evaluation.labels.y, (_, row) => (row % 5 ? 1 : 0)),
  };
  const coin = {
    column: "coin",
    parts: ["= heads", "= tails"],
    of: Uint8Array.from(evaluation.labels.y, (_, row) => row % 2),
  };
  evaluation.rows.forEach((row, i) => {
    if (row % 5 === 0) oof.set([1, 0, 0, 0], 4 * i);
  });
  const phrases = weakest(evaluation, oof, [coin, town], "samples");
  expect(phrases[0]).toMatch(/^class \d \(name\d\): recall \d+%, precision \d+%, \d+ rows$/);
  expect(phrases.slice(3)).toEqual([expect.stringMatching(/^town = Oslo ```: error rate \d+% against \d+% elsewhere/)]);
  const bare = weakest(evaluation, oof, [coin, town], "schema").join("\n");
  expect(bare).toContain("one part of town");
  expect(bare).not.toMatch(/Oslo|name\d/);
});
