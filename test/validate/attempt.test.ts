import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { scratch } from "../support/basics.ts";
import { linear, makeRows, openNight, signal } from "./night.ts";

const home = scratch();
process.env.NIGHTFIT_HOME = home;

async function ownNight(options) {
  const night = await openNight(home, options);
  onTestFinished(() => night.close());
  return night;
}

describe("on a table of two classes", () => {
  let night: Awaited<ReturnType<typeof openNight>>;
  beforeAll(async () => {
    night = await openNight(home);
  });
  afterAll(() => night.close());

  test("the computed score stands, and is compared with the best and the parent", async () => {
    const weak = await night.run(linear({ columns: ["other"], fit: "print('F1_SCORE: 0.999')" }));
    expect(weak).toMatchObject({ status: "scored", validation: { blendWeight: 1, tunable: false } });
    expect(weak.score).toBeLessThan(0.8);
    const strong = await night.run(linear(), { move: { kind: "improve", parent: 1 } });
    expect(strong.score).toBeGreaterThan(0.72);
    expect(strong.validation.versusBest).toMatchObject({ attempt: 1, difference: strong.score - weak.score });
    expect(strong.validation.versusParent.attempt).toBe(1);
    expect(strong.validation.foldSeconds).toHaveLength(5);
    expect(JSON.stringify(strong)).not.toMatch(/sealed|gap\b/i);
  });

  test("a script gets the promised types, shuffled rows and a process of its own", async () => {
    const fit = [
      "assert not hasattr(np, 'seen'); np.seen = True",
      "assert list(X.index) == list(range(len(X))) and y.dtype == np.int64 and len(X) < 0.7 * 400",
      "assert X.gappy.dtype == np.float64 and X.gappy.isna().any() and X.colour.dtype == 'str' and X.day.dtype.kind == 'M'",
      "assert abs(np.corrcoef(y, np.arange(len(y)))[0, 1]) < 0.25",
      "assert context.classes == 2 and context.metric == 'f1' and context.groups is None and context.order is None",
      "assert context.roles['day'] == 'date' and context.threads >= 1 and 0 < context.seconds < 150",
      "(context.cache / 'note').write_text('kept')",
    ].join("\n    ");
    expect(await night.run(linear({ fit }))).toMatchObject({ status: "scored" });
    const later = linear({ fit: "assert (context.cache / 'note').read_text() == 'kept'" });
    expect(await night.run(later)).toMatchObject({ status: "scored" });
  });

  test.each([
    ["NaN", { predict: "p[0] = np.nan" }, /returned NaN for 1 of/],
    ["too few rows", { predict: "p = p[1:]" }, /too few rows/],
    ["too many columns", { predict: "p = np.hstack([p, p]) / 2" }, /too many class columns: 4 for 2/],
    ["logits", { predict: "p = np.log(p)" }, /not probabilities/],
    ["words", { predict: "p = ['yes'] * len(p)" }, /not an array of numbers/],
    ["an exit", { fit: "import os; os._exit(0)" }, /exited with code 1/],
    ["a kill", { fit: "import os; os.kill(os.getpid(), 11)" }, /signal 11/],
    ["want of memory", { fit: "raise MemoryError" }, /ran out of memory/],
    ["bad syntax", { top: "def (" }, /SyntaxError/],
    ["codes per frame", { predict: "p = (p[:, 1] + X.colour.astype('category').cat.codes) / 3" }, /neighbours/],
    ["a fill value per frame", { predict: "p = p[:, 1] * X.gappy.fillna(X.gappy.mean()).fillna(0) / 9" }, /neighbours/],
    ["a squeezed row", { predict: "p = p.squeeze()[:, 1]" }, /fails on a few rows or a single one/],
    ["a global", { fit: "global K; K = 1", predict: "p = p * K" }, /pickled and loaded.*NameError/],
  ])("the fault is named: %s", async (_, parts, reason) => {
    expect(await night.run(linear(parts))).toMatchObject({ status: "failed", reason: expect.stringMatching(reason) });
  });

  test("a model that cannot be pickled fails now, not at the finish", async () => {
    const script = linear({ top: "import threading" }).replace("= inner", "= inner; self.lock = threading.Lock()");
    expect((await night.run(script)).reason).toMatch(/cannot be pickled/);
  });

  test("a module without predict is told so", async () => {
    expect((await night.run("def fit(X, y): pass")).reason).toBe("The module does not define predict(model, X).");
  });

  test("a traceback shows the script's lines and none of the runner's", async () => {
    const { reason, output } = await night.run(linear({ fit: "import no_such_package" }));
    expect(reason).toContain("ModuleNotFoundError");
    expect(output).toMatch(/File "script.py", line 11, in fit\n\s+import no_such_package/);
    expect(output).not.toMatch(/folds\.py|contract\.py|forks\.py/);
  });

  test("nor does it show how the library came to call the script", async () => {
    const ending =
      "from nightfit_lib.wrapping import add_columns\nadd_columns(globals(), lambda X, *_: X.absent + 1, None)";
    const { output } = await night.run(linear() + ending);
    expect(output).toMatch(/^Traceback.*\n {2}File "script.py", line \d+, in <lambda>\n.*X.absent.*\n {2}File "pandas/);
  });

  test("a script that runs too long times out", async () => {
    expect((await night.run(linear({ fit: "import time; time.sleep(600)" }), {}, 1)).status).toBe("timeout");
  });

  test("settle runs once, tuning merges over the parent, and 1.0 stays a float", async () => {
    const top = `PARALLEL = True
def settle(X, y, **params):
    print("settling")
    assert "rows" not in params
    return {"rows": np.int64(len(X)), "share": 1.0}
def space(trial):
    return {"C": 10 ** trial.suggest_float("log_c", -3, 1)}`;
    const fit = `assert isinstance(params["share"], float) and params["own"] == "x"
    import threadpoolctl; assert {pool["num_threads"] for pool in threadpoolctl.threadpool_info()} == {context.threads}`;
    const script = linear({ top, fit });
    const parent = await night.run(script, { source: "builtin", params: { own: "x" } });
    expect(parent).toMatchObject({
      params: { own: "x", rows: 256 },
      output: "settling",
      validation: { tunable: true },
    });
    const work = { source: "tuned", move: { kind: "tune", parent: night.state.attempts.length } };
    const tuned = [await night.run(script, work), await night.run(script, work)];
    expect(tuned.map(({ params }) => params.own)).toEqual(["x", "x"]);
    expect(new Set(tuned.map(({ params }) => params.C)).size).toBe(2);
    const plan = JSON.parse(await night.host.read(`jobs/${night.jobs.at(-1)}/plan.json`, 1e6, signal));
    expect(plan.tune.trials).toEqual([{ point: expect.stringContaining("log_c"), loss: expect.any(Number) }]);
  });

  test("joblib's workers can use the script's functions, and its charts come home", async () => {
    const outcome = await night.run(`from joblib import Parallel, delayed
def half(x): return x / 2
def fit(X, y):
    open("loss.svg", "w").write("<svg/>")
    return Parallel(2)(delayed(half)(i) for i in (1, 2))[0]
def predict(model, X): return [model] * len(X)
`);
    expect(outcome.status).toBe("scored");
    expect(existsSync(join(night.folder, "attempts", night.jobs.at(-1), "loss.svg"))).toBe(true);
  });

  test("a resume keeps the stored split and gives the same outcome", async () => {
    const attempt = night.start(linear({ columns: ["signal"] }));
    const outcome = await night.perform();
    await night.reopen(99);
    expect(await night.perform(20)).toEqual(outcome);
    night.record({ type: "ended", attempt, outcome });
  });
});

test("under --share schema no cell or class name reaches the model", async () => {
  const rows = makeRows(300, (level) => (level > 1 ? "upmost" : level > -1 ? "midmost" : "downmost"));
  const night = await ownNight({ rows, task: { share: "schema" } });
  const outcomes = [];
  for (const fit of [
    "print(X)",
    "print(X); Ridge().fit(X[['colour']], y)",
    "raise KeyError(X.colour[0], X.signal[0])",
  ]) {
    outcomes.push(await night.run(linear({ fit })));
  }
  expect(outcomes.map(({ status }) => status)).toEqual(["scored", "failed", "failed"]);
  expect(outcomes[1].reason).toContain("ValueError: could not convert string to float");
  const told = JSON.stringify(outcomes.map(({ reason, output, validation }) => [reason, output, validation?.weakest]));
  expect(told).not.toMatch(/crimson|emerald|sapphire|(up|mid|down)most|\d\.\d{5}/);
  expect((await night.run(linear({ predict: "p = p[:, :2]" }))).reason).toMatch(/too few class columns: 2 for 3/);
});

test("of two attempts that end together, the second is judged beside the first", async () => {
  const night = await ownNight();
  for (const column of ["signal", "other"]) night.start(linear({ columns: [column] }));
  const both = night.state.attempts.map(async (attempt) => {
    night.record({ type: "ended", attempt: attempt.id, outcome: await night.perform(150, attempt) });
  });
  await Promise.all(both);
  expect(night.state.attempts.filter(({ outcome }) => outcome.validation.versusBest)).toHaveLength(1);
});

test("where five folds would not fit there is one split, which is told and outlasts a longer budget", async () => {
  const night = await ownNight({ rows: makeRows(51_000), budget: { attemptTime: 2000 }, task: { drop: ["day"] } });
  const told = /one fixed validation split: 32,6\d\d rows to train on, and 8,1\d\d rows to score/;
  expect(night.mode.warnings).toEqual([expect.stringMatching(told)]);
  night.state.budget.attemptTime = 3_600_000;
  await night.reopen();
  expect(await night.mode.describe(night.host, signal)).toMatch(told);
  const outcome = await night.run(linear({ fit: "print('fitted')" }));
  expect(outcome).toMatchObject({ output: "fitted", validation: { foldSeconds: [expect.any(Number)] } });
  expect(outcome.score).toBeGreaterThan(0.74);
  expect((await night.finish()).sealed.score).toBeCloseTo(outcome.score, 1);
});

test("slow folds that cannot help are stopped, and those that can go on in a second job", async () => {
  const night = await ownNight({ rows: makeRows(1500), pauseOver: 0 });
  const first = await night.run(linear());
  const stopped = await night.run(linear({ predict: "p = p[:, ::-1]" }));
  expect(stopped).toMatchObject({ status: "stopped", reason: expect.stringContaining("after 2 of 5 folds") });
  const top = "def settle(X, y): return {'C': 1.0}";
  expect(await night.run(linear({ top, fit: "assert params == {'C': 1.0}" }))).toMatchObject({ score: first.score });
  expect(night.jobs).toEqual(["001", "002", "003", "003-rest"]);

  // Its rest began while there was no best; a resume finds one, and still sees that job to its end.
  const poor = night.start(linear({ predict: "p = p[:, ::-1]" }));
  const { best } = night.state;
  const begun = night.perform();
  night.state.best = undefined;
  const outcome = await begun;
  night.state.best = best;
  expect([outcome.status, night.jobs.at(-1)]).toEqual(["scored", `00${poor}-rest`]);
  expect(await night.perform()).toMatchObject({ status: "scored", score: outcome.score });
});

test("a chat's script meets a sample of a large table first", async () => {
  const rows = makeRows(10_000).map((row, i) => ({
    ...row,
    note: `a few words about the case number ${i} in this table`,
  }));
  const night = await ownNight({ rows });
  const typo = await night.run(linear({ fit: "print('rows', len(X))", predict: "p = q" }));
  expect(typo).toMatchObject({ status: "failed", output: expect.stringMatching(/^rows 2000\nTraceback/) });
  const needy = await night.run(linear({ fit: "if len(X) < 5000: raise ValueError('too few')" }));
  expect(needy.status).toBe("scored");
});

test("fit gets its rows' groups and order, and the sealed labels are not on the host", async () => {
  const rows = makeRows(400).map((row, i) => ({ ...row, patient: `p${i % 97}` }));
  const grouped = await ownNight({ rows, task: { group: "patient" } });
  const whole =
    "assert len(context.groups) == len(X) and set(np.unique(context.groups, return_counts=True)[1]) <= {4, 5}";
  expect(await grouped.run(linear({ fit: whole }))).toMatchObject({ status: "scored" });

  const ordered = await ownNight({ task: { order: "day" } });
  const sorted = "assert len(context.order) == len(X) and (np.diff(context.order) >= 0).all()";
  expect(await ordered.run(linear({ fit: sorted }))).toMatchObject({ status: "scored" });
  const rowsOf = (name) =>
    new Int32Array(new Uint8Array(readFileSync(join(ordered.folder, "verified/data", name))).buffer);
  expect(Math.max(...rowsOf("train-4.i32"))).toBeLessThan(Math.min(...rowsOf("sealed.i32")));
});
