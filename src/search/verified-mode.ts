import { forecastShape } from "../candidates/forecasts.ts";
import { qualified, withImports } from "../candidates/imports.ts";
import { withNotices } from "../candidates/notices.ts";
import { spareWork } from "../candidates/schedule.ts";
import { fileKind } from "../data/files/folder.ts";
import type { FileColumn } from "../data/table/types.ts";
import { baselineSeconds } from "../deliver/baseline.ts";
import { finishSeconds } from "../deliver/blend.ts";
import { clearFinish, finish } from "../deliver/finish.ts";
import { seenFrom } from "../host/slots.ts";
import type { Budget, VerifiedTask } from "../journal/events.ts";
import { type Attempt, isScored } from "../journal/state.ts";
import { backtestsInWords } from "../problem/forecast/backtests.ts";
import type { Dataset } from "../problem/index.ts";
import { metricAdvice } from "../problem/metrics/advice.ts";
import { eachTarget } from "../problem/outputs/several.ts";
import { fitCount, SEALED } from "../problem/scoring/index.ts";
import type { Progress } from "../progress.ts";
import { createValidator } from "../validate/attempt.ts";
import { singleInWords } from "../validate/holdout.ts";
import { plainLabels, writeHostData } from "../validate/host-data.ts";
import { runLook } from "../validate/look.ts";
import { openRunData } from "../validate/run-data.ts";
import { hostResources, REQUIREMENTS, readersFor } from "../validate/runner.ts";
import type { Mode } from "./context.ts";

export interface VerifiedOptions {
  task: VerifiedTask;
  dataset: Dataset;
  seed: number;
  /** The run's folder. Nothing is written there before `setUp`. */
  folder: string;
  progress: Progress;
  /** A new run's, which decides whether there is time for five folds. */
  budget: Budget;
  /** An attempt may be stopped after its first folds where the rest would take more seconds than this. */
  pauseOver?: number;
}

/** Throws a UserFault where the rows cannot be split. */
export function createVerifiedMode(options: VerifiedOptions): Mode {
  const { task, dataset, progress, budget } = options;
  const attemptSeconds = Math.min(budget.attemptTime, budget.time) / 1000;
  const run = openRunData(task, dataset, options.seed, options.folder, attemptSeconds);
  const files = dataset.files ? { ...dataset.files.summary(), extension: dataset.schema.files?.extension } : undefined;
  const { split, labels } = run.evaluation;
  const forecast = forecastShape(run.evaluation);
  const validate = createValidator(run, options.pauseOver);
  let hostData: Promise<string> | undefined;
  let reserved: { after: Attempt | undefined; ms: number } | undefined;

  return {
    warnings: split.warnings,
    async setUp(host, state, signal) {
      hostData ??= writeHostData(run);
      const local = await hostData;
      const info = await host.prepare([...REQUIREMENTS, ...readersFor(dataset.schema)], signal);
      // A finish that was cut short keeps its jobs, to adopt them.
      if (!state.stop || state.delivery) await clearFinish(run, host, signal);
      // Jobs of the first release would fail for want of their plain labels, so they are run again.
      const plain =
        state.attempts.length > 0 && (await host.list("data", signal)).some(({ path }) => path === plainLabels(0));
      if (plain) await host.remove(["jobs", "inputs", "cache"], signal);
      await host.useData({ local }, signal);
      return info;
    },
    async describe() {
      const open = Int32Array.from(split.fold.keys()).filter((row) => split.fold[row] !== SEALED);
      const profile = await dataset.profile(open, task.share);
      const column = dataset.schema.files;
      return [
        profile,
        forecast && labels.order ? backtestsInWords(split, labels.order) : [],
        metricAdvice(task.metric, dataset.scorer, task.share),
        column === undefined ? [] : filesInWords(column),
        split.single ? `Five folds would take too long here, so this run has ${singleInWords(split)}.` : [],
      ]
        .flat()
        .join("\n\n");
    },
    run: withNotices(validate),
    look({ id, idea, script }, state, machine, signal) {
      const whole = withImports(state, { source: "chat", move: { kind: "draft" }, idea, script: qualified(script) });
      return runLook(run, { id, script: whole.script }, state, machine, signal);
    },
    builtinWork(state, seconds) {
      const roles = dataset.inputs.map((feature) => feature.role);
      const { kind, classes, y } = eachTarget(labels).reduce((a, b) => (b.classes.length > a.classes.length ? b : a));
      const slots = [...state.hosts.values()].map(({ info }) => hostResources(seenFrom(info)));
      const graded = dataset.scorer.loss === "ordinal" && classes.length > 2;
      const shape = {
        rows: y.length,
        ...(graded ? ({ kind: "regression", classes: 0, graded } as const) : { kind, classes: classes.length }),
        ordered: classes.length > 2 && classes.every((name) => Number.isFinite(Number(name))),
        targets: labels.several?.length,
        metric: task.metric,
        roles,
        characters: dataset.inputs.reduce((sum, input) => sum + ((input.role === "text" && input.characters) || 0), 0),
        folds: fitCount(split),
        forecast,
        files,
        // The work may go to any slot, so it has to fit the smallest.
        cores: slots.length > 0 ? Math.min(...slots.map(({ cores }) => cores)) : 1,
      };
      return spareWork(state, shape, seconds);
    },
    // The loop asks several times a second, and the answer changes only with a new score.
    reserve(state) {
      const after = state.lastScored;
      if (!reserved || reserved.after !== after) {
        // The finish goes to the best attempt's host.
        const info = state.hosts.get(state.best?.place.host ?? "")?.info;
        const cores = info ? hostResources(info).cores : 1;
        reserved = {
          after,
          ms: Math.round(1000 * (finishSeconds(run, state, cores) + baselineSeconds(run, state, cores))),
        };
      }
      return reserved.ms;
    },
    async finish(machine, state, seconds, signal, onRefit) {
      if (!state.attempts.some(isScored)) return { sealed: null, blend: null, files: [], warnings: [] };
      return finish({ run, ...machine, state, progress, onRefit }, seconds, signal);
    },
  };
}

function filesInWords({ column, extension }: FileColumn): string {
  const reader = fileKind(extension) === "sound" ? "soundfile" : "Pillow";
  return `Each cell of ${JSON.stringify(column)} is an absolute path: open it in \`fit\` and \`predict\` (${reader} is installed). A file's name is a hash of its content, so it says nothing of the label and is a good key for \`context.cache\`.`;
}
