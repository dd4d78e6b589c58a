import { chance } from "../../../src/random.ts";

export const day = (step: number) => new Date(Date.UTC(2023, 0, 2 + step)).toISOString().slice(0, 10);
const WEEK = [0.8, 0.9, 0.9, 1, 1.1, 1.5, 1.3];

/** Daily rows of 3 shops and 4 items, which follow the week, a trend and a promotion, with noise of ±5%. */
export function sales(from: number, to: number) {
  return Array.from({ length: 12 * (to - from) }, (_, i) => {
    const [step, shop, item] = [from + Math.floor(i / 12), 1 + (i % 3), i % 4];
    const row = 12 * from + i;
    const promo = Number(chance("promo", row) < 0.2);
    const level = 40 * shop * (1 + item) * (1 + step / 400) * WEEK[step % 7] * (1 + promo / 2);
    const y = Number((level * (0.95 + chance("noise", row) / 10)).toFixed(2));
    return { date: day(step), shop, item: ["tea", "milk", "rice", "salt"][item], promo, y };
  });
}

export const unlabelled = (rows: ReturnType<typeof sales>) => rows.map(({ y: _, ...row }) => row);

export const asCsv = (rows: object[]) => `${[Object.keys(rows[0]), ...rows.map(Object.values)].join("\n")}\n`;
