import { extent } from "../arrays.ts";
import type { Params } from "../journal/events.ts";
import { type Evaluation, foldRows } from "../problem/scoring/index.ts";
import type { Family } from "./families.ts";
import type { Candidate, Shape } from "./shape.ts";

/** The trees learn from backtests of their own, so a fit needs this many times a season to learn with it. */
const TREE_SEASONS = 1.25;
/** Chronos' seconds on one core: to load, and for each 16 steps of a series, of which it reads so many. */
const CHRONOS = { load: 10, patch: 0.004, steps: 1024 };
/** What a table's candidate is still worth. It knows no lags, so it has little to add but the other columns. */
const PLAIN = { withCovariates: 0.3, without: 0.1 };

export function forecastShape({ labels: { forecast, order }, split }: Evaluation): Shape["forecast"] {
  if (!forecast || !order) return undefined;
  const trained = extent(foldRows(split, split.folds - 1).train.map((row) => order[row])).max + 1;
  return { ...forecast, steps: extent(order).max + 1, trained };
}

/** A forecast's own candidates, the quick one first, and then the `plain` ones of a table. */
export function withForecasters(shape: Shape, plain: Candidate[]): Candidate[] {
  const { forecast, rows, roles, classes } = shape;
  if (!forecast || classes > 0) return plain;
  const { steps, trained, horizon, series } = forecast;
  const covariates = roles.length - series.length - 1;
  const reading = 0.02 + 4e-7 * rows;
  const smoothing = 0.01 + 3e-7 * rows;
  const backtests = reading + smoothing * Math.max(7, Math.min(41, 12e6 / rows));
  // These read every row, however little time there is.
  const whole = (family: Family, idea: string, worth: number, seconds: number, params: Params = {}): Candidate => ({
    ...{ family, idea, params, worth },
    ...{ rows, fit: () => seconds, settle: 0 },
  });

  // Trees that no window can try would be delivered unseen. They may do without the longest season, but not all.
  const seasons = forecast.seasons.filter((season) => TREE_SEASONS * season <= trained);
  const trees = (idea: string, worth: number, cells: number, params: Params): Candidate[] => {
    if (seasons.length === 0 && forecast.seasons.length > 0) return [];
    const seconds = backtests + 0.2 + 1e-6 * Math.min(cells, 10 * rows) * (40 + 2 * covariates);
    const name = `LightGBM on lags and the calendar, ${idea}`;
    return [whole("lag_trees", name, worth, seconds, { ...params, cells, seasons })];
  };
  const patches = ((rows / steps) * (Math.min(steps, CHRONOS.steps) + horizon + 32)) / 16;
  const chronos = whole("chronos_forecasts", "Chronos-2, pretrained", 6, CHRONOS.load + CHRONOS.patch * patches);
  const share = covariates > 0 ? PLAIN.withCovariates : PLAIN.without;
  return [
    whole("seasonal_naive", "Seasonal naive", 1, reading),
    whole("smoothed_seasons", "Smoothed seasons, with a level and a trend", 20, backtests),
    whole("exponential_smoothing", "ETS with a damped trend", 10, reading + 2 * smoothing),
    whole("exponential_smoothing", "ETS, wary of a season seen once", 5, reading + 2 * smoothing, { trust: 0.25 }),
    whole("exponential_smoothing", "The Theta method", 5, reading + 2 * smoothing, { theta: true }),
    ...trees("shallow", 10, 100_000, {}),
    ...trees("deep", 4, 400_000, { num_leaves: 127, min_data_in_leaf: 40, shift: 0.3 }),
    { ...chronos, needs: "chronos-forecasting" },
    ...plain.map((candidate) => ({ ...candidate, worth: share * candidate.worth })),
  ];
}
