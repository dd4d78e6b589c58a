import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { CFB, utils, write } from "@e965/xlsx";
import fc from "fast-check";
import iconv from "iconv-lite";
import { expect, test } from "vitest";
import { Database } from "../../../src/data/table/database.ts";
import { LIMITS } from "../../../src/data/table/limits.ts";
import { csvLine } from "../../../src/data/table/rows.ts";
import { withSource } from "../../../src/data/table/source.ts";
import { scratch } from "../../support/basics.ts";
import { closing, csv, faultOf, featuresOf, file, read, sql } from "./support.ts";

const HEADER = ["city", "size", "seen", "y"];
const ROWS = Array.from({ length: 12 }, (_, i) => [
  ["Orléans", "près de la mer", "Besançon"][i % 3],
  i + 0.25,
  `2024-03-${10 + i}`,
  i % 2 ? "yes" : "no",
]);
const lines = (separator = ",") => [HEADER, ...ROWS].map((row) => row.join(separator));
const CLEAN = `${lines().join("\n")}\n`;
const records = ROWS.map((row) => Object.fromEntries(HEADER.map((name, i) => [name, row[i]])));
const jsonLines = records.map((record) => JSON.stringify(record)).join("\n");

/** The names and text cells that a file gives, before any has a meaning. */
async function table(content, want = {}) {
  const db = closing(await Database.open());
  return withSource(db, file(content), { names: ["y"], ...want }, async ({ names, from, warnings }) => {
    const rows = await db.rows(`SELECT ${names.map((_, i) => `coalesce(c${i}, '')`)} FROM ${from}`);
    return { names, rows, warnings };
  });
}

function workbook(sheets, bookType = "xlsx", more = {}) {
  const Sheets = Object.fromEntries(
    Object.entries(sheets).map(([name, rows]) => [name, Array.isArray(rows) ? utils.aoa_to_sheet(rows) : rows]),
  );
  return write({ SheetNames: Object.keys(Sheets), Sheets, ...more }, { type: "buffer", bookType });
}

function zip(files) {
  const archive = CFB.utils.cfb_new();
  for (const [name, content] of Object.entries(files)) CFB.utils.cfb_add(archive, name, Buffer.from(content));
  return CFB.write(archive, { fileType: "zip", type: "buffer", compression: true });
}

const dated = ROWS.map(([city, size, , y], i) => [city, size, { t: "n", v: 45361 + i, z: "dd/mm/yyyy" }, y]);
const SHEETS = {
  Notes: [["Made for a test"]],
  Dictionary: [["name", "meaning"], ...HEADER.toReversed().map((name) => [name, `The ${name}`])],
  Data: [["Towns"], [], HEADER, ...dated, [], ["Source: the census"]],
};
const ARFF = `% Towns, 'made up'
@RELATION towns
@attribute 'city' {Orléans, 'près de la mer', Besançon}
@attribute size numeric
@ATTRIBUTE seen date "yyyy-MM-dd"
@attribute y{yes,no}

@data
% It's all here
${ROWS.map(([city, ...rest]) => [`'${city}'`, ...rest].join(", ")).join("\n")}
%
`;

async function parquet() {
  const path = file("", "table.parquet");
  await sql(`COPY (FROM read_csv('${file(CLEAN)}', types = {y: 'VARCHAR'})) TO '${path}'`);
  return readFileSync(path);
}

const FORMS = {
  clean: () => CLEAN,
  tabs: () => lines("\t").join("\n"),
  "semicolons and decimal commas": () => lines(";").join("\n").replaceAll(".", ","),
  "a BOM and CRLF": () => `\uFEFF${lines().join("\r\n")}\r\n`,
  "old Mac line ends": () => lines().join("\r"),
  "mixed line ends": () => lines().reduce((text, line, i) => text + line + (i % 3 ? "\n" : "\r\n"), ""),
  "Windows-1252": () => iconv.encode(CLEAN, "windows-1252"),
  "UTF-16": () => iconv.encode(lines("\t").join("\r\n"), "utf16le", { addBOM: true }),
  "decomposed accents": () => CLEAN.normalize("NFD"),
  "a title and notes": () => `Towns, 2024\nExported by,me\n\n${CLEAN}`,
  "a sep line": () => `sep=;\n${lines(";").join("\n")}`,
  "empty rows": () => `${lines().join("\n\n")}\n,,,\n  \n`,
  "a space after each comma": () => lines(", ").join("\n"),
  "a separator at each line's end": () => `${lines().join(",\n")},\n`,
  "a row of totals": () => `${CLEAN}Total,69,,\n`,
  gzip: () => gzipSync(CLEAN),
  "JSON Lines": () => jsonLines,
  "gzipped JSON Lines": () => gzipSync(jsonLines),
  "a JSON array": () => JSON.stringify(records, null, 2),
  "a footnote": () => `${CLEAN}\nSource: the census, 2024\n* provisional,,,\n`,
  "a row of units": () => CLEAN.replace("\n", "\n,km²,day,\n"),
  "a row of signs for units": () => CLEAN.replace("\n", "\n,$,-,\n"),
  "a row of group names": () => `place,place,survey,survey\n${CLEAN}`,
  "two files joined": () => lines().toSpliced(6, 0, lines()[0]).join("\n"),
  "a zip": () => zip({ "train.csv": CLEAN, "__MACOSX/._train.csv": "x", "README.md": "Towns" }),
  "a zipped workbook": () => zip({ "train.xlsx": workbook(SHEETS) }),
  ARFF: () => ARFF,
  Excel: () => workbook(SHEETS),
  "Excel 97": () => workbook(SHEETS, "xls"),
  OpenDocument: () => workbook({ Data: [HEADER, ...ROWS] }, "ods"),
  Parquet: parquet,
};

test.each(Object.keys(FORMS))("reads the same table from: %s", async (form) => {
  const dataset = await read(await FORMS[form]());
  expect(await featuresOf(dataset)).toEqual({
    city: ROWS.map((row) => row[0]),
    size: ROWS.map((row) => row[1]),
    seen: ROWS.map((row) => `${row[2]}T00:00:00.000Z`),
  });
  expect([...dataset.labels.y]).toEqual(ROWS.map((_, i) => i % 2));
});

test("a path is no pattern, and may hold quotes", async () => {
  expect((await read("", { data: file(CLEAN, "it's [new] *.csv") })).labels.y).toHaveLength(12);
});

test("an accent after megabytes of ASCII is still read", async () => {
  const dataset = await read(csv("city,y", 150_000, (i) => [i === 149_999 ? "Orléans" : "Marseille", i % 2]));
  expect(await featuresOf(dataset, Int32Array.of(149_999))).toEqual({ city: ["Orléans"] });
});

test.each(["utf8", "windows-1252"])("a lone accent or sign is read in %s", async (encoding) => {
  for (const city of ["José ñ", "£5", "Müller", "d’Or", "Mérida", "Größe", "São João"]) {
    const text = `city,y\n${city},1\n${"Marseille,0\nLyon,1\n".repeat(400)}`;
    expect(await featuresOf(await read(iconv.encode(text, encoding)), Int32Array.of(0))).toEqual({ city: [city] });
  }
});

test("keeps odd column names, line breaks in cells, and short rows", async () => {
  const dataset = await read('y,"distance, km",a:b,x[0],年齢,"q""\'"\n0,1,"a\rb",2,3,4\n1,5,"c\nd"\n');
  expect(await featuresOf(dataset)).toEqual({
    "distance, km": [1, 5],
    "a:b": ["a\rb", "c\nd"],
    "x[0]": [2, null],
    年齢: [3, null],
    "q\"'": [4, null],
  });
});

test.each([
  ["", /is empty/],
  ["a,y\n", /no rows/],
  ["a,y,y\n1,2,3\n", /two columns named "y"/],
  [zip({ "train.csv": CLEAN, "test.csv": CLEAN }), /holds "t.*csv", "t.*csv". Unpack/],
  ["@relation r\n@attribute y numeric\n@data\n{0 1}\n", /sparse ARFF/],
  ["Size,size,y\n1,2,0\n1,3,1\n", /differ only in case/],
  ["a,y\n1,0\nParis, Texas,1\n2,1\n", /Line 3 .*more cells than the header/],
  ["a,answer\n1,y\n2,n\n3,y\n", /--target "y" names no single column/],
  ['{"a": 1, "y": 0}\n{"a": \n', /cannot be read as a table/],
  [Buffer.from("d0cf11e0a1b11ae100", "hex"), /cannot be read as a table/],
  [gzipSync(CLEAN).subarray(0, 40), /cannot be read as a table/],
  ["PAR1 and no more", /cannot be read as a table/],
  ["\0\x01\x02", /not a text table/],
  [`a,y\n1,0\n${"x".repeat(LIMITS.rowBytes + 10)},1\n`, /row of more than 2 MB/],
  [`${Array.from({ length: LIMITS.columns + 1 }, (_, i) => `c${i}`)}\n`, /more than 10,000 columns/],
])("refuses bad file %#, with the cause", async (content, cause) => {
  expect(await faultOf(read(content))).toMatch(cause);
});

test.each([
  ["in rows 5 and 15", (i) => (i === 4 || i === 14 ? '"5 inch' : "pipe")],
  ["in row 5 alone", (i) => (i === 4 ? '"5 inch' : "pipe")],
  ["above a quoted cell", (i) => ({ 4: '"5 inch', 5: '"bent, short"' })[i] ?? "pipe"],
  ["as a ditto mark", (i) => (i === 4 || i === 5 ? '"' : "pipe")],
  ["that an inch mark closes", (i) => ({ 4: '"5 inch', 14: '6"' })[i] ?? "pipe"],
])("refuses a quote left open %s, naming its line", async (_, item) => {
  for (const text of [
    csv("n,item,y", 30, (i) => [i, item(i), i % 2]),
    csv("n,y,item", 30, (i) => [i, i % 2, item(i)]),
  ]) {
    expect(await faultOf(table(text))).toMatch(/^Line 6 .* opens a quote/);
    expect(await faultOf(table(`Pipes\n\n${text}`.replaceAll("\n", "\r\n")))).toMatch(/^Line 8 /);
  }
});

test("keeps quotes that swallow nothing", async () => {
  const { rows } = await table('y,a\n0,5" pipe\n1,"Big" Joe\n0,"""Hi""\nshe said, twice"\n1, "a, b" \n');
  expect(rows.map(([, a]) => a)).toEqual(['5" pipe', '"Big" Joe', '"Hi"\nshe said, twice', "a, b"]);
});

test("the brand Total is a row, and a row of sums is none", async () => {
  const text = "brand,price,shops\nShell,10,3\nEsso,20,4\nAral,30,5\n";
  for (const rows of ["new", undefined]) {
    expect((await table(`${text}Total,25,2\n`, { rows })).rows[3]).toEqual(["Total", "25", "2"]);
    const summed = await table(`${text}Total,60,12\n`, { rows });
    expect(summed.rows).toHaveLength(3);
    expect(summed.warnings.join()).toMatch(/Left out line 5 .*"Total 60 12"/);
  }
  expect((await table(`${text}Total,,\nAvia,,\n`, { rows: "new" })).rows).toHaveLength(5);
});

test("a row to predict that only resembles a note or units stays", async () => {
  const want = { names: ["a"], rows: "new" };
  expect((await table(`${csv("text,a", 5, (i) => ["hello there", i])}#blessed today,\n`, want)).rows).toHaveLength(6);
  const unknown = csv("name,a,b", 6, (i) => (i === 0 ? ["Bob", "unknown", "missing"] : [`P${i}`, i, i]));
  expect((await table(unknown, want)).rows).toHaveLength(6);
});

test("a footnote below a target of ages is no row", async () => {
  const dataset = await read(`${csv("Age,x", 40, (i) => [18 + (i % 30), i % 7])}Ages as of March\n`, { target: "Age" });
  expect([dataset.labels.kind, dataset.labels.y.length]).toEqual(["regression", 40]);
});

test("asks about a file with no header, and then counts its columns from 1", async () => {
  const numbers = csv("5,1.5,0", 30, (i) => [i === 1 ? 26 : i % 5, i / 4, i % 2]);
  const words = csv("red,big,yes", 30, (i) => [i % 3 ? "red" : "blue", "big", i % 2 ? "yes" : "no"]);
  const mixed = csv("Alice,31,cat", 30, (i) => [`P${i}`, i, i === 1 ? "dog" : "cat"]);
  for (const [text, name] of [
    [numbers, "26"],
    [numbers, "5"],
    [words, "yes"],
    [mixed, "cat"],
    [mixed, "dog"],
  ]) {
    expect(await faultOf(table(text, { names: [name] }))).toMatch(/--no-header/);
  }
  const { names, rows } = await table(numbers, { names: ["3"], header: false });
  expect([names, rows[0], rows.length]).toEqual([["1", "2", "3"], ["5", "1.5", "0"], 31]);
  const unseen = await table("1,2\n", { names: ["1", "3"], header: false, rows: "new", target: "2", width: 3 });
  expect(unseen.names).toEqual(["1", "3"]);
});

test.each(["0,1,2", "2021,2023,2024", "y,2023,2025", "y,400.5,410"])("%s is a header", async (header) => {
  const text = csv(header, 10, (i) => [i % 2, i + 0.5, 7 * i]);
  expect((await table(text, { names: header.split(",", 1) })).names.join()).toBe(header);
});

test("columns with one name are told apart", async () => {
  const dataset = await read(csv("id,amount,amount,y", 10, (i) => [i, i % 3, i % 4, i % 2]));
  expect(await featuresOf(dataset, Int32Array.of(3))).toMatchObject({ amount: [0], "amount.1": [3] });
  expect((await table("a,a,a.1,y\n1,2,3,4\n")).names).toEqual(["a", "a.2", "a.1", "y"]);
});

test("asks which of several sheets, and opens one called History", async () => {
  const book = workbook({
    2023: [
      ["a", "y"],
      [1, 0],
    ],
    2024: [
      ["a", "y"],
      [2, 1],
      [3, 0],
    ],
  });
  expect(await faultOf(table(book))).toMatch(/"2023", "2024".*--sheet/);
  expect((await table(book, { sheet: "2023" })).rows).toEqual([["1", "0"]]);
  expect(await faultOf(table(book, { sheet: "2025" }))).toMatch(/--sheet "2025" is not in/);
  // The library will not write that name, which Excel reserves.
  const archive = CFB.read(
    workbook({
      Xistory: [
        ["a", "y"],
        [1, 0],
      ],
    }),
    { type: "buffer" },
  );
  const part = CFB.find(archive, "/xl/workbook.xml");
  part.content = Buffer.from(Buffer.from(part.content).toString().replace("Xistory", "History"));
  expect((await table(CFB.write(archive, { fileType: "zip", type: "buffer" }))).rows).toEqual([["1", "0"]]);
});

test("of one workbook, the sheet without the target is the one to predict", async () => {
  const book = workbook({
    train: [
      ["a", "y"],
      [1, 0],
    ],
    test: [["a"], [2]],
  });
  expect((await table(book, { names: ["a"], rows: "new", target: "y" })).rows).toEqual([["2"]]);
});

test.each([
  [0.45, "0%", "45%"],
  [0.07125, "0.0%", "7.125%"],
  [45, '0"%"', "45"],
  [1234.5678, "#,##0.00 [$€-407];[Red]-#,##0.00", "1234.5678"],
  [7, "000", "007"],
  [44259, "m/d/yy", "2021-03-04"],
  [44259 + 41 / 96, "d-mmm", "2021-03-04T10:15:00"],
  [41 / 96, "h:mm AM/PM", "10:15:00"],
  [1.0625, "[h]:mm", "25:30:00"],
])("a workbook's %d under the format %s is %s", async (v, z, text) => {
  expect(
    (
      await table(
        workbook({
          S: [
            ["a", "y"],
            [{ t: "n", v, z }, 1],
          ],
        }),
      )
    ).rows,
  ).toEqual([[text, "1"]]);
});

test("a workbook's 1.234 is a number as it stands, but as text it reads two ways", async () => {
  const book = (cell) => workbook({ S: [["a", "y"], ...[1.234, 987, 2.345, 45].map((a, i) => [cell(a), i % 2])] });
  expect(await featuresOf(await read(book(Number)))).toEqual({ a: [1.234, 987, 2.345, 45] });
  expect(await faultOf(read(book(String)))).toMatch(/--decimal/);
});

test("a workbook's dates may count from 1904, and a cell merged downwards is in each row", async () => {
  const sheet = utils.aoa_to_sheet([
    ["a", "y"],
    [{ t: "n", v: 42797, z: "m/d/yy" }, 1],
    [null, 0],
  ]);
  const book = workbook({ S: { ...sheet, "!merges": [utils.decode_range("A2:A3")] } }, "xlsx", {
    Workbook: { WBProps: { date1904: true } },
  });
  expect((await table(book)).rows.join(" ")).toBe("2021-03-04,1 2021-03-04,0");
});

test.each([
  ["shift_jis", "東京タワー"],
  ["gbk", "北京市"],
  ["cp949", "서울"],
  ["cp1251", "Москва"],
  ["utf-16le", "Paris"],
])("asks for the encoding of %s", async (encoding, city) => {
  const bytes = iconv.encode(`city,y\n${city},1\n`, encoding);
  expect(await faultOf(table(bytes))).toMatch(/--encoding/);
  expect((await table(bytes, { encoding })).rows).toEqual([[city, "1"]]);
  expect((await table(`city,y\n${city},1\n`, { encoding })).rows).toEqual([[city, "1"]]);
});

test("asks for a separator where two split every line evenly", async () => {
  const text = "1,5;2,5\n3,5;4,5\n";
  expect(await faultOf(table(text, { header: false }))).toMatch(/--separator/);
  expect((await table(text, { header: false, separator: ";" })).rows[1]).toEqual(["3,5", "4,5"]);
  expect((await table(" 1  2\n30 40\n", { header: false, separator: "space" })).rows.join(" ")).toBe("1,2 30,40");
});

test("a large file gives the same rows, whether or not it needs cleaning", async () => {
  const count = Math.ceil(LIMITS.copiedBytes / 1000);
  const text = csv("n,note,y", count, (i) => [i, `"a, ${"b".repeat(1000)}"`, i % 2]);
  const { rows } = await table(text);
  expect(rows).toHaveLength(count);
  for (const messy of [
    `${text}Total,,\n`,
    `${text}As of March,,\n`,
    text.replace("\n900,", "\r\n,,\nn,note,y\n900,"),
  ]) {
    expect(`${(await table(messy)).rows}` === `${rows}`).toBe(true);
  }
  expect(await faultOf(table(`${text}1,"open,0\n2,b,1\n`))).toMatch(`Line ${count + 2} `);
  for (const rows of ["new", undefined]) {
    expect(await faultOf(table(`${text}1,"5 inch,0\n2,6",1\n`, { rows }))).toMatch(`Line ${count + 2} `);
  }
});

test("a large training file is read again where only its last row needs cleaning", async () => {
  const dataset = await read(
    `${csv("x,city,y", 100_000, (i) => [i % 7 || "NA", "Marseille", i % 2])}Source: a survey,,\n`,
  );
  expect(dataset.labels.y).toHaveLength(100_000);
  expect(dataset.warnings.filter((warning) => warning.includes("Left out line 100002"))).toHaveLength(1);
});

test("a reading that is called off stops in mid-query, and says why", async () => {
  const [stop, reason] = [new AbortController(), new Error("The time is up")];
  const endless = Database.holding((db) => {
    setTimeout(() => stop.abort(reason), 200);
    return db.rows("SELECT sum(hash(i)) FROM range(1e15::BIGINT) AS r(i)");
  }, stop.signal);
  await expect(endless).rejects.toBe(reason);
});

test("refuses a missing file and a folder", async () => {
  expect(await faultOf(read("", { data: `${scratch()}/absent.csv` }))).toMatch(/no file at/);
  expect(await faultOf(read("", { data: scratch() }))).toMatch(/is not a file/);
});

test("reads back any table that it can write", async () => {
  const text = fc.string({ unit: fc.constantFrom("a", "é", " ", ",", ";", '"', "\n", "\r\n", "|"), maxLength: 5 });
  const row = fc.tuple(fc.nat().map(String), text, text);
  await fc.assert(
    fc.asyncProperty(fc.array(row, { minLength: 1, maxLength: 6 }), async (rows) => {
      expect((await table([["y", "a;b", "c"], ...rows].map(csvLine).join(""))).rows).toEqual(rows);
    }),
    { seed: 1, numRuns: 60 },
  );
});
