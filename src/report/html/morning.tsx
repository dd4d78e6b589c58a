// The report's sections under the score: what went wrong, the night in brief, and what to do next.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { VNode } from "preact";
import type { RunState } from "../../journal/state.ts";
import { shellPath, shortPath } from "../../paths.ts";
import { OUTPUTS } from "../../problem/outputs/index.ts";
import { targetsOf } from "../../problem/outputs/several.ts";
import { describeSplit, runSplit } from "../../problem/split-choice.ts";
import type { Schema } from "../../problem/types.ts";
import { runFiles } from "../../run-folder.ts";
import { counted, jsonIn, printable } from "../../text.ts";
import { againstBaseline, chatAdded, cost, featuresAdded, whyEnded } from "../shared/answers.ts";
import { nextSteps } from "../shared/next-steps.ts";
import { Card } from "../shared/parts.tsx";
import { nightTroubles, otherWarnings } from "../shared/troubles.ts";
import { Coded, named } from "./words.tsx";

interface Props {
  folder: string;
  state: RunState;
}

export function Troubles({ state }: { state: RunState }): VNode {
  const troubles = nightTroubles(state);
  const warnings = otherWarnings(state);
  return (
    <Card title="What went wrong">
      {troubles.length === 0 && <p>The night's journal shows no outage, and no step that was skipped.</p>}
      <ul class="warnings">
        {troubles.map(({ text, advice, serious }) => (
          <li key={text} class={serious ? "serious" : undefined}>
            <Coded text={text} />
            {advice && (
              <div class="note">
                <Coded text={advice} />
              </div>
            )}
          </li>
        ))}
      </ul>
      {warnings.length > 0 && (
        <section aria-label="Warnings">
          <h3>Warnings</h3>
          <ul class="warnings">
            {warnings.map((text) => (
              <li key={text}>
                <Coded text={printable(text)} />
              </li>
            ))}
          </ul>
        </section>
      )}
    </Card>
  );
}

export function Brief({ folder, state }: Props): VNode {
  const { task, questions } = state;
  const answers = Object.entries({
    "Positive class": positiveClasses(folder),
    "The rows": task.mode === "verified" ? describeRows(state) : "Each script split the rows in its own way.",
    "Your baseline": !state.delivery?.baseline ? againstBaseline(state) : undefined,
    "What the chat added": chatAdded(state) ?? "No chat was used.",
    "Shared features": featuresAdded(state),
    "What it cost": cost(state),
    "How it ended": whyEnded(state),
  }).filter(([, text]) => text);
  return (
    <Card title="The night in brief">
      <dl class="facts">
        {answers.map(([question, text = ""]) => (
          <div key={question}>
            <dt>{question}</dt>
            <dd>
              <Coded text={text} />
            </dd>
          </div>
        ))}
        {questions.length > 0 && (
          <div>
            <dt>The chat asked you</dt>
            <dd>
              <ul class="warnings">
                {questions.map(({ turn, text }) => (
                  <li key={turn}>{printable(text)}</li>
                ))}
              </ul>
            </dd>
          </div>
        )}
      </dl>
    </Card>
  );
}

function positiveClasses(folder: string): string | undefined {
  const { tableFacts } = runFiles(folder);
  const stored = existsSync(tableFacts) ? (jsonIn(readFileSync(tableFacts, "utf8")) as { schema?: Schema }) : undefined;
  const targets = stored?.schema ? targetsOf(stored.schema) : [];
  return targets
    .filter(({ kind }) => OUTPUTS[kind].hasPositive)
    .map(({ name, classes: [no, yes] }) => `${named(name)} = “${named(yes)}”, against “${named(no)}”.`)
    .join(" ");
}

function describeRows({ task, best, delivery }: RunState): string {
  const split = runSplit(task);
  const folds = best?.outcome.validation?.foldSeconds.length;
  const unit = split.kind === "forecast" ? "backtest" : "fold";
  const late = split.kind === "time" || split.kind === "forecast";
  const sealed = delivery?.sealed?.rows;
  return [
    describeSplit(split),
    folds && `The attempts were compared on ${folds > 1 ? counted(folds, unit) : "one validation split"}.`,
    sealed && `${late ? "The last" : "Another"} ${counted(sealed, "row")} were sealed, and scored only at the end.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** On a narrow page it wraps between words, and never inside a flag. */
function Command({ text }: { text: string }): VNode {
  return (
    <pre>{text.split(/(--[a-z]+)/).map((part, index) => (index % 2 ? <span key={index}>{part}</span> : part))}</pre>
  );
}

export function Next({ folder, state, mlflow }: Props & { mlflow?: string }): VNode {
  const { task, delivery, turns, wiring } = state;
  const delivered = (name: string): boolean => delivery?.files.includes(name) === true;
  const files: [name: string, what: string, there: boolean][] = [
    [
      "model/",
      task.mode === "verified" ? "The model, which also runs without nightfit." : "The best script, and what it saved.",
      delivered("model"),
    ],
    ["submission.csv", "The predictions for the test rows.", delivered("submission.csv")],
    ["notebook.ipynb", "Retrains the winner, step by step.", state.best !== undefined],
    ["summary.json", "The scores and the troubles, for a program to read.", true],
    ["messages.json", "The conversation with the chat.", turns.some(({ reply }) => reply)],
    ["attempts/", "Each attempt's script and output.", existsSync(join(folder, "attempts"))],
  ];
  const browse = {
    text: `Look at each attempt${wiring.mlflow === "off" ? "" : ", and open the night in MLflow"}.`,
    command: `nightfit ui ${shellPath(folder)}`,
  };
  return (
    <>
      <Card title="The files" note={`They are in ${shortPath(folder)}.`}>
        <dl class="facts">
          {files
            .filter(([, , there]) => there)
            .map(([name, what]) => (
              <div key={name}>
                <dt>
                  <code>{name}</code>
                </dt>
                <dd>{what}</dd>
              </div>
            ))}
          {mlflow && (
            <div>
              <dt>MLflow</dt>
              <dd>
                <a href={mlflow} rel="noreferrer">
                  This night's attempts, the best first
                </a>
              </dd>
            </div>
          )}
        </dl>
      </Card>
      <Card title="What to do next" note="Run these in the folder where you ran nightfit.">
        <ul class="steps">
          {[...nextSteps(folder, state), ...(state.attempts.length > 0 ? [browse] : [])].map(({ text, command }) => (
            <li key={text}>
              <Coded text={text} />
              <Command text={command} />
            </li>
          ))}
        </ul>
      </Card>
    </>
  );
}
