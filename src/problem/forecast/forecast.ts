import { moment } from "../../data/table/sample.ts";
import { named, quoted } from "../../data/table/words.ts";
import { counted } from "../../text.ts";

/** The distance from one time of a series to the next: `every` so many of `step`. A bare `step` is a number's. */
export interface Spacing {
  step: "second" | "minute" | "hour" | "day" | "business day" | "week" | "month" | "step";
  every: number;
}

/** What is forecast, decided once. Scripts get it as `context.forecast`. */
export interface Forecast extends Spacing {
  time: string;
  /** The columns that tell the series apart. None for a single series. */
  series: string[];
  /** In steps, as the seasons are. */
  horizon: number;
  /** Those that the history is long enough for, the shortest first. `season` is that one, or 1. */
  seasons: number[];
  season: number;
  /** The last labelled time, and the last within the horizon; dates in milliseconds. These two tell of cells. */
  end: number;
  until: number;
}

export function stepsInWords({ step, every }: Spacing, steps: number): string {
  return counted(step === "step" ? steps : steps * every, step);
}

/** For the chat. It tells of no cell. */
export function describeForecast(forecast: Forecast): string {
  const { time, series, horizon, seasons } = forecast;
  const which = series.length > 0 ? `There is a series for each ${named(series)}` : "The rows are one series";
  const apart = forecast.step === "step" ? "evenly spaced" : `${stepsInWords(forecast, 1)} apart`;
  const repeats = seasons.length > 0 ? `It may have seasons of ${seasons.join(" and ")} steps.` : "No season is known.";
  return `${which}, with steps ${apart} in ${quoted(time)}. The horizon is ${counted(horizon, "step")}. ${repeats}`;
}

export function timeInWords({ step }: Spacing, time: number): string {
  return step === "step" ? String(time) : moment(time);
}
