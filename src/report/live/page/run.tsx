import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { draw, erase } from "../../shared/charts.ts";
import { Brand, Card, Spending, Tiles, Warnings } from "../../shared/parts.tsx";
import type { RunProps, RunView } from "../api.ts";
import { address, EVERY, get, usePolled } from "./client.ts";
import { Detail } from "./detail.tsx";
import { ErrorBanner } from "./runs.tsx";
import { Controls, Now } from "./steering.tsx";
import { Tree } from "./tree.tsx";

/** Asks only for the rows that may have changed: those from the first attempt that had not ended. */
async function load(run: string, last: RunView | undefined): Promise<RunView> {
  const had = last?.rows ?? [];
  const open = had.findIndex(({ status }) => ["queued", "running", "unfinished"].includes(status));
  const night = await get<RunView>("night", { run, id: last?.id ?? "", from: open < 0 ? had.length : open });
  const same = night.from === had.length && night.rows.length === 0;
  return { ...night, rows: same ? had : [...had.slice(0, night.from), ...night.rows] };
}

/** A button may have changed its meaning between the two halves of a double click. */
function dropSecondClick(event: MouseEvent): void {
  if (event.detail < 2 || !(event.target as Element).closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}

export function RunPage({ run, picked, move }: { run: string; picked?: number; move: RunProps["pick"] }): VNode {
  const { value: night, fault } = usePolled<RunView>(
    run,
    (last) => load(run, last),
    () => EVERY,
  );
  useEffect(() => {
    document.title = night ? `${night.title} · ${night.status} · nightfit` : "nightfit";
  }, [night?.title, night?.status]);
  const shown = night?.rows[(picked ?? 0) - 1]?.id ?? night?.suggested;
  const pick = (attempt: number): void => {
    move(attempt);
    // In one column, the attempt is below the list and out of sight.
    if (matchMedia("(max-width: 900px)").matches) document.getElementById("detail")?.scrollIntoView();
  };

  return (
    <main onClickCapture={dropSecondClick}>
      <div class="bar">
        <Brand />
        <nav>
          <a href="#nights">All nights</a>
          <a href={address("report.html", { run })} target="_blank" rel="noreferrer">
            Report
          </a>
          {night?.mlflow && (
            <a href={night.mlflow} target="_blank" rel="noreferrer">
              MLflow
            </a>
          )}
        </nav>
      </div>
      <ErrorBanner text={fault} />
      {!night && !fault && <p class="note">Reading the run…</p>}
      {night && (
        <>
          <header class="bar">
            <div>
              <div class="title">
                <h1>{night.title}</h1>
                <span class={`pill ${night.status}`} role="status" aria-label="Status">
                  {night.status}
                </span>
              </div>
              <p class="note">{night.task}</p>
            </div>
            {night.searching && <Controls night={night} />}
          </header>
          {night.alerts.map((text, index) => (
            <ErrorBanner key={index} text={text} />
          ))}
          <Tiles tiles={night.tiles} />
          {night.questions.length > 0 && (
            <Card title="The chat asks you" note="Answer with a hint. The night does not wait for it.">
              <ul class="questions">
                {night.questions.map((text, index) => (
                  <li key={index}>{text}</li>
                ))}
              </ul>
            </Card>
          )}
          <div class="split">
            <Scores night={night} pick={pick} />
            <Now night={night} pick={pick} />
          </div>
          {shown && (
            <div class="split attempts">
              <Tree night={night} pick={pick} move={move} shown={shown} />
              <div id="detail">
                <Detail night={night} id={shown} />
              </div>
            </div>
          )}
          <div class="pair">
            <Spending costs={night.costs} />
            <Warnings warnings={night.warnings} />
          </div>
        </>
      )}
    </main>
  );
}

function Scores({ night: { chart, rows, best }, pick }: RunProps): VNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  const dots = rows.flatMap(({ dot }) => (dot ? [dot] : []));
  // Without a new score, it is drawn again only when the time has grown by a fiftieth.
  const age = Math.floor(50 * Math.log(chart.until));
  useEffect(
    () => (canvas.current ? draw(canvas.current, { kind: "scores", chart, dots }, pick) : undefined),
    [dots.length, age],
  );
  useEffect(() => {
    const drawn = canvas.current;
    return () => drawn && erase(drawn);
  }, []);
  return (
    <Card title="Score over time" note={best ? chart.caption : "No attempt has a score yet."}>
      <div class="chart">
        <canvas
          ref={canvas}
          role="img"
          aria-label="The attempts' scores over time. The list of attempts has them too."
        />
      </div>
    </Card>
  );
}
