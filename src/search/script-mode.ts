import { copyFileSync, existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { previewFiles } from "../data/table/preview.ts";
import { withoutCells } from "../data/table/without-cells.ts";
import { CAP, type Host, HostReset, MOST_BYTES, runToEnd, withinCap } from "../host/host.ts";
import type { Delivery, ScriptTask } from "../journal/events.ts";
import { jobName, type Scored } from "../journal/state.ts";
import { fenced } from "../markdown.ts";
import { shipped } from "../paths.ts";
import { gain } from "../problem/metric.ts";
import { attemptFiles, runFiles } from "../run-folder.ts";
import { printable } from "../text.ts";
import { excerpt, jobFailure } from "../validate/failure.ts";
import { fetchCharts } from "../validate/runner.ts";
import type { Mode } from "./night.ts";
import { readScore } from "./score-line.ts";

const REQUIREMENTS = ["pandas", "scikit-learn", "matplotlib"];
const SUBMISSION = "submission.csv";

/** Script mode: the reply is a whole program, and its score is whatever it prints. */
export function createScriptMode({ task, folder }: { task: ScriptTask; folder: string }): Mode {
  const results = runFiles(folder);
  const shared = (text: string): string => (task.share === "schema" ? withoutCells(text) : text);
  /** Set as soon as a score is read, since another attempt may end before the journal has that one. */
  let metric = task.metricOpen ? undefined : task.metric;

  /** A new best's submission comes home at once, so that losing the host later does not lose it. */
  async function keepSubmission(host: Host, job: string, local: string, signal: AbortSignal): Promise<void> {
    const files = await host.list(`jobs/${job}`, signal);
    const submission = files.filter(({ path, size }) => path === SUBMISSION && size <= MOST_BYTES);
    await host.fetch(`jobs/${job}`, submission, local, signal);
  }

  async function bringHome(host: Host, best: Scored, signal: AbortSignal): Promise<string[]> {
    const job = `jobs/${jobName(best)}`;
    const gone = [
      `The host lost the files of attempt ${best.id}. Its script is in ${attemptFiles(folder, best.id).folder}.`,
    ];
    try {
      const saved = await host.list(job, signal);
      // The workspace of a finished run is deleted, so an extension that found no better has the files here already.
      const home = join(results.model, "script.py");
      if (saved.length === 0) return existsSync(home) && readFileSync(home, "utf8") === best.script ? [] : gone;
      const files = withinCap(saved);
      rmSync(results.model, { recursive: true, force: true });
      await host.fetch(job, files, results.model, signal);
      if (files.length === saved.length) return [];
      return [
        `${saved.length - files.length} of the best attempt's files stay on the host in ${job}: the cap is ${CAP}.`,
      ];
    } catch (error) {
      if (error instanceof HostReset) return gone;
      throw error;
    }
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
      if (!state.best || gain(metric, read.score, state.best.outcome.score) > 0) {
        await keepSubmission(host, name, local, signal);
      }
      return { ...facts, status: "scored", score: read.score, metric: task.metricOpen && metric };
    },

    builtinWork: () => undefined,
    reserve: (state) => Math.min(60_000, state.budget.time * 0.02),

    async finish({ host }, { best }, _seconds, signal): Promise<Delivery> {
      if (!best) return { sealed: null, blend: null, files: [], warnings: [] };
      const { submission } = attemptFiles(folder, best.id);
      const warnings: string[] = [];
      rmSync(results.submission, { force: true });
      if (existsSync(submission)) copyFileSync(submission, results.submission);
      else if (/submission/i.test(task.goal)) warnings.push(`The best attempt, ${best.id}, wrote no ${SUBMISSION}.`);
      warnings.push(...(await bringHome(host, best, signal)));
      const files = [SUBMISSION, "model"].filter((name) => existsSync(join(folder, name)));
      return { sealed: null, blend: null, files, warnings };
    },
  };
}
