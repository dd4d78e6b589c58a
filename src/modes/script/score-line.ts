import { METRICS, type Metric } from "../../task/metric.ts";
import { oneLine, printable } from "../../text.ts";

const VALUE = /^(?:[\w.]+\()?\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)(?![\d]|,\d|\.\d)\s*(%?)/i;

export function scoreTag(metric: Metric): string {
  return `${metric.toUpperCase()}_SCORE`;
}

/** The score that a script printed, or why there is none, in words for the model. */
export function readScore(output: string, metric: Metric): { score: number } | { problem: string } {
  const tag = scoreTag(metric);
  const lines = printable(output.replaceAll("\r", "\n")).split("\n");
  // From the agreed line to looser ones. A quote before the name marks source code, as in a traceback.
  const spellings = [
    new RegExp(`^\\s*${tag}\\s*[:=]\\s*(.*)`),
    new RegExp(`^(?!.*\\btrain)[^'"]*?(?<![a-z_])${tag.replaceAll("_", "[ _-]?")}\\s*[:=]\\s*(.*)`, "i"),
  ];
  for (const spelling of spellings) {
    const printed = lines.findLast((line) => spelling.test(line))?.match(spelling)?.[1];
    if (printed !== undefined) return scoreIn(printed, metric);
  }
  return { problem: `It ended without printing a line \`${tag}: <number>\`.` };
}

function scoreIn(printed: string, metric: Metric): { score: number } | { problem: string } {
  const [, digits, percent] = printed.match(VALUE) ?? [];
  const score = percent ? Number((Number(digits) / 100).toPrecision(15)) : Number(digits);
  const { min, max } = METRICS[metric];
  const said = `It printed \`${scoreTag(metric)}: ${oneLine(printed, 60)}\``;
  if (!Number.isFinite(score)) return { problem: `${said}, which is not one finite number.` };
  if (score < min || score > max) return { problem: `${said}, but ${metric} lies between ${min} and ${max}.` };
  return { score };
}
