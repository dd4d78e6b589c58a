// The report's sections on where the model fails: its worst segments and rows, and its calibration.
import type { VNode } from "preact";
import { sum } from "../../arrays.ts";
import type { Diagnostics, WeakSpots } from "../../deliver/insights.ts";
import { counted, grouped } from "../../text.ts";
import { Card, ListHead } from "../shared/parts.tsx";
import { Plot } from "./plot.tsx";
import { named, share, worded } from "./words.tsx";

interface Props {
  title: string;
  weak: WeakSpots;
}

/** The columns whose shuffling costs nothing, and the model or member for which that was measured. */
export interface Unused {
  columns: string[];
  by: string;
}

export function Segments({ title, weak, unused }: Props & { unused: Unused }): VNode | null {
  const { segments, cutBy, error, count } = weak;
  if (cutBy.length === 0) return null;
  const searched = `The ${counted(count, "validation row")} were cut by ${cutBy.map(named).join(", ")}.`;
  return (
    <Card title={title} note={searched} wide>
      {segments.length === 0 ? (
        <p>No part of these columns does clearly worse than the rest.</p>
      ) : (
        <table class="list">
          <ListHead first="Where" numbers={["Rows", `${error[0].toUpperCase()}${error.slice(1)}`, "Elsewhere"]} />
          <tbody>
            {segments.map(({ column, part, rows, inside, outside }) => (
              <tr key={column}>
                <th scope="row">
                  <b>{named(column)}</b>{" "}
                  {part.startsWith("=")
                    ? named(part)
                    : part.replace(/(?<![.\d])\d{5,}/g, (edge) => grouped(Number(edge)))}
                  {unused.columns.includes(column) && (
                    <div class="note">{unused.by} makes no use of this column. One that does may do better here.</div>
                  )}
                </th>
                <td class="number">{grouped(rows)}</td>
                <td class="number loss">{worded(inside)}</td>
                <td class="number">{worded(outside)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </Card>
  );
}

export function WorstRows({ title, weak: { rows, columns, count } }: Props): VNode {
  const notes = [
    `The worst of ${counted(count, "validation row")}, each predicted by models that had not seen it.`,
    "Rows count from 1, without the header. Look for what they have in common, such as a weak segment, and then for wrong labels.",
    columns.length === 0 ? "Their cells are left out, as --share schema asks." : "",
  ];
  return (
    <Card title={title} note={rows.length > 0 ? notes.join(" ") : undefined} wide>
      {rows.length === 0 && <p>It got all {counted(count, "validation row")} right.</p>}
      <ul class="rows">
        {rows.map(({ row, actual, predicted, chance, cells }) => (
          <li key={row}>
            Row {grouped(row)} is <b>{worded(actual)}</b>, and was predicted as <b>{worded(predicted)}</b>.
            {chance !== undefined &&
              ` The right class got a probability of ${chance < 0.01 ? "under 1%" : share(chance)}.`}
            <div class="note">
              {cells.map((cell, index) => `${named(columns[index])}: ${named(cell) || "blank"}`).join(" · ")}
            </div>
          </li>
        ))}
      </ul>
    </Card>
  );
}

export function Calibration({ title, weak, classes }: Props & Pick<Diagnostics, "classes">): VNode | null {
  const { calibration: bins, count } = weak;
  if (bins.length < 2) return null;
  const gap = sum(bins.map(({ predicted, actual, rows }) => rows * Math.abs(predicted - actual))) / count;
  const [x, y] = !classes
    ? ["mean prediction", "mean of the truth"]
    : classes.length > 2
      ? ["probability of the likeliest class", "share that was right"]
      : ["probability of the positive class", "share that was positive"];
  const notes = [
    `Each dot is about ${counted(Math.round(count / bins.length), "validation row")}.`,
    `On the line, the ${classes ? "probabilities" : "predictions"} can be taken at their word.`,
    `They are off by ${classes ? `${(100 * gap).toFixed(1)} points` : worded(gap)} on average, part of which is luck.`,
  ];
  const points = bins.map(({ predicted, actual }): [number, number] => [predicted, actual]);
  return (
    <Card title={title} note={notes.join(" ")}>
      <Plot
        spec={{ kind: "calibration", x, y, shares: Boolean(classes), points }}
        label="What came true against what was predicted"
      />
    </Card>
  );
}
