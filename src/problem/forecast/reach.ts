import type { Database } from "../../data/table/database.ts";
import { plainSql } from "../../data/table/sample.ts";
import type { Feature } from "../../data/table/types.ts";
import { counted } from "../../text.ts";
import { type Forecast, stepsInWords, timeInWords } from "./forecast.ts";

/** Of the rows in the table `unseen` that the score does not speak for. predict.py warns of the same. */
export async function reachWarnings(db: Database, file: string, features: Feature[], forecast: Forecast) {
  const { end, until, horizon } = forecast;
  const index = features.findIndex(({ name }) => name === forecast.time);
  const times = await db.numbers(plainSql(features[index], `f${index}`), "unseen");
  const faults: [(time: number) => boolean, string][] = [
    [Number.isNaN, "no time, so the answers for them are guesses"],
    [
      (time) => time <= end,
      `a time inside the history, which ends at ${timeInWords(forecast, end)}. The model has seen those steps, so its answers are no forecasts`,
    ],
    [
      (time) => time > until,
      `a time beyond the horizon of ${stepsInWords(forecast, horizon)}, which ends at ${timeInWords(forecast, until)}. The score does not hold that far: run again with later history, or a longer --horizon`,
    ],
  ];
  return faults.flatMap(([test, text]) => {
    const { length } = times.filter(test);
    return length > 0 ? `${file} has ${counted(length, "row")} with ${text}.` : [];
  });
}
