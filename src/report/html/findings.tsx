// The report's sections on the delivered model: where it errs, and what it goes by.
import type { VNode } from "preact";
import type { Diagnostics, Insights } from "../../deliver/insights.ts";
import { counted, figure, printable } from "../../text.ts";
import { Bars, Card } from "../shared/parts.tsx";
import { Confusion, Curves } from "./classes.tsx";
import { Plot } from "./plot.tsx";
import { Calibration, Segments, type Unused, WorstRows } from "./weak-spots.tsx";
import { named } from "./words.tsx";

const MOST_FEATURES = 15;
const MOST_TARGETS = 40;

export function Errors({ insights, metric, blended }: { insights: Insights; metric: string; blended: boolean }): VNode {
  const { targets, features, featuresOf } = insights;
  const unused = {
    columns: features.filter(({ importance }) => importance === 0).map(({ name }) => name),
    by: blended ? `The model's ${featuresOf ? `member #${featuresOf}` : "heaviest member"}` : "The model",
  };
  const rows = insights.rows === "sealed" ? "sealed" : "validation";
  if (!targets) return <Charts of={insights} rows={rows} unused={unused} title={(what) => what} />;
  const charted = targets.filter(({ confusion, residuals }) => confusion ?? residuals);
  const bars = targets
    .slice(0, MOST_TARGETS)
    .flatMap(({ name, score }) =>
      typeof score === "number" ? { label: named(name), value: score, text: figure(score) } : [],
    );
  const notes = [
    `Each one's ${metric} on the ${rows} rows. The run's score is the mean of the ${targets.length} targets.`,
    targets.length > MOST_TARGETS ? `These are the first ${MOST_TARGETS}: insights.json has all.` : "",
  ];
  return (
    <>
      {bars.length > 0 && (
        <Card title="Score by target" note={notes.join(" ")}>
          <Bars bars={bars} />
        </Card>
      )}
      {charted.map((target) => (
        <Charts
          key={target.name}
          of={target}
          rows={rows}
          unused={unused}
          title={(what) => `${what}: ${named(target.name)}`}
        />
      ))}
      {charted.length < targets.length && (
        <p class="note">
          These charts are for the first {charted.length} of {targets.length} targets.
        </p>
      )}
    </>
  );
}

function Charts(props: { of: Diagnostics; rows: string; unused: Unused; title(what: string): string }): VNode {
  const { of, rows, unused, title } = props;
  const { classes, confusion, residuals = [], forecast, weak } = of;
  return (
    <div class="findings">
      {forecast && (
        <Card
          title={title("Forecast")}
          note={`The mean of the rows at each step. The ${rows} rows were forecast from the history before them.`}
          wide
        >
          <Plot spec={{ kind: "forecast", ...forecast }} label="The forecast and the truth over time" />
        </Card>
      )}
      {classes && confusion && (
        <Confusion title={title("Confusion matrix")} classes={classes} counts={confusion} rows={rows} />
      )}
      <Curves title={title("Precision and recall")} of={of} rows={rows} />
      {residuals.length > 0 && (
        <Card
          title={title("Residuals")}
          note={`For ${counted(residuals.length, `${rows} row`)}. Above the line, the prediction was too low.`}
        >
          <Plot spec={{ kind: "residuals", points: residuals }} label="Residuals against predictions" />
        </Card>
      )}
      {weak && (
        <>
          <Calibration title={title("Calibration")} weak={weak} classes={classes} />
          <Segments title={title("The weakest segments")} weak={weak} unused={unused} />
          <WorstRows title={title("The worst rows")} weak={weak} />
        </>
      )}
    </div>
  );
}

export function Features({ insights, metric }: { insights: Insights; metric: string }): VNode {
  const { features, featuresOf, unmeasured } = insights;
  const bars = features
    .slice(0, MOST_FEATURES)
    .map(({ name, importance }) => ({ label: named(name), value: importance, text: figure(importance) }));
  const member = featuresOf ? `the model's member #${featuresOf}` : "the model's heaviest member";
  const notes = [
    `How much ${metric} worsens when a column is shuffled, for ${member} on rows that it did not train on.`,
    "Columns that say the same thing can hide each other.",
    features.length > MOST_FEATURES
      ? `These are the first ${MOST_FEATURES} of ${features.length}: insights.json has all.`
      : "",
  ];
  const missing = `They were not measured${unmeasured ? `: ${unmeasured}` : ""}.`;
  return (
    <Card title="The features that matter" note={features.length > 0 ? notes.join(" ") : missing}>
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
