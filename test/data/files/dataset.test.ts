import { readdirSync, readFileSync, rmSync, statSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { prepareTask } from "../../../src/app/task.ts";
import { loadDataset, readDataset, readRows } from "../../../src/problem/index.ts";
import { chooseSplit } from "../../../src/validate/holdout.ts";
import { scratch } from "../../support/basics.ts";
import { animals, png, writeFiles } from "../../support/images.ts";
import { allRows, closing, csv, faultOf, featuresOf, rolesOf } from "../table/support.ts";

const folderOf = (files) => writeFiles(scratch(), files);
const read = (data, options) => readDataset({ data, target: "label", files: "file", ...options }).then(closing);

async function submission(rows) {
  const path = join(scratch(), "submission.csv");
  await rows.writeSubmission(path, { predicted: new Float64Array(rows.count), probabilities: null });
  return readFileSync(path, "utf8");
}

test("class folders: litter is ignored, faults are counted, copies are one unit, and no label shows", async () => {
  const data = folderOf({
    ...animals(20, (label, i) => `${label}/${label}-${i}.${label === "otter" ? "JPG" : "png"}`),
    ...{
      "heron/.DS_Store": "x",
      "heron/Thumbs.db": "x",
      "heron/._heron-1.png": "x",
      ".git/HEAD": "x",
      "README.md": "x",
    },
    ...{ "heron/empty.png": "", "heron/page.png": "<html>", "otter/cut.png": png(5, 99).subarray(0, 70) },
    ...{ "heron/deep/again.png": png(1, 3), "heron/tagged.png": png(1, 3, "a note"), "stoat/misfiled.png": png(5, 0) },
    ...{ "loose.png": png(1, 50), "vole/.keep": "" },
  });
  symlinkSync(join(data, "heron"), join(data, "heron/circle"));
  const dataset = await read(data);
  expect(rolesOf(dataset)).toEqual({ file: "file" });
  expect(dataset.inferred).toMatch(/^63 images\. Target "label": 3 classes/);
  expect(dataset.warnings).toEqual([
    expect.stringMatching(/^Left out 1 file at the top/),
    'Folders with no files are not classes: "vole".',
    'Left out 3 unreadable files: "heron/empty.png", "heron/page.png", "otter/cut.png".',
    "Found 3 repeated files, 1 of them under another label. Copies of one file share a fold.",
  ]);
  const { y, units } = dataset.labels;
  expect(new Set(units).size).toBe(60);
  expect(y.filter((label, row) => label !== y[row - 1]).length).toBeGreaterThan(25);
  const profile = await dataset.profile(allRows(dataset), "schema");
  expect(profile).toContain("paths of images (63 png), 12 pixels wide, 8 high");
  expect(profile).not.toMatch(/heron|otter|stoat|files\//);
  expect(dataset.files.origins).toEqual([data]);

  const saved = scratch();
  await dataset.save(saved);
  rmSync(data, { recursive: true });
  const loaded = closing(await loadDataset(saved));
  const host = scratch();
  await loaded.files.place(host);
  const names = readdirSync(join(host, "files"));
  expect(names.filter((name) => /^[\da-f]{24}\.png$/.test(name))).toHaveLength(61);
  expect(new Set(names.map((name) => statSync(join(host, "files", name)).mtimeMs)).size).toBe(1);
  const paths = (await featuresOf(loaded)).file;
  const row = y.indexOf(2, 0);
  expect(Array.from({ length: 20 }, (_, i) => png(9, i)).concat(png(5, 0))).toContainEqual(
    readFileSync(join(host, paths[row])),
  );
  expect(await loaded.profile(allRows(loaded), "schema")).toBe(profile);
});

test("numbered folders are classes, and files that are no images share one extension", async () => {
  const name = (i) => `${i % 25 || "none"}/${i}.${i % 25 ? "txt" : "text"}`;
  const dataset = await read(folderOf(Object.fromEntries(Array.from({ length: 75 }, (_, i) => [name(i), `n ${i}`]))));
  expect([dataset.labels.kind, dataset.labels.classes.length]).toEqual(["multiclass", 25]);
  expect((await featuresOf(dataset)).file.filter((path) => path.endsWith(".txt"))).toHaveLength(75);
  const rows = closing(await readRows(folderOf({ "a.txt": "a", "answers.csv": "x" }), dataset.schema));
  expect(rows.count).toBe(1);
});

test("a table's paths start at the table; a blank stays where there are other columns, and a lost file only if allowed", async () => {
  const path = (i) => (i === 0 ? "" : i === 1 ? "gone.png" : i === 2 ? ".env" : `pics\\e\u0301 ${i % 30}.png`);
  const folder = folderOf({
    ...Object.fromEntries(Array.from({ length: 30 }, (_, i) => [`pics/e\u0301 ${i}.png`, png(i % 2, i)])),
    ".env": png(0, 77),
    "train.csv": csv("image_id,size,y", 60, (i) => [path(i), i * 1.5, i % 7]),
    "test.csv": "size,image_id\n1,pics/e\u0301 4.png\n2,gone.png\n",
  });
  const options = { target: "y", files: "Image ID", test: join(folder, "test.csv") };
  expect(await faultOf(read(join(folder, "train.csv"), options))).toMatch(
    /train.csv names 1 file that is missing: "gone.png".\n.*--files 'image_id\?'/,
  );
  const dataset = await read(join(folder, "train.csv"), { ...options, files: "Image ID?" });
  expect(rolesOf(dataset)).toEqual({ image_id: "file", size: "number" });
  expect(dataset.schema.files).toEqual({ column: "image_id", extension: null, blanks: true, optional: true });
  expect([dataset.labels.y.length, new Set(dataset.labels.units).size]).toEqual([59, 32]);
  expect(dataset.warnings.join("\n")).toMatch(/Left out 1 unreadable file[\s\S]*1 unreadable file, predicted from/);
  expect(await submission(dataset.test)).toBe("image_id,y\npics/e\u0301 4.png,0\ngone.png,0\n");
  expect((await featuresOf(dataset.test)).image_id).toEqual([expect.stringMatching(/^files\//), null]);
});

test("rows to predict are a folder, an image, or a table that calls its paths anything", async () => {
  const data = folderOf({ ...animals(5), "new/10.png": png(1, 7), "new/9.png": png(5, 7), "new/notes.txt": "x" });
  const other = folderOf({ "sample.csv": "id,label\n9,otter\n10,otter\n", "t.csv": `id,photo\nA,${data}/new/9.png\n` });
  const plain = await read(data, { test: join(data, "new") });
  expect(plain.labels.classes).toEqual(["heron", "otter", "stoat"]);
  expect(await submission(plain.test)).toBe("file,label\n9.png,heron\n10.png,heron\n");
  const predicted = async (path) => submission(closing(await readRows(path, plain.schema)));
  expect(await predicted(join(data, "new/9.png"))).toBe("file,label\n9.png,heron\n");
  expect(await predicted(join(other, "t.csv"))).toBe("id,label\nA,heron\n");
  const sampled = await read(data, { test: join(data, "new"), sample: join(other, "sample.csv") });
  expect(await submission(sampled.test)).toBe("id,label\n9,heron\n10,heron\n");
  expect(await faultOf(readRows(scratch(), plain.schema))).toMatch(/holds no files to predict/);
});

test("each fault is refused with its fix", async () => {
  const table = join(folderOf({ "t.csv": csv("file,blank,label", 20, (i) => [`${i}.png`, "", i % 2]) }), "t.csv");
  expect(await faultOf(read(table))).toMatch(/No file of .* is found.*0\.png.*Paths start from the table's folder/);
  expect(await faultOf(read(table, { files: "blank" }))).toMatch(/blank in every row/);
  expect(await faultOf(read(table, { files: "photo" }))).toMatch(/--files "photo" names no single column/);
  expect(await faultOf(read(table, { drop: ["file"] }))).toMatch(/holds the paths/);
  expect(await faultOf(read(folderOf({ "a/1.png": png(1, 1) })))).toMatch(/no two subfolders/);
  expect(await faultOf(read(folderOf({ "a/1.png": "x", "b/1.png": "y" })))).toMatch(/Give whole images/);
  const large = folderOf(animals(4));
  truncateSync(join(large, "heron/heron-1.png"), 201e6);
  expect(await faultOf(read(large))).toMatch(/heron-1\.png is larger than 200 MB/);
});

const inFolders = (...names) =>
  Object.fromEntries(names.flatMap((name, n) => [0, 1].map((i) => [name.replace("*", i), png(n, i)])));

test.each([
  ["class folders", inFolders("cat/*.png", "dog/*.png"), { goal: "" }, "verified"],
  ["class folders and a goal", inFolders("bus/*.png", "car/*.png", "train/*.png"), {}, "verified"],
  ["class folders under --mode script", inFolders("cat/*.png", "dog/*.png"), { mode: "script" }, "script"],
  ["images and masks", inFolders("images/*.png", "masks/*.png"), {}, "script"],
  ["a training and a test part", inFolders("seg_train/*.png", "seg_test/*.png"), {}, "script"],
  ["those under --mode verified", inFolders("train/*.png", "test/*.png"), { mode: "verified" }, "verified"],
  ["a table beside folders", { ...inFolders("a/*.png", "b/*.png"), "boxes.csv": "x" }, {}, "script"],
  ["folders of tables", inFolders("2023/*.csv", "2024/*.csv"), {}, "script"],
  ["folders of folders", inFolders("north/*/a.png", "south/*/a.png"), {}, "script"],
])("the mode for %s", async (_, files, flags, mode) => {
  const { task, dataset } = await prepareTask(folderOf(files), { goal: "Find them", ...flags }, {});
  dataset?.close();
  expect(task.mode).toBe(mode);
});

test("many files get one split only where the time is short, and a few never do", async () => {
  const [few, many] = await Promise.all([60, 200].map((count) => read(folderOf(animals(count)))));
  const single = (dataset, seconds) => chooseSplit(dataset, { sealed: 0.15, seed: 0 }, seconds).single ?? false;
  expect([single(few, 0.01), single(many, 0.5), single(many, 10)]).toEqual([false, true, false]);
});

test("an image format that marks one class is named, and one that all classes share is not", async () => {
  const warnings = async (isPnm) => {
    const files = Object.entries(animals(10)).map(([path, bytes], i) => [
      path,
      isPnm(path, i) ? Buffer.from(`P5\n2 2\n255\n${1000 + i}`) : bytes,
    ]);
    return (await read(folderOf(Object.fromEntries(files)))).warnings;
  };
  expect(await warnings((path) => path.startsWith("otter"))).toEqual([
    expect.stringContaining('format alone gives a class away (pnm for "otter")'),
  ]);
  expect(await warnings((_, i) => i % 2)).toEqual([]);
});
