// model/ in a colleague's hands, and `nightfit predict` on a file that has the target.
import { spawnSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { candidateScript, FOR_EACH_TARGET } from "../../src/candidates/families.ts";
import { memberAlone } from "../../src/deliver/alone.ts";
import { modelFiles } from "../../src/deliver/model-files.ts";
import { predictFile } from "../../src/deliver/predict.ts";
import { holdsRows } from "../../src/deliver/readme.ts";
import { checksum } from "../../src/edited-results.ts";
import { blendAttempts } from "../../src/validate/records.ts";
import { openRunData } from "../../src/validate/run-data.ts";
import { day, sales, unlabelled } from "../problem/forecast/sales.ts";
import { shop } from "../problem/related/shop.ts";
import { PYTHON, quiet, scratch } from "../support/basics.ts";
import { linear, localHost, makeRows, openNight, signal, writeCsv } from "../validate/night.ts";

const home = scratch();
process.env.NIGHTFIT_HOME = home;

/** A copy of the night's model/, far from nightfit. */
function takeAway(night) {
  const cwd = scratch();
  cpSync(join(night.folder, "model"), join(cwd, "model"), { recursive: true });
  const python = (...args) => spawnSync(PYTHON, ["-B", ...args], { cwd, encoding: "utf8" });
  const read = (path) => readFileSync(join(cwd, path), "utf8");
  const file = (rows, name = "rows.csv") => writeCsv(join(cwd, name), rows);
  const succeeds = (...args) => {
    const { status, stderr } = python(...args);
    expect(status, stderr).toBe(0);
    return stderr;
  };
  const predict = (model, rows) => {
    succeeds(`${model}/predict.py`, file(rows, "new.csv"), "out.csv");
    const [names, ...lines] = read("out.csv")
      .trim()
      .split("\n")
      .map((line) => line.split(","));
    return lines.map((cells) => Object.fromEntries(names.map((name, i) => [name, cells[i]])));
  };
  return {
    cwd,
    python,
    read,
    file,
    predict,
    train: (rows, ...args) => succeeds("model/train.py", file(rows), ...args),
  };
}

async function finished(options, script) {
  const night = await openNight(home, options);
  onTestFinished(() => night.close());
  expect(await night.run(script)).toMatchObject({ status: "scored" });
  await night.finish();
  return takeAway(night);
}

describe("a blend of two classes", () => {
  const all = makeRows(900);
  const [rows, later] = [all.filter((_, i) => i % 3 > 0), all.filter((_, i) => i % 3 === 0)];
  let night: Awaited<ReturnType<typeof openNight>>;
  let model: ReturnType<typeof takeAway>;
  beforeAll(async () => {
    night = await openNight(home, { rows, task: { metric: "accuracy" } });
    const script = linear({ fit: "assert type(params['C']) is float and len(X) > 50; COLUMNS = params['of']" })
      .replace("return Wrapped((", "return COLUMNS, Wrapped((")
      .replace("    p = (", "    COLUMNS, model = model\n    p = (");
    for (const column of ["signal", "other"]) {
      await night.run(script, { idea: `<b>${column}</b> alone`, given: `{"C": 1.0, "of": ["${column}"]}` });
    }
    await night.run(linear());
    // The finish is offered only the two halves.
    night.state.attempts[2].outcome = { status: "stopped", reason: "", output: "", seconds: 0 };
    night.state.best = night.state.lastScored = night.state.attempts[1];
    await night.finish();
    model = takeAway(night);
  });
  afterAll(() => night.close());

  test("the README gives the score and the recipe, and the members share their source", () => {
    const { sealed, blend } = night.state.delivery;
    const readme = model.read("model/README.md");
    expect(readme).toContain(`**${sealed.score.toFixed(4)}** on ${sealed.rows} rows`);
    expect(readme).toContain("`zyes`, the positive class");
    expect(readme).toContain("Numbers: `signal`, `other`, `gappy`");
    const { weight } = blend.members.find(({ attempt }) => attempt === 1);
    expect(readme).toContain(`**${Math.round(100 * weight)}%, attempt 1**: \\<b>signal\\</b> alone.`);
    expect(readme).toContain('Params: `C=1`, `of=["signal"]`');
    expect(readdirSync(join(model.cwd, "model/learners"))).toHaveLength(1);
    expect(model.read("model/attempt-002/script.py")).not.toContain("def fit");
  });

  test("a member is named alone only where the blend does not beat it beyond the noise", () => {
    const run = openRunData(night.state.task, night.dataset, 1, night.folder);
    const halves = blendAttempts(run, [1, 2]);
    const of = (...ids) => memberAlone(run, { ...halves, members: ids.map((attempt) => ({ attempt, weight: 0.5 })) });
    expect(of(1, 2)).toBeUndefined();
    expect(of(1, 3)).toMatchObject({ attempt: 3 });
  });

  test("train.py gives the same model on the same rows, and another on other labels; predict.py keeps the id", () => {
    const before = model.predict("model", later);
    expect(before.map(({ id }) => id)).toEqual(later.map(({ id }) => id));
    const flipped = rows.map((row) => ({ ...row, colour: "violet", y: row.y === "ano" ? " ZYES" : "ano" }));
    expect(model.train([...flipped, { ...rows[0], y: "" }])).toContain("Left out 1 of the 601 rows, with no target");
    const after = model.predict("model-new", later);
    for (const [i, row] of before.entries()) expect(+after[i].probability_ano).toBeCloseTo(+row.probability_zyes, 3);
    expect(model.read("model-new/README.md")).toMatch(/^> Refitted by train.py on 600 rows/);
    expect(model.read("model-new/model.json")).toContain("violet");
  });

  test("train.py leaves every folder as it was when it fails", () => {
    const before = checksum(join(model.cwd, "model"));
    const refusal = (some, ...args) => {
      const { status, stderr } = model.python("model/train.py", model.file(some), ...args);
      expect(status).toBe(1);
      return stderr;
    };
    expect(refusal(rows, "model")).toContain("add --replace");
    expect(refusal(unlabelled(rows), "other")).toContain('no single column for "y"');
    expect(refusal([...rows, { ...rows[0], y: "maybe" }], "other")).toContain('holds "maybe"');
    expect(
      refusal(
        rows.filter((_, i) => i % 20 === 0),
        "model",
        "--replace",
      ),
    ).toContain("nothing was written");
    expect(checksum(join(model.cwd, "model"))).toBe(before);
    expect(readdirSync(model.cwd).filter((name) => /other|^\.|before/.test(name))).toEqual([]);
  });

  test("nightfit predict scores new rows apart from those that were trained on", async () => {
    const mixed = [...later, ...rows.slice(0, 50), { ...later[0], signal: 9, y: "" }];
    const out = join(scratch(), "out.csv");
    const options = { state: night.state, folder: night.folder, progress: quiet, signal, out };
    const { score } = await predictFile({ ...options, file: model.file(mixed), openHost: () => localHost("predict") });
    const answers = readFileSync(out, "utf8").split("\n").slice(1);
    const right = later.filter(({ id, y }, i) => answers[i] === `${id},${y}`).length / later.length;
    expect(score.slice(0, 3)).toEqual([
      `Score: accuracy ${right.toFixed(4)} on 300 new rows`,
      expect.stringMatching(/^Training score: .* on 50 rows that the model was trained on/),
      expect.stringContaining(`Sealed score: accuracy ${night.state.delivery.sealed.score.toFixed(4)} (95% interval`),
    ]);
  });
});

test("the README knows which members hold training rows", () => {
  const features = (args) => `def features(${args}):\n    return X\n`;
  const scripts = [
    candidateScript("gaussian_process"),
    features("X, train, y"),
    features("X"),
    candidateScript("linear"),
  ];
  expect(scripts.map(holdsRows)).toEqual([true, true, false, false]);
});

test("a built-in family is stored once, and a member keeps its own ending", () => {
  const members = [[], [FOR_EACH_TARGET]].map((endings, attempt) => {
    return {
      attempt,
      weight: 0.5,
      folder: `m${attempt}`,
      params: '{"a": 1.0}',
      script: candidateScript("linear", endings),
    };
  });
  const files = modelFiles({ format: 1 }, members);
  expect(Object.keys(files).filter((name) => files[name].includes(candidateScript("linear")))).toEqual([
    "learners/linear.py",
  ]);
  expect(files["m1/script.py"]).toMatch(/include\("linear.py", globals\(\)\)[\s\S]*for_each_target\(globals\(\)\)/);
  expect(files["model.json"]).toContain('{"a": 1.0}');
  expect(JSON.parse(files["model.json"])).toMatchObject({ format: 1, members: { length: 2 } });
});

test("a forecast that is refitted on a longer history forecasts from its new end", async () => {
  const task = { order: "date", series: ["shop", "item"], horizon: 7 };
  const model = await finished({ rows: sales(0, 70), task }, candidateScript("seasonal_naive"));
  expect(model.read("model/README.md")).toContain(
    `It forecasts 7 days ahead for each \`shop\`, \`item\`: after ${day(69)}`,
  );
  const longer = sales(0, 100);
  model.train(longer.toReversed());
  const { forecast } = JSON.parse(model.read("model-new/model.json")).schema;
  expect([forecast.end, forecast.until]).toEqual([Date.parse(day(99)), Date.parse(day(106))]);
  expect(model.predict("model-new", unlabelled(sales(100, 101)))).toEqual(
    sales(93, 94).map(({ shop, item, y }) => ({
      shop: String(shop),
      item,
      date: day(100),
      prediction: expect.toSatisfy((cell) => Number(cell) === y),
    })),
  );
});

test("several targets are refitted with their weights and groups, and with a newer related table", async () => {
  const { customers, stores } = shop(150);
  const rows = customers.map((row, i) => ({
    ...row,
    y: i + 0.5,
    z: (i % 7) + 0.25,
    w: 1 + (i % 2),
    town: `T${i % 30}`,
  }));
  const file = writeCsv(join(scratch(), "stores.csv"), stores);
  const task = { targets: ["y", "z"], weight: "w", group: "town", joins: [{ file }], drop: ["date", "customer_id"] };
  const script = `import numpy as np
def fit(X, y, context): return np.average(y[:, 0], weights=context.weights), len(set(context.groups))
def predict(model, X): return np.column_stack([np.full(len(X), model[0]), model[1] + X["stores.size"].fillna(0)])`;
  const model = await finished({ rows, task }, script);
  const newer = model.file(
    stores.map((row) => ({ ...row, size: 1000 })),
    "stores.csv",
  );
  model.train(
    rows.slice(0, 20).map((row, i) => ({ ...row, y: i, w: Number(i >= 8) })),
    "--join",
    newer,
  );
  expect(model.predict("model-new", rows.slice(0, 1))).toMatchObject([
    { prediction_y: "13.5", prediction_z: "1012.0" },
  ]);
  writeFileSync(join(model.cwd, "model-new/notes.txt"), "mine");
  model.train(rows, "model-new", "--replace");
  expect(existsSync(join(model.cwd, "model-new-before-1/notes.txt"))).toBe(true);
});
