// The report's sections on classes. Names may be long and many, so they wrap in a list, and charts go by number or colour.
import type { VNode } from "preact";
import { argmax, sum } from "../../arrays.ts";
import type { Diagnostics } from "../../deliver/insights.ts";
import { counted, grouped, oneLine } from "../../text.ts";
import { Card, ListHead } from "../shared/parts.tsx";
import { Plot } from "./plot.tsx";
import { named, share } from "./words.tsx";

const MOST_IN_MATRIX = 40;
const MOST_LISTED = 100;
const MOST_MARKED = 3;
/** A matrix of no more classes, with no longer names, has room for the names. */
const ROOMY = { classes: 4, letters: 24 };
/** As in charts.ts. */
const HUES = ["accent", "good", "warn", "bad", "teal", "plum", "soft"];

interface Props {
  title: string;
  classes: string[];
  counts: number[][];
  rows: string;
}

export function Confusion({ title, classes, counts, rows }: Props): VNode {
  const totals = counts.map(sum);
  const all = [...classes.keys()];
  const kept = new Set(all.toSorted((a, b) => totals[b] - totals[a]).slice(0, MOST_IN_MATRIX));
  const [shown, rest] = [all.filter((index) => kept.has(index)), all.filter((index) => !kept.has(index))];
  const roomy = all.length <= ROOMY.classes && classes.every(({ length }) => length <= ROOMY.letters);
  const heads = [
    ...shown.map((index) => (roomy ? named(classes[index]) : `${index + 1}`)),
    ...rest.slice(0, 1).map(() => "…"),
  ];
  const cells = shown.map((actual) => [
    ...shown.map((predicted) => counts[actual][predicted]),
    ...rest.slice(0, 1).map(() => sum(rest.map((predicted) => counts[actual][predicted]))),
  ]);
  const letters = Math.max(roomy ? 1 : String(all.length).length, grouped(Math.max(...cells.flat())).length);
  const notes = [
    `It got ${grouped(sum(all.map((index) => counts[index][index])))} of ${counted(sum(totals), `${rows} row`)} right.`,
    roomy ? "" : "Rows are the true classes and columns the predicted ones, by their numbers in the list below.",
    rest.length > 0 ? `These are the ${MOST_IN_MATRIX} commonest of ${all.length} classes, and “…” is all others.` : "",
  ];
  const cell = (count: number, row: number, column: number): VNode => {
    const strength = count > 0 ? Math.round(12 + (45 * count) / totals[shown[row]]) : 0;
    const background = `color-mix(in srgb, var(--${row === column ? "accent" : "bad"}) ${strength}%, var(--well))`;
    return <td style={count > 0 ? { background } : undefined}>{count > 0 || roomy ? grouped(count) : ""}</td>;
  };
  return (
    <>
      <Card title={title} note={notes.join(" ")} wide={!roomy}>
        <div class="fit">
          <table
            class={roomy ? "matrix" : "matrix dense"}
            style={{ "--columns": heads.length + 1, "--letters": letters }}
          >
            <thead>
              <tr>
                <td class="note corner">{roomy && "actual ↓ predicted →"}</td>
                {heads.map((head) => (
                  <th key={head} scope="col">
                    {head}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {cells.map((own, row) => (
                <tr key={heads[row]}>
                  <th scope="row">{heads[row]}</th>
                  {own.map((count, column) => cell(count, row, column))}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      </Card>
      {!roomy && (
        <ClassList
          title={title.replace("Confusion matrix", "Class by class")}
          {...{ classes, counts, rows }}
          shown={kept}
        />
      )}
    </>
  );
}

/** The classes that the matrix shows, and as many of the others as there is room for, the least found first. */
function ClassList({ title, classes, counts, rows, shown }: Props & { shown: Set<number> }): VNode {
  const results = counts.map((own, index) => {
    const [actual, chosen, right] = [sum(own), sum(counts.map((row) => row[index])), own[index]];
    const wrong = own.with(index, 0);
    const recall = actual > 0 ? right / actual : undefined;
    return { index, actual, recall, precision: chosen > 0 ? right / chosen : undefined, taken: argmax(wrong), wrong };
  });
  const ranked = results.toSorted((a, b) => (a.recall ?? 2) - (b.recall ?? 2));
  const others = new Set(ranked.filter(({ index }) => !shown.has(index)).slice(0, MOST_LISTED - shown.size));
  const listed = results.filter((result) => shown.has(result.index) || others.has(result));
  const worst = ranked.filter(({ recall = 1 }) => recall < 1).slice(0, MOST_MARKED);
  const notes = [
    `On the ${rows} rows. “Found” is the share of a class's rows that got its name (recall),`,
    "and “right” the share of the rows with that name that belong to it (precision).",
    listed.length < classes.length
      ? `These are ${listed.length} of ${classes.length} classes: insights.json has all.`
      : "",
  ];
  return (
    <Card title={title} note={notes.join(" ")} wide>
      {worst.length > 0 && (
        <p>
          Found least often: {worst.map(({ index, recall = 1 }) => `class ${index + 1} (${share(recall)})`).join(", ")}.
        </p>
      )}
      <table class="list">
        <ListHead first="Class" numbers={["Rows", "Found", "Right"]} />
        <tbody>
          {listed.map(({ index, actual, recall, precision, taken, wrong }) => (
            <tr key={index}>
              <th scope="row">
                <b>{index + 1}</b> {named(classes[index])}
                {wrong[taken] > 1 && (
                  <div class="note">
                    Taken for class {taken + 1} in {counted(wrong[taken], "row")}
                  </div>
                )}
              </th>
              <td class="number">{grouped(actual)}</td>
              <td class={worst.includes(results[index]) ? "number loss" : "number"}>
                {recall === undefined ? "–" : share(recall)}
              </td>
              <td class="number">{precision === undefined ? "–" : share(precision)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </Card>
  );
}

export function Curves({ title, of, rows }: { title: string; of: Diagnostics; rows: string }): VNode | null {
  const { curves = [], classes = [] } = of;
  if (curves.length === 0) return null;
  const drawn = curves.slice(0, HUES.length);
  const notes = [
    classes.length > 2 ? "For each class against the rest" : `For the class “${named(drawn[0].label)}”`,
    `on the ${rows} rows: as the threshold falls it finds more (recall), and is right less often (precision).`,
    classes.length > 2 && drawn.length < classes.length
      ? `Only ${drawn.length} of the ${classes.length} classes are drawn, from among the commonest.`
      : "",
  ];
  const short = drawn.map(({ label, points }) => ({ label: oneLine(named(label), 24), points }));
  return (
    <Card title={title} note={notes.join(" ")}>
      <Plot spec={{ kind: "curves", curves: short }} label="Precision against recall" />
      {classes.length > 2 && (
        <ul class="legend">
          {drawn.map(({ label }, index) => (
            <li key={label} style={{ "--hue": `var(--${HUES[index]})` }}>
              {named(label)}
            </li>
          ))}
        </ul>
      )}
    </Card>
  );
}
