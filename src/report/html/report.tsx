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
import { Brand, Card, Spending, Warnings } from "../shared/parts.tsx";
import { Errors, Features, Joins, Plot } from "./findings.tsx";
import { HeadlineCard, headline } from "./headline.tsx";
import { Failures, Ideas, Model } from "./search.tsx";
import { REPORT_STYLE } from "./style.ts";

/** The whole report, which needs no other file. Only its charts need scripts. */
export function renderReport(folder: string, state: RunState): string {
  // An extended run still has the file of its earlier finish.
  const insights = state.delivery?.blend ? readInsights(folder) : undefined;
  const charts = `${readFileSync(shipped("dist/report/shared/charts.js"), "utf8")}\ndrawAll();`;
  return renderHtml({
    title: `${state.name} · nightfit report`,
    style: REPORT_STYLE,
    scripts: state.best ? [{ code: chartLibrary() }, { type: "module", code: charts }] : [],
    served: false,
    body: <Report state={state} insights={insights} />,
  });
}

export async function writeReport(folder: string, state: RunState): Promise<void> {
  replaceFile(runFiles(folder).report, renderReport(folder, state));
}

function Report({ state, insights }: { state: RunState; insights: Insights | undefined }): VNode {
  const chart = scoreChart(state);
  const dots = state.attempts.filter(isScored).map(scorePoint);
  return (
    <main>
      <header>
        <div class="bar">
          <Brand />
          <span class="note">{new Date(state.startedAt).toLocaleDateString("en-GB", { dateStyle: "long" })}</span>
        </div>
        <h1>{state.name}</h1>
        <p class="note">{describeTask(state)}</p>
      </header>
      <HeadlineCard {...headline(state, insights)} />
      <Ideas state={state} />
      {insights && <Errors insights={insights} metric={state.task.metric} />}
      {insights && <Features insights={insights} metric={state.task.metric} />}
      {insights?.joins && <Joins lines={insights.joins} />}
      <Model state={state} />
      {dots.length > 0 && (
        <Card title="Score over time" note={chart.caption}>
          <Plot spec={{ kind: "scores", chart, dots }} label="The attempts' scores over time" />
        </Card>
      )}
      <Failures state={state} />
      <Warnings warnings={state.warnings} />
      <Spending costs={costBreakdown(state)} />
    </main>
  );
}
