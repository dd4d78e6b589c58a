// What the chat is told of the metric, beyond its name.
import type { Share } from "../../data/table/types.ts";
import { fenced } from "../../markdown.ts";
import type { Metric, Scorer } from "./catalog.ts";

const MOST_SOURCE = 6000;

export const LOSS_NAMES: Record<Scorer["loss"], string> = {
  log: "log loss",
  ordinal: "the squared error of the grade",
  squared: "squared error",
  absolute: "absolute error",
  squared_log: "the squared error of log(1 + y)",
  relative: "absolute error as a share of the true value",
  symmetric_relative: "absolute error as a share of the true and predicted values together",
};

/** Paragraphs. The user's file may hold cell values, so it is shown only where those are shared. */
export function metricAdvice(metric: Metric, { loss, top, lopsided, source }: Scorer, share: Share): string[] {
  const own = source !== undefined;
  return [
    own && `${metric} is the user's own scorer. The nearest loss to train for is ${LOSS_NAMES[loss]}.`,
    own && share === "samples" && fenced(source.slice(0, MOST_SOURCE), "python"),
    loss === "ordinal" &&
      "The classes are ordered grades. Only the expected class number under your probabilities counts: the program blends by its squared error, and chooses cut points for it. To fit a regressor, write the module for float `y`, return values, and end it with `from nightfit_lib.grades import as_grades` and `as_grades(globals())`.",
    loss === "absolute" && "Predict the median and not the mean, as a loss on absolute errors does.",
    lopsided && "The program shifts or scales all your values alike, where that scores better.",
    top !== undefined && `The program answers with the ${top} likeliest classes of each row.`,
  ].filter((line) => typeof line === "string");
}
