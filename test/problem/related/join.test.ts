import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Database, inputPath } from "../../../src/data/table/database.ts";
import { loadDataset, readDataset, readRows } from "../../../src/problem/index.ts";
import { planAggregates } from "../../../src/problem/related/aggregates.ts";
import { parseJoin, parseJoins, relatedNames } from "../../../src/problem/related/flag.ts";
import { parseKey } from "../../../src/problem/related/keys.ts";
import { deriveSql, prepareSql } from "../../../src/problem/related/sql.ts";
import { allRows, closing, faultOf, featuresOf, sql } from "../../data/table/support.ts";
import { scratch } from "../../support/basics.ts";
import { day, folderOf, shop, table, unlabelled } from "./shop.ts";

const { customers, orders, stores } = shop();

/** Joins each of `tables` to `train`. A name may end in its keys. */
async function joined(train, tables, { test, found, ...options } = {}) {
  const text = (rows) => (typeof rows === "string" ? rows : table(rows));
  const files = Object.entries({ "train.csv": train, ...(test && { "test.csv": test }), ...tables });
  const folder = folderOf(Object.fromEntries(files.map(([name, rows]) => [name.split(":")[0], text(rows)])));
  const joins = parseJoins(Object.keys(tables).map((name) => join(folder, name))).map((one) => ({ ...one, found }));
  const paths = { data: join(folder, "train.csv"), test: test && join(folder, "test.csv") };
  return closing(await readDataset({ ...paths, target: "y", split: "random", joins, ...options }));
}

const total = (rows) => rows.reduce((sum, { amount }) => sum + amount, 0);
const ordersOf = (customer, known = (order) => order.date < customer.date) =>
  orders.filter((order) => order.customer_id === customer.customer_id && known(order));
const daysBetween = (early, late) => (Date.parse(late) - Date.parse(early)) / 86_400_000;

async function onHost(dataset, name, select = "*") {
  const folder = scratch();
  await dataset.writeTables(folder);
  const path = inputPath(join(folder, "related", `${name}.parquet`));
  return {
    names: (await sql(`DESCRIBE FROM ${path}`)).map(([column]) => column),
    rows: await sql(`SELECT ${select} FROM ${path}`),
  };
}

test("one row a key is joined, and many are summed up from what happened before the row's time", async () => {
  const dataset = await joined(customers, { "orders.csv": orders, "stores.csv": stores });
  const X = await featuresOf(dataset);
  const known = customers.map((customer) => ordersOf(customer));
  expect(X["stores.size"]).toEqual(customers.map(({ store }) => 100 + 7 * Number(store[1])));
  expect(X["orders.count"]).toEqual(known.map(({ length }) => length));
  expect(X["orders.amount sum"]).toEqual(known.map(total));
  expect(X["orders.kind=it's amount"]).toEqual(known.map((rows) => total(rows.filter(({ kind }) => kind === "it's"))));
  const ages = known.map((rows, i) => rows.map(({ date }) => daysBetween(date, customers[i].date)));
  expect(X["orders.days since last"]).toEqual(ages.map((days) => (days.length > 0 ? Math.min(...days) : null)));
  expect(X["orders.amount sum in last 30 days"]).toEqual(
    known.map((rows, i) => total(rows.filter((_, at) => ages[i][at] <= 30))),
  );
  expect(dataset.inferred).toMatch(/Summed up orders by "customer_id", where its "date" is before the row's "date"/);
  expect(dataset.inferred).toContain('Joined stores by "store": 2 features.');
  const { rows } = await onHost(dataset, "orders", "count(*)::INTEGER, sum(amount)");
  expect(rows).toEqual([[known.flat().length, total(known.flat())]]);
});

test("no feature changes with what happens from a row's time on, for a key with several rows too", async () => {
  const twice = [...customers, ...customers.map((row) => ({ ...row, date: day(100), y: 1 - row.y }))];
  const changed = orders.map((order) => (order.date < day(100) ? order : { ...order, amount: 1000 - order.amount }));
  const [a, b] = await Promise.all(
    [orders, changed].map(async (rows) => featuresOf(await joined(twice, { "orders.csv": rows }))),
  );
  const early = (X) => Object.values(X).map((column) => column.slice(customers.length));
  expect(early(b)).toEqual(early(a));
  expect(b["orders.amount sum"]).not.toEqual(a["orders.amount sum"]);
  expect(a["orders.count"]).toEqual(twice.map((row) => ordersOf(row).length));
});

test("keys and times may be given, and --keep takes a table whatever its times", async () => {
  const renamed = orders.map(({ customer_id, date, amount }) => ({ buyer: customer_id, at: date, amount }));
  const sums = async (name, options) =>
    (await featuresOf(await joined(customers, { [name]: renamed }, options)))["orders.amount sum"];
  expect(await sums("orders.csv:buyer=customer_id,at<=date")).toEqual(
    customers.map((row) => total(ordersOf(row, ({ date }) => date <= row.date))),
  );
  expect(await sums("orders.csv:buyer=customer_id", { keep: ["orders"] })).toEqual(
    customers.map((row) => total(ordersOf(row, () => true))),
  );
});

test("a date of signing up is no cutoff, a row needs no column but its key, and both files' own ids are no key", async () => {
  const bare = customers.map(({ customer_id, y }, i) => ({ id: i, customer_id, y }));
  const numbered = orders.map((order, i) => ({ id: i, ...order }));
  const all = customers.map((row) => ordersOf(row, () => true).length);
  for (const train of [bare, bare.map((row, i) => ({ ...row, signup_date: day(i) }))]) {
    expect((await featuresOf(await joined(train, { "orders.csv": numbered })))["orders.count"]).toEqual(all);
  }
});

test("a table saved another way gives the same features", async () => {
  const lines = orders.map(({ customer_id, date, kind, amount }, i) =>
    [
      `${customer_id}.0`,
      date.split("-").reverse().join("."),
      i % 2 ? kind : ` ${kind.toUpperCase()}`,
      `${amount},0`,
    ].join(";"),
  );
  const saved = `\ufeffOrders of 2024\r\n\r\nCustomer ID;date;kind;amount\r\n${lines.join("\r\n")}\r\n;;;\r\n`;
  const [a, b] = await Promise.all(
    [orders, saved].map(async (rows) => featuresOf(await joined(customers, { "orders.csv": rows }))),
  );
  expect(b).toEqual(a);
});

const weeks = (from, to) =>
  Array.from({ length: 3 * (to - from) }, (_, i) => ({ store: i % 3, date: day(7 * (from + Math.floor(i / 3))) }));
const sales = weeks(0, 60).map((row, i) => ({ ...row, y: 100 + ((i * 37) % 41) }));

test("a table by key and date is joined by both, also in a forecast", async () => {
  const prices = weeks(0, 64).map((row, i) => ({ ...row, price: (i * 7) % 13 }));
  const dataset = await joined(sales, { "prices.csv": prices }, { test: weeks(60, 64), split: undefined });
  expect(dataset.splitting.split).toMatchObject({ kind: "forecast", columns: ["date", "store"] });
  expect((await featuresOf(dataset.test))["prices.price"]).toEqual(prices.slice(180).map(({ price }) => price));
});

test("where the test rows run on past a table's end, every row looks back from as far off", async () => {
  const visits = weeks(0, 60).flatMap((row) => [row, row]);
  const dataset = await joined(sales, { "visits.csv": visits }, { test: weeks(60, 64), split: undefined });
  const X = await featuresOf(dataset);
  expect(X["visits.count"]).toEqual(X.date.map((date) => 2 * Math.max(0, daysBetween(day(0), date) / 7 - 3)));
  expect((await featuresOf(dataset.test))["visits.count"].at(-1)).toBe(120);
});

test("the model is told of a column's first pivots, and how many more there are", async () => {
  const many = orders.map((order, i) => ({ ...order, kind: `kind ${(i * 7) % 9}` }));
  const dataset = await joined(customers, { "orders.csv": many });
  const profile = await dataset.profile(allRows(dataset), "samples");
  const pivots = Object.keys(await featuresOf(dataset)).filter((name) => name.startsWith("orders.kind="));
  expect(profile.match(/^"orders\.kind=/gm)).toHaveLength(3);
  expect(profile).toContain(`${pivots.length - 3} more pivots like "orders.kind=`);
});

test.each([
  ["<", 30],
  ["<=", 31],
])("test rows of one day, a month after the table's end, move every row's %s back by %i days", async (sign, lead) => {
  const visits = Array.from({ length: 3 * 305 }, (_, i) => ({ store: i % 3, date: day(Math.floor(i / 3)) }));
  const test = weeks(0, 1).map((row) => ({ ...row, date: "2024-12-01" }));
  const dataset = await joined(sales.slice(30, 120), { [`visits.csv:store,date${sign}date`]: visits }, { test });
  const X = await featuresOf(dataset);
  expect(X["visits.count"]).toEqual(X.date.map((date) => daysBetween(day(0), date) - lead + Number(sign === "<=")));
  expect((await featuresOf(dataset.test))["visits.count"]).toEqual([305, 305, 305]);
});

/** Rows with the columns `names`, of which those of time are made from the date. */
const timed = (rows, ...names) =>
  rows.map((row, i) => {
    const [year, month] = row.date.split("-").map(Number);
    const all = { ...row, year, month, week: daysBetween(day(0), row.date) / 7, sold: i % 4 ? row.date : "" };
    return Object.fromEntries(names.map((name) => [name, all[name]]));
  });
const log = weeks(0, 64).flatMap((row, i) => [i % 5, 7].map((amount) => ({ ...row, amount })));

test.each([
  ["week", ["week"], ["week", "date"], 60],
  ["week", ["week", "sold"], ["week", "date"], 60],
  ["month", ["year", "month"], ["year", "month", "date"], 40],
  ["year", ["year", "month"], ["year", "month", "date"], 60],
  ["year", ["year", "month"], ["year", "month"], 60],
])("the time is the %s where the rows have %j and the table %j, over %i weeks", async (time, ours, theirs, span) => {
  const train = timed(sales.slice(0, 3 * span), "store", ...ours, "y");
  const events = timed(log.slice(0, 6 * span), "store", ...theirs, "amount");
  const dataset = await joined(train, { "log.csv": events });
  expect((await featuresOf(dataset))["log.count"]).toEqual(
    train.map((row) => events.filter((one) => one.store === row.store && one[time] < row[time]).length),
  );
});

test.each([
  [["year", "month"], ["date"], /its "date".*"month", "year"/],
  [["date"], ["week"], /its "week".*"date"/],
  [["sold"], ["date"], /"sold" is blank in over 10%/],
  [["month"], ["month", "date"], /"month" starts again/],
])("rows with %j and a table with %j have no cutoff, and are refused", async (ours, theirs, cause) => {
  const [train, events] = [timed(sales, "store", ...ours, "y"), timed(log, "store", ...theirs, "amount")];
  expect(await faultOf(joined(train, { "log.csv": events }))).toMatch(cause);
  expect((await joined(train, { "log.csv": events }, { keep: ["log"] })).inferred).toContain('log by "store":');
});

test("a rate or a weekday is not the rows' time", async () => {
  const train = sales.map(({ store, y }, i) => ({ store, visits_per_week: i % 11, DayOfWeek: i % 7, y }));
  expect((await joined(train, { "log.csv": log })).inferred).toContain('log by "store":');
});

test.each([
  ["under its own name", ({ y }) => ({ Y: y })],
  ["under another, for some rows", ({ y }, i) => ({ verdict: i % 2 ? y : "" })],
  ["in other words", ({ y }) => ({ verdict: y ? "gone" : "here" })],
])("a column that holds the target %s reaches no model and no script", async (_, cells) => {
  const notes = customers.map((row, i) => ({ customer_id: row.customer_id, score: (i * 7) % 11, ...cells(row, i) }));
  for (const rows of [notes, [...notes, ...notes.map((row) => ({ ...row, score: 3 }))]]) {
    const dataset = await joined(customers, { "notes.csv": rows });
    expect(JSON.stringify([dataset.schema.features, dataset.schema.related])).not.toMatch(/verdict|"Y"|\.Y/);
    expect((await onHost(dataset, "notes")).names).toEqual(["notes.key", "notes.position", "score"]);
    expect(dataset.warnings.join()).toMatch(/Left out.*(verdict|"Y")/);
  }
});

test("a log that holds each row's label at its own time does not show it to the key's later rows", async () => {
  const twice = [...customers, ...customers.map((row, i) => ({ ...row, date: day(100), y: i % 2 }))];
  const log = [...twice.map(({ customer_id, date, y }) => ({ customer_id, date, outcome: y })), ...orders];
  const rows = log.map(({ customer_id, date, outcome = "", amount = 1 }) => ({ customer_id, date, outcome, amount }));
  const dataset = await joined(twice, { "log.csv": rows });
  expect((await onHost(dataset, "log")).names).toEqual(["log.key", "log.position", "date", "amount"]);
  expect(Object.keys(await featuresOf(dataset)).join()).not.toContain("outcome");
});

test("a table whose rows are there only for one outcome goes whole", async () => {
  const leavers = customers.filter(({ y }) => y).map(({ customer_id }, i) => ({ customer_id, fee: i % 5 }));
  const dataset = await joined(customers, { "leavers.csv": leavers });
  expect([dataset.schema.related, Object.keys(await featuresOf(dataset))]).toEqual([undefined, ["date", "store"]]);
});

test("--drop takes a table, a column or a feature, and --share schema names no cell", async () => {
  const tables = { "orders.csv": orders, "stores.csv": stores };
  const dataset = await joined(customers, tables, {
    drop: ["stores,orders.amount", "orders.gap max"],
    share: "schema",
  });
  const names = Object.keys(await featuresOf(dataset));
  expect(names.filter((name) => /stores|amount|gap max/.test(name))).toEqual([]);
  expect(names).toEqual(expect.arrayContaining(["orders.kind=#1 count", "orders.gap mean"]));
  const [schema, samples] = await Promise.all(
    ["schema", "samples"].map((share) => dataset.profile(allRows(dataset), share)),
  );
  expect(schema).toContain("context.tables");
  expect([schema, samples].map((text) => /food|toys|2024/.test(text))).toEqual([false, true]);
  expect(await faultOf(joined(customers, tables, { drop: ["orders.amont"] }))).toContain('"orders.amount"');
});

test.each([
  [
    "other.csv",
    [
      { a: 1, b: 2 },
      { a: 2, b: 3 },
    ],
    /shares no column/,
  ],
  ["stores.csv", stores.map((row) => ({ ...row, store: `T${row.size}` })), /shares no value of "store"/],
  ["stores.csv:shop", stores, /"shop" names no single column/],
  ["stores.csv:region=store", stores, /No "region" of .* is in the training file/],
  ["orders.csv:customer_id,amount<date", orders, /not both dates or both numbers/],
  [
    "orders.csv",
    orders.map((row) => ({ ...row, date: `2025${row.date.slice(4).replace("02-29", "02-28")}` })),
    /not known then.*--keep orders/,
  ],
  ["more.csv", customers, /more labelled rows/],
])(
  "%s, which cannot be joined, is refused with the cause, or left out if it was only found",
  async (name, rows, cause) => {
    expect(await faultOf(joined(customers, { [name]: rows }))).toMatch(cause);
    expect((await joined(customers, { [name]: rows }, { found: true })).warnings.join()).toMatch(cause);
  },
);

test("new rows are joined to the stored table or to a newer one, and refused where it has nothing for them", async () => {
  const folder = scratch();
  await (await joined(customers, { "orders.csv": orders })).save(folder);
  const stored = closing(await loadDataset(folder));
  const moved = (rows) => rows.map((row) => ({ ...row, customer_id: row.customer_id + 5000 }));
  const files = folderOf({
    "same.csv": table(unlabelled(customers)),
    "new.csv": table(moved(unlabelled(customers))),
    "later.csv": table(unlabelled(customers).map((row) => ({ ...row, date: day(500) }))),
    "export.csv": table(moved(orders)),
  });
  const read = (name, ...joins) =>
    readRows(
      join(files, name),
      stored.schema,
      undefined,
      {},
      { folder, joins: joins.map((one) => join(files, one)) },
    ).then(closing);
  const X = await featuresOf(stored);
  expect(await featuresOf(await read("same.csv"))).toEqual(X);
  expect(await featuresOf(await read("new.csv", "export.csv"))).toEqual({ ...X, "orders.key": expect.any(Array) });
  expect(await faultOf(read("new.csv"))).toMatch(/has rows for 0 of the 120 rows.*--join/);
  expect(await faultOf(read("new.csv", "same.csv"))).toMatch(/lacks "kind", "amount"/);
  expect((await read("later.csv")).warnings.join()).toMatch(/orders ends well before 120 rows/);
});

test("the test file's own table is kept apart, though its keys start again", async () => {
  const other = shop(40, 9);
  const tables = { "train_orders.csv": orders, "test_orders.csv": other.orders };
  const dataset = await joined(customers, tables, { test: unlabelled(other.customers) });
  expect((await featuresOf(dataset))["orders.count"]).toEqual(customers.map((row) => ordersOf(row).length));
  expect((await featuresOf(dataset.test))["orders.count"]).toEqual(
    other.customers.map(
      (row) => other.orders.filter((one) => one.customer_id === row.customer_id && one.date < row.date).length,
    ),
  );
});

test("the test file's own table continues the training file's where it follows in time", async () => {
  const later = unlabelled(customers).map((row) => ({ ...row, date: day(280) }));
  const [early, late] = [true, false].map((side) => orders.filter(({ date }) => date < day(200) === side));
  const counts = (rows) => rows.map((row) => ordersOf(row).length);
  // One that repeats the history is not counted twice.
  for (const rest of [late, orders]) {
    const dataset = await joined(customers, { "train_orders.csv": early, "test_orders.csv": rest }, { test: later });
    expect((await featuresOf(dataset.test))["orders.count"]).toEqual(counts(later));
  }
  const folder = scratch();
  const dataset = await joined(customers, { "train_orders.csv": early, "test_orders.csv": late }, { test: later });
  await dataset.save(folder);
  const rows = join(folderOf({ "rows.csv": table(unlabelled(customers)) }), "rows.csv");
  const X = await featuresOf(closing(await readRows(rows, dataset.schema, undefined, {}, { folder, joins: [] })));
  expect([X["orders.count"], X]).toEqual([counts(customers), await featuresOf(dataset)]);
});

test("--drop and --keep take a table's exact name before a column's like one, and ask which of two exact ones", () => {
  const parted = (columns, name) =>
    relatedNames({ joins: [{ file: "store.csv" }], drop: [name], keep: [name] }, columns);
  const [both, neither] = [(name) => ({ drop: [name], keep: [name] }), { drop: [], keep: [] }];
  expect(parted(["Store"], "store")).toEqual({ ...both("store"), own: neither });
  expect(parted(["Store"], "Store")).toEqual({ ...neither, own: both("Store") });
  expect(() => parted(["store"], "store")).toThrow(/"table:store" or "column:store"/);
  expect(parted(["store"], "table:store")).toEqual({ ...both("store"), own: neither });
  expect(parted(["store"], "column:store")).toEqual({ ...neither, own: both("store") });
});

test.each([
  ["Store", "store"],
  ["store", "table:store"],
])("the column %s stays where --drop %s takes the table", async (column, name) => {
  const train = customers.map(({ store, y }) => ({ [column]: store, y }));
  const dataset = await joined(train, { "store.csv": stores }, { drop: [name] });
  expect(Object.keys(await featuresOf(dataset))).toEqual([column]);
});

test("where a key has too many rows, the latest before each row's time are summed up, and all are counted", async () => {
  const db = closing(await Database.open());
  await db.rows(`CREATE TABLE cells AS SELECT (i // 2)::DOUBLE AS t, i::DOUBLE AS x, i AS " position" FROM range(20) AS r(i);
    CREATE TABLE asked AS SELECT unnest([0, 1, 5, 99])::DOUBLE AS t, unnest(range(4)) AS " position"`);
  const [t, x] = ["t", "x"].map((name) => ({ name, role: "number", format: "point" }));
  const link = { name: "log", columns: [t, x], keys: [], time: t, cutoff: { ours: t, sql: "t", slack: 0 } };
  const plan = { ...link, many: true, salt: "", withheld: [], most: 3 };
  await db.rows(`CREATE TABLE "related.log" AS ${prepareSql(plan)}`);
  await planAggregates(db, plan, 4);
  expect(await db.columns(['"log.count"', '"log.x sum"'], `(${deriveSql(plan)})`)).toEqual([
    [0, 2, 10, 20],
    [0, 1, 24, 54],
  ]);
});

test("--join is cut into its file and its keys", () => {
  const name = fc.stringMatching(/^[a-zé_][a-z :.]{0,6}[a-z]$/);
  const key = fc.tuple(name, fc.constantFrom("=", "<", "<="), name);
  const property = fc.property(name, fc.array(key, { maxLength: 3 }), (file, keys) => {
    const text = `/${file}${keys.length > 0 ? ":" : ""}${keys.map((parts) => parts.join(""))}`;
    const parsed = parseJoin(text, (path) => path === `/${file}`);
    expect(parsed.file).toBe(`/${file}`);
    expect((parsed.keys ?? []).map(parseKey)).toEqual(keys.map(([theirs, sign, ours]) => ({ theirs, sign, ours })));
  });
  fc.assert(property, { seed: 1 });
});
