// Looks, the facts that the chat is told, and the folds that an interrupted attempt leaves.
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { jobName } from "../../src/journal/state.ts";
import { graceFor } from "../../src/validate/due.ts";
import { factsInWords, leaderInWords } from "../../src/validate/facts.ts";
import { LOOK_CHARACTERS, runLook } from "../../src/validate/look.ts";
import { openRunData } from "../../src/validate/run-data.ts";
import { scratch } from "../support/basics.ts";
import { linear, makeRows, openNight, signal } from "./night.ts";

const home = scratch();
process.env.NIGHTFIT_HOME = home;

let looks = 0;
function look(night, script, seconds?) {
  const run = openRunData(night.state.task, night.dataset, 1, night.folder);
  return runLook(run, { id: ++looks, script }, night.state, night, signal, seconds);
}

/** The linear model on a column that `features` adds, beside one that it adds for nothing. */
const WITH_FEATURES = `${linear({ columns: ["both"], fit: "X = features(X)" }).replace("    p = (", "    X = features(X)\n    p = (")}
def features(X):
    return X.assign(both=X.signal + X.other, **{"is_" + str(X.colour.min()): 1})`;

describe("on a table of two classes", () => {
  let night: Awaited<ReturnType<typeof openNight>>;
  beforeAll(async () => {
    night = await openNight(home, { task: { metric: "log_loss" } });
  });
  afterAll(() => night.close());

  test("a look gets the open rows, their labels and each attempt's predictions, row for row", async () => {
    expect(await look(night, "print(len(X), len(y), oof)")).toMatchObject({ ok: true, output: "320 320 {}" });
    const scores = [(await night.run(linear({ columns: ["other"] }))).score, (await night.run(linear())).score];
    const { output } = await look(
      night,
      `from sklearn.metrics import log_loss
def look(oof, y):
    return [log_loss(y, oof[key]) for key in (1, 2, "best")] + [(oof["blend"] - oof[1]).std() / (oof[2] - oof[1]).std()]`,
    );
    const { blendWeight } = night.state.lastScored.outcome.validation;
    expect(JSON.parse(output)).toEqual([...scores, scores[1], blendWeight].map((value) => expect.closeTo(value, 5)));
    expect((await look(night, "oof[9]")).output).toMatch(/KeyError: .oof has \['best', 'blend', 1, 2\], and not 9/);
  });

  test("a look leaves nothing on the host, and cannot read the user's table", async () => {
    const { output } = await look(
      night,
      `import os, pathlib
workspace = pathlib.Path(os.getcwd().partition("/jobs/")[0])
for place in (context.cache, pathlib.Path(), workspace, workspace / "cache/shared", workspace / "cache/fold-0"):
    try: (place / "left.png").write_text(str(y)); print("wrote")
    except OSError: print("refused")
print(os.access(${JSON.stringify(night.state.task.data)}, os.R_OK) and open(${JSON.stringify(night.state.task.data)}))`,
    );
    expect(output).toMatch(/^wrote\nwrote\nrefused\nrefused\nrefused\n(False|Traceback)/);
    const left = (await night.host.list(".", signal)).filter(({ path }) => /left\.png|look-/.test(path));
    expect(left).toEqual([]);
  });

  test("a look's output and time are bounded, and a crash keeps its traceback", async () => {
    const long = await look(night, "print('start', 'é' * 10**6)\ndef look(X):\n    X.absent");
    expect(long.ok).toBe(false);
    expect(long.output.length).toBeLessThan(LOOK_CHARACTERS + 400);
    expect(long.output).toMatch(/^start é+\n\[… .*File "script.py", line 3, in look.*It crashed: AttributeError/s);
    const slow = await look(night, "import time\nprint('so far')\ntime.sleep(600)", 2);
    expect(slow).toMatchObject({ ok: false, output: expect.stringMatching(/It hit the time limit/) });
  });

  test("facts name the columns that matter, the added ones and the worst rows", async () => {
    const { validation } = await night.run(WITH_FEATURES);
    const { importances, added, worst } = validation.facts;
    expect(importances.map(({ name }) => name).sort()).toEqual(["other", "signal"]);
    expect(added).toEqual([
      { name: "both", share: expect.toSatisfy((share) => share > 0.3 && share < 0.5) },
      { name: expect.stringMatching(/^is_(crimson|emerald|sapphire)$/), share: 0 },
    ]);
    // The worst rows are those whose cells point most clearly at the other class.
    for (const row of worst) {
      const cell = (name) => Number(new RegExp(`${name}=(-?[\\d.]+)`).exec(row)?.[1]);
      expect((cell("signal") + cell("other")) * (row.startsWith("is class 1") ? -1 : 1)).toBeGreaterThan(1);
    }
    expect(factsInWords(night.state.attempts.at(-1))).toMatch(
      /added columns: both \d+%.*class \d.*rows:(\n {2}- .*){4}/s,
    );
  });

  test("a built-in candidate has facts only where a chat will read them", async () => {
    const builtin = (top) => night.run(linear({ top }), { source: "builtin", idea: "Linear" });
    expect((await builtin("# alone")).validation.facts).toBeUndefined();
    expect(leaderInWords(night.state)).toBe("");
    night.state.wiring.chats = ["chat"];
    await builtin("# beside a chat");
    expect(leaderInWords(night.state)).toMatch(/^A leading built-in model is attempt \d+ \(Linear\).*rest on: /s);
  });

  /** It fits so many folds after each start, and then waits to be interrupted. */
  const stalling = (name) =>
    linear({
      top: `import time
def settle(X, y, **params):
    print("settled")
    return {"share": 1.0}
def space(trial):
    return {"C": 10 ** trial.suggest_float("log_c", -3, 1)}`,
      fit: `assert isinstance(params["share"], float)
    count = context.cache / "${name}"
    count.write_text((count.read_text() if count.exists() else "") + "x")
    if len(count.read_text()) in (1, 4, 14): print("stalled"); time.sleep(600)
    print("fitted")`,
    });

  async function interrupted(script, work, job = "") {
    const attempt = night.start(script, work);
    const id = jobName(night.state.attempts[attempt - 1]) + job;
    const running = night.perform();
    while (!String(await night.host.read(`.jobs/${id}/output`, 1e6, signal)).includes("stalled")) await sleep(20);
    await night.host.cancel(id, signal);
    const outcome = await running;
    night.record({ type: "ended", attempt, outcome });
    return outcome;
  }

  test("an interrupted candidate or trial goes on from its params and folds, to the same score", async () => {
    const [script, work] = [stalling("count"), { source: "builtin" }];
    const stops = [await interrupted(script, work), await interrupted(script, work, "-kept")];
    expect(stops.map(({ status, kept, params, output }) => [status, kept, params, output])).toEqual([
      ["stopped", true, undefined, "settled\nstalled"],
      ["stopped", true, undefined, "fitted\nfitted\nstalled"],
    ]);
    await night.reopen();
    const finished = await night.run(script, work);
    expect(finished).toMatchObject({ output: "fitted\nfitted\nfitted", params: { share: 1 } });
    expect(finished.validation).toMatchObject({ tunable: true, foldSeconds: { length: 5 } });
    const whole = await night.run(script, work);
    expect(whole).toMatchObject({ score: finished.score, output: expect.stringMatching(/^settled(\nfitted){5}$/) });

    const trial = { source: "tuned", move: { kind: "tune", parent: night.state.attempts.length } };
    expect(await interrupted(script, trial)).toMatchObject({ kept: true });
    const tuned = await night.run(script, trial);
    expect(tuned.output).toBe("fitted\nfitted\nfitted\nfitted");
    expect((await night.run(linear(), { params: { C: tuned.params.C } })).score).toBe(tuned.score);
  });
});

test("under --share schema no look runs, and the facts hold no cell", async () => {
  const night = await openNight(home, { task: { share: "schema" } });
  onTestFinished(() => night.close());
  expect(await look(night, "print(X)")).toMatchObject({ ok: false, output: expect.stringMatching(/^It was not run/) });
  const { validation } = await night.run(WITH_FEATURES);
  expect(validation.facts).toMatchObject({ added: [{ name: "both" }], worst: [] });
  expect(JSON.stringify(validation)).not.toMatch(/crimson|emerald|sapphire|zyes|ano\b/);
});

test("with several targets split by time, a look has no prediction for the rows that are only trained on", async () => {
  const rows = makeRows(300, (level) => level.toFixed(3)).map((row) => ({
    ...row,
    z: 2 * Number(row.other) + Number(row.y),
  }));
  const night = await openNight(home, { rows, task: { targets: ["y", "z"], order: "day" } });
  onTestFinished(() => night.close());
  const { validation } = await night.run(linear());
  expect(validation.facts.worst[0]).toMatch(/^[yz] is -?[\d.]+, got -?[\d.]+: /);
  const script = `import numpy as np
known = ~np.isnan(oof["best"][:, 0])
print(oof["best"].shape == y.shape, known[0], known[-1], np.corrcoef(oof["best"][known, 1], y[known, 1])[0, 1] > 0.8)`;
  expect((await look(night, script)).output).toBe("True False True True");
});

test("only an attempt that is nearly done is waited for, and never for long", () => {
  expect(graceFor(20_000, 5000)).toBeGreaterThan(5000);
  expect([graceFor(4000, 5000), graceFor(3_600_000, 60_000), graceFor(4000, Number.NaN)]).toEqual([0, 0, 0]);
  expect([graceFor(6000, -1000), graceFor(3_600_000, 0), graceFor(4000, -1e9)]).toEqual([4000, 20_000, 0]);
});
