// The report's sections on the delivered model: where it errs, and what it goes by.
import type { VNode } from "preact";
import { sum } from "../../arrays.ts";
import type { Insights } from "../../deliver/insights.ts";
import { counted, figure, oneLine, printable } from "../../text.ts";
import { Bars, Card } from "../web/parts.tsx";
import type { ChartSpec } from "../web/view.ts";

const MOST_CLASSES = 12;
const MOST_FEATURES = 15;
const UNMEASURED = "They were not measured: the finish had no time left for it, or there is only one column.";

const named = (text: string): string => oneLine(printable(text), 60);

/** It stays hidden until `drawAll` draws it. */
export function Plot({ spec, label }: { spec: ChartSpec; label: string }): VNode {
  return (
    <>
      <div class="chart" hidden>
        <canvas role="img" aria-label={label} data-chart={JSON.stringify(spec)} />
      </div>
      <noscript class="note">This chart needs a browser that runs scripts.</noscript>
    </>
  );
}

export function Errors({ insights }: { insights: Insights }): VNode {
  const { rows, classes, confusion, curves = [], residuals = [] } = insights;
  const labelled = curves.map(({ label, points }) => ({ label: named(label), points }));
  const whose = curves.length === 1 ? `the class “${labelled[0].label}”` : "each class against the rest";
  return (
    <div class="pair">
      {classes && confusion && <Confusion classes={classes.map(named)} counts={confusion} rows={rows} />}
      {curves.length > 0 && (
        <Card title="Precision and recall" note={`For ${whose} on the ${rows} rows, as the threshold moves.`}>
          <Plot spec={{ kind: "curves", curves: labelled }} label="Precision against recall" />
        </Card>
      )}
      {residuals.length > 0 && (
        <Card
          title="Residuals"
          note={`For ${counted(residuals.length, `${rows} row`)}. Above the line, the prediction was too low.`}
        >
          <Plot spec={{ kind: "residuals", points: residuals }} label="Residuals against predictions" />
        </Card>
      )}
    </div>
  );
}

function Confusion({ classes, counts, rows }: { classes: string[]; counts: number[][]; rows: string }): VNode {
  const totals = counts.map(sum);
  const all = [...classes.keys()];
  const kept = all.toSorted((a, b) => totals[b] - totals[a]).slice(0, MOST_CLASSES);
  const rest = all.filter((index) => !kept.includes(index));
  const shown = all.filter((index) => kept.includes(index));
  const right = sum(all.map((index) => counts[index][index]));
  const notes = [
    `It got ${right} of ${counted(sum(totals), `${rows} row`)} right.`,
    rest.length > 0 ? `These are the ${MOST_CLASSES} commonest of ${all.length} classes.` : "",
  ];
  const cell = (count: number, actual: number, hit: boolean): VNode => {
    const strength = Math.round((50 * count) / Math.max(1, totals[actual]));
    const background = `color-mix(in srgb, var(--${hit ? "accent" : "bad"}) ${strength}%, var(--well))`;
    return (
      <td class={count === 0 ? "note" : undefined} style={{ background }}>
        {count}
      </td>
    );
  };
  return (
    <Card title="Confusion matrix" note={notes.join(" ")}>
      <div class="scroll">
        <table class={shown.length > 4 ? "matrix dense" : "matrix"}>
          <thead>
            <tr>
              <td class="note corner">actual ↓ predicted →</td>
              {[...shown.map((index) => classes[index]), ...(rest.length > 0 ? ["others"] : [])].map((name) => (
                <th key={name} scope="col">
                  <span>{name}</span>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map((actual) => (
              <tr key={actual}>
                <th scope="row">{classes[actual]}</th>
                {shown.map((predicted) => cell(counts[actual][predicted], actual, actual === predicted))}
                {rest.length > 0 && cell(sum(rest.map((predicted) => counts[actual][predicted])), actual, false)}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </Card>
  );
}

export function Features({ insights: { features }, metric }: { insights: Insights; metric: string }): VNode {
  const bars = features
    .slice(0, MOST_FEATURES)
    .map(({ name, importance }) => ({ label: named(name), value: importance, text: figure(importance) }));
  const notes = [
    `How much ${metric} worsens when a column is shuffled, for the model's heaviest member on rows that it did not train on.`,
    "Columns that say the same thing can hide each other.",
    features.length > MOST_FEATURES ? `These are the first ${MOST_FEATURES} of ${features.length}.` : "",
  ];
  return (
    <Card title="The features that matter" note={features.length > 0 ? notes.join(" ") : UNMEASURED}>
      <Bars bars={bars} />
    </Card>
  );
}
