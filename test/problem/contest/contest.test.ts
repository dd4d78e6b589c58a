import { readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { gzipSync } from "node:zlib";
import { CFB } from "@e965/xlsx";
import { describe, expect, test } from "vitest";
import { prepareRun } from "../../../src/app/contest.ts";
import { taskFlags } from "../../../src/app/task.ts";
import { loadConfig } from "../../../src/config/config.ts";
import { readRows } from "../../../src/problem/index.ts";
import { chance } from "../../../src/random.ts";
import { quiet, scratch } from "../../support/basics.ts";
import { animals, png, writeFiles } from "../../support/images.ts";

const range = (count, from = 0) => Array.from({ length: count }, (_, i) => from + i);
const csv = (header, rows, cells) => `${[header, ...rows.map((row) => cells(row).join())].join("\n")}\n`;
const size = (i) => (100 * chance("size", i)).toFixed(2);
const coin = (i) => Number(chance("coin", i) < 0.5);
const price = (i) => (50 + 100 * chance("price", i)).toFixed(2);
const [TRAIN, TEST] = [range(80), [83, 81, 80, 82]];
const WANTED = TEST.toSorted();

const SOLD = {
  "train.csv": csv("id,size,sold", TRAIN, (i) => [i, size(i), coin(i)]),
  "test.csv": csv("id,size", TEST, (i) => [i, size(i)]),
  "sample_submission.csv": csv("id,sold", WANTED, (i) => [i, 0.5]),
};
const { "train.csv": train, "test.csv": unseen, "sample_submission.csv": sample } = SOLD;

function zip(files) {
  const archive = CFB.utils.cfb_new();
  for (const [name, content] of Object.entries(files)) CFB.utils.cfb_add(archive, name, Buffer.from(content));
  return CFB.write(archive, { fileType: "zip", type: "buffer", compression: true });
}

/** The submission's lines, where row N is given class 0, the value N, and the chance N / 100 for each class. */
async function submit(rows, { classes, targets = [0], several }) {
  const file = join(scratch(), "submission.csv");
  const spread = (width, value) => Float64Array.from(range(rows.count).flatMap((row) => Array(width).fill(value(row))));
  await rows.writeSubmission(file, {
    predicted: spread(several ? targets.length : 1, (row) => (classes.length > 0 ? 0 : row)),
    probabilities: classes.length > 0 ? spread(classes.length, (row) => row / 100) : null,
  });
  return readFileSync(file, "utf8").trimEnd().split("\n");
}

/** What `nightfit run FOLDER` makes of these files. */
async function understand(files, flags = {}) {
  const folder = writeFiles(scratch(), files);
  const paths = ["train", "labels", "test", "sample"].filter((flag) => flags[flag] in files);
  const given = { ...flags, ...Object.fromEntries(paths.map((flag) => [flag, join(folder, flags[flag])])) };
  const lines = [];
  const terminal = { ...quiet, line: (text) => lines.push(text) };
  const { task, dataset } = await prepareRun(folder, taskFlags.parse(given), loadConfig(null), terminal);
  try {
    const name = (path) => path && relative(folder, path);
    return {
      ...{ folder, task, lines, schema: dataset?.schema, warnings: dataset?.warnings, y: dataset?.labels.y },
      files: dataset && [task.data, task.test, task.sample].map(name),
      submission: dataset?.test && (await submit(dataset.test, dataset.schema)),
    };
  } finally {
    dataset?.close();
  }
}

const CHANCES = ["id,sold", "80,0", "81,0.01", "82,0.02", "83,0.03"];

describe("the tables", () => {
  test("are found, and the submission has the sample's order", async () => {
    const goal = "# Sales\n\nWill it sell?\nSubmissions are evaluated on the area under the ROC curve.";
    const { task, lines, submission, warnings } = await understand({ ...SOLD, "description.md": goal });
    expect(task).toMatchObject({ mode: "verified", target: "sold", metric: "roc_auc", goal });
    expect(lines).toEqual([
      'Training on train.csv, to predict "sold" for test.csv, in the layout of sample_submission.csv.',
      'The goal is description.md. The metric is from "Submissions are evaluated on the area under the ROC curve."',
    ]);
    expect([submission, warnings]).toEqual([CHANCES, []]);
  });

  const json = (rows, more) => JSON.stringify(rows.map((id) => ({ id, size: +size(id), ...more(id) })));
  test.each([
    { "Train.CSV": train, "Test.CSV": unseen, "SampleSubmission.CSV": sample },
    {
      "train.csv.gz": gzipSync(train),
      "test.csv.zip": zip({ "test.csv": unseen }),
      "sampleSubmission.zip": zip({ "s.csv": sample }),
    },
    { "data/application_train.csv": train, "data/application_test.csv": unseen, "submission_format.csv": sample },
    { "train/rows.csv": train, "test/rows.csv": unseen, "submission.csv": sample },
    { "past.csv": train, "score.csv": unseen, "example.csv": sample },
    {
      "train.json": json(TRAIN, (id) => ({ sold: coin(id) })),
      "test.json": json(TEST, () => ({})),
      "sample_submission.csv": sample,
    },
    {
      "train.csv": `Sales so far\n\n${train.replaceAll(",", ";")}`,
      "test.csv": `\ufeff${unseen}`,
      "sample_submission.csv": sample,
    },
  ])("may be called and saved in many ways: %#", async (files) => {
    expect(await understand(files)).toMatchObject({ files: Object.keys(files), submission: CHANCES });
  });

  test("may be one, in which the sample's rows have no label", async () => {
    const all = train + TEST.map((i) => `${i},${size(i)},\n`).join("");
    const found = await understand({ "data.csv": all, "sample_submission.csv": sample });
    expect(found).toMatchObject({ files: ["data.csv", "data.csv", "sample_submission.csv"], submission: CHANCES });
  });

  test.each([
    ["by their ids", "train_labels.csv", csv("id,sold", TRAIN.toReversed(), (i) => [i, coin(i)])],
    ["by their order", "y_train.csv", csv("sold", TRAIN, (i) => [coin(i)])],
  ])("may have their labels apart, matched %s", async (_, name, labels) => {
    const features = csv("id,size", TRAIN, (i) => [i, size(i)]);
    const { y, schema, submission } = await understand({ ...SOLD, "train.csv": features, [name]: labels });
    expect([[...y], schema.features.length, submission]).toEqual([TRAIN.map(coin), 1, CHANCES]);
  });

  test("beside them are joined, unless they may hold answers", async () => {
    const visits = (rows) => csv("id,minutes", [...rows, ...rows], (i) => [i, price(i)]);
    const files = {
      ...{ ...SOLD, "visits.csv": visits(range(84)), "train_calls.csv": visits(TRAIN), "test_calls.csv": visits(TEST) },
      ...{
        "extra.csv": csv("id,sold", TEST, (i) => [i, coin(i)]),
        "test_labels.csv": csv("id,y", TEST, (i) => [i, coin(i)]),
      },
    };
    const { task, folder, lines } = await understand(files);
    expect(task.joins).toMatchObject([
      { file: join(folder, "train_calls.csv"), test: join(folder, "test_calls.csv") },
      { file: join(folder, "visits.csv") },
    ]);
    expect(lines).toContain("Not used, since answers may be there: extra.csv, test_labels.csv.");
    expect((await understand(files, { join: ["none"] })).task.joins).toBeUndefined();
  });

  test("train/ and test/ are not two classes", async () => {
    const images = {
      ...animals(12, (label, i) => `train/${label}/${i}.png`),
      "test/2.png": png(1, 50),
      "test/10.png": png(5, 51),
    };
    const { schema, submission } = await understand({
      ...images,
      "sample_submission.csv": "id,kind\n10,otter\n2,otter\n",
    });
    expect(schema.classes).toEqual(["heron", "otter", "stoat"]);
    expect(submission).toEqual(["id,kind", "10,heron", "2,heron"]);
    await expect(understand({ "train/a.png": png(1, 1), "test/b.png": png(1, 2) })).rejects.toThrow(
      /has no training table/,
    );
  });

  test("with a folder of files and no test table, the sample lists the rows", async () => {
    const { submission, lines } = await understand({
      ...Object.fromEntries(range(84).map((i) => [`${i < 80 ? "train" : "test"}/${i}.png`, png(coin(i), i)])),
      "train_labels.csv": csv("id,sold", TRAIN, (i) => [i, coin(i)]),
      "sample_submission.csv": sample,
    });
    expect(lines[0]).toContain(`with the files train/{id}.png, to predict "sold" for the sample's rows`);
    expect(submission).toEqual(CHANCES);
  });
});

describe("the targets", () => {
  const asking = (header, cell) => csv(`id,${header}`, WANTED, (i) => [i, ...header.split(",").map(() => cell)]);
  const wide = csv("id,size,price,kind,age", TRAIN, (i) => [i, size(i), price(i), "abc"[i % 3], size(-i)]);
  test.each([
    ["Price", 0, ["price"], "rmse", "81,1"],
    ["price,age", 0, ["price", "age"], "rmse", "81,1,1"],
    ["predicted_price", 0, ["price"], "rmse", "81,1"],
    ["answer", "b", ["kind"], "accuracy", "81,a"],
    ["kind_a,kind_b,kind_c", 0.3, ["kind"], "log_loss", "81,0.01,0.01,0.01"],
  ])("are what a sample of %s asks for", async (header, cell, targets, metric, line) => {
    const found = await understand({ ...SOLD, "train.csv": wide, "sample_submission.csv": asking(header, cell) });
    expect([found.task.targets ?? [found.task.target], found.task.metric]).toEqual([targets, metric]);
    expect([found.submission[0], found.submission[2]]).toEqual([`id,${header}`, line]);
    expect(found.schema.features.map(({ name }) => name)).toEqual(["size"]);
  });

  test("in doubt are a question, which a flag or the description settles", async () => {
    const files = { ...SOLD, "train.csv": wide, "sample_submission.csv": asking("Prediction", 0) };
    await expect(understand(files)).rejects.toMatchObject({ flag: "target", choices: ["price", "kind", "age"] });
    expect((await understand(files, { target: "age" })).task.target).toBe("age");
    expect((await understand({ ...files, "README.md": "Predict the price." })).task.target).toBe("price");
  });
});

describe("an id made of several columns", () => {
  const day = (n) => new Date(Date.UTC(2024, 0, 1 + n)).toISOString().slice(0, 10);
  const grid = (days) =>
    days.flatMap((n) => [1, 2, 11].flatMap((shop) => [1, 2, 11].map((item) => [shop, item, day(n)])));
  const past = csv("shop,item,date,units", grid(range(60)), (row) => [...row, price(row.join())]);
  const coming = grid(range(3, 60));

  test.each([
    ["shop_item_date", ([shop, item, date]) => `${shop}_${item}_${date}`],
    ["Id", ([shop, item, date]) => `${date.replaceAll("-", "")}-S${item}x${shop}`],
  ])("is filled in the sample's order, and for new rows too: %s", async (name, id) => {
    const wanted = name === "Id" ? coming : coming.toReversed();
    const { folder, schema, submission } = await understand({
      "train.csv": past,
      "test.csv": csv("shop,item,date", coming, (row) => row),
      "sample_submission.csv": csv(`${name},units`, wanted, (row) => [id(row), 0]),
    });
    expect(submission).toEqual([`${name},units`, ...wanted.map((row, i) => `${id(row)},${i}`)]);
    writeFiles(folder, { "new.csv": `date,item,shop\n${day(61)},11,2\n` });
    const rows = await readRows(join(folder, "new.csv"), schema);
    expect(await submit(rows, schema)).toEqual([`${name},units`, `${id([2, 11, day(61)])},0`]);
    rows.close();
  });

  test("may stand last, with a space before it", async () => {
    const { submission } = await understand({
      "train.csv": past,
      "test.csv": csv("shop,item,date", coming, (row) => row),
      "sample_submission.csv": csv("units, row_id", coming, (row) => [0, ` ${row.join("_")}`]),
    });
    expect(submission.slice(0, 3)).toEqual(["units,row_id", `0,1_1_${day(60)}`, `1,1_2_${day(60)}`]);
  });

  test("gives the rows to predict where there is no test table", async () => {
    const asked = csv("shop_item_date,units", coming, (row) => [row.join("_"), 0]);
    const { schema, submission, warnings } = await understand({ "train.csv": past, "sample_submission.csv": asked });
    expect(schema.joinedId.pieces.map(({ column, text }) => column ?? text).join("")).toBe("shop_item_date");
    expect([submission.at(-1), warnings]).toEqual([`11_11_${day(62)},26`, []]);
  });
});

describe("flags", () => {
  test("overrule each part", async () => {
    const files = { ...SOLD, "a.csv": train, "b.csv": unseen, "c.csv": sample, "description.md": "The metric is AUC." };
    const flags = { train: "a.csv", test: "b.csv", sample: "c.csv", metric: "log_loss", goal: "Sell" };
    expect(await understand(files, flags)).toMatchObject({
      files: ["a.csv", "b.csv", "c.csv"],
      task: { metric: "log_loss", goal: "Sell" },
    });
    expect((await understand(SOLD, { sample: "none" })).submission.slice(0, 2)).toEqual(["id,sold", "83,0"]);
  });

  test("keep the description from the chat, or leave the task to scripts", async () => {
    const files = { ...SOLD, "description.html": "<h2>Evaluation</h2><p>Log <b>loss</b></p>" };
    expect((await understand(files, { share: "schema" })).task).toMatchObject({ goal: "", metric: "log_loss" });
    expect((await understand(files, { mode: "script" })).task).toMatchObject({
      mode: "script",
      goal: "## Evaluation\n\nLog **loss**",
    });
    expect((await understand({ "train.csv": train }, { goal: "Cluster them" })).task.mode).toBe("script");
  });
});

test.each([
  [
    { "a_train.csv": train, "b_train.csv": train, "test.csv": unseen },
    /Any of a_train.csv, b_train.csv could be.*\n.*--train/,
  ],
  [{ ...SOLD, "test.csv": "" }, /test.csv is empty/],
  [{ "train.csv": train, "sample_submission.csv": sample }, /has no test table.*--test/],
  [{ "train.7z": "7z", "sample_submission.csv": sample }, /Unpack or mend train.7z/],
  [{ ...SOLD, "sample_submission.csv": sample.replaceAll("0.5", "0") }, /labels or for probabilities.\nAdd --metric/],
  [{ ...SOLD, "train.csv": unseen, "y_train.csv": "sold\n1\n0\n" }, /has 2 rows and .*train.csv has 4/],
])("what a folder leaves open stops the run with the fix: %#", async (files, message) => {
  await expect(understand(files)).rejects.toThrow(message);
});
