import { seenFrom } from "../../host/slots.ts";
import type { VerifiedTask } from "../../journal/events.ts";
import { type Attempt, isScored } from "../../journal/state.ts";
import type { Progress } from "../../progress.ts";
import { SEALED } from "../../task/scoring/index.ts";
import type { Dataset } from "../../task/table/index.ts";
import type { Mode } from "../mode.ts";
import { createValidator } from "./attempt.ts";
import { CANDIDATE_REQUIREMENTS, spareWork } from "./builtin.ts";
import { finishSeconds } from "./choice.ts";
import { clearFinish, finish } from "./finish.ts";
import { openLayout, writeHostData } from "./layout.ts";
import { machineOf, RUNNER_REQUIREMENTS } from "./runner.ts";

/** What a host needs for verified mode. */
export const REQUIREMENTS = [...new Set([...RUNNER_REQUIREMENTS, ...CANDIDATE_REQUIREMENTS])];

export interface VerifiedOptions {
  task: VerifiedTask;
  dataset: Dataset;
  seed: number;
  /** The run's folder. Nothing is written there before `setUp`. */
  folder: string;
  progress: Progress;
  /** An attempt may be stopped after its first folds where the rest would take more seconds than this. */
  pauseOver?: number;
}

/** Throws a UserFault where the rows cannot be split. `warnings` are the split's, for the person. */
export function createVerifiedMode(options: VerifiedOptions): Mode & { warnings: string[] } {
  const { task, dataset, progress } = options;
  const layout = openLayout(task, dataset, options.seed, options.folder);
  const { split, labels } = layout.board;
  const validate = createValidator(layout, options.pauseOver);
  let hostData: Promise<string> | undefined;
  let reserved: { after: Attempt | undefined; ms: number } | undefined;

  return {
    warnings: split.warnings,
    async setUp(host, state, signal) {
      hostData ??= writeHostData(layout);
      const local = await hostData;
      const info = await host.prepare(REQUIREMENTS, signal);
      // A finish that was cut short keeps its jobs, to adopt them.
      if (!state.stop || state.delivery) await clearFinish(layout, host, signal);
      await host.useData({ local }, signal);
      return info;
    },
    describe() {
      const open = Int32Array.from(split.fold.keys()).filter((row) => split.fold[row] !== SEALED);
      return dataset.profile(open, task.share);
    },
    run: validate,
    spare(state, seconds) {
      const roles = dataset.schema.features.map((feature) => feature.role);
      const { kind, classes, y } = labels;
      const shape = {
        rows: y.length,
        kind,
        classes: classes.length,
        metric: task.metric,
        roles,
        cores: state.host ? machineOf(seenFrom(state.host)).cores : 1,
      };
      return spareWork(state, shape, seconds);
    },
    // The loop asks several times a second, and the answer changes only with a new score.
    reserve(state) {
      const after = state.lastScored;
      const cores = state.host ? machineOf(state.host).cores : 1;
      if (!reserved || reserved.after !== after) {
        reserved = { after, ms: Math.round(1000 * finishSeconds(layout, state, cores)) };
      }
      return reserved.ms;
    },
    async finish(machine, state, seconds, signal) {
      if (!state.attempts.some(isScored)) return { sealed: null, blend: null, files: [], warnings: [] };
      return finish({ layout, ...machine, state, progress }, seconds, signal);
    },
  };
}
