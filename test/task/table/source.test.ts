import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import excel from "exceljs";
import fc from "fast-check";
import iconv from "iconv-lite";
import { expect, test } from "vitest";
import { csvLine } from "../../../src/task/table/csv.ts";
import { findDialect } from "../../../src/task/table/dialect.ts";
import { LIMITS } from "../../../src/task/table/limits.ts";
import { scratch } from "../../support/basics.ts";
import { csv, faultOf, featuresOf, file, read, sql } from "./support.ts";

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

async function workbook() {
  const book = new excel.Workbook();
  book.addWorksheet("Notes").addRow(["Made for a test"]);
  const sheet = book.addWorksheet("Data");
  sheet.addRows([["Towns"], [], HEADER, ...ROWS.map(([city, size, seen, y]) => [city, size, new Date(seen), y])]);
  sheet.mergeCells("A1:D1");
  sheet.getCell("B4").value = { formula: "1/4", result: 0.25 };
  return Buffer.from(await book.xlsx.writeBuffer());
}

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
  Excel: workbook,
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
  for (const city of ["José ñ", "£5", "Müller", "d’Or"]) {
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
  ["id,amount,amount,y\n1,2,3,4\n", /two columns named "amount"/],
  ["Size,size,y\n1,2,0\n1,3,1\n", /differ only in case/],
  ["a,y\n1,0\nParis, Texas,1\n2,1\n", /"Paris.*more cells than the header/],
  ["a,answer\n1,y\n2,n\n3,y\n", /--target "y" names no single column/],
  ['{"a": 1, "y": 0}\n{"a": \n', /cannot be read as a table/],
  [Buffer.from([0xd0, 0xcf, 0x11, 0xe0, 0]), /Save it as plain .xlsx/],
  [gzipSync(CLEAN).subarray(0, 40), /cannot be read as a table/],
  ["PAR1 and no more", /cannot be read as a table/],
  ["\0\x01\x02", /not a text table/],
  [`a,y\n1,0\n${"x".repeat(LIMITS.rowBytes + 10)},1\n`, /row of more than 2 MB/],
  [`${Array.from({ length: LIMITS.columns + 1 }, (_, i) => `c${i}`)}\n`, /more than 10,000 columns/],
])("refuses bad file %#, with the cause", async (content, cause) => {
  expect(await faultOf(read(content))).toMatch(cause);
});

test("warns of a quote left open, but not of a cell with line breaks", async () => {
  expect((await read('a,y\n1,0\n2,1\n"open,1\n3,0\n4,1\n')).warnings.join()).toMatch(/data row 3.*quote was left open/);
  expect((await read('y,a\n0,"one\ntwo, three\nfour"\n1,five\n')).warnings.join()).not.toMatch(/quote/);
});

test("refuses a missing file and a folder", async () => {
  expect(await faultOf(read("", { data: `${scratch()}/absent.csv` }))).toMatch(/no file at/);
  expect(await faultOf(read("", { data: scratch() }))).toMatch(/is not a file/);
});

test("finds any header that it can write", () => {
  const name = fc
    .string({ unit: fc.constantFrom("a", "é", " ", ",", ";", '"', "\n", "|"), maxLength: 6 })
    .map((text) => `n${text}`);
  fc.assert(
    fc.property(fc.array(name, { minLength: 1, maxLength: 6 }), (names) => {
      const header = [...names, "y"];
      const text = csvLine(header) + csvLine(header.map(() => "1")).repeat(3);
      expect(findDialect(text, ["y"])).toEqual({ separator: ",", header, start: 0 });
    }),
    { seed: 1 },
  );
});
