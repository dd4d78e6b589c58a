import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type ModelFacts, readFacts } from "../deliver/model.ts";
import { modelFacts } from "../deliver/refit.ts";
import type { VerifiedTask } from "../journal/events.ts";
import { getAttempt, isScored, type RunState, type Scored } from "../journal/state.ts";
import { shipped } from "../paths.ts";
import { loadDataset } from "../problem/index.ts";
import { describeTargets } from "../problem/outputs/several-words.ts";
import { describeJoins } from "../problem/related/words.ts";
import { ALWAYS, chooseRule, type Rule, SEALED } from "../problem/scoring/index.ts";
import { describeSplit, runSplit } from "../problem/split-choice.ts";
import { storedFacts } from "../problem/stored.ts";
import { attemptName, runFiles } from "../run-folder.ts";
import { counted, figure } from "../text.ts";
import { accessTo } from "../validate/host-data.ts";
import { LIBRARY, libraryFiles, withoutModules } from "../validate/library.ts";
import { readPredictions, readRecord } from "../validate/records.ts";
import { openRunData, type RunData } from "../validate/run-data.ts";
import { predictorFiles, runnerFiles } from "../validate/runner.ts";
import { code } from "./notebook-format.ts";
import * as python from "./notebook-python.ts";
import { lineage, notebookRequirements, OUTPUT, opening, paragraphs, plain, scriptCell } from "./notebook-text.ts";

const ALWAYS_NEEDED = ["numpy", "pandas", "pyarrow", "scikit-learn"];

/** The delivered blend, or the best attempt of a run that has not finished. Also writes the files that it reads. */
export async function verifiedCells(folder: string, state: RunState, task: VerifiedTask, best: Scored) {
  const dataset = await loadDataset(runFiles(folder).table);
  try {
    const runData = openRunData(task, dataset, state.seed, folder);
    const facts = state.delivery?.blend ? await readFacts(runFiles(folder).model) : undefined;
    await writeCode(runData, facts?.rule ?? chooseRule(runData.evaluation, readPredictions(runData, best.id).oof));
    await writeLabels(runData);
    return notebookCells(runData, state, best, facts);
  } finally {
    dataset.close();
  }
}

function notebookCells(runData: RunData, state: RunState, best: Scored, facts: ModelFacts | undefined): object[] {
  const { folder, evaluation, dataset, task } = runData;
  const { blend, sealed, files = [] } = state.delivery ?? {};
  const members = (blend?.members ?? [{ attempt: best.id, weight: 1 }]).flatMap(({ attempt: id, weight }) => {
    const attempt = getAttempt(state, id);
    const name = `attempt_${attemptName(id)}`;
    return isScored(attempt) ? { attempt, weight, name, record: readRecord(runData, id) } : [];
  });
  const { test } = storedFacts(folder);
  const attempts = members.map(({ attempt }) => attempt);
  const winner = members.length > 1 ? `a blend of ${counted(members.length, "attempt")}` : `attempt ${attempts[0].id}`;
  const seconds = Math.ceil(members.reduce((sum, { record }) => sum + record.cost.fit, 0));
  const onGpu = [...state.hosts.values()].some(({ info }) => info.gpus.length > 0);
  const ofFolds = facts?.members.some(({ fold }) => fold !== undefined);

  const cells = [
    opening(
      state,
      `This notebook retrains the winner, ${winner}.`,
      notebookRequirements(state, attempts, ALWAYS_NEEDED),
    ),
    paragraphs(
      "## The data",
      `${counted(runData.hostRows.length, "row")} of ${plain(task.data)}, as the run read them: numbers and dates are parsed, and unused columns are gone. They are ${evaluation.split.forward ? "in time order" : "shuffled"}. ${plain(describeTargets(dataset.schema), 1000)}`,
      ...describeJoins(dataset.schema).map((line) => plain(line)),
      plain(describeSplit(runSplit(task))),
    ),
    code(python.data(dataset.schema, onGpu)),
    ...libraryCells(attempts),
    paragraphs(
      "## The model",
      "A module has `fit(X, y, **params)` and `predict(model, X)`. Edit one and run the cells from there on to try a change.",
    ),
    ...members.flatMap(({ attempt, weight, name }) => [
      paragraphs(
        `### Attempt ${attempt.id}: ${plain(attempt.idea)}`,
        `Validation ${plain(task.metric)} ${figure(attempt.outcome.score)}${members.length > 1 ? `, weight ${weight.toFixed(2)} in the blend` : ""}.`,
        lineage(state, attempt),
      ),
      scriptCell(`${OUTPUT}/${name}.py`, withoutModules(attempt.script)),
    ]),
    paragraphs("## Settings", "The params, threads and time limit that each module had in the run."),
    code(python.settings(members)),
    code(python.training(dataset.schema)),
    ofFolds
      ? paragraphs("## Train on the folds", "The refit on all rows failed, so the run delivered the folds' models.")
      : paragraphs("## Train on all rows", `On the run's host this takes about ${seconds} s.`),
    code(`model = train(${ofFolds ? python.foldRows(runData) : "np.arange(len(X))"})`),
    paragraphs("This rule makes answers of the blend's predictions. The run chose it without the sealed rows."),
    code('model.facts["rule"]'),
    paragraphs(
      "## Predict",
      test
        ? `The ${counted(test.count, "test row")}, in the layout of the submission.`
        : "The run had no test file, so these are training rows. Any frame with the columns and types of `X` will do.",
    ),
    code(test ? python.submitting(dataset.schema, test.layout) : python.sampling(dataset.schema)),
  ];
  if (test && files.includes("submission.csv")) {
    cells.push(
      paragraphs(
        "Beside the run's own submission. A module that draws random numbers or watches the clock may differ.",
      ),
      code(python.COMPARING),
    );
  }
  if (runData.sealed.length === 0 || !sealed) return cells;
  const backtested = facts?.backtested ?? false;
  const once = backtested || evaluation.split.forward || evaluation.split.single;
  return [
    ...cells,
    paragraphs(
      "## Check the sealed score",
      `The run scored ${plain(task.metric)} ${figure(sealed.score)} on ${counted(sealed.rows, "sealed row")}. This trains ${once ? "once more without them" : `on each of the ${evaluation.split.folds} folds and averages the predictions`}, as the run did.`,
    ),
    code(python.checking(runData, backtested)),
  ];
}

function libraryCells(attempts: Scored[]): object[] {
  const scripts = attempts.map(({ script }) => script);
  const files = Object.entries(libraryFiles(scripts, `${OUTPUT}/`));
  if (files.length === 0) return [];
  return [
    paragraphs(
      "## The library",
      "What the model imports: shared code, and the attempts and features that it builds on.",
    ),
    code(`(OUTPUT / "${LIBRARY}").mkdir(exist_ok=True)`),
    ...files.map(([path, source]) => scriptCell(path, source)),
  ];
}

/** A model folder with no members yet, and what reads verified/data. */
async function writeCode(runData: RunData, rule: Rule): Promise<void> {
  const folder = runFiles(runData.folder).notebookCode;
  const files = {
    ...predictorFiles(),
    "table.py": runnerFiles()["table.py"],
    ...(runData.task.custom && {
      "user_metric.py": await readFile(shipped("src/python/problem/user_metric.py"), "utf8"),
    }),
    "plan.json": JSON.stringify({ ...accessTo(runData, []).table, private: [] }),
    "model.json": JSON.stringify({ ...modelFacts(runData, rule), members: [] }),
  };
  await mkdir(folder, { recursive: true });
  for (const [name, text] of Object.entries(files)) await writeFile(join(folder, name), text);
}

/** A line for each row of verified/data/features.parquet. Labels stay out of that folder, which goes to the host. */
async function writeLabels({ folder, evaluation, hostRows, task }: RunData): Promise<void> {
  const { y, several = [{ y }], weights, units, order } = evaluation.labels;
  const groups = new Map<number, number>();
  const parts: Record<number, string> = { [SEALED]: "sealed", [ALWAYS]: "train" };
  const columns = Object.entries<(row: number) => number | string>({
    ...Object.fromEntries(several.map((one, j) => [several.length > 1 ? `y${j}` : "y", (row: number) => one.y[row]])),
    ...(weights && { weight: (row: number) => weights[row] }),
    fold: (row: number) =>
      parts[evaluation.split.fold[row]] ??
      (evaluation.split.single ? "validation" : `fold ${evaluation.split.fold[row]}`),
    // Numbered by first appearance, as on the host.
    ...(task.group !== undefined && {
      group: (row: number) => groups.get(units[row]) ?? groups.set(units[row], groups.size).size - 1,
    }),
    ...(order && { order: (row: number) => order[row] }),
  });
  function* blocks() {
    yield `${columns.map(([name]) => name)}\n`;
    for (let start = 0; start < hostRows.length; start += 10_000) {
      const rows = hostRows.subarray(start, start + 10_000);
      yield Array.from(rows, (row) => `${columns.map(([, cell]) => cell(row))}\n`).join("");
    }
  }
  const path = runFiles(folder).notebookLabels;
  await writeFile(`${path}.part`, blocks());
  await rename(`${path}.part`, path);
}
