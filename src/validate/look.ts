// A look: a script of the chat's that inspects the open rows and prints. It is not scored, and nothing of it is kept.
import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { toBytes } from "../files.ts";
import type { Host, Job } from "../host/host.ts";
import type { Sight, Task } from "../journal/events.ts";
import { isScored, type RunState } from "../journal/state.ts";
import { mix, type Predictions } from "../problem/scoring/index.ts";
import { lookFiles } from "../run-folder.ts";
import { printable } from "../text.ts";
import { excerpt, jobFailure } from "./failure.ts";
import { accessTo, unsealedPositions, writeEnciphered, writeLabels } from "./host-data.ts";
import { libraryFiles, withoutModules } from "./library.ts";
import { floatArrayType, readPredictions, readRecord } from "./records.ts";
import { hostPositions, type RunData } from "./run-data.ts";
import { hostResources, type JobResult, jobPaths, type Machine, PRELOAD, runnerFiles } from "./runner.ts";

export const LOOK_SECONDS = 60;
export const LOOK_CHARACTERS = 6000;
/** Beside the predictions that a look names, it is sent the latest attempts' up to these limits. */
const SPARE = { attempts: 50, numbers: 1e6 };
const MOST_NAMED = 20;
/** Of each end of the output, enough for its characters in any script and with any padding of paths. */
const END_BYTES = 2 ** 16;
const CUT = `[… A look may print ${LOOK_CHARACTERS} characters. The rest is left out.]`;

/** What a script prints cannot be cleared of cells, so under `--share schema` there is no looking. */
export function canLook({ mode, share }: Task): boolean {
  return mode === "verified" && share === "samples";
}

/** Runs a look, or adopts its job, and then takes all of it off the host. */
export async function runLook(
  run: RunData,
  { id: number, script }: { id: number; script: string },
  state: RunState,
  { host, info }: Machine,
  signal: AbortSignal,
  seconds = LOOK_SECONDS,
): Promise<Sight> {
  if (!canLook(run.task)) return { ok: false, output: "It was not run: the user keeps the cells private.", seconds: 0 };
  const id = `look-${number}`;
  const { stdin, table } = accessTo(run, ["unsealed"]);
  const offered = offeredPredictions(run, script, state);
  if ((await host.list(`jobs/${id}`, signal)).length === 0) {
    const local = join(lookFiles(run.folder, number).folder, "input");
    await writeInput(run, local, [...offered.values()]);
    await host.put(local, `inputs/${id}`, signal).finally(() => rm(local, { recursive: true, force: true }));
  }
  const files = {
    ...runnerFiles("code/", ["validate"]),
    ...libraryFiles([script], "code/"),
    "code/script.py": script,
    "plan.json": JSON.stringify({ ...table, ...hostResources(info), seconds, oof: [...offered.keys()] }),
  };
  const job = await bothEnds(host, { id, files, argv: ["code/look.py"], stdin, seconds, preload: PRELOAD }, signal);
  // Its output may hold any fold's labels.
  await host.remove(jobPaths([id]), signal);

  const failure = jobFailure(job, info);
  const reason = failure && "reason" in failure ? failure.reason : "";
  const whole = excerpt(job.output, Infinity);
  // A traceback comes last.
  const tail = failure ? LOOK_CHARACTERS / 4 : 0;
  const fits = whole.length <= LOOK_CHARACTERS;
  const shown = fits ? [whole] : [whole.slice(0, LOOK_CHARACTERS - tail), CUT, whole.slice(whole.length - tail)];
  const output = [...shown, reason].filter(Boolean).join("\n").toWellFormed();
  return { ok: !failure, output, seconds: job.end.seconds };
}

async function bothEnds(host: Host, job: Job, signal: AbortSignal): Promise<JobResult> {
  let kept = Buffer.alloc(0);
  const keep = (chunk: Buffer) => {
    kept = Buffer.concat([kept, chunk]);
    if (kept.length > 2 * END_BYTES) kept = Buffer.concat([kept.subarray(0, END_BYTES), kept.subarray(-END_BYTES)]);
  };
  await host.start(job, signal);
  const end = await host.follow(job.id, 0, keep, signal);
  return { end, output: printable(kept.toString()) };
}

/** Out-of-fold predictions by their key in the look's `oof`. */
function offeredPredictions(run: RunData, script: string, state: RunState): Map<number | string, () => Predictions> {
  const { best, lastScored } = state;
  if (!best || !lastScored) return new Map();
  const oof = (attempt: number) => () => readPredictions(run, attempt).oof;
  const members = readRecord(run, lastScored.id).blend;
  const blend = () => mix(members.map(({ attempt, weight }) => ({ weight, predictions: oof(attempt)() })));
  const scored = state.attempts.filter(isScored).reverse();
  const numbers = new Set(
    withoutModules(script)
      .match(/(?<![\w.])\d+(?![\w.])/g)
      ?.map(Number),
  );
  const room = Math.min(SPARE.attempts, SPARE.numbers / (run.evaluation.rows.length * run.evaluation.width));
  const chosen = [
    ...scored.filter(({ id }) => numbers.has(id)).slice(0, MOST_NAMED),
    ...scored.toSorted((a, b) => Number(a.source === "tuned") - Number(b.source === "tuned")).slice(0, room),
  ];
  const byId = chosen.map(({ id }) => id).sort((a, b) => a - b);
  return new Map<number | string, () => Predictions>([
    ["best", oof(best.id)],
    ["blend", blend],
    ...byId.map((id) => [id, oof(id)] as const),
  ]);
}

/** A fold's predictions were learnt from the other folds' labels, so they are enciphered as the labels are. */
async function writeInput(run: RunData, folder: string, offered: (() => Predictions)[]): Promise<void> {
  await mkdir(folder, { recursive: true });
  writeLabels(run, folder, "unsealed", unsealedPositions(run));
  const [positions, Floats] = [hostPositions(run), floatArrayType(run)];
  const rows = run.evaluation.rows.map((row) => positions[row]);
  const bytes = toBytes(rows, ...offered.map((read) => new Floats(read())));
  writeEnciphered(run, join(folder, "oof.bin"), "unsealed", bytes, "oof");
}
