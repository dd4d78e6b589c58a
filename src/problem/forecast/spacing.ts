// src/python/candidates/nightfit_lib/spacing.py numbers the times by the same rules.
import { tally } from "../../data/table/words.ts";
import type { Spacing } from "./forecast.ts";

const [HOUR, DAY] = [3_600_000, 86_400_000];
const YEAR = 365.25 * DAY;
/** The longest first. */
const LENGTHS = { week: 7 * DAY, day: DAY, hour: HOUR, minute: 60_000, second: 1000 };
/** The share of the distinct times that must lie on the grid. */
const ON_GRID = 0.98;

const monthNumber = (time: number) => 12 * new Date(time).getUTCFullYear() + new Date(time).getUTCMonth();
/** Since a Monday. */
const dayNumber = (time: number) => Math.floor(time / DAY) + 3;
const weekday = (day: number) => day - 7 * Math.floor(day / 7);
/** A weekend counts as its Friday. */
const businessDay = (day: number) => 5 * Math.floor(day / 7) + Math.min(4, weekday(day));

const gaps = (sorted: number[]) => sorted.slice(1).map((value, i) => Number((value - sorted[i]).toPrecision(12)));

/** The commonest gap, if it is that of half of the times and nearly all lie a whole number of them from the last. */
function commonGap(sorted: number[], slack: (gap: number) => number): number | undefined {
  const [gap, count] = tally(gaps(sorted)).sort((a, b) => b[1] - a[1] || a[0] - b[0])[0] ?? [0, 0];
  if (gap <= 0 || 2 * count < sorted.length - 1) return undefined;
  const last = sorted[sorted.length - 1];
  const fits = (value: number) => Math.abs(value - last - gap * Math.round((value - last) / gap)) <= slack(gap);
  return sorted.filter(fits).length >= ON_GRID * sorted.length ? gap : undefined;
}

/** How these distinct, ascending times are spaced, if evenly. Some may be missing. */
export function findSpacing(times: number[], dates: boolean): Spacing | undefined {
  if (!dates) {
    const every = commonGap(times, (gap) => 1e-6 * gap);
    return every === undefined ? undefined : { step: "step", every };
  }
  // Daylight saving moves a day's start by an hour.
  const gap = commonGap(times, (one) => (one >= DAY ? HOUR : 0));
  const months = gap !== undefined && gap % LENGTHS.week === 0 ? undefined : commonGap(times.map(monthNumber), () => 0);
  if (months !== undefined && gaps(times).every((one) => one >= 25 * DAY)) return { step: "month", every: months };
  if (gap === undefined) return undefined;
  if (gap === DAY && times.length >= 10 && times.every((time) => weekday(dayNumber(time)) < 5)) {
    return { step: "business day", every: 1 };
  }
  const units = Object.keys(LENGTHS) as (keyof typeof LENGTHS)[];
  const step = units.find((unit) => gap % LENGTHS[unit] === 0) ?? "second";
  return { step, every: gap / LENGTHS[step] };
}

/** How many steps `time` lies after `from`. */
export function stepsAfter({ step, every }: Spacing, from: number, time: number): number {
  if (step === "business day") return businessDay(dayNumber(time)) - businessDay(dayNumber(from));
  const apart = step === "month" ? monthNumber(time) - monthNumber(from) : time - from;
  return Math.round(apart / every / (step === "month" || step === "step" ? 1 : LENGTHS[step])) + 0;
}

/** The time so many steps after `from`. For months it is the last day of one. */
export function timeAfter({ step, every }: Spacing, from: number, steps: number): number {
  if (step === "step") return from + steps * every;
  if (step === "month") {
    const date = new Date(from);
    return date.setUTCMonth(date.getUTCMonth() + steps * every + 1, 0);
  }
  if (step !== "business day") return from + steps * every * LENGTHS[step];
  const to = businessDay(dayNumber(from)) + steps;
  return from + DAY * (to + 2 * Math.floor(to / 5) - dayNumber(from));
}

/** The day, the week and the year, in steps. */
export function calendarSeasons({ step, every }: Spacing): number[] {
  if (step === "step") return [];
  if (step === "business day") return [5, 261];
  const length = every * (step === "month" ? YEAR / 12 : LENGTHS[step]);
  const year = step === "month" ? YEAR / length : Math.round(YEAR / length);
  return [DAY / length, LENGTHS.week / length, year].filter((season) => season >= 2 && Number.isInteger(season));
}
