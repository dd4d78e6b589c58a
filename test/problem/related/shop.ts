import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "../../support/basics.ts";

export function folderOf(files) {
  const folder = scratch();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  return folder;
}

export const table = (rows) => [Object.keys(rows[0]), ...rows.map(Object.values)].map((row) => `${row}\n`).join("");
export const day = (days) => new Date(Date.UTC(2024, 0, 1 + days)).toISOString().slice(0, 10);

/** Customers, each judged on a day of their own, and their orders before that day, on it and after it. */
export function shop(count = 120, seed = 1) {
  let state = seed;
  const random = (below) => {
    state = (state * 48271) % 2147483647;
    return state % below;
  };
  const customers = Array.from({ length: count }, (_, i) => ({
    customer_id: 1000 + i,
    date: day(150 + random(60)),
    store: `S${random(6)}`,
    y: random(2),
  }));
  const orders = customers.flatMap(({ customer_id, date, y }) =>
    Array.from({ length: random(7) + 2 * y }, (_, i) => ({
      customer_id,
      date: i === 2 ? date : day(random(300)),
      kind: ["food", "toys", "it's"][random(3)],
      amount: 1 + random(90),
    })),
  );
  const stores = Array.from({ length: 6 }, (_, i) => ({
    store: `S${i}`,
    size: 100 + 7 * i,
    region: "NS"[i % 2].repeat(3),
  }));
  return { customers, orders, stores };
}

export const unlabelled = (rows) => rows.map(({ y, ...row }) => row);
