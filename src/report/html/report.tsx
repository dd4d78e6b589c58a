import { readFileSync } from "node:fs";
import type { VNode } from "preact";
import { type Insights, readInsights } from "../../deliver/insights.ts";
import { replaceFile } from "../../files.ts";
import { isScored, type RunState } from "../../journal/state.ts";
import { shipped } from "../../paths.ts";
import { runFiles } from "../../run-folder.ts";
import { costBreakdown } from "../shared/costs.ts";
import { describeTask, scoreChart, scorePoint } from "../shared/describe.ts";
import { chartLibrary, renderHtml } from "../shared/document.tsx";
import { Brand, Card, Spending } from "../shared/parts.tsx";
import { nightTitle } from "../shared/title.ts";
import { Errors, Features, Joins } from "./findings.tsx";
import { Headline } from "./headline.tsx";
import { Brief, Next, Troubles } from "./morning.tsx";
import { Plot } from "./plot.tsx";
import { Failures, Ideas, Model } from "./search.tsx";
import { REPORT_STYLE } from "./style.ts";

/** The whole report, which needs no other file. Only its charts need scripts. `mlflow` is the night's link. */
export function renderReport(folder: string, state: RunState, mlflow?: string): string {
  // An extended run still has the file of its earlier finish.
  const insights = state.delivery?.blend ? readInsights(folder) : undefined;
  const charts = `${readFileSync(shipped("dist/report/shared/charts.js"), "utf8")}\ndrawAll();`;
  return renderHtml({
    title: `${nightTitle(state)} · nightfit report`,
    style: REPORT_STYLE,
    scripts: state.best ? [{ code: chartLibrary() }, { type: "module", code: charts }] : [],
    served: false,
    body: <Report {...{ folder, state, insights, mlflow }} />,
  });
}

export async function writeReport(folder: string, state: RunState, mlflow?: string): Promise<void> {
  replaceFile(runFiles(folder).report, renderReport(folder, state, mlflow));
}

function Report(props: { folder: string; state: RunState; insights?: Insights; mlflow?: string }): VNode {
  const { folder, state, insights, mlflow } = props;
  const blended = state.delivery?.blend?.members.length !== 1;
  const chart = scoreChart(state);
  const dots = state.attempts.filter(isScored).map(scorePoint);
  return (
    <main>
      <header>
        <div class="bar">
          <Brand />
          <span class="note">{new Date(state.startedAt).toLocaleDateString("en-GB", { dateStyle: "long" })}</span>
        </div>
        <h1>{nightTitle(state)}</h1>
        <p class="note">{describeTask(state, Infinity)}</p>
      </header>
      <Headline state={state} insights={insights} />
      <Troubles state={state} />
      <Brief folder={folder} state={state} />
      <Next folder={folder} state={state} mlflow={mlflow} />
      {insights && <h2>Where the model is right and wrong</h2>}
      {insights && <Errors insights={insights} metric={state.task.metric} blended={blended} />}
      {state.delivery?.blend && <h2>What the model is made of</h2>}
      {insights && <Features insights={insights} metric={state.task.metric} />}
      {insights?.joins && <Joins lines={insights.joins} />}
      <Model state={state} />
      <h2>The search</h2>
      <Ideas state={state} />
      {dots.length > 0 && (
        <Card title="Score over time" note={chart.caption}>
          <Plot spec={{ kind: "scores", chart, dots }} label="The attempts' scores over time" />
        </Card>
      )}
      <Failures state={state} />
      <Spending costs={costBreakdown(state)} />
    </main>
  );
}
