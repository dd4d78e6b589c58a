import { execFileSync } from "node:child_process";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parseList } from "../../../src/data/table/lists.ts";
import { csvLine } from "../../../src/data/table/rows.ts";
import { readRows } from "../../../src/problem/index.ts";
import { PYTHON, ROOT, scratch } from "../../support/basics.ts";
import { allRows, closing, faultOf, featuresOf, file, noise, read, rolesOf } from "./support.ts";

const PYTHONPATH = ["validate", "deliver"].map((name) => join(ROOT, "src/python", name)).join(":");
const python = (code, request, cwd = scratch()) =>
  execFileSync(PYTHON, ["-B", "-c", code], { env: { PYTHONPATH }, input: JSON.stringify(request), cwd }).toString();

/** What model/predict.py reads from each file, by column, or why it refuses. */
const delivered = (cases) =>
  JSON.parse(
    python(
      `import json, pathlib, sys, warnings, cells, contract, rows_file
warnings.simplefilter("ignore")
def read(path, schema):
    try:
        frame = contract.read_parquet(path) if path.suffix == ".parquet" else rows_file.read_csv(path, schema, "utf-8", None, True)
        found = contract.typed(cells.read_cells(frame, schema["features"]), {f["name"]: f["role"] for f in schema["features"]})
    except cells.Unreadable as error:
        return str(error)
    return {name: json.loads(found[name].to_json(orient="values")) for name in found}
print(json.dumps([read(pathlib.Path(path), schema) for path, schema in json.load(sys.stdin)]))`,
      cases,
    ),
  );
const ours = async (path, schema) => featuresOf(closing(await readRows(path, schema)));

const FOODS = ["salt", "olive oil", "crème fraîche", 'the "best" rice', "egg, beaten"];
const RECORDS = Array.from({ length: 12 }, (_, i) => ({
  cook: { age: 20.5 + i, home: { town: ["Oslo", "Lima"][i % 2] } },
  foods: [FOODS[i % 5], ...FOODS.slice(0, i % 3)],
  place: [i / 4, -i - 0.5],
  y: i % 2,
}));
const FEATURES = {
  "cook.age": RECORDS.map(({ cook }) => cook.age),
  "cook.home.town": RECORDS.map(({ cook }) => cook.home.town),
  foods: RECORDS.map(({ foods }) => JSON.stringify([...new Set(foods)].sort())),
  "place[0]": RECORDS.map(({ place }) => place[0]),
  "place[1]": RECORDS.map(({ place }) => place[1]),
};

const byKey = (rows, column) => Object.fromEntries(Object.keys(rows[0]).map((key) => [key, column(key)]));
const LAYOUTS = {
  records: (rows) => JSON.stringify(rows, null, 1),
  lines: (rows) => `\ufeff${rows.map((row) => JSON.stringify(row)).join("\r\n")}\r\n\r\n`,
  wrapped: (rows) => JSON.stringify({ version: 2, data: rows }, null, 1),
  lists: (rows) => JSON.stringify(byKey(rows, (key) => rows.map((row) => row[key]))),
  // Its row numbers fall, and JavaScript would sort them.
  columns: (rows) =>
    JSON.stringify(byKey(rows, (key) => Object.fromEntries(rows.map((row, i) => [`#${99 - i}`, row[key]])))).replaceAll(
      '"#',
      '"',
    ),
  index: (rows) => JSON.stringify(Object.fromEntries(rows.map((row, i) => [`r${i}`, row]))),
  split: (rows) => JSON.stringify({ columns: Object.keys(rows[0]), data: rows.map(Object.values) }),
};

test("every layout of JSON gives the same table, to training, to predict and to the delivered model", async () => {
  const cases = [];
  for (const [name, write] of Object.entries(LAYOUTS)) {
    const dataset = await read(write(RECORDS));
    expect(await featuresOf(dataset), name).toEqual(FEATURES);
    const path = file(write(RECORDS.map(({ y, ...row }) => row)), "rows.json");
    expect(await ours(path, dataset.schema), name).toEqual(FEATURES);
    cases.push([path, dataset.schema]);
  }
  expect(delivered(cases)).toEqual(cases.map(() => FEATURES));
});

test("a model of JSON reads what pandas saves of it, a lone row, and rows that lack parts", async () => {
  const { schema } = await read(JSON.stringify(RECORDS));
  const cwd = scratch();
  const save = `import json, sys, pandas as pd
rows = json.load(sys.stdin)
pd.DataFrame(rows).to_parquet("rows.parquet")
pd.json_normalize(rows).to_csv("rows.csv", index=False)`;
  python(save, RECORDS, cwd);
  const gaps = [
    { cook: { age: 3 }, foods: [], place: null },
    { cook: "unknown", foods: "salt", place: [1, 2] },
  ];
  const paths = [
    join(cwd, "rows.parquet"),
    join(cwd, "rows.csv"),
    file(JSON.stringify(RECORDS[0], null, 1)),
    file(JSON.stringify(gaps)),
  ];
  const right = [
    FEATURES,
    FEATURES,
    byKey([FEATURES], (name) => FEATURES[name].slice(0, 1)),
    {
      "cook.age": [3, null],
      "cook.home.town": [null, null],
      foods: [null, '["salt"]'],
      "place[0]": [null, 1],
      "place[1]": [null, 2],
    },
  ];
  expect(await Promise.all(paths.map((path) => ours(path, schema)))).toEqual(right);

  const longer = file(JSON.stringify([{ ...RECORDS[0], place: [1, 2, 3] }]));
  const fault = /"place" is no list of 2 numbers/;
  expect(await faultOf(readRows(longer, schema))).toMatch(fault);
  expect(delivered([...paths, longer].map((path) => [path, schema]))).toEqual([...right, expect.stringMatching(fault)]);
});

test("damaged JSON is refused with the file's name, and long ids keep their digits", async () => {
  for (const write of [LAYOUTS.records, LAYOUTS.wrapped]) {
    expect(await faultOf(read(write(RECORDS).slice(0, -40)))).toMatch(/table\.csv cannot be read as a table/);
  }
  const rows = RECORDS.map(({ y }, i) => `{"code": 1234567890123456789${i % 3}, "y": ${y}}`);
  expect((await featuresOf(await read(`{"rows": [${rows}]}`))).code[1]).toBe("12345678901234567891");
});

test("tags between marks are sets, but names, addresses and sentences are not", async () => {
  const tags = ["drama", "war", "sci-fi", "crime", "noir"];
  const rows = Array.from({ length: 60 }, (_, i) => [
    tags.filter((_, bit) => ((i % 31) + 1) & (1 << bit)).join("|"),
    `Town ${i % 12}, ${"AB"[i % 2]}`,
    `Well, it took ${i} days${i % 2 ? `, or ${i} more` : ""}`,
    String(Math.round(noise(i))),
  ]);
  const dataset = await read([["genres", "town", "note", "y"], ...rows].map(csvLine).join(""));
  expect(rolesOf(dataset)).toEqual({ genres: "text", town: "category", note: "text" });
  const { genres, note } = await featuresOf(dataset);
  expect([genres[6], note[0]]).toEqual(['["drama","sci-fi","war"]', "Well, it took 0 days"]);
  expect(await dataset.profile(allRows(dataset), "samples")).toMatch(/"genres".*a set.*json.loads.*5 different.*"war"/);
  expect(await dataset.profile(allRows(dataset), "schema")).not.toContain("drama");
});

const item = fc
  .string({ unit: fc.constantFrom(..."ab ,'\"\\[]{}:|é中😀\n\tＡ1"), maxLength: 8 })
  .map((middle) => `x${middle}z`);

test("a set is the same in any order, in JSON's spelling and in Python's, to both readers", () => {
  const lists = fc.sample(fc.array(item, { minLength: 1, maxLength: 5 }), { seed: 1, numRuns: 300 });
  const junk = fc.sample(
    fc.string({ unit: fc.constantFrom(..."ab1.0 ,'\"\\[]{}:u|", "None", "True") }).map((text) => `[${text}]`),
    { seed: 2, numRuns: 1000 },
  );
  const code = `import json, sys, cells, nested
lists, junk = json.load(sys.stdin)
spelt = [write(one[::-1] + one[:1]) for one in lists for write in (repr, json.dumps)] + junk
print(json.dumps([spelt, [nested.parse_list(cell, None, cells.parse_text) for cell in spelt]]))`;
  const [spelt, theirs] = JSON.parse(python(code, [lists, junk]));
  const right = lists.flatMap((list) => Array(2).fill(JSON.stringify([...new Set(list)].sort())));
  expect(theirs.slice(0, right.length)).toEqual(right);
  expect(spelt.map((cell) => parseList(cell, {}))).toEqual(theirs);
});

test("generated records of any shape are read alike by training, predict and the delivered model", async () => {
  const leaves = [
    fc.integer({ min: -999, max: 999 }).map((n) => n / 8),
    fc.boolean(),
    fc.constantFrom("red", "Green tea", "é"),
    fc.array(item, { maxLength: 3 }),
    fc.array(fc.record({ name: item, rank: fc.nat(3) }), { maxLength: 2 }),
    fc.tuple(fc.nat(9), fc.nat(9)),
  ];
  const KEYS = ["a", "b c", "d/e", "f~1", "it's", '"q"', "0"];
  const shape = (depth) =>
    fc
      .uniqueArray(
        fc.tuple(fc.constantFrom(...KEYS), fc.oneof(fc.constantFrom(...leaves), ...(depth ? [shape(depth - 1)] : []))),
        { minLength: 2, maxLength: 3, selector: ([key]) => key },
      )
      .map((fields) => fc.record(Object.fromEntries(fields.map(([key, value]) => [key, fc.option(value)]))));
  const [cases, right] = [[], []];
  for (const [seed, record] of fc.sample(shape(2), { seed: 3, numRuns: 10 }).entries()) {
    const rows = fc.sample(record, { seed, numRuns: 15 }).map((row, i) => ({ ...row, y: i % 2 }));
    const dataset = await read(JSON.stringify(rows));
    const path = file(Object.values(LAYOUTS)[seed % 5](rows));
    right.push(await featuresOf(dataset));
    expect(await ours(path, dataset.schema)).toEqual(right[seed]);
    cases.push([path, dataset.schema]);
  }
  expect(delivered(cases)).toEqual(right);
});
