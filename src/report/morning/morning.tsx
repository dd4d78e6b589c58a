import type { VNode } from "preact";
import type { Insights } from "../../deliver/insights.ts";
import { isScored, type RunState } from "../../journal/state.ts";
import { costBreakdown } from "../web/costs.ts";
import { chartDot, scoreHistory, taskInWords } from "../web/describe.ts";
import { Brand, Card, Spending, Warnings } from "../web/parts.tsx";
import { headlineAnswer } from "./answer.ts";
import { Errors, Features, Plot } from "./findings.tsx";
import { Opening } from "./opening.tsx";
import { Failures, Ideas, Model } from "./search.tsx";

export function Morning({ state, insights }: { state: RunState; insights: Insights | undefined }): VNode {
  const course = scoreHistory(state);
  const dots = state.attempts.filter(isScored).map(chartDot);
  return (
    <main>
      <header>
        <div class="bar">
          <Brand />
          <span class="note">{new Date(state.startedAt).toLocaleDateString("en-GB", { dateStyle: "long" })}</span>
        </div>
        <h1>{state.name}</h1>
        <p class="note">{taskInWords(state)}</p>
      </header>
      <Opening answer={headlineAnswer(state, insights)} />
      <Ideas state={state} />
      {insights && <Errors insights={insights} />}
      {insights && <Features insights={insights} metric={state.task.metric} />}
      <Model state={state} />
      {dots.length > 0 && (
        <Card title="Score over time" note={course.caption}>
          <Plot spec={{ kind: "scores", course, dots }} label="The attempts' scores over time" />
        </Card>
      )}
      <Failures state={state} />
      <Warnings warnings={state.warnings} />
      <Spending costs={costBreakdown(state)} />
    </main>
  );
}
