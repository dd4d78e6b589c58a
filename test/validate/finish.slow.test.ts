import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { readInsights } from "../../src/deliver/insights.ts";
import { predictFile } from "../../src/deliver/predict.ts";
import { UserFault } from "../../src/faults.ts";
import { createHost } from "../../src/host/create.ts";
import { PYTHON, quiet, scratch } from "../support/basics.ts";
import { startSshd } from "../support/sshd.ts";
import { linear, localHost, makeRows, openNight, signal } from "./night.ts";

const home = scratch();
process.env.NIGHTFIT_HOME = home;

/** Every fifth row is held out, with its label kept apart. */
async function ownNight(label, options = {}) {
  const all = makeRows(750, label);
  const held = all.filter((_, i) => i % 5 === 0);
  const rows = all.filter((_, i) => i % 5 !== 0);
  const night = await openNight(home, { rows, test: held.map(({ y, ...row }) => row), ...options });
  onTestFinished(() => night.close());
  return Object.assign(night, { held });
}

const cells = (path) =>
  readFileSync(path, "utf8")
    .trim()
    .split("\n")
    .slice(1)
    .map((line) => line.split(","));
const submitted = (night) => cells(join(night.folder, "submission.csv"));
const accuracy = (rows, held) => rows.filter((row, i) => row[1] === held[i].y).length / held.length;
const onHost = async (night) => (await night.host.list(".", signal)).map(({ path }) => path).join("\n");

function predict({ state, folder }, attempt) {
  const out = join(folder, "again", `${attempt}.csv`);
  const options = { state, folder, file: state.task.test, out, attempt, openHost: localHost, progress: quiet, signal };
  return predictFile(options).then(() => cells(out));
}

test("a blend is delivered, and predicts the same without its host and without nightfit", async () => {
  const night = await ownNight();
  expect(night.mode.reserve(night.state)).toBeLessThan(1000);
  await night.run(
    linear({ columns: ["signal"], top: "PARALLEL = True", predict: "p = p**3 / (p**3).sum(1)[:, None]" }),
  );
  await night.run(linear({ columns: ["other"], predict: "p = p**3 / (p**3).sum(1)[:, None]" }));
  await night.run(linear({ predict: "p = p[:, ::-1]" }));
  await night.run("broken");
  const delivery = await night.finish();
  expect(delivery).toMatchObject({
    files: ["submission.csv", "model"],
    warnings: [],
    sealed: { rows: 120, reused: false },
  });
  expect(delivery.blend.members.map(({ attempt }) => attempt).sort()).toEqual([1, 2]);
  expect(delivery.sealed.low).toBeGreaterThan(0.55);
  expect(submitted(night).map(([id]) => id)).toEqual(night.held.map(({ id }) => id));
  expect(accuracy(submitted(night), night.held)).toBeGreaterThan(0.7);

  const insights = readInsights(night.folder);
  const [[, alarms], [misses, hits]] = insights.confusion;
  expect(insights).toMatchObject({ rows: "sealed", classes: ["ano", "zyes"], curves: [{ label: "zyes" }] });
  expect((2 * hits) / (2 * hits + alarms + misses)).toBeCloseTo(delivery.sealed.score, 9);
  expect(insights.curves[0].points.at(-1)[0]).toBe(1);
  expect(insights.baseline).toEqual({ attempt: 1, score: expect.closeTo(0.7, 0) });
  const heaviest = delivery.blend.members[0].attempt === 1 ? "signal" : "other";
  expect(insights.features).toHaveLength(5);
  expect(insights.features.filter(({ importance }) => importance !== 0)).toEqual([
    { name: heaviest, importance: expect.toSatisfy((value) => value > 0.05) },
  ]);

  const model = join(scratch(), "moved");
  cpSync(join(night.folder, "model"), model, { recursive: true });
  const names = [
    "README.md",
    "attempt-001",
    "attempt-002",
    "machinery",
    "model.json",
    "predict.py",
    "requirements.txt",
    "train.py",
  ];
  expect(readdirSync(model).sort()).toEqual(names);
  const pins = readFileSync(join(model, "requirements.txt"), "utf8");
  expect(pins).toMatch(/^scikit-learn==\d/m);
  expect(pins).not.toMatch(/lightgbm|optuna/);
  execFileSync(PYTHON, [join(model, "predict.py"), night.state.task.test, join(model, "out.csv")]);
  expect(cells(join(model, "out.csv")).map((row) => row.slice(0, 2))).toEqual(submitted(night));

  await night.host.remove(["jobs"], signal);
  expect(await predict(night)).toEqual(submitted(night));
  expect(await predict(night, 3)).not.toEqual(submitted(night));
  await expect(predict(night, 4)).rejects.toThrow(UserFault);
});

test("a finish that was killed adopts its job; an extended run takes it off the host and marks its score", async () => {
  const night = await ownNight((level) => level.toFixed(3));
  await night.run(linear({ fit: "if len(X) == 600: open(context.cache / 'refits', 'a').write('x')" }), {
    source: "builtin",
  });
  expect(await onHost(night)).not.toContain("train-all");
  night.record({ type: "finishing", stop: "time" });
  const first = await night.deliver(100);
  await night.reopen();
  expect(await night.finish(1)).toEqual(first);
  expect(await onHost(night)).toContain("train-all.labels");
  expect(String(await night.host.read("cache/shared/refits", 9, signal))).toBe("x");
  const errors = submitted(night).map(([, value], i) => (value - night.held[i].y) ** 2);
  expect(Math.sqrt(errors.reduce((a, b) => a + b) / errors.length)).toBeLessThan(1.7);
  const { residuals, features, baseline } = readInsights(night.folder);
  const squares = residuals.map(([predicted, actual]) => (predicted - actual) ** 2);
  expect(Math.sqrt(squares.reduce((a, b) => a + b) / 120)).toBeCloseTo(first.sealed.score, 9);
  expect(baseline.score).toBeCloseTo(first.sealed.score, 1);
  expect(features.filter(({ importance }) => importance > 0.2)).toHaveLength(2);

  night.record({ type: "resumed", budget: night.state.budget, wiring: night.state.wiring, reopens: true });
  await night.reopen();
  expect(await onHost(night)).not.toMatch(/train-all|model\.pkl|refits/);
  await night.run(linear());
  expect((await night.finish()).sealed.reused).toBe(true);
});

test("a member that fails at the finish is dropped, and the score is that of what is delivered", async () => {
  const night = await ownNight((level) => (level > 1 ? "high" : level > -1 ? "mid" : "low"));
  await night.run(linear({ columns: ["signal"] }));
  night.record({ type: "finishing", stop: "time" });
  const alone = await night.deliver(100);
  await night.run(linear({ fit: "assert len(X) < 600, 'too many'" }));
  await night.run(linear({ predict: "assert len(X) != 150, 'not these'" }));
  const delivery = await night.finish();
  expect(delivery.warnings.toSorted()).toEqual([
    expect.stringMatching(/^Attempt 2 was left out.*too many/),
    expect.stringMatching(/^Attempt 3 was left out.*not these/),
  ]);
  expect({ ...delivery, warnings: [] }).toEqual(alone);
  expect(accuracy(submitted(night), night.held)).toBeGreaterThan(0.42);
  expect(readInsights(night.folder).curves.map(({ label }) => label)).toEqual(["high", "low", "mid"]);

  mkdirSync(join(night.folder, "insights.json.part"));
  expect((await night.finish()).files).toEqual(delivery.files);
  expect(readInsights(night.folder)).toBeUndefined();
});

test("a short finish leaves out what would not fit, and nothing scored delivers nothing", async () => {
  const night = await ownNight(undefined, { test: undefined, task: { sealed: 0 } });
  expect(await night.deliver(5)).toEqual({
    sealed: null,
    blend: null,
    files: [],
    warnings: [],
  });
  // Only the step that measures importance fits some of the rows at the finish.
  const fit = "import os, time; time.sleep(600 if len(X) < 600 and '/fits/' in __file__ else 0)";
  const first = await night.run(linear({ columns: ["signal"], fit }));
  await night.run(linear());
  const path = join(night.folder, "attempts/002/record.json");
  const record = JSON.parse(readFileSync(path, "utf8"));
  writeFileSync(path, JSON.stringify({ ...record, cost: { ...record.cost, fit: 900 } }));
  expect(night.mode.reserve(night.state)).toBeGreaterThan(900_000);
  expect(await night.finish(60)).toMatchObject({
    sealed: null,
    blend: { members: [{ attempt: 1 }] },
    files: ["model"],
    warnings: [
      expect.stringMatching(/^Attempt 2 was left out of the model: the final refit would have needed 90\d s more/),
    ],
  });
  const baseline = { attempt: 1, score: first.score };
  expect(readInsights(night.folder)).toMatchObject({ rows: "cross-validated", features: [], baseline });
});

test("over SSH the first built-in candidate is scored and delivered", async () => {
  const sshd = await startSshd(scratch());
  onTestFinished(() => sshd.stop());
  const host = createHost("pod", sshd.config, { run: "far", hidden: [], progress: quiet });
  const night = await ownNight(undefined, { host });
  const { script, ...work } = night.mode.builtinWork(night.state, 100);
  expect(await night.run(script, work)).toMatchObject({ status: "scored" });
  expect((await night.finish()).warnings).toEqual([]);
  expect(accuracy(submitted(night), night.held)).toBeGreaterThan(0.7);
});
