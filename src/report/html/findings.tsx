// The report's sections on the delivered model: where it errs, and what it goes by.
import type { VNode } from "preact";
import { sum } from "../../arrays.ts";
import type { Diagnostics, Insights } from "../../deliver/insights.ts";
import { counted, figure, oneLine, printable } from "../../text.ts";
import { Bars, Card } from "../shared/parts.tsx";
import type { ChartSpec } from "../shared/view.ts";

const MOST_CLASSES = 12;
const MOST_FEATURES = 15;
const MOST_TARGETS = 40;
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

export function Errors({ insights, metric }: { insights: Insights; metric: string }): VNode {
  const { targets } = insights;
  const rows = insights.rows === "sealed" ? "sealed" : "validation";
  if (!targets) {
    return (
      <div class="pair">
        <Charts of={insights} rows={rows} title={(what) => what} />
      </div>
    );
  }
  const charted = targets.filter(({ confusion, residuals }) => confusion ?? residuals);
  const bars = targets
    .slice(0, MOST_TARGETS)
    .flatMap(({ name, score }) =>
      typeof score === "number" ? { label: named(name), value: score, text: figure(score) } : [],
    );
  const notes = [
    `Each one's ${metric} on the ${rows} rows. The run's score is the mean of the ${targets.length} targets.`,
    charted.length < targets.length ? `The charts below are for the first ${charted.length}.` : "",
  ];
  return (
    <>
      {bars.length > 0 && (
        <Card title="Score by target" note={notes.join(" ")}>
          <Bars bars={bars} />
        </Card>
      )}
      <div class="pair">
        {charted.map((target) => (
          <Charts key={target.name} of={target} rows={rows} title={(what) => `${what}: ${named(target.name)}`} />
        ))}
      </div>
    </>
  );
}

function Charts({ of, rows, title }: { of: Diagnostics; rows: string; title(what: string): string }): VNode {
  const { classes, confusion, curves = [], residuals = [], forecast } = of;
  const labelled = curves.map(({ label, points }) => ({ label: named(label), points }));
  const whose = curves.length === 1 ? `the class “${labelled[0].label}”` : "each class against the rest";
  return (
    <>
      {forecast && (
        <Card
          title={title("Forecast")}
          note={`The mean of the rows at each step. The ${rows} rows were forecast from the history before them.`}
        >
          <Plot spec={{ kind: "forecast", ...forecast }} label="The forecast and the truth over time" />
        </Card>
      )}
      {classes && confusion && (
        <Confusion title={title("Confusion matrix")} classes={classes.map(named)} counts={confusion} rows={rows} />
      )}
      {curves.length > 0 && (
        <Card title={title("Precision and recall")} note={`For ${whose} on the ${rows} rows, as the threshold moves.`}>
          <Plot spec={{ kind: "curves", curves: labelled }} label="Precision against recall" />
        </Card>
      )}
      {residuals.length > 0 && (
        <Card
          title={title("Residuals")}
          note={`For ${counted(residuals.length, `${rows} row`)}. Above the line, the prediction was too low.`}
        >
          <Plot spec={{ kind: "residuals", points: residuals }} label="Residuals against predictions" />
        </Card>
      )}
    </>
  );
}

function Confusion(props: { title: string; classes: string[]; counts: number[][]; rows: string }): VNode {
  const { title, classes, counts, rows } = props;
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
    <Card title={title} note={notes.join(" ")}>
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

export function Joins({ lines }: { lines: string[] }): VNode {
  return (
    <Card title="Related tables">
      {lines.map((line) => (
        <p key={line}>{printable(line)}</p>
      ))}
    </Card>
  );
}
