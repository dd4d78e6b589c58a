import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { CFB } from "@e965/xlsx";
import { expect, test } from "vitest";
import { findRowFiles } from "../../../src/data/files/discover.ts";
import { readDataset, readRows } from "../../../src/problem/index.ts";
import { PYTHON, ROOT, scratch } from "../../support/basics.ts";
import { writeFiles } from "../../support/images.ts";
import { allRows, closing, csv, faultOf, featuresOf } from "../table/support.ts";

const range = (count, from = 1) => Array.from({ length: count }, (_, i) => from + i);
const TRAIN = range(24);

function zip(files) {
  const archive = CFB.utils.cfb_new();
  for (const [name, content] of Object.entries(files)) CFB.utils.cfb_add(archive, name, Buffer.from(content));
  return CFB.write(archive, { fileType: "zip", type: "buffer", compression: true });
}

/** Each file says whose it is. A path through `NAME.zip/` goes into that zip. */
function contest(path, { ids = range(6), more = {}, without = [] } = {}) {
  const files = [...TRAIN.map((id) => ["train", id]), ...ids.map((id) => ["test", id])]
    .map(([side, id]) => [path(side, id), `${side} ${id}`])
    .filter(([path]) => !without.some((start) => path.startsWith(start)));
  const zips = new Set(files.flatMap(([path]) => /^.*\.zip(?=\/)/.exec(path) ?? []));
  const within = (name) =>
    files.flatMap(([path, text]) => (path.startsWith(name) ? [[path.slice(name.length + 1), text]] : []));
  return writeFiles(scratch(), {
    ...Object.fromEntries(files.filter(([path]) => !path.includes(".zip/"))),
    ...Object.fromEntries([...zips].map((name) => [name, zip(Object.fromEntries(within(name)))])),
    "train.csv": csv("id,size,y", 24, (i) => [i + 1, 1 + (i % 3), i * 1.5]),
    "test.csv": csv("id,size", ids.length, (i) => [ids[i], 1]),
    ...more,
  });
}

const read = (folder, files = "id") =>
  readDataset({ data: join(folder, "train.csv"), test: join(folder, "test.csv"), target: "y", files }).then(closing);
const contents = async (rows) => (await featuresOf(rows)).id.map((cell) => cell && String(rows.files.content(cell)));
const nomad = (side, id) => `${side}/${id}/geometry.xyz`;
const LATER = range(6, 25);

const LAYOUTS = [
  ["train/{id}/geometry.xyz", nomad],
  ["train/{id}", (side, id) => `${side}/${id}`],
  ["train_data/{id}.dat", (side, id) => `${side}_data/${String(id).padStart(4, "0")}.${id % 5 === 0 ? "DAT" : "dat"}`],
  ["all/{id}.dat", (_, id) => `all/${id}.dat`, LATER],
  ["train/{id}.dat", (_, id) => `train/${id}.dat`, LATER],
  ["train/scan_{id}.dat", (side, id) => `${side}/part-${id % 3}/scan_${id}.dat`],
  ["clips/train{id}.dat", (side, id) => `clips/${side}${id}.dat`],
  ["train.zip/{id}.dat", (side, id) => `${side}.zip/${side}/${id}.dat`],
  ["first/{id}.dat", (side, id) => `${side === "train" ? "first" : "second"}/${id}.dat`],
  ["{id}.dat", (side, id) => `${side === "train" ? "" : "test/"}${id}.dat`],
];

test("in every layout each row gets its own file: in the run, in predict and in the model's Python", async () => {
  const asked = [];
  for (const [pattern, path, ids = range(6)] of LAYOUTS) {
    const folder = contest(path, { ids });
    const table = { file: join(folder, "train.csv"), names: ["size", "id"] };
    const columns = [TRAIN.map((id) => String(1 + (id % 3))), TRAIN.map(String)];
    expect(await findRowFiles(folder, { ...table, columns })).toEqual({ column: "id", files: pattern });
    const expected = ids.map((id) => `test ${id}`);
    const dataset = await read(folder, asked.length % 2 ? "id" : pattern);
    const labelled = Array.from(dataset.labels.y, (y) => `train ${y / 1.5 + 1}`);
    expect(await contents(dataset), pattern).toEqual(labelled);
    expect(await contents(dataset.test), pattern).toEqual(expected);
    expect(await contents(closing(await readRows(join(folder, "test.csv"), dataset.schema))), pattern).toEqual(
      expected,
    );
    if (!pattern.includes(".zip")) asked.push({ folder, ids, column: dataset.schema.files, expected });
  }
  const code = `import json, pathlib, sys, pandas, locate
for one in json.load(sys.stdin):
    cells = pandas.Series(one["ids"]).astype(str)
    paths = locate.locate(cells, one["column"], pathlib.Path(one["folder"]), "test")
    print(json.dumps([pathlib.Path(one["folder"], path).read_text() for path in paths]))`;
  const options = { cwd: join(ROOT, "src/python/deliver"), input: JSON.stringify(asked), encoding: "utf8" };
  const printed = execFileSync(PYTHON, ["-B", "-c", code], options);
  expect(
    printed
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  ).toEqual(asked.map(({ expected }) => expected));
});

test("a missing file stops the run, and no training row's file stands in for it", async () => {
  const fault = (without, path = nomad) => faultOf(read(contest(path, { without })));
  expect(await fault(["train/5/"])).toMatch(/train.csv names 1 file that is missing.*"train\/5\/geometry.xyz"/);
  expect(await fault(["test/5/"])).toMatch(/test.csv names 1 file that is missing.*"test\/5\/geometry.xyz"/);
  expect(await fault(["test/"])).toMatch(/test.csv has no files of its own/);
  expect(await fault(["train/"])).toMatch(/No file of .*train.csv is found/);
  expect(await fault([], (_, id) => `all/${id}.dat`)).toMatch(/test.csv has no files of its own/);

  const lenient = await read(contest(nomad, { without: ["train/5/", "test/2/"] }), "train/{id}/geometry.xyz?");
  expect(lenient.labels.y).toHaveLength(24);
  expect((await contents(lenient.test)).slice(0, 3)).toEqual(["test 1", null, "test 3"]);
});

test("rows to predict take the folder named like their table, and keep their ids", async () => {
  const more = { "june.csv": "id,size\n2,1\n", "june/2/geometry.xyz": "june 2" };
  const folder = contest(nomad, { more });
  const { schema } = await read(folder);
  const rows = (path) => readRows(path, schema).then(closing);
  const june = await rows(join(folder, "june.csv"));
  expect(await contents(june)).toEqual(["june 2"]);
  expect((await contents(await rows(join(folder, "train.csv"))))[1]).toBe("train 2");
  await june.writeSubmission(join(folder, "out.csv"), { predicted: Float64Array.of(3), probabilities: null });
  expect(readFileSync(join(folder, "out.csv"), "utf8")).toBe("id,y\n2,3\n");
  const bare = contest(nomad, { without: ["test/"] });
  expect(await faultOf(rows(join(bare, "test.csv")))).toMatch(/no files of its own/);
});

test("of a row's several files one is taken and the others are named, and only text of an open row is shown", async () => {
  const more = Object.fromEntries(TRAIN.map((id) => [`train/${id}/spectrum.binary`, `\0${id}`]));
  const folder = contest(nomad, {
    more: { ...more, ...Object.fromEntries(range(6).map((id) => [`test/${id}/spectrum.binary`, "\0"])) },
  });
  const dataset = await read(folder);
  expect(dataset.warnings).toContainEqual(
    expect.stringMatching(/geometry.xyz".*another: "train\/{id}\/spectrum.binary"/),
  );
  const open = allRows(dataset).slice(3, 4);
  expect(await dataset.profile(open, "samples")).toContain(`begins:\n\n\`\`\`text\n${(await contents(dataset))[3]}\n`);
  expect(await dataset.profile(open, "schema")).not.toMatch(/train \d/);
  expect(await (await read(folder, "train/{id}/spectrum.binary")).profile(open, "samples")).not.toContain("begins");
});

test("a category that names a few files is no column of files", async () => {
  const folder = writeFiles(scratch(), Object.fromEntries(range(8).map((id) => [`shops/${id}.csv`, "x"])));
  const columns = [range(400).map((row) => String(1 + (row % 8))), range(400).map(String)];
  expect(
    await findRowFiles(folder, { file: join(folder, "train.csv"), names: ["shop", "id"], columns }),
  ).toBeUndefined();
});
