import { isUtf8 } from "node:buffer";
import { firstBytes } from "../../data/table/text-file.ts";
import { quoted } from "../../data/table/words.ts";
import { oneLine, printable } from "../../text.ts";
import { type Metric, metricInGoal } from "../metric.ts";
import { lackingMetric } from "../metrics/lacking.ts";
import { Doubt } from "./doubt.ts";

/** A saved web page is mostly not its text. */
const MOST_BYTES = 2_000_000;

export async function readDescription(files: string[]): Promise<string> {
  const texts = files.map(async (file) => {
    const bytes = await firstBytes(file, MOST_BYTES);
    const western = bytes.length < MOST_BYTES && !isUtf8(bytes);
    const encoding = bytes[0] === 0xff && bytes[1] === 0xfe ? "utf-16le" : western ? "windows-1252" : "utf-8";
    const text = new TextDecoder(encoding).decode(bytes);
    if (!/\.html?$/i.test(file)) return text;
    const turndown = new (await import("turndown")).default({ headingStyle: "atx" });
    turndown.escape = (plain) => plain;
    turndown.addRule("pictures", { filter: "img", replacement: () => "" });
    return turndown.remove(["script", "style", "nav"]).turndown(text);
  });
  return printable((await Promise.all(texts)).join("\n\n")).trim();
}

export function sentences(text: string): string[] {
  const plain = text.replace(/\]\([^)\s]*\)|[[*]/g, "");
  return plain.split(/(?<=[.!?])\s+|\n\s*\n|\n(?=\s*[#-])|(?<=^#.{0,200})\n/m).map((one) => oneLine(one, 1000));
}

const DECLARES =
  /\b(evaluated|scored|judged|ranked|assessed) (on|by|using|with|according|based|via|as)\b|\b(metric|the score|your score|evaluation|scoring)( [\w-]+){0,4}( is\b| will be\b|:)/i;
const SECTION = /^[#*\s]{0,8}(?:evaluation|metrics?|scoring)\b[^\n.]{0,20}\n((?:(?!^#)[\s\S]){0,1500})/gim;
/** Words that make another metric of a known one, and the phrases in which they do not. */
const VARIANT = /\b(weight(ed|s)?|normali[sz]ed|micro|scaled|partial|top[- ]?\d+|per[- ](group|user)|log(arithm)?s? of)\b/i;
const USUAL = /quadratic(ally)?[- ]weight(ed|s)|normali[sz]ed gini/gi;

const metricsIn = (sentence: string): Metric[] => [
  ...new Set((["binary", "multiclass", "regression"] as const).flatMap((kind) => metricInGoal(sentence, kind) ?? [])),
];

export const namesMetric = (text: string): boolean => metricsIn(text).length > 0;

/**
 * The sentence that names the description's metric, and the metric if that does not depend on the kind of target.
 * Undefined where nothing is said of one. `weighted`: the rows have been given weights.
 */
export function findMetric(text: string, file: string, weighted: boolean): { says: string; metric?: Metric } | undefined {
  const all = sentences(text);
  const declared = all.filter((sentence) => DECLARES.test(sentence));
  const section = [...text.matchAll(SECTION)].flatMap(([, body]) => sentences(body)).filter(Boolean);
  const spoken = declared.length + section.length > 0 ? [] : all.filter((one) => metricInGoal(one) ?? lackingMetric(one));
  const naming = [declared, section, spoken].map((some) => some.filter(namesMetric)).find(({ length }) => length > 0);
  const own = "--metric FILE.py for a scorer of your own";
  if (!naming) {
    const says = [...declared, ...section, ...spoken].find(lackingMetric) ?? declared[0] ?? section[0];
    if (says === undefined) return undefined;
    const question = `${file} names no metric that nightfit knows: ${quoted(says, 160)}`;
    throw new Doubt(question, "metric", [], `Add ${own}, or --metric NAME for the nearest.`);
  }
  // Accuracy is also everyday speech.
  const precise = naming.filter((sentence) => metricsIn(sentence).join() !== "accuracy");
  const meant = precise.length > 0 ? precise : naming;
  const [says, metrics] = [meant[0], metricsIn(meant[0])];
  const choices = [...new Set(meant.flatMap(metricsIn))];
  if (meant.some((sentence) => !metricsIn(sentence).some((metric) => metrics.includes(metric)))) {
    throw new Doubt(`${file} names several metrics.`, "metric", choices, `Add --metric ${choices.join(" or ")}.`);
  }
  const rest = says.replace(USUAL, "quadratic").replace(weighted ? /weight(ed|s)?|\bw(?=mae|rmsl?e)/gi : /^/, "");
  const variant = lackingMetric(rest) ?? VARIANT.exec(rest.replace(metrics.includes("rmsle") ? /log\w* of/gi : "", ""))?.[0];
  if (variant) {
    const nearest = `--metric ${metrics[0]}${/^weight/i.test(variant) ? " with --weight COL" : ""}`;
    const question = `The metric of ${file} is not plain ${metrics[0]}: ${quoted(says, 160)}`;
    throw new Doubt(question, "metric", metrics, `Add ${own}, or ${nearest}.`);
  }
  return { says, metric: metrics.length === 1 ? metrics[0] : undefined };
}
