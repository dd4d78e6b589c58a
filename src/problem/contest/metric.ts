// The metric that a contest's description names, or that the shape of its sample suggests.
import { basename } from "node:path";
import { findName } from "../../data/table/names.ts";
import { quoted } from "../../data/table/words.ts";
import { builtIn, type Metric, metricInGoal } from "../metrics/catalog.ts";
import { unsupportedMetric } from "../metrics/unsupported.ts";
import { sentences } from "./description.ts";
import { Doubt } from "./doubt.ts";
import { askedFor, cellsOf, hasFractions } from "./glance.ts";
import type { Tables } from "./tables.ts";

export interface Scoring {
  /** Undefined where it depends on the kind of target. `scoring` then has the words that name it. */
  metric?: Metric;
  scoring: string;
  /** For the person. */
  why: string;
}

const DECLARES =
  /\b(evaluated|scored|judged|ranked|assessed) (on|by|using|with|according|based|via|as)\b|\b(metric|the score|your score|evaluation|scoring)( [\w-]+){0,4}( is\b| will be\b|:)/i;
const SECTION = /^[#*\s]{0,8}(?:evaluation|metrics?|scoring)\b[^\n.]{0,20}\n((?:(?!^#)[\s\S]){0,1500})/gim;
/** Words that make another metric of a known one, and the phrases in which they do not. */
const VARIANT =
  /\b(weight(ed|s)?|normali[sz]ed|micro|scaled|partial|top[- ]?\d+|per[- ](group|user)|log(arithm)?s? of)\b/i;
const USUAL = /quadratic(ally)?[- ]weight(ed|s)|normali[sz]ed gini/gi;
const OWN = "--metric FILE.py for a scorer of your own";

const metricsIn = (sentence: string): Metric[] => [
  ...new Set((["binary", "multiclass", "regression"] as const).flatMap((kind) => metricInGoal(sentence, kind) ?? [])),
];

export const namesMetric = (text: string): boolean => metricsIn(text).length > 0;

/** Undefined where nothing is said of a metric. `weighted`: the rows have been given weights. */
export function metricOfDescription(text: string, file: string, weighted: boolean): Scoring | undefined {
  const all = sentences(text);
  const declared = all.filter((sentence) => DECLARES.test(sentence));
  const section = [...text.matchAll(SECTION)].flatMap(([, body]) => sentences(body)).filter(Boolean);
  const spoken =
    declared.length + section.length > 0 ? [] : all.filter((one) => metricInGoal(one) ?? unsupportedMetric(one));
  const naming = [declared, section, spoken]
    .map((some) => some.filter((one) => namesMetric(one) || unsupportedMetric(one)))
    .find(({ length }) => length > 0);
  // Some names, such as accuracy, are also everyday speech.
  const precise = naming?.filter(
    (sentence) => unsupportedMetric(sentence) || metricsIn(sentence).some((metric) => !builtIn(metric).everyday),
  );
  const meant = precise?.length ? precise : (naming ?? [...declared, ...section].slice(0, 1));
  if (meant.length === 0) return undefined;
  const [says, metrics] = [meant[0], metricsIn(meant[0])];
  if (metrics.length === 0) {
    const question = `${file} names no metric that nightfit knows: ${quoted(says, 160)}`;
    throw new Doubt(question, "metric", [], `Add ${OWN}, or --metric NAME for the nearest.`);
  }
  const choices = [...new Set(meant.flatMap(metricsIn))];
  if (meant.some((one) => namesMetric(one) && !metricsIn(one).some((metric) => metrics.includes(metric)))) {
    throw new Doubt(`${file} names several metrics.`, "metric", choices, `Add --metric ${choices.join(" or ")}.`);
  }
  let rest = says.replace(USUAL, "quadratic");
  if (weighted) rest = rest.replace(/weight(ed|s)?|\bw(?=mae|rmsl?e)/gi, "");
  if (builtIn(metrics[0]).loss === "squared_log") rest = rest.replace(/log\w* of/gi, "");
  const variant = unsupportedMetric(rest) ?? VARIANT.exec(rest)?.[0];
  if (variant) {
    const nearest = `--metric ${metrics[0]}${/^weight/i.test(variant) ? " with --weight COL" : ""}`;
    const question = `The metric of ${file} is not plain ${metrics[0]}: ${quoted(says, 160)}`;
    throw new Doubt(question, "metric", metrics, `Add ${OWN}, or ${nearest}.`);
  }
  const why = `The metric is from ${quoted(says, 120)}`;
  return { metric: metrics.length === 1 ? metrics[0] : undefined, scoring: says, why };
}

export function metricOfSample({ sample, test, train, labels = train }: Tables, targets: string[]): Scoring {
  if (!sample) return { scoring: "", why: "" };
  const why = "Nothing names a metric, so the sample's shape suggests one; --metric changes it.";
  const by = (scoring: string) => ({ scoring, why });
  const asked = askedFor(sample, test);
  if (asked.length > targets.length) return by("log loss");
  const shown = cellsOf(sample, asked[0] ?? "");
  const values = targets.map((name) => (labels ? cellsOf(labels, name) : []));
  const flags =
    labels && values.every((cells) => cells.length > 0 && cells.every(([cell]) => /^[01](\.0)?$/.test(cell)));
  if (flags && targets.length > 1) {
    const columns = targets.map((name) => labels.columns[findName(labels.names, name)]);
    const oneClass = columns[0].every((_, row) => columns.filter((cells) => Number(cells[row]) === 1).length === 1);
    return by(oneClass ? "log loss" : "auc");
  }
  if (hasFractions(shown)) return by(values[0].length > 2 ? "rmse" : "auc");
  if (!flags || shown.length > 1) return by("accuracy");
  const question = `Nothing names a metric, and ${basename(sample.file)} could stand for labels or for probabilities.`;
  const fix = "Add --metric, such as roc_auc or log_loss for probabilities, or accuracy or f1 for labels.";
  throw new Doubt(question, "metric", ["roc_auc", "log_loss", "accuracy", "f1"], fix);
}
