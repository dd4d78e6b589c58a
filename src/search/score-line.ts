import { builtIn, METRIC_NAMES, type Metric } from "../problem/metrics/catalog.ts";
import { oneLine, printable } from "../text.ts";

const VALUE = /^(?:[\w.]+\()?\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)(?![\d]|,\d|\.\d)\s*(%?)/i;

export function scoreTag(metric: Metric | undefined): string {
  return `${metric?.toUpperCase() ?? "<METRIC>"}_SCORE`;
}

type Reported = { score: number; metric: Metric } | { problem: string };

/** The score that a script printed, or why there is none, in words for the model. With no `metric`, any will do. */
export function readScore(output: string, metric: Metric | undefined): Reported {
  const allowed = metric ? [metric] : METRIC_NAMES;
  const lines = printable(output.replaceAll("\r", "\n")).split("\n");
  // From the agreed line to looser ones. A quote before the name marks source code, as in a traceback.
  const spellings = [
    (tag: string) => new RegExp(`^\\s*${tag}\\s*[:=]\\s*(.*)`),
    (tag: string) =>
      new RegExp(`^(?!.*\\btrain)[^'"]*?(?<![a-z_])${tag.replaceAll("_", "[ _-]?")}\\s*[:=]\\s*(.*)`, "i"),
  ];
  for (const spelling of spellings) {
    const patterns = allowed.map((one) => [one, spelling(scoreTag(one))] as const);
    for (const line of lines.toReversed()) {
      for (const [one, pattern] of patterns) {
        const printed = line.match(pattern)?.[1];
        if (printed !== undefined) return scoreIn(printed, one);
      }
    }
  }
  const choice = metric ? "" : `, for one of ${METRIC_NAMES.join(", ")}`;
  return { problem: `It ended without printing a line \`${scoreTag(metric)}: <number>\`${choice}.` };
}

function scoreIn(printed: string, metric: Metric): Reported {
  const [, digits, percent] = printed.match(VALUE) ?? [];
  const score = percent ? Number((Number(digits) / 100).toPrecision(15)) : Number(digits);
  const { min, max } = builtIn(metric);
  const said = `It printed \`${scoreTag(metric)}: ${oneLine(printed, 60)}\``;
  if (!Number.isFinite(score)) return { problem: `${said}, which is not one finite number.` };
  if (score < min || score > max) return { problem: `${said}, but ${metric} lies between ${min} and ${max}.` };
  return { score, metric };
}
