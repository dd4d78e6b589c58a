// The one map of a run's folder. Stored runs have these names, so none of them may change.
import { join } from "node:path";

/** The paths in a run's folder. An `ask` session's folder has the journal, the lock and the views too. */
export function runFiles(folder: string) {
  const at = (...parts: string[]) => join(folder, ...parts);
  return {
    /** The run's only state. */
    journal: at("journal.jsonl"),
    lock: at(".lock"),
    /** Hints, pauses and stops that other processes leave for the running one. */
    inbox: at("inbox"),
    /** The checksums of the results as nightfit wrote them. */
    written: at(".written"),

    // Results.
    model: at("model"),
    modelFacts: at("model", "model.json"),
    submission: at("submission.csv"),
    insights: at("insights.json"),

    // Views of the journal.
    summary: at("summary.json"),
    messages: at("messages.json"),
    report: at("report.html"),
    notebook: at("notebook.ipynb"),
    log: at("log.jsonl"),
    mlflow: at("mlflow.json"),
    /** Pictures of a chat page that misbehaved. */
    evidence: at("evidence"),

    /** In script mode: what came home of the best attempt's job, in a folder of that job's name. */
    best: at("best"),

    // A verified run's own.
    /** The data set as it was read, so that a resume does not depend on the user's files. */
    table: at("table"),
    tableFacts: at("table", "dataset.json"),
    /** The source of `--metric FILE.py`. */
    metricSource: at("table", "metric.py"),
    splitFacts: at("verified", "split.json"),
    splitRows: at("verified", "split.bin"),
    labelsKey: at("verified", "labels.key"),
    /** The Python that the notebook imports, and the labels as it reads them. */
    notebookCode: at("verified", "code"),
    notebookLabels: at("verified", "labels.csv"),
    /** Becomes the jobs' `data/`. */
    hostData: at("verified", "data"),
    /** The folds of interrupted attempts, until others go on from them. */
    kept: at("verified", "kept"),
    finish: at("verified", "finish.json"),
    /** The delivered blend's predictions for the sealed rows, which gave the sealed score. */
    sealedPredictions: at("verified", "sealed.f64"),
    /** Where the finish puts a model together, and where `predict --attempt` does. */
    finishStaging: at("verified", "staging"),
    refitStaging: (id: string) => at("verified", `refit-${id}`),
  };
}

/** The paths in an attempt's folder, which also holds the charts that it drew. */
export function attemptFiles(runFolder: string, id: number) {
  const folder = join(runFolder, "attempts", attemptName(id));
  const at = (name: string) => join(folder, name);
  return {
    folder,
    prompt: at("prompt.md"),
    plan: at("plan.md"),
    reply: at("reply.md"),
    script: at("script.py"),
    output: at("output.txt"),
    record: at("record.json"),
    predictions: at("predictions.bin"),
    /** The folds that it took over from an interrupted attempt. */
    kept: at("kept.bin"),
    /** In script mode, where the attempt was once the best. */
    submission: at("submission.csv"),
    /** Made by `predict --attempt`. */
    model: at("model"),
  };
}

/** The paths in a look's folder. */
export function lookFiles(runFolder: string, id: number) {
  const folder = join(runFolder, "looks", attemptName(id));
  return { folder, script: join(folder, "script.py"), output: join(folder, "output.txt") };
}

/** An attempt's id as it appears in folder and job names. */
export function attemptName(id: number): string {
  return String(id).padStart(3, "0");
}
