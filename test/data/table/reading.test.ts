import fc from "fast-check";
import { expect, test } from "vitest";
import { csv, faultOf, featuresOf, noise, read, rolesOf } from "./support.ts";

async function column(cells, options = {}) {
  const dataset = await read(
    csv("x,other,y", cells.length, (i) => [`"${cells[i]}"`, i % 3, i % 2]),
    options,
  );
  return { values: (await featuresOf(dataset)).x, role: rolesOf(dataset).x, warnings: dataset.warnings.join("\n") };
}

test.each([
  [
    ["1.5", " ", "?", "inf", "NA", "nan", "#DIV/0!", "2e3"],
    [1.5, null, null, null, null, null, null, 2000],
  ],
  [
    ["1,234.5", "$12", "(3.50)", "7-", "−2", "１２", "45%"],
    [1234.5, 12, -3.5, -7, -2, 12, 45],
  ],
  [
    ["1.234,5", "1.234", "0,5", "1\u00a0000,25 €"],
    [1234.5, 1234, 0.5, 1000.25],
  ],
  [
    ["36 months", "60 months"],
    [36, 60],
  ],
  [
    ["True", "FALSE", ""],
    [1, 0, null],
  ],
])("reads %j as numbers", async (cells, values) => {
  expect(await column(cells)).toMatchObject({ role: "number", values });
});

test.each([
  [["EU", "NA", "APAC"]],
  [["020", "120", "060"]],
  [["0", "1", "2", "3+"]],
  [["1.2.10", "1.3.11"]],
  [["12A", "14C"]],
])("keeps %j as categories", async (cells) => {
  expect(await column(cells)).toMatchObject({ role: "category", values: cells });
});

test.each([
  ["2024-03-25", "00:00"],
  ["2024/3/25", "00:00"],
  ["2024.03.25", "00:00"],
  ["2024-03-25T14:30", "14:30"],
  ["2024-03-25T14:30:00Z", "14:30"],
  ["2024-03-25 20:00:00+05:30", "14:30"],
  ["2024-03-25T15:30+0100", "14:30"],
  ["25/03/2024", "00:00"],
  ["25.03.24 14:30", "14:30"],
  ["3/25/2024 2:30 PM", "14:30"],
  ["25-Mar-24", "00:00"],
  ["March 25, 2024", "00:00"],
])("reads the date %s", async (cell, time) => {
  expect((await column([cell, "NA"])).values).toEqual([`2024-03-25T${time}:00.000Z`, null]);
});

test("counts a stray word among numbers", async () => {
  const { values, warnings } = await column(Array.from({ length: 30 }, (_, i) => (i === 4 ? "about 5" : `${i}.5`)));
  expect(values.slice(3, 6)).toEqual([3.5, null, 5.5]);
  expect(warnings).toMatch(/taken as missing: 1 in "x"/);
});

test("asks how to read an ambiguous date or number, and reads it as told", async () => {
  const [days, sums] = [
    ["01/02/2024", "03/04/2024"],
    ["1.234", "987"],
  ];
  expect(await faultOf(column(days))).toMatch(/"01\/02\/2024" in column "x".*--date-order dmy/);
  expect((await column(days, { dateOrder: "dmy" })).values[0]).toBe("2024-02-01T00:00:00.000Z");
  expect((await column(days, { dateOrder: "mdy" })).values[0]).toBe("2024-01-02T00:00:00.000Z");
  expect(await faultOf(column(sums))).toMatch(/"1.234" in column "x".*--decimal point/);
  expect((await column(sums, { decimal: "comma" })).values).toEqual([1234, 987]);
  expect((await column(sums, { decimal: "point" })).values).toEqual([1.234, 987]);
  expect((await column(["1.234", "5.678"])).values).toEqual([1.234, 5.678]);
  expect(await faultOf(column(["3.750", "4.200"]))).toContain("--decimal");
  expect((await column(["1,234", "987"])).values).toEqual([1234, 987]);
});

test.each(["25/04/2024", "04/25/2024"])("a dropped column of %s has no say, and needs none", async (other) => {
  const table = `x,other,vague,y\n03/04/2024,${other},1.234,0\n05/04/2024,${other},5,1\n`;
  const drop = ["other", "vague"];
  expect(await faultOf(read(table, { drop }))).toContain("--date-order");
  expect((await featuresOf(await read(table, { drop, dateOrder: "dmy" }))).x[0]).toBe("2024-04-03T00:00:00.000Z");
});

test("another column settles an ambiguous one", async () => {
  const dataset = await read("a;b;c;d;y\n1.234;0,5;01/02/2024;25/02/2024;0\n987;1,25;03/04/2024;26/02/2024;1\n");
  expect(await featuresOf(dataset)).toMatchObject({
    a: [1234, 987],
    c: ["2024-02-01T00:00:00.000Z", "2024-04-03T00:00:00.000Z"],
  });
  expect(dataset.warnings.join()).not.toMatch(/ambiguous/);
});

test("judges again a column whose first rows mislead", async () => {
  const late = (i) => i >= 12_000;
  const dataset = await read(
    csv("sparse,code,day,y", 15_000, (i) => [
      late(i) ? i / 8 : "",
      late(i) ? `A${i % 9}` : i % 9,
      late(i) ? "25/02/2024" : `0${2 + (i % 2)}/01/2024`,
      i % 2,
    ]),
  );
  expect(await featuresOf(dataset, Int32Array.of(0, 12_000))).toEqual({
    sparse: [null, 1500],
    code: ["0", "A3"],
    day: ["2024-01-02T00:00:00.000Z", "2024-02-25T00:00:00.000Z"],
  });
});

test("leaves out ids and empty columns, and keeps names, compound codes and unique measures", async () => {
  const dataset = await read(
    csv(",customerID,serial,nothing,PassengerId,name,income,y", 60, (i) => [
      i,
      `${1000 + i * 7}-X${i}Q`,
      `C${100 + i}`,
      "",
      `00${10 + i}_0${i % 3}`,
      `"Family${i}, Mr. Given${i}"`,
      Math.round(noise(i) * 1e7),
      i % 2,
    ]),
  );
  expect(rolesOf(dataset)).toEqual({ PassengerId: "category", name: "text", income: "number" });
  expect((await featuresOf(dataset)).PassengerId[1]).toBe("0011_01");
  expect(dataset.schema.id).toBe("customerID");
  expect(dataset.inferred).toMatch(/Left out: "Unnamed: 0", "customerID", "serial" \(id\); "nothing" \(empty\)/);
});

test("an id that repeats only late in the file is a feature", async () => {
  const dataset = await read(
    csv("user_id,x,y", 24_000, (i) => [i % 12_000, noise(i), i % 2]),
    { split: "random" },
  );
  expect(rolesOf(dataset)).toEqual({ user_id: "number", x: "number" });
});

test("a spreadsheet's day numbers are dates where the name says so", async () => {
  const dataset = await read("OrderDate,sales_to_date,y\n45376.5,45376,0\nNA,45377,1\n");
  expect(await featuresOf(dataset)).toEqual({
    OrderDate: ["2024-03-25T12:00:00.000Z", null],
    sales_to_date: [45376, 45377],
  });
});

test("a wide table reads every spelling too", async () => {
  const names = Array.from({ length: 210 }, (_, i) => `p${i}`);
  const dataset = await read(csv(`a,${names},y`, 3, (i) => [["$1.5", "NA", "2"][i], ...names.map(() => i), i % 2]));
  expect(await featuresOf(dataset)).toMatchObject({ a: [1.5, null, 2], p209: [0, 1, 2] });
  expect(dataset.warnings.join()).not.toMatch(/missing/);
});

test("reads back amounts as four countries write them", async () => {
  const amounts = [
    1.25,
    ...fc.sample(fc.integer({ min: -1e9, max: 1e9 }), { seed: 1, numRuns: 200 }).map((cents) => cents / 100),
  ];
  for (const locale of ["en-US", "de-DE", "fr-FR", "en-IN"]) {
    expect((await column(amounts.map((amount) => amount.toLocaleString(locale)))).values).toEqual(amounts);
  }
});

test("a wide table's categories get one spelling too", async () => {
  const names = Array.from({ length: 110 }, (_, i) => `k${i}`);
  const dataset = await read(csv(`${names},y`, 4, (i) => [...names.map(() => ["WD", "WD ", "Con", "WD"][i]), i % 2]));
  expect((await featuresOf(dataset)).k109).toEqual(["WD", "WD", "Con", "WD"]);
});

test.each([3, 300])("an empty column before %d others shifts none of them", async (count) => {
  const names = Array.from({ length: count }, (_, i) => `k${i}`);
  const dataset = await read(csv(`nothing,${names},y`, 4, (i) => ["", ...names.map((_, k) => k + i), i % 2]));
  expect(await featuresOf(dataset, Int32Array.of(1))).toEqual(Object.fromEntries(names.map((k, i) => [k, [i + 1]])));
});
