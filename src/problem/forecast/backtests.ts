import { extent } from "../../arrays.ts";
import { UserFault } from "../../faults.ts";
import { counted } from "../../text.ts";
import { ALWAYS, SEALED, type Split } from "../scoring/split.ts";
import { type Forecast, stepsInWords } from "./forecast.ts";

/** Small windows are many, until they hold `rows` together. A table of over `large` rows has the `fewest`. */
const WINDOWS = { fewest: 2, usual: 4, most: 12, rows: 300, large: 2_000_000 };
/** A window is made longer than the horizon rather than hold fewer rows. */
const FEWEST_ROWS = 5;
/** Where two whole windows do not fit, the sealed one may take this share of the room. */
const SEALED_SHARE = 0.75;

/**
 * Windows as long as the horizon, back to back up to the last labelled step, each trained on all that came before.
 * The first keeps the longest season and a third of the history before it, or it would choose models for data that
 * has no season. What does not fit is cut: first the number of windows, then their length.
 */
export function backtestSplit(y: Float64Array, order: Int32Array, forecast: Forecast, sealed: boolean): Split {
  const { horizon, seasons } = forecast;
  const length = extent(order).max + 1;
  const rowsAt = new Int32Array(length);
  for (const step of order) rowsAt[step]++;
  const steps = (count: number) => stepsInWords(forecast, count);
  const longest = seasons.at(-1) ?? 0;
  const kept = Math.max(longest, Math.ceil(length / 3), 2);
  const room = length - kept;
  const whole = Math.max(horizon, Math.ceil((FEWEST_ROWS * length) / y.length));
  const last = sealed ? Math.min(whole, Math.floor(SEALED_SHARE * room)) : 0;
  const each = Math.min(whole, room - last);
  const small = Math.min(WINDOWS.most, Math.ceil((WINDOWS.rows * length) / y.length / whole));
  const wanted = y.length > WINDOWS.large ? WINDOWS.fewest : Math.max(WINDOWS.usual, small);

  const starts: number[] = [];
  const before = (step: number) => rowsAt.findLastIndex((rows, at) => at < step && rows > 0) + 1;
  // A gap in the data is no window.
  for (let start = before(length - last) - each; each > 0 && starts.length < wanted; start = before(start) - each) {
    if (start < (starts.length === 0 ? 1 : kept)) break;
    starts.unshift(start);
  }
  const partAt = new Int8Array(length).fill(ALWAYS);
  for (const [window, start] of starts.entries()) partAt.fill(window, start);
  partAt.fill(SEALED, length - last);
  const fold = new Int8Array(y.length).map((_, row) => partAt[order[row]]);
  const history = y.filter((_, row) => fold[row] === ALWAYS);
  if (starts.length === 0 || y.length < 2 * FEWEST_ROWS || history.every((value) => value === history[0])) {
    throw new UserFault(
      `${counted(y.length, "row")} over ${steps(length)} leave no backtest with a varied target before it. Give a longer history.`,
    );
  }

  const windows = `${counted(starts.length, "window")} of ${steps(each)}${last > 0 ? ` and a sealed one of ${steps(last)}` : ""}`;
  const cut =
    `The history of ${steps(length)} has room for only ${windows}, after ${steps(kept)} to train on` +
    `${kept === longest ? ", which is one season" : ""}. So models are ${last > 0 && last < horizon ? "chosen and scored" : "chosen"} ` +
    `on nearer steps than the horizon of ${steps(horizon)}.`;
  const longer = `A backtest as long as the horizon would hold under ${FEWEST_ROWS} rows, so there ${starts.length === 1 ? "is" : "are"} ${windows}. Scores are for steps that far ahead.`;
  const warnings = each < horizon ? [cut] : each > horizon ? [longer] : [];
  return { fold, folds: starts.length, forward: true, rare: [], warnings };
}

/** For the chat, whose model may need a season that no backtest shows. It tells of no cell. */
export function backtestsInWords({ fold, folds }: Split, order: Int32Array): string {
  const { min, max } = extent(order.filter((_, row) => fold[row] >= 0 && fold[row] < folds));
  const all = extent(order).max + 1;
  return `Your scores come from steps ${min + 1} to ${max + 1} of the history, in ${counted(folds, "backtest")}. The delivered model is fitted on all ${all} steps, and forecasts those after them.`;
}
