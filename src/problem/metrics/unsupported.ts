import { metricNamed } from "./catalog.ts";

const KNOWN =
  "f ?1|f ?score|accuracy|auc|roc|log(?:arithmic)? ?loss|r?msl?e|s?mape|mae|(?:root )?mean (?:absolute|squared?)";
const UNSUPPORTED = new RegExp(
  `\\b(${[
    `(?:weighted|normali[sz]ed|micro(?: averaged?)?|partial) (?:(?:multi ?class|mean) )?(?:${KNOWN})(?: \\w+ error| error)?`,
    "balanced log(?:arithmic)? ?loss|w(?:mae|r?msl?e|rmsse|m?ape)|n(?:rmse|wrmsle)|rmspe|rmsse|mase|medae|crps|ndcg",
    "root mean squared? (?:percent(?:age)?|scaled) error|mean absolute scaled error|median absolute error",
    "(?:pinball|quantile) loss|brier score|ranked probability score|concordance index|discounted cumulative gain",
    "(?:spearman|pearson|kendall)(?: ?s)?(?: rank)? (?:correlation|rho|tau|r)|(?:dice|jaccard) (?:coefficient|score|index)",
    "f ?(?:2|0 5|beta) (?:score|measure)|(?<!quadratic(?:ally)? (?:weighted )?)cohen ?s? kappa(?! (?:score )?with quadratic)",
  ].join("|")})\\b`,
);

/** The words in which a text names a metric that is not built in, such as "weighted mean absolute error". */
export function unsupportedMetric(text: string): string | undefined {
  const words = UNSUPPORTED.exec(text.toLowerCase().replace(/[^a-z\d]+/g, " "))?.[1];
  return words && !metricNamed(words) ? words : undefined;
}
