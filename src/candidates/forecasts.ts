import type { Params } from "../journal/events.ts";
import type { Family } from "./script.ts";
import type { Candidate, Shape } from "./shape.ts";

/** The labelled cells of its backtests that the trees learn from. */
const TREE_CELLS = 300_000;
/** `each` is the seconds on one core for a series' 16 steps, read or forecast. */
const PRETRAINED = [
  { name: "Chronos-2", model: "amazon/chronos-2", worth: 6, each: 0.008 },
  { name: "Chronos-Bolt", model: "amazon/chronos-bolt-small", worth: 2, each: 0.002 },
];
const LOAD_SECONDS = 8;
const STEPS_READ = 1024;
/** What a table's candidate is still worth. It knows no lags, so it has little to add but the other columns. */
const PLAIN = { withCovariates: 0.3, without: 0.1 };

/** A forecast's own candidates, the quick one first, and then the `plain` ones of a table. */
export function withForecasters(shape: Shape, plain: Candidate[]): Candidate[] {
  const { forecast, rows, roles, classes } = shape;
  if (!forecast || classes > 0) return plain;
  const { steps, horizon, keys } = forecast;
  const covariates = roles.length - keys - 1;
  const reading = 0.02 + 4e-7 * rows;
  const seasons = 0.01 + 3e-7 * rows;
  const backtests = reading + seasons * Math.max(7, Math.min(41, 12e6 / rows));
  // These read every row, however little time there is.
  const whole = (family: Family, idea: string, worth: number, seconds: number, params: Params = {}): Candidate => ({
    ...{ family, idea, params, worth },
    ...{ rows, fit: () => seconds, settle: 0 },
  });
  const trees = (idea: string, worth: number, effort: number, params: Params): Candidate => ({
    ...whole("lag_trees", `LightGBM on lags and the calendar, ${idea}`, worth, 0, params),
    rows: TREE_CELLS,
    fit: (cells) => backtests + effort * (0.2 + 1e-6 * cells * (40 + 2 * covariates)),
  });
  const patches = ((rows / steps) * (Math.min(steps, STEPS_READ) + horizon + 32)) / 16;
  const share = covariates > 0 ? PLAIN.withCovariates : PLAIN.without;
  return [
    whole("seasonal_naive", "Seasonal naive", 1, reading),
    whole("smoothed_seasons", "Smoothed seasons, with a level and a trend", 20, backtests),
    whole("exponential_smoothing", "ETS with a damped trend", 3, reading + 2 * seasons),
    whole("exponential_smoothing", "The Theta method", 3, reading + 2 * seasons, { theta: true }),
    trees("shallow", 20, 1, {}),
    trees("deep", 4, 2, { num_leaves: 127, min_data_in_leaf: 40, learning_rate: 0.05, shift: 0.3 }),
    ...PRETRAINED.map(
      ({ name, model, worth, each }): Candidate => ({
        ...whole("chronos_forecasts", `${name}, pretrained`, worth, LOAD_SECONDS + each * patches, { name: model }),
        needs: "chronos-forecasting",
      }),
    ),
    ...plain.map((candidate) => ({ ...candidate, worth: share * candidate.worth })),
  ];
}
