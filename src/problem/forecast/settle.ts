import { extent } from "../../arrays.ts";
import { settleCategories } from "../../data/table/load.ts";
import type { Feature } from "../../data/table/types.ts";
import { named } from "../../data/table/words.ts";
import { UserFault } from "../../faults.ts";
import type { Column, Table } from "../infer/evidence.ts";
import type { TestFile } from "../infer/test-file.ts";
import type { Labels } from "../labels.ts";
import type { SplitChoice } from "../split-choice.ts";
import type { ProblemOptions } from "../types.ts";
import { backtestSplit } from "./backtests.ts";
import { type Forecast, stepsInWords } from "./forecast.ts";
import { asksForecast, hash, type Panel } from "./panel.ts";
import { hasRoom, measureSeason } from "./seasons.ts";
import { calendarSeasons, stepsAfter, timeAfter } from "./spacing.ts";
import { covariates, findUnknown } from "./unknown.ts";

/** A test file continues the series where these shares of its rows are later, and of a series with a history. */
const CONTINUES = { later: 0.95, known: 0.5 };
/** With fewer series than this, their differences say nothing of the noise. */
const FEWEST_UNITS = 10;

export interface Settled {
  labels: Labels;
  split: SplitChoice;
  /** The columns to leave out, each with the reason. */
  unknown: Map<Column, string>;
}

/** The forecast that the flags ask for, or that the test file's rows call for. */
export async function settleForecast(
  table: Table,
  panel: Panel,
  test: TestFile | null,
  options: ProblemOptions,
): Promise<Settled | undefined> {
  const { time, keys, spacing, end, order, series, count } = panel;
  const asked = asksForecast(options);
  const horizon = options.horizon ?? (test ? await testHorizon(table, panel, test, asked) : undefined);
  if (horizon === undefined) {
    if (!asked) return undefined;
    throw new UserFault("--series needs --horizon, the number of steps to forecast, or a --test file of later rows.");
  }
  const { y, classes } = table.labels;
  const length = extent(order).max + 1;
  const possible = spacing.step === "step" && classes.length === 0 ? measureSeason(y, order) : calendarSeasons(spacing);
  const seasons = possible.filter((season) => hasRoom(season, length, horizon));
  const forecast: Forecast = {
    time: time.feature.name,
    series: keys.map(({ feature }) => feature.name),
    ...spacing,
    horizon,
    seasons,
    season: seasons[0] ?? 1,
    end,
    until: timeAfter(spacing, end, horizon),
  };
  try {
    backtestSplit(y, order, forecast, true);
  } catch (error) {
    if (asked || !(error instanceof UserFault)) throw error;
    return undefined;
  }
  if (horizon > 10 * length) {
    if (!asked) return undefined;
    const [ahead, behind] = [horizon, length].map((steps) => stepsInWords(spacing, steps));
    throw new UserFault(`A horizon of ${ahead} is over ten times the history of ${behind}. Give a shorter --horizon.`);
  }
  const what = `${count.toLocaleString("en")} series for ${stepsInWords(spacing, horizon)}`;
  const why = options.horizon === undefined ? `the test file continues ${what}` : `--horizon asks for ${what}`;
  return {
    labels: { ...table.labels, forecast, order, units: count < FEWEST_UNITS ? series.map(() => 0) : series },
    split: { kind: "forecast", columns: [forecast.time, ...forecast.series], why },
    unknown: await findUnknown(table, panel, horizon, test),
  };
}

/** How many steps the test file reaches past the history, if it continues the series. */
async function testHorizon({ db }: Table, { time, keys, spacing, end }: Panel, test: TestFile, asked: boolean) {
  const [when, ...own] = [time, ...keys].flatMap((column) => test.sql(column) ?? []);
  if (own.length !== keys.length || when === undefined) return undefined;
  const [[later, known, last]] = await db.rows<number[]>(
    `SELECT avg(coalesce(${when} > $1::DOUBLE, false)::DOUBLE),
      avg((${hash(own.map((sql) => ({ sql })))} IN (SELECT ${hash(keys)} FROM train))::DOUBLE), max(${when})::DOUBLE
    FROM unseen`,
    [String(end)],
  );
  const continues = asked ? later > 0 : later >= CONTINUES.later && known >= CONTINUES.known;
  return continues ? Math.max(1, stepsAfter(spacing, end, last)) : undefined;
}

/** Makes categories of the keys that were read as numbers or text, in `features` and in the table `train`. */
export async function keysAsCategories({ db, columns }: Table, { keys }: Panel, features: Feature[]): Promise<void> {
  const [[rows]] = await db.columns<number>(["count(*)"], "train");
  for (const key of keys) {
    const { feature } = key;
    const plain = feature.role === "number" && ["point", "comma"].includes(feature.format) && !feature.unit;
    if (!plain && feature.role !== "text") continue;
    const index = columns.indexOf(key);
    const as = `f${index}`;
    if (plain)
      await db.rows(`ALTER TABLE train ALTER ${as} TYPE VARCHAR USING regexp_replace(${as}::VARCHAR, '\\.0$', '')`);
    const column = { index, as, reading: { role: "category" } as const };
    await settleCategories(db, [column], rows);
    features[index] = { name: feature.name, dense: feature.dense, ...column.reading };
  }
}

/** With no test file to show which columns new rows have, the person must know. */
export function knownAhead(columns: Column[], panel: Panel): string[] {
  const names = covariates(columns, panel).map(({ feature }) => feature.name);
  const text = `The scores take ${named(names, 5)} as known for the whole horizon. Add --drop for any that will not be.`;
  return names.length > 0 ? [text] : [];
}
