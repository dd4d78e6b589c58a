import { constants, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { cp } from "node:fs/promises";
import { join } from "node:path";
import { previewFiles } from "../data/table/preview.ts";
import { withoutCells } from "../data/table/without-cells.ts";
import { keepCopy, replaceResult } from "../edited-results.ts";
import { replaceFolder } from "../files.ts";
import { CAP, type Host, MOST_BYTES, runToEnd, withinCap } from "../host/host.ts";
import type { Delivery, ScriptTask } from "../journal/events.ts";
import { fixedMetric, jobName } from "../journal/state.ts";
import { fenced } from "../markdown.ts";
import { shipped } from "../paths.ts";
import { gain } from "../problem/metrics/catalog.ts";
import type { Progress } from "../progress.ts";
import { attemptFiles, runFiles } from "../run-folder.ts";
import { printable } from "../text.ts";
import { excerpt, jobFailure } from "../validate/failure.ts";
import { fetchCharts } from "../validate/runner.ts";
import type { Mode } from "./context.ts";
import { pruneCopies } from "./prune.ts";
import { readScore } from "./score-line.ts";

const REQUIREMENTS = ["pandas", "scikit-learn", "matplotlib"];
const SUBMISSION = "submission.csv";
/** Beside a copy's model/: how many of the job's files were past the cap. */
const LEFT = "left.txt";

/** Script mode: the reply is a whole program, and its score is whatever it prints. */
export function createScriptMode({
  task,
  folder,
  progress,
}: {
  task: ScriptTask;
  folder: string;
  progress: Progress;
}): Mode {
  const results = runFiles(folder);
  const shared = (text: string): string => (task.share === "schema" ? withoutCells(text) : text);
  /** Set as soon as a score is read, since another attempt may end before the journal has that one. */
  let metric = fixedMetric({ task });

  /** A new best's submission comes home at once, so that losing the host later does not lose it. */
  async function keepSubmission(host: Host, job: string, local: string, signal: AbortSignal): Promise<void> {
    const files = await host.list(`jobs/${job}`, signal);
    const submission = files.filter(({ path, size }) => path === SUBMISSION && size <= MOST_BYTES);
    await host.fetch(`jobs/${job}`, submission, local, signal);
  }

  /** So do its other files. The copy is there whole or not at all. */
  async function keepFiles(host: Host, job: string, signal: AbortSignal): Promise<void> {
    const saved = await host.list(`jobs/${job}`, signal);
    if (saved.length === 0) return;
    const files = withinCap(saved);
    const part = join(results.best, `${job}.part`);
    rmSync(part, { recursive: true, force: true });
    mkdirSync(join(part, "model"), { recursive: true });
    await host.fetch(`jobs/${job}`, files, join(part, "model"), signal);
    writeFileSync(join(part, LEFT), String(saved.length - files.length));
    await replaceFolder(part, join(results.best, job));
  }

  async function deliver(from: string, path: string): Promise<void> {
    const staging = join(results.best, "staging");
    rmSync(staging, { recursive: true, force: true });
    await cp(from, join(staging, "new"), { recursive: true, mode: constants.COPYFILE_FICLONE });
    await replaceResult(folder, join(staging, "new"), path, progress);
    rmSync(staging, { recursive: true });
  }

  return {
    warnings: [],
    async setUp(host, _state, signal) {
      const info = await host.prepare(REQUIREMENTS, signal);
      if (task.data) await host.useData(task.data, signal);
      return info;
    },

    async describe(host, signal) {
      if (!task.data) return "No data was given. `data/` is empty.";
      if ("local" in task.data) return previewFiles(task.data.local, task.share);
      const preview = readFileSync(shipped("src/python/preview.py"), "utf8");
      return fenced(printable((await runToEnd(host, preview, [task.share], signal)).output));
    },

    async run(attempt, state, { host, info, name, seconds, signal, execute }) {
      const local = attemptFiles(folder, attempt.id).folder;
      const raw = await execute({ id: name, files: { "script.py": attempt.script }, argv: ["script.py"], seconds });
      await fetchCharts(host, name, local, signal);
      const result = { ...raw, output: shared(raw.output) };
      const failure = jobFailure(result, info);
      if (failure) return failure;

      const facts = { seconds: raw.end.seconds, peakMemory: raw.end.peakMemory, output: excerpt(result.output, 1000) };
      const read = readScore(raw.output, metric);
      if ("problem" in read) return { ...facts, status: "failed", reason: read.problem };
      metric = read.metric;
      if (!state.best || gain({ metric }, read.score, state.best.outcome.score) > 0) {
        await keepSubmission(host, name, local, signal);
        // An attempt that is being cut short has seconds to end in, so the finish fetches its files.
        if (!state.stop && !attempt.skipped) await keepFiles(host, name, signal);
      }
      return { ...facts, status: "scored", score: read.score, metric: fixedMetric({ task }) ? undefined : metric };
    },

    builtinWork: () => undefined,
    reserve: (state) => Math.min(60_000, state.budget.time * 0.02),

    async finish({ host }, state, _seconds, signal): Promise<Delivery> {
      const { best } = state;
      if (!best) return { sealed: null, blend: null, files: [], warnings: [] };
      const job = jobName(best);
      const copy = join(results.best, job);
      pruneCopies(state, folder);
      if (!existsSync(copy)) await keepFiles(host, job, signal);

      const attempt = attemptFiles(folder, best.id);
      const files: string[] = [];
      const warnings: string[] = [];
      if (existsSync(attempt.submission)) {
        await deliver(attempt.submission, results.submission);
        files.push(SUBMISSION);
      } else {
        const kept = keepCopy(folder, results.submission);
        if (kept) progress.notice(kept);
        rmSync(results.submission, { force: true });
        if (/submission/i.test(task.goal)) warnings.push(`The best attempt, ${best.id}, wrote no ${SUBMISSION}.`);
      }

      const script = join(results.model, "script.py");
      if (existsSync(copy)) {
        await deliver(join(copy, "model"), results.model);
        files.push("model");
        const left = Number(readFileSync(join(copy, LEFT), "utf8"));
        if (left)
          warnings.push(`${left} of the best attempt's files were left on the host in jobs/${job}: the cap is ${CAP}.`);
      } else if (existsSync(script) && readFileSync(script, "utf8") === best.script) {
        // The first release kept no copy, but an earlier finish has delivered this attempt.
        files.push("model");
      } else {
        const stale = existsSync(results.model) ? " model/ holds another script, which did not get this score." : "";
        warnings.push(`The host lost the files of attempt ${best.id}. Its script is in ${attempt.folder}.${stale}`);
      }
      return { sealed: null, blend: null, files, warnings };
    },
  };
}
