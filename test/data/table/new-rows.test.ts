import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { readRows } from "../../../src/problem/index.ts";
import { closing, csv, faultOf, featuresOf, file, noise, read } from "./support.ts";

const training = (labels = ["No", "Yes"]) =>
  csv("Id,size,town,y", 30, (i) => [i, noise(i), "ab"[i % 2], labels[i % labels.length]]);
const TEST = "Id,size,town\n41,1,a\n42,2,b\n";

async function submission(rows, predicted, probabilities) {
  const path = file("", "submission.csv");
  await rows.writeSubmission(path, {
    predicted: Float64Array.from(predicted),
    probabilities: probabilities ? Float64Array.from(probabilities) : null,
  });
  return readFileSync(path, "utf8");
}

test("ids come back to the letter, in the file's order, with the user's labels", async () => {
  const ids = ["007", "07", "7", "9223372036854775809", '"a,""b"""', "NA"];
  const { test: rows } = await read(training(), { test: file(csv("size,town,Id", 6, (i) => [1, "a", ids[i]])) });
  expect(await submission(rows, [1, 0, 1, 0, 1, 0])).toBe(csv("Id,y", 6, (i) => [ids[i], i % 2 ? "No" : "Yes"]));
});

test("a new file may differ in order, case, separator and spelling", async () => {
  const { schema } = await read(training());
  const rows = closing(
    await readRows(file("TOWN;extra;Size \nnew;1;2,5\n;1;big\nNA;1;\n"), JSON.parse(JSON.stringify(schema))),
  );
  expect(await featuresOf(rows)).toEqual({ size: [2.5, null, null], town: ["new", null, null] });
  expect(rows.warnings).toEqual([expect.stringContaining('1 in "Size"')]);
  expect(await submission(rows, [0, 1, 0])).toBe("y\nNo\nYes\nNo\n");
});

test("the training file settles what a new file leaves open", async () => {
  const { schema } = await read("day;sum;code;y\n25/01/2024;1,5;A1;0\n26/01/2024;2,5;7;1\n");
  const rows = closing(await readRows(file("day;sum;code\n01/02/2024;1.234;7\n"), schema));
  expect(await featuresOf(rows)).toEqual({ day: ["2024-02-01T00:00:00.000Z"], sum: [1234], code: ["7"] });
});

test("an empty text in a file of one column is a row", async () => {
  const { test: rows } = await read("note,y\na,0\nb,1\n", { test: file('note\nhello; you\n""\n"a, b"\n\n') });
  expect(await featuresOf(rows)).toEqual({ note: ["hello; you", null, "a, b"] });
});

test("an id that only the test file has is used, and numbers are written in full", async () => {
  const { test: rows } = await read(
    csv("x,y", 30, (i) => [i, noise(i)]),
    { test: file("row_id,x\nr1,5\n") },
  );
  expect(await submission(rows, [1234.56789012])).toBe("row_id,y\nr1,1234.56789012\n");
});

test("a no-break space is a space in a feature, and stays in a label", async () => {
  const { test: rows } = await read(training(["no", "of\u00a0course"]), {
    test: file("Id,size,town\n1,2,Le\u00a0Mans\n"),
  });
  expect((await featuresOf(rows)).town).toEqual(["Le Mans"]);
  expect(await submission(rows, [1])).toBe("Id,y\n1,of\u00a0course\n");
});

test("a missing feature is named before the search", async () => {
  expect(await faultOf(read(training(), { test: file("Id,size\n1,2\n") }))).toMatch(/lacks "town"/);
});

test.each([
  ["Id,Answer\n41,No\n42,No\n", "roc_auc", "Id,Answer\n41,Yes\n42,No\n"],
  ["Id,y\n41,0\n42,0\n", "f1", "Id,y\n41,Yes\n42,No\n"],
  ["Id,y\n41,0\n42,0\n", "roc_auc", "Id,y\n41,0.9\n42,0.2\n"],
  ["Id,y\n41,0\n42,1\n", "log_loss", "Id,y\n41,0.9\n42,0.2\n"],
  ["Id,y\n41,NO\n42,NO\n", "f1", "Id,y\n41,YES\n42,NO\n"],
  ["Id,y,\n41,No,\n42,No,\n", "f1", "Id,y\n41,Yes\n42,No\n"],
  ["y,id\n0.5,41\n0.5,42\n", "f1", "y,id\n0.9,41\n0.2,42\n"],
  ["key,Yes,No\n41,1,0\n42,1,0\n", "log_loss", "key,Yes,No\n41,0.9,0.1\n42,0.2,0.8\n"],
])("copies the sample %j under %s", async (sample, metric, expected) => {
  const { test: rows } = await read(training(), { test: file(TEST), sample: file(sample), metric });
  expect(await submission(rows, [1, 0], [0.1, 0.9, 0.8, 0.2])).toBe(expected);
});

test("labels are spelled as the sample spells them", async () => {
  const { test: rows } = await read(training(["0.0", "1.0"]), { test: file(TEST), sample: file("Id,y\n41,0\n42,0\n") });
  expect(await submission(rows, [1, 0])).toBe("Id,y\n41,1\n42,0\n");
});

test.each(["roc_auc", "log_loss"])("with no sample, %s gets probabilities, in later files too", async (metric) => {
  const two = await read(training(), { test: file(TEST), metric });
  expect(await submission(two.test, [1, 0], [0.1, 0.9, 0.8, 0.2])).toBe("Id,y\n41,0.9\n42,0.2\n");
  const { schema } = await read(training(["a", "b", "c"]), { metric });
  expect(await submission(closing(await readRows(file(TEST), schema)), [0, 2], [0.7, 0.2, 0.1, 0, 0, 1])).toBe(
    "Id,y_a,y_b,y_c\n41,0.7,0.2,0.1\n42,0,0,1\n",
  );
});

test("says so where the sample cannot hold what the metric scores", async () => {
  const { warnings } = await read(training(), {
    test: file(TEST),
    sample: file("Id,y\n41,No\n42,No\n"),
    metric: "roc_auc",
  });
  expect(warnings.join()).toContain("roc_auc scores probabilities");
});

test("copies a sample with a prefixed column for each class", async () => {
  const sample = file("Id,Status_D,Status_C,Status_CL\n41,0.3,0.3,0.3\n");
  const { test: rows, warnings } = await read(training(["C", "CL", "D"]), { test: file(TEST), sample });
  expect(await submission(rows, [0, 2], [0.7, 0.2, 0.1, 0, 0, 1])).toBe(
    "Id,Status_D,Status_C,Status_CL\n41,0.1,0.7,0.2\n42,1,0,0\n",
  );
  expect(warnings.join()).toMatch(/has 1 row and .* has 2/);
});

test("names a stray class that the sample has no column for", async () => {
  const sample = file("Id,Status_C,Status_D\n41,0.5,0.5\n42,0.5,0.5\n");
  const { test: rows, warnings } = await read(training(["C", "D", "Y"]), { test: file(TEST), sample });
  expect(await submission(rows, [0, 1], [0.7, 0.2, 0.1, 0, 1, 0])).toBe("Id,Status_C,Status_D\n41,0.7,0.2\n42,0,1\n");
  expect(warnings.join()).toContain('no column for "Y"');
});

test("numbers the rows where only the sample has an id", async () => {
  const { test: rows } = await read("x,y\n1,0\n2,1\n", {
    test: file("x\n5\n6\n"),
    sample: file("ImageId,Label\n1,0\n2,0\n"),
  });
  expect(await submission(rows, [1, 0])).toBe("ImageId,Label\n1,1\n2,0\n");
});

test("refuses a sample that it cannot fill", async () => {
  expect(await faultOf(read(training(), { test: file(TEST), sample: file("Id,a,b\n41,0,0\n") }))).toMatch(/Column "a"/);
  expect(await faultOf(read(training(), { test: file(TEST), sample: file("Id\n41\n") }))).toMatch(
    /no column for the prediction/,
  );
});

test("a test file's empty column is left out of training, and stops no run that keeps it", async () => {
  const test = file(csv("Id,size,town", 30, (i) => [i, "", "a"]));
  expect((await read(training(), { test })).schema.features.map(({ name }) => name)).toEqual(["town"]);
  const kept = await read(training(), { test, keep: ["size"] });
  expect(kept.warnings).toContainEqual(expect.stringContaining('no values at all in "size"'));
});
