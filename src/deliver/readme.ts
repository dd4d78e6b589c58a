// model/README.md: what the model predicts, from what and how well, how to call it, and its recipe.
import { writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { sum } from "../arrays.ts";
import { candidateScript } from "../candidates/families.ts";
import { featuresOf } from "../candidates/feature-trials.ts";
import { listed, rounded } from "../data/table/words.ts";
import type { Delivery } from "../journal/events.ts";
import { getAttempt, isScored, type RunState } from "../journal/state.ts";
import { escaped, fenced, inlineCode } from "../markdown.ts";
import { shellPath } from "../paths.ts";
import { stepsInWords, timeInWords } from "../problem/forecast/forecast.ts";
import type { Schema } from "../problem/index.ts";
import { metricOf } from "../problem/metrics/catalog.ts";
import { targetsOf } from "../problem/outputs/several.ts";
import { describeJoins } from "../problem/related/words.ts";
import { describeSplit, runSplit } from "../problem/split-choice.ts";
import { counted, figure, oneLine } from "../text.ts";
import { givenParams, modulesOf, withoutModules } from "../validate/library.ts";
import type { RunData } from "../validate/run-data.ts";
import { describeAlone } from "./alone.ts";
import { answerColumns, inputColumns, type ModelFacts, readFacts } from "./model.ts";
import { learnerOf, sharedSources } from "./model-files.ts";

const MOST = { columns: 30, classes: 12, targets: 6, params: 12 };
const ROLES = { number: "Numbers", date: "Dates", category: "Categories", text: "Text", file: "Paths of files" };

type Scores = Pick<Delivery, "blend" | "sealed" | "yardsticks">;

const codes = (names: string[], most: number): string => listed(names.map(inlineCode), most);
const sentence = (idea: string): string => escaped(oneLine(idea, 300).replace(/\.?$/, "."));
const bullets = (lines: string[]): string => lines.map((line) => `- ${line}`).join("\n");

export async function writeReadme(model: string, run: RunData, state: RunState, scores: Scores): Promise<void> {
  const facts = await readFacts(model);
  const { schema } = facts;
  const parts = [
    `# A model of ${codes(schema.targets ?? [schema.target], MOST.targets)}`,
    `nightfit made it from ${counted(run.hostRows.length, "row")} of ${inlineCode(basename(run.task.data))}.`,
    ...keptRows(facts, state),
    ...["## What it predicts", ...predicts(facts)],
    ...["## From what", ...inputs(schema)],
    ...["## How well", ...quality(run, scores)],
    ...["## How to call it", ...calls(facts)],
    ...["## The recipe", ...recipe(facts, state), ...alone(run, scores)],
    "`model.json` has every weight and param, and `train.py` reads them from there. `nightfit_lib/` has what the members import. `machinery/` only reads files and calls the members.",
  ];
  await writeFile(join(model, "README.md"), `${parts.join("\n\n")}\n`);
}

/** A Gaussian process predicts from its training rows, and so does a `features` that asks for them. */
export function holdsRows(script: string): boolean {
  const [gaussian] = candidateScript("gaussian_process").split("\n");
  return [withoutModules(script), ...modulesOf(script).values()].some(
    (source) => source.includes(gaussian) || /^def features\([^)]*\btrain\b/m.test(source),
  );
}

function keptRows({ members }: ModelFacts, state: RunState): string[] {
  const files = members
    .filter(({ attempt }) => holdsRows(getAttempt(state, attempt).script))
    .map(({ folder }) => `${folder}/model.pkl`);
  if (files.length === 0) return [];
  return [
    `**This model holds training rows**, in ${codes(files, MOST.params)}. Share it only as you would share the data.`,
  ];
}

function predicts({ schema, rule }: ModelFacts): string[] {
  const { forecast, several, targets } = schema;
  const rules = rule.kind === "each" ? rule.rules : [rule];
  const lines = targetsOf(schema).map(({ name, classes }, j) => {
    const own = rules[j];
    const subject = targets && !several ? "Which of the targets' columns is 1" : inlineCode(name);
    if (classes.length === 0) return `${subject}: a number.`;
    if (own.kind !== "threshold") return `${subject}: one of ${codes(classes, MOST.classes)}.`;
    const [no, yes] = classes.map(inlineCode);
    return `${subject}: ${yes}, the positive class, where its probability is at least ${rounded(own.threshold)}, and otherwise ${no}.`;
  });
  const more = lines.length - MOST.targets;
  const series = forecast?.series.length ? ` for each ${codes(forecast.series, MOST.columns)}` : "";
  const reach =
    forecast &&
    `It forecasts ${stepsInWords(forecast, forecast.horizon)} ahead${series}: after ${timeInWords(forecast, forecast.end)}, up to ${timeInWords(forecast, forecast.until)}. For later times, refit it on a longer history.`;
  const columns = answerColumns({ schema, rule }).map(({ name }) => name);
  return [
    bullets([...lines.slice(0, MOST.targets), ...(more > 0 ? [`And ${more} more.`] : [])]),
    ...(reach ? [reach] : []),
    `Its answer has ${codes(columns, 4)}.`,
  ];
}

function inputs(schema: Schema): string[] {
  const columns = inputColumns(schema);
  const byRole = Object.entries(ROLES).flatMap(([role, label]) => {
    const names = columns.filter((column) => column.role === role).map(({ name }) => name);
    return names.length > 0 ? `${label}: ${codes(names, MOST.columns)}` : [];
  });
  const joins = describeJoins(schema).map(
    (line) => `${escaped(line)} That table is in \`related/\`; \`--join FILE\` gives a newer one.`,
  );
  return [
    bullets([...byRole, ...joins]),
    "Write cells as the training file does. Any may be blank, and other columns are ignored.",
  ];
}

function quality({ task }: RunData, { sealed, blend, yardsticks }: Scores): string[] {
  const metric = `${escaped(task.metric)} (${metricOf(task).better} is better)`;
  const split = escaped(describeSplit(runSplit(task)));
  const guess = yardsticks?.guess ? ` One answer for every row scores ${figure(yardsticks.guess.score)}.` : "";
  if (!sealed || Number.isNaN(sealed.score)) {
    const caveat = "The search chose on those rows, so expect a little worse of new ones.";
    return [`${metric} is **${figure(blend?.score ?? Number.NaN)}** in validation. ${caveat}`, split];
  }
  const { score, low, high, rows, reused } = sealed;
  const unseen = reused
    ? "held back from this search, but used before, which may flatter it"
    : "that the search never saw";
  return [
    `${metric} is **${figure(score)}** on ${counted(rows, "row")} ${unseen}. The 95% interval is ${figure(low)} to ${figure(high)}.${guess}`,
    split,
  ];
}

function calls({ python, schema, training }: ModelFacts): string[] {
  const also = [...new Set([schema.weight ?? [], training?.group ?? [], training?.order ?? []].flat())].filter(
    (name) => !schema.features.some((feature) => feature.name === name),
  );
  return [
    `In this folder, with Python ${python.match(/\d+\.\d+/)?.[0]}:`,
    fenced(
      "pip install -r requirements.txt\npython predict.py new.csv predictions.csv\npython train.py labelled.csv ../new-model",
      "sh",
    ),
    `\`train.py\` fits the same recipe on a new file, and leaves this folder as it is. That file needs the target${also.length > 0 ? ` and ${codes(also, MOST.columns)}` : ""} too. From Python:`,
    fenced("from predict import Model  # with this folder on sys.path\n\nModel().predict(frame)", "python"),
  ];
}

function recipe({ members }: ModelFacts, state: RunState): string[] {
  const attempts = [...new Set(members.map(({ attempt }) => attempt))].map((id) => getAttempt(state, id));
  const learners = sharedSources(
    members.map(({ attempt }) => ({ attempt, script: getAttempt(state, attempt).script })),
  );
  const features = [
    ...new Map(attempts.flatMap((one) => featuresOf(state, one)).map((one) => [one.name, one])).values(),
  ];
  const items = attempts.map((attempt, i) => {
    const own = members.filter((member) => member.attempt === attempt.id);
    const [{ folder, params, fold }] = own;
    const weight = Math.round(100 * sum(own.map((member) => member.weight)));
    const alone = isScored(attempt) ? ` Alone it scores ${figure(attempt.outcome.score)} in validation.` : "";
    const learner = learnerOf(attempt.script, learners);
    const imported = [...modulesOf(attempt.script).keys()].filter((name) => !name.startsWith("features_"));
    const bases = imported.flatMap((name) => state.attempts[Number(name.match(/^attempt_(\d+)$/)?.[1]) - 1] ?? []);
    const code = [
      `${folder}/script.py`,
      ...(learner ? [`learners/${learner}`] : []),
      ...imported.map((name) => `nightfit_lib/${name}.py`),
    ];
    const added = featuresOf(state, attempt).map(
      ({ name }) => `set ${1 + features.findIndex((one) => one.name === name)}`,
    );
    const lines = [
      `**${weight}%, attempt ${attempt.id}**: ${sentence(attempt.idea)}${alone}`,
      ...bases.map(
        (base) =>
          `Built on attempt ${base.id}: ${sentence(base.idea)} Its params: ${paramsInWords(JSON.parse(givenParams(base)))}`,
      ),
      ...(bases.length > 0 && shownParams(params).length === 0 ? [] : [`Params: ${paramsInWords(params)}`]),
      ...(added.length > 0 ? [`Added features: ${added.join(", ")}`] : []),
      ...(fold === undefined ? [] : [`It is the mean of ${counted(own.length, "model")}, each fitted on one fold.`]),
      `Code: ${codes(code, 6)}`,
    ];
    const number = `${i + 1}. `;
    return number + lines.join(`\n${" ".repeat(number.length)}- `);
  });
  const sets = features.map(
    ({ name, idea }, i) => `Set ${i + 1}: ${escaped(oneLine(idea, 300))} (\`nightfit_lib/${name}.py\`)`,
  );
  return [
    attempts.length > 1
      ? `The weighted mean of ${attempts.length} models, each given all the columns above.`
      : "One model, given all the columns above.",
    items.join("\n"),
    ...(sets.length > 0 ? ["The added features are made from those columns:", bullets(sets)] : []),
  ];
}

/** Without the marks by which an imported attempt knows that it has settled. */
function shownParams(params: unknown): [string, unknown][] {
  return Object.entries(params ?? {}).filter(([name]) => !name.endsWith(" is settled"));
}

function paramsInWords(params: unknown): string {
  const short = (_: string, value: unknown) =>
    typeof value === "number" ? Number(value.toPrecision(Number.isInteger(value) ? 21 : 3)) : value;
  const pairs = shownParams(params).map(([name, value]) => `${name}=${oneLine(JSON.stringify(value, short), 60)}`);
  return pairs.length > 0 ? codes(pairs, MOST.params) : "the defaults in its code";
}

function alone({ task, folder }: RunData, { blend }: Scores): string[] {
  const found = describeAlone({ task, delivery: { blend } }, shellPath(folder));
  if (!found) return [];
  return [
    `${escaped(found.text)} This makes a folder like this one of it, in the run's \`attempts/\`, and predicts with it:`,
    fenced(found.command, "sh"),
  ];
}
