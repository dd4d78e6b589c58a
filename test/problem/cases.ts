// Tables whose right split and leaks are known. The tests read each once, and the honesty benchmark under many seeds.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { mersenne } from "pure-rand/generator/mersenne";
import { readDataset } from "../../src/problem/index.ts";

type Row = Record<string, string | number>;

export interface Case {
  train: Row[];
  test?: Row[];
  drop?: string[];
  /** The kind of split, then its columns. Random if not given. */
  split?: string;
  leaks?: string[];
}

function dice(seed: number) {
  const generator = mersenne(seed);
  const uniform = () => uniformFloat64(generator);
  const normal = () => Math.sqrt(-2 * Math.log(1 - uniform())) * Math.cos(2 * Math.PI * uniform());
  const below = (count: number) => Math.floor(uniform() * count);
  const shuffled = <T>(items: T[]) =>
    items
      .map((item) => ({ item, place: uniform() }))
      .sort((a, b) => a.place - b.place)
      .map(({ item }) => item);
  return { uniform, normal, below, shuffled };
}

type Dice = ReturnType<typeof dice>;

const many = <T>(count: number, make: (i: number) => T) => Array.from({ length: count }, (_, i) => make(i));
const round = (value: number) => Number(value.toFixed(3));
const day = (i: number) => new Date(Date.UTC(2021, 0, 1 + i)).toISOString().slice(0, 10);
const word = (i: number) =>
  [...(26 + 7 * i).toString(26)].map((digit) => "bcdfghjklmnpqrstvwxzaeiouy"[Number.parseInt(digit, 26)]).join("a");

function sales(
  { normal, below }: Dice,
  days: number,
  trend: number,
  time: (i: number) => Row = (i) => ({ date: day(i) }),
) {
  return many(days, (i) => {
    const [promo, price] = [below(2), round(10 + normal())];
    return { ...time(i), promo, price, y: round(100 + trend * i + 8 * promo - 3 * price + 2 * normal()) };
  });
}

/** Ten rows a customer. `flips` is the share of rows whose label is not the customer's. */
function customers({ normal, uniform, below }: Dice, count: number, key: (i: number) => Row, flips = 0) {
  return many(count, (i) => {
    const [age, income, label] = [18 + below(60), round(50 + 10 * normal()), below(2)];
    return many(10, () => ({
      ...key(i),
      age,
      income,
      spend: round(normal()),
      y: uniform() < flips ? 1 - label : label,
    }));
  }).flat();
}

/** Independent rows with two honest columns. */
function churn({ normal }: Dice, more: (y: number, i: number) => Row, count = 800) {
  return many(count, (i) => {
    const [usage, calls] = [round(normal()), round(normal())];
    const y = Number(usage - calls + 1.5 * normal() > 1);
    return { usage, calls, ...more(y, i), y };
  });
}

function houses({ normal, below }: Dice, name: string, places: number, spell: (i: number) => string | number) {
  const levels = many(places, () => 40 * normal());
  return many(1200, () => {
    const [place, area] = [below(places), round(100 + 20 * normal())];
    return { [name]: spell(place), size: area, y: round(300 + levels[place] + area + 10 * normal()) };
  });
}

function stores(d: Dice, trend: number) {
  return many(30, (store) => {
    const level = 30 * d.normal();
    return sales(d, 80, trend).map((row) => ({ ...row, store_id: store + 1, y: round(row.y + level) }));
  }).flat();
}

function births(d: Dice, name: string) {
  return many(800, () => {
    const [age, bmi] = [18 * 365 + d.below(60 * 365), round(25 + 4 * d.normal())];
    return { [name]: day(-age), bmi, y: round(90 + age / 365 + bmi + 3 * d.normal()) };
  });
}

const held = (rows: Row[], count: number, blank: Row = {}) => ({
  train: rows.slice(0, -count),
  test: rows.slice(-count).map(({ y: _, ...row }) => ({ ...row, ...blank })),
});
const customerId = (i: number) => ({ customer_id: `C${1000 + i}` });
const closed = (d: Dice) => churn(d, (y) => ({ closed_on: y ? day(d.below(700)) : "" }));

/** Under a random split, or with every column, the score of each of these would be false. */
export const MISLEADING: Record<string, (d: Dice) => Case> = {
  "daily sales with a trend": (d) => ({ train: sales(d, 700, 0.2), split: "time date" }),
  "the same, shuffled, with blank dates": (d) => ({
    train: d.shuffled(sales(d, 700, 0.2, (i) => ({ date: i % 25 ? day(i) : "" }))),
    split: "time date",
  }),
  "a trend over years": (d) => ({
    train: d.shuffled(sales(d, 600, 0.1, (i) => ({ year: 2010 + Math.floor(i / 50) }))),
    split: "time year",
  }),
  "a trend over a year and a month column": (d) => ({
    train: sales(d, 720, 0.1, (i) => ({ year: 2020 + Math.floor(i / 360), month: 1 + (Math.floor(i / 30) % 12) })),
    split: "time year month",
  }),
  "a trend over quarters as text": (d) => ({
    train: sales(d, 600, 0.1, (i) => ({ when: `${2018 + Math.floor(i / 120)}-Q${1 + (Math.floor(i / 30) % 4)}` })),
    split: "time when",
  }),
  "a trend over a counter that passes for an id": (d) => ({
    train: sales(d, 500, 0.2, (i) => ({ week_no: i + 1 })).map((row, i) => ({ ...row, visits: round(i + d.normal()) })),
    split: "time week_no",
  }),
  "a trend over a counter with no telling name": (d) => ({
    train: sales(d, 600, 0.1, (i) => ({ lote: Math.floor(i / 5) })),
    split: "time lote",
  }),
  "a trend over Unix time, shuffled": (d) => ({
    train: d.shuffled(sales(d, 500, 0.2, (i) => ({ created_at: 1.6e9 + 3600 * i }))),
    split: "time created_at",
  }),
  "stores with a trend": (d) => ({ train: stores(d, 1), split: "time date" }),
  "a class that drifts": (d) => {
    let level = 0;
    const train = many(1500, (i) => {
      if (i % 30 === 0) level = 3 * d.normal();
      const x = round(d.normal());
      return { date: day(Math.floor(i / 5)), x, y: Number(x + level + d.normal() / 2 > 0) };
    });
    return { train, split: "time date" };
  },
  "a label that belongs to the customer": (d) => ({ train: customers(d, 120, customerId), split: "group customer_id" }),
  "the same, with a number for a key": (d) => ({
    train: d.shuffled(customers(d, 120, (i) => ({ kunde: 5000 + i }))),
    split: "group kunde",
  }),
  "the same, with the key dropped": (d) => ({
    train: customers(d, 120, customerId),
    drop: ["customer_id"],
    split: "group customer_id",
  }),
  "the same, with words for keys and one label in ten flipped": (d) => ({
    train: customers(d, 150, (i) => ({ who: word(i) }), 0.1),
    split: "group who",
  }),
  "the same, with accounts numbered class by class": (d) => ({
    train: customers(d, 100, (account) => ({ account })).map((row, i) => ({ ...row, y: Number(i >= 500) })),
    split: "group account",
  }),
  "two rows to an id": (d) => ({
    train: customers(d, 300, (id) => ({ id })).filter((_, i) => i % 10 < 2),
    split: "group id",
  }),
  "patients with levels of their own": (d) => ({
    train: many(30, (patient) => {
      const level = 10 * d.normal();
      return many(40, () => round(d.normal())).map((dose) => ({
        patient,
        dose,
        y: round(level + 3 * dose + 3 * d.normal()),
      }));
    }).flat(),
    split: "group patient",
  }),
  "a test file of later days": (d) => ({ ...held(sales(d, 500, 0), 60), split: "forecast date" }),
  "a test file of new customers": (d) => ({
    ...held(customers(d, 120, customerId, 0.5), 200),
    split: "group customer_id",
  }),
  "a test file of new towns": (d) => ({
    ...held(
      houses(d, "town", 40, word).sort((a, b) => String(a.town).localeCompare(String(b.town))),
      250,
    ),
    split: "group town",
  }),
  "a date filled in after the outcome": (d) => ({ train: closed(d), leaks: ["closed_on"] }),
  "a reason that half of the leavers give": (d) => ({
    train: churn(d, (y) => ({ reason: y && d.below(2) ? word(d.below(4)) : "" })),
    leaks: ["reason"],
  }),
  "a refund that is 0 until the outcome": (d) => ({
    train: churn(d, (y) => ({ refund: y * (50 + d.below(400)) })),
    leaks: ["refund"],
  }),
  "the target under other names, and with noise": (d) => ({
    train: churn(d, (y) => ({ status: y ? "gone" : "here", score: round(y + d.normal() / 30) })),
    leaks: ["status", "score"],
  }),
  "the number that the class was cut from": (d) => ({
    train: churn(d, (y) => ({ delay: round(15 + (y ? 20 : -10) * (0.01 + Math.abs(d.normal()))) })),
    leaks: ["delay"],
  }),
  "a price with tax": (d) => ({
    train: houses(d, "town", 5, word).map((row) => ({ ...row, gross: round(1.2 * row.y) })),
    leaks: ["gross"],
  }),
  "a column that is empty in the test file": (d) => ({
    ...held(
      churn(d, (y) => ({ duration: round(y + d.normal()) })),
      100,
      { duration: "" },
    ),
    leaks: ["duration"],
  }),
  "a leak beside a trend": (d) => ({
    train: sales(d, 700, 0.2).map((row) => ({ ...row, tax: round(row.y / 5) })),
    split: "time date",
    leaks: ["tax"],
  }),
};

/** These look alike, and nothing should change. */
export const HARMLESS: Record<string, (d: Dice) => Case> = {
  "a date with no drift": (d) => ({ train: sales(d, 700, 0) }),
  "a date of birth": (d) => ({ train: births(d, "date_of_birth") }),
  "a date of birth with no telling name": (d) => ({ train: births(d, "d1") }),
  "the year in which a car was made": (d) => ({
    train: many(900, () => Math.floor(Math.abs(7 * d.normal()))).map((age) => ({
      year: 2020 - age,
      km: round(d.uniform()),
      y: round(30 * 0.85 ** age + d.normal() / 2),
    })),
  }),
  "a notice period": (d) => ({ train: d.shuffled(sales(d, 500, 0.2, (i) => ({ notice_period: i }))) }),
  "a month of the year": (d) => ({ train: d.shuffled(sales(d, 600, 0.2, (i) => ({ month: 1 + Math.floor(i / 50) }))) }),
  "a town": (d) => ({ train: houses(d, "town", 60, word) }),
  "a town with no telling name": (d) => ({ train: houses(d, "ort", 25, word) }),
  "a region's number": (d) => ({ train: houses(d, "region_id", 40, (i) => i) }),
  "stores with no trend": (d) => ({ train: stores(d, 0) }),
  "customers who share nothing": (d) => ({ train: churn(d, (_, i) => customerId(i % 80)) }),
  "a file sorted by its class, with row numbers": (d) => ({
    train: churn(d, () => ({}))
      .sort((a, b) => a.y - b.y)
      .map((row, id) => ({ id, ...row })),
  }),
  "a test file drawn from the same days": (d) => held(d.shuffled(sales(d, 700, 0.2)), 140),
  "a test file drawn from the same customers": (d) => held(d.shuffled(customers(d, 120, customerId)), 200),
  "a test file that goes on numbering the rows": (d) =>
    held(
      churn(d, (_, i) => ({ id: i, n: i })),
      200,
    ),
  "a telling column that the test file has too": (d) => held(closed(d), 100),
  "a mushroom's odour": (d) => ({
    train: churn(
      d,
      (y) => ({ odour: d.uniform() < (y ? 0.03 : 0.8) ? "none" : word(y ? d.below(6) : 6 + d.below(2)) }),
      3000,
    ),
  }),
  "species that one measure sets apart": (d) => ({
    train: many(150, (i) => i % 3).map((y) => ({
      petal: round(7 * y + d.normal()),
      sepal: round(y + d.normal()),
      y: word(y),
    })),
  }),
  "a number that one column nearly settles": (d) => ({
    train: many(600, () => [d.normal(), d.normal()]).map(([a, b]) => ({
      a: round(a),
      b: round(b),
      y: round(10 * a + b),
    })),
  }),
  "blanks that go with the class": (d) => ({
    train: churn(d, (y) => ({ cabin: d.uniform() < (y ? 0.6 : 0.1) ? word(d.below(7)) : "" })),
  }),
};

export function makeCase(name: string, seed: number): Case {
  return { ...MISLEADING, ...HARMLESS }[name](dice(seed));
}

export function writeCase({ train, test, drop }: Case, folder: string) {
  const write = (name: string, rows: Row[]) => {
    writeFileSync(join(folder, name), [Object.keys(rows[0]), ...rows.map(Object.values)].join("\n"));
    return join(folder, name);
  };
  return { data: write("train.csv", train), test: test && write("test.csv", test), target: "y", drop };
}

/** What nightfit made of a case, and what it should have. */
export async function judgeCase(one: Case, folder: string) {
  const dataset = await readDataset(writeCase(one, folder));
  dataset.close();
  const { kind, columns = [] } = dataset.splitting?.split ?? {};
  const accounted = ["y", "id", ...columns, ...dataset.schema.features.map(({ name }) => name)];
  const leaks = Object.keys(one.train[0]).filter((name) => !accounted.includes(name));
  return {
    found: { split: [kind, ...columns].join(" "), leaks },
    right: { split: one.split ?? "random", leaks: one.leaks ?? [] },
  };
}
