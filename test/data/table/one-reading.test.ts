// nightfit reads files in TypeScript, and a delivered model reads frames in Python. Each case here goes through both.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import fc from "fast-check";
import { expect, test } from "vitest";
import { csvLine } from "../../../src/data/table/rows.ts";
import { readRows } from "../../../src/problem/index.ts";
import { pyfuncFiles } from "../../../src/tracking/pyfunc.ts";
import { predictorFiles } from "../../../src/validate/runner.ts";
import { PYTHON, ROOT, scratch } from "../../support/basics.ts";
import { closing, csv, featuresOf, file, read } from "./support.ts";

const PYTHONPATH = ["validate", "deliver", "tracking"].map((name) => join(ROOT, "src/python", name)).join(":");
const python = (args, options) =>
  execFileSync(PYTHON, ["-B", ...args], { env: { PYTHONPATH }, stdio: "pipe", ...options }).toString();
const inPython = (request) =>
  JSON.parse(python([join(import.meta.dirname, "one_reading.py")], { input: JSON.stringify(request) }));
const table = (columns) => {
  const lists = Object.values<string[]>(columns);
  return [Object.keys(columns), ...lists[0].map((_, i) => lists.map((cells) => cells[i]))].map(csvLine).join("");
};

/** A model whose answer changes with any cell of its row. */
const SCRIPT = `import zlib
def fit(X, y): return None
def predict(model, X):
    return [zlib.crc32(repr([str(cell) for cell in row]).encode()) for row in X.itertuples(index=False)]`;

function modelFolder(schema, script = SCRIPT, rule: object = { kind: "value", floor: null }) {
  const folder = scratch();
  mkdirSync(join(folder, "member"));
  writeFileSync(join(folder, "member", "script.py"), script);
  writeFileSync(join(folder, "member", "model.pkl"), "N.");
  for (const [name, text] of Object.entries(predictorFiles())) writeFileSync(join(folder, name), text);
  const members = [{ weight: 1, folder: "member" }];
  writeFileSync(join(folder, "model.json"), JSON.stringify({ python: "3", schema, rule, members }));
  return folder;
}

const amount = fc.integer({ min: -2e8, max: 2e8 }).map((cents) => cents / 100);
const moment = fc.date({ min: new Date("1970-01-01"), max: new Date("2060-01-01"), noInvalidDate: true });
const money = (locale, currency, more = {}) =>
  amount.map((value) => value.toLocaleString(locale, { style: "currency", currency, ...more }));
const day = (locale, options) => moment.map((date) => date.toLocaleString(locale, { timeZone: "UTC", ...options }));
const iso = (length, tail = "") => moment.map((date) => date.toISOString().slice(0, length) + tail);
const among = (...cells) => fc.constantFrom(...cells);

/** A role, the cells of a training column, and any further ones that only new rows have. */
const KINDS: [string, fc.Arbitrary<string>, fc.Arbitrary<string>?][] = [
  ["number", amount.map(String), among("1e-3", ".5", "+7", " 2.5 ", "５．５", "7-", "−2", "1'000", "inf")],
  ["number", money("en-US", "USD", { currencySign: "accounting" }), amount.map(String)],
  ["number", money("en-IN", "INR")],
  ["number", money("de-DE", "EUR"), among("1.234 €", "0,5")],
  ["number", money("fr-FR", "EUR")],
  ["number", fc.nat(999).map((n) => `${n / 10}%`), among("0.45", "12 %")],
  ["number", amount.map((value) => `${value} m²`), among("12")],
  ["number", among("True", "False"), among("TRUE", "false", "1", "0", "yes")],
  [
    "number",
    iso(19).map((cell) => `${cell[3]} days ${cell.slice(11)}`),
    among("25:30:00", "1:30", "-1 days +22:30:00"),
  ],
  ["date", iso(10), fc.oneof(iso(19), iso(23, "Z"), iso(16, "+0100"), among("2021-03-04 10:15:00", "44259"))],
  ["date", iso(19, "+02:00"), iso(10)],
  ["date", day("ja-JP", { dateStyle: "short" })],
  ["date", day("en-GB", {}), iso(10)],
  ["date", day("de-DE", { dateStyle: "short" })],
  ["date", day("en-US", {}), day("en-US", { dateStyle: "short" })],
  ["date", day("en-US", { dateStyle: "medium" }), day("en-GB", { dateStyle: "full" })],
  [
    "category",
    among("WD ", "WD", "New\u00a0York", "e\u0301", "Yes", "No"),
    among("YES", " wd", "é", "New York", "new"),
  ],
  ["category", among("0", "1", "many"), among("0.0", "1.0", "2", "2.0", "Many")],
  ["category", among("020", "060", "120"), among("20", "60.0", "007", "7")],
  ["category", among("EU", "NA", "APAC"), among("None", "eu")],
  ["category", among("True", "False", "unsure"), among("TRUE", "false")],
  ["category", among("a", "A", "0.5", "1.50"), among("1.5", ".5", "b")],
  ["text", fc.lorem({ mode: "sentences", maxCount: 2 }).map((text) => `It says, "${text}" `), among("null", "a\nb")],
];

test("every way to predict gives each row of generated tables the same answer", async () => {
  const folders = [];
  for (let seed = 0; seed < 12; seed++) {
    const kinds = KINDS.filter((_, i) => (i + seed) % 3 === 0);
    const blanks = [among(""), among("", "NA"), among("n/a", "None")][seed % 3];
    const draw = (fresh, numRuns) =>
      kinds.map(([, usual, other], i) => {
        const cell = fresh && other && seed >= 3 ? fc.oneof(usual, other) : usual;
        return fc.sample(fc.oneof({ arbitrary: cell, weight: 9 }, blanks), { seed: 100 * seed + i + fresh, numRuns });
      });
    const name = (prefix, columns) => Object.fromEntries(columns.map((cells, i) => [`${prefix}${i}`, cells]));
    const y = Array.from({ length: 80 }, (_, i) => `${i}.5`);
    const training = table({ ...name("column ", draw(0, 80)), y });
    const dataset = await read(training);
    const { schema } = dataset;
    expect(schema.features.map(({ role }) => role)).toEqual(kinds.map(([role]) => role));
    expect(await featuresOf(closing(await readRows(file(training), schema)))).toEqual(await featuresOf(dataset));

    const folder = modelFolder(schema);
    writeFileSync(join(folder, "rows.csv"), table({ unused: y.slice(50), ...name("Column_", draw(50, 30)) }));
    const rows = closing(await readRows(join(folder, "rows.csv"), JSON.parse(JSON.stringify(schema))));
    expect(rows.warnings.join()).not.toMatch(/missing/);
    await rows.writeFeatures(join(folder, "read.parquet"));
    folders.push(folder);
  }
  inPython({ folders });
}, 120_000);

const times = (count, ...cells) => Array.from({ length: count }, (_, i) => cells[i % cells.length]);
const MARCH_4 = "2021-03-04T00:00:00";
const APRIL_3 = "2021-04-03T00:00:00";

/** A training column; new cells; their values, or the fault; and any options, other columns and warning. */
const CASES: [string[], string[], unknown[] | RegExp, object?][] = [
  [
    ["WD ", "WD", "WD", "Con"],
    ["WD ", "WD", "wd"],
    ["WD", "WD", "WD"],
  ],
  [
    ["0", "1", "many"],
    ["0.0", "MANY"],
    ["0", "many"],
  ],
  [
    ["Yes", "YES", "Yes", "No"],
    ["YES", "no"],
    ["Yes", "No"],
  ],
  [
    ["a", "A", "b"],
    ["a", "A", "B"],
    ["a", "A", "b"],
  ],
  [
    ["020", "120"],
    ["20", "7", "120.0"],
    ["020", "007", "120"],
  ],
  [
    ["EU", "NA", "APAC"],
    ["NA", ""],
    ["NA", "NA"],
  ],
  [
    ["a", "b", "", "", "NA"],
    ["NA", ""],
    [null, null],
  ],
  [
    ["male", "female"],
    ["male.", "ｍａｌｅ"],
    ["male", "male"],
  ],
  [times(30, "a", "b"), ["a", "x", "y", "z"], ["a", "x", "y", "z"], { warning: /3 .*"x".*"x", "y", "z"/ }],
  [[..."abcdefgh"], ["a", "x", "y", "z"], ["a", "x", "y", "z"]],
  [["2021-03-04"], ["2021-03-04", "2021-03-04 10:15:00"], [MARCH_4, "2021-03-04T10:15:00"]],
  [["25/03/2021"], ["03/04/2021"], [APRIL_3], { unused: ["04/25/2021"] }],
  [["03/25/2021"], ["03/04/2021"], [MARCH_4], { unused: ["25/04/2021"] }],
  [["2021-03-25"], ["03/04/2021"], /"03\/04\/2021" in column "x".*--date-order/, { unused: ["25/04/2021"] }],
  [["2021-03-25"], ["03/04/2021"], [APRIL_3], { dateOrder: "dmy" }],
  [["2021-03-25"], ["21/03/04"], [MARCH_4], { dateOrder: "ymd" }],
  [["2021-03-25"], ["03.04.2021"], [APRIL_3]],
  [["2021-03-25"], ["03/04/2021", "03/25/2021"], [MARCH_4, "2021-03-25T00:00:00"]],
  [["25/03/2021"], ["03/04/2021", "03/25/2021"], /--date-order/],
  [["25/03/2021"], ["03/04/2021"], [MARCH_4], { dateOrder: "mdy" }],
  [["1.234,5", "7"], ["1.234"], [1234], { unused: ["0.5"] }],
  [["1.234,5", "7"], ["1.234", "2.5"], /"1.234" in column "x".*--decimal/],
  [
    ["7.25", "8.5"],
    ["7,925", "7,25"],
    [7.925, 7.25],
  ],
  [["7.25", "8.5"], ["7,925"], [7925]],
  [["7.25", "8.5"], ["7,925"], /--decimal/, { separator: ";" }],
  [["7.25", "8.5"], ["7,925"], [7.925], { decimal: "comma" }],
  [["8450", "9600"], ["8,450"], [8450]],
  [
    ["45%", "12.5%"],
    ["45%", "0.45"],
    [0.45, 0.45],
  ],
  [["0.45", "0.125"], ["45%"], [0.45]],
  [["45", "12.5"], ["45%"], [45]],
  [["45%", "12.5%"], ["45", "12.5"], /Column "x".*"45", "12.5".*percentages/],
  [
    ["01:30:00", "1 day 02:00:00"],
    ["0 days 01:30:00", "2 days"],
    [5400, 172_800],
  ],
  [["1.5", "2.5"], ["big", "small", "2"], /Column "x".*"big", "small".*numbers/],
  [["1.5 kg", "2.5 kg"], ["3 lb"], /Column "x".*"3 lb"/],
  [["2021-03-04"], ["spring", "2021-02-30"], /Column "x".*"spring", "2021-02-30".*dates/],
  [["1.5", "2.5"], ["big", "2", "?"], [null, 2, null], { warning: /"x".*"big"/ }],
  [[..."123456789", "refused"], ["refused"], [null]],
  [["1.5", "2.5"], times(20, "", "NA"), /no values at all in "x", which the training file nearly always has/],
  [["a", "b"], times(20, ""), /no values at all in "x", which/],
  [["1.5", "2.5"], [""], [null], { warning: /no values at all in "x"\.$/ }],
  [["a", "b", "", "", "NA"], times(20, ""), times(20, null), { warning: /no values at all in "x"\.$/ }],
];

test("nightfit and the delivered model read, warn of and refuse the same cells", async () => {
  const [cases, ours] = [[], []];
  for (const [
    trained,
    cells,
    ,
    { decimal, dateOrder, separator = ",", unused = times(cells.length, "u") } = {} as never,
  ] of CASES) {
    const x = trained.length > 1 ? trained : times(2, ...trained);
    const { schema } = await read(table({ x, y: times(x.length, "0", "1") }));
    const columns = { x: cells, unused };
    cases.push({ features: schema.features, columns, separator, options: [decimal ?? null, dateOrder ?? null] });
    const reading = readRows(file(table(columns).replaceAll(",u", `${separator}u`)), schema, undefined, {
      decimal,
      dateOrder,
    });
    const found = async (rows) => ({
      values: (await featuresOf(closing(rows))).x.map((cell) => cell?.replace?.(".000Z", "") ?? cell),
      warnings: rows.warnings.join(),
    });
    ours.push(await reading.then(found, (error) => ({ fault: error.message })));
  }
  const expected = CASES.map(([, , right, { warning = /^$/ } = {} as never]) =>
    right instanceof RegExp
      ? { fault: expect.stringMatching(right) }
      : { values: right, warnings: expect.stringMatching(warning) },
  );
  expect(ours).toEqual(expected);
  expect(inPython({ cases })).toEqual(expected);
}, 120_000);

test("labels come back in their own type from Model, and in their own spelling in a file", async () => {
  const script =
    "def fit(X, y): pass\ndef predict(model, X, context): return [[0] * (context.classes - 1) + [1]] * len(X)";
  const folders = [];
  for (const labels of [
    ["1", "2", "3"],
    ["FALSE", "TRUE"],
    ["0.0", "1.0"],
    ["01", "02"],
    ["no", "yes"],
  ]) {
    const { schema } = await read(csv("x,y", 30, (i) => [i / 4, labels[i % labels.length]]));
    const rule = labels.length > 2 ? { kind: "weights", weights: [1, 1, 1] } : { kind: "threshold", threshold: 0.5 };
    folders.push(modelFolder(schema, script, rule));
  }
  const show = `import sys, pandas, predict
print([predict.Model(one).predict(pandas.DataFrame({"x": [1]}))["prediction"].tolist()[0] for one in sys.argv[1:]])`;
  expect(python(["-c", show, ...folders])).toBe("[3, True, 1.0, '02', 'yes']\n");
  python([
    join(folders[1], "predict.py"),
    file("A title\n\nother;X\n1;2,5\n;\nSource: a survey\n"),
    join(folders[1], "out.csv"),
  ]);
  expect(readFileSync(join(folders[1], "out.csv"), "utf8")).toMatch(/^prediction,.*\nTRUE,0.0,1.0\n$/);
}, 60_000);

test("predict.py finds the rows that nightfit finds, or stops at the same line", async () => {
  const rows = (notes) => csv("x,note", 30, (i) => [i, notes[i] ?? "plain"]);
  const { schema } = await read(csv("x,note,y", 30, (i) => [i / 4, "ab"[i % 2], i % 3]));
  const files = [
    rows({ 4: '"5 inch', 14: '12"' }),
    `A title\r\n\r\n${rows({ 4: '"5 inch', 5: '12"' }).replaceAll("\n", "\r\n")}`,
    rows({ 4: '"Well, yes\nand no"' }),
    rows({}) + rows({}),
    `\ufeff${rows({})}\ufeff${rows({})}`,
  ].map((text) => file(text));
  const right = [6, 8].map((line) => expect.stringMatching(`^Line ${line} of .* opens a quote`)).concat(30, 60, 60);
  const count = (path) =>
    readRows(path, schema).then(
      (found) => closing(found).count,
      (error) => error.message,
    );
  expect(await Promise.all(files.map(count))).toEqual(right);
  const show = `import json, pathlib, sys, rows_file
def count(path):
    try: return len(rows_file.read_csv(pathlib.Path(path), json.loads(sys.argv[1]), "utf-8", None, True))
    except rows_file.Unreadable as error: return str(error)
print(json.dumps([count(path) for path in sys.argv[2:]]))`;
  expect(JSON.parse(python(["-c", show, JSON.stringify(schema), ...files]))).toEqual(right);
}, 60_000);

test("a duration and a percentage are the same number in Parquet, a workbook, a CSV file and a frame", async () => {
  const cwd = scratch();
  const write = `import openpyxl, pandas as pd
waits = pd.to_timedelta(["01:30:00", "26:00:00"])
rows = pd.DataFrame({"wait": waits, "share": ["45%", "12.5%"], "y": ["0", "1"]})
rows.to_parquet("rows.parquet")
rows.to_csv("rows.csv", index=False)
book = openpyxl.Workbook()
for row in [("wait", "share"), *zip(waits.to_pytimedelta(), [0.45, 0.125])]:
    book.active.append(row)
for cell in book.active["B"][1:]:
    cell.number_format = "0.0%"
book.save("rows.xlsx")`;
  python(["-c", write], { cwd });
  const right = { wait: [5400, 93_600], share: [0.45, 0.125] };
  const dataset = await read("", { data: join(cwd, "rows.parquet") });
  expect(await featuresOf(dataset)).toEqual(right);
  for (const name of ["rows.csv", "rows.xlsx"]) {
    expect(await featuresOf(closing(await readRows(join(cwd, name), dataset.schema)))).toEqual(right);
  }
  const show = `import json, sys, pandas as pd, cells, predict
schema = json.loads(sys.argv[1])
frames = pd.read_parquet("rows.parquet"), pd.read_csv("rows.csv"), pd.read_excel("rows.xlsx")
read = [cells.read_cells(frame, schema["features"]).to_dict("list") for frame in frames]
print(json.dumps([*read, predict.typed_labels(schema).tolist()]))`;
  const shown = python(["-c", show, JSON.stringify(dataset.schema)], { cwd });
  expect(JSON.parse(shown)).toEqual([right, right, right, ["0", "1"]]);
}, 60_000);

test("a model of the first release is served to MLflow with its cells read as it was trained", async () => {
  const features = [
    { name: "sum", role: "number", format: "comma" },
    { name: "share", role: "number", format: "point" },
    { name: "code", role: "category" },
  ];
  const script = `def fit(X, y): pass\ndef predict(model, X): return X["sum"] + X["share"] + (X["code"] == "7")`;
  const [run, served] = [scratch(), scratch()];
  cpSync(modelFolder({ features, classes: [], metric: "rmse" }, script), join(run, "model"), {
    recursive: true,
    filter: (path) => !path.endsWith("cells.py"),
  });
  writeFileSync(join(run, "model", "requirements.txt"), "pandas\n");
  for (const { name, open } of await pyfuncFiles(run, { run_id: "1" })) {
    mkdirSync(dirname(join(served, name)), { recursive: true });
    writeFileSync(join(served, name), await buffer(open()));
  }
  const show = `import pyfunc
print(pyfunc._load_pyfunc("data").predict({"Sum": "1.234", "share": "45%", "code": 7.0})["prediction"][0])`;
  const env = { PYTHONPATH: join(ROOT, "src/python/tracking") };
  expect(python(["-c", show], { cwd: served, env })).toBe("1280.0\n");
}, 60_000);
