import prettyBytes from "pretty-bytes";
import prettyMs from "pretty-ms";
import type { HostInfo } from "../host/host.ts";
import { hostSlots, seenFrom } from "../host/slots.ts";
import type { Comparison } from "../journal/events.ts";
import { type Attempt, isScored, type RunState, type Scored } from "../journal/state.ts";
import { fenced } from "../markdown.ts";
import { gain } from "../problem/metrics/catalog.ts";
import { counted, figure, oneLine } from "../text.ts";
import { factsInWords } from "../validate/facts.ts";
import type { SearchContext } from "./context.ts";

/** The packages that a data scientist would ask about; a whole environment would fill the prompt. */
const WORTH_NAMING = `numpy pandas polars scipy scikit-learn lightgbm xgboost xgboost-cpu catboost optuna statsmodels
  imbalanced-learn category-encoders matplotlib seaborn torch torchvision torchaudio tensorflow jax transformers
  sentence-transformers timm ultralytics opencv-python opencv-python-headless pillow librosa`.split(/\s+/);

/** A GPU that worked for less than this share of an attempt sat idle. In a short attempt that says nothing. */
const IDLE = { share: 0.05, seconds: 10 };

/** What one script has to itself. */
export function hostsInWords({ hosts, task }: RunState): string {
  const infos = [...hosts.values()].map(({ info }) => info);
  const kinds = [...new Set(infos.map((info) => hostInWords(seenFrom(info))))];
  const slots = infos.flatMap(hostSlots).length;
  if (slots <= 1) return kinds.join("");
  const each = kinds.length > 1 ? "Each may get any one of these:" : "Each has";
  const ahead = task.mode === "script" ? ", so you may be asked for the next before a result is known" : "";
  return `Up to ${slots} scripts run side by side${ahead}. ${each} ${kinds.join(" Or: ")}`;
}

export function hostInWords({ cores, memory, gpus, python, packages, cuda = {} }: HostInfo): string {
  const size = (bytes: number): string => prettyBytes(bytes, { binary: true });
  const cards = gpus.map((gpu) => `${gpu.name} (${size(gpu.memory)})`).join(", ");
  const named = WORTH_NAMING.filter((name) => name in packages).map((name) => `${name} ${packages[name]}`);
  const builds = (can: boolean): string =>
    Object.keys(cuda)
      .filter((name) => cuda[name] === can)
      .join(", ");
  const usable = `${builds(true) && ` The GPU works with ${builds(true)}.`}${builds(false) && ` It does not work with ${builds(false)}.`}`;
  return `${counted(cores, "core")}, ${size(memory)} of memory, ${cards ? `GPU: ${cards}` : "no GPU"}. Python ${python} with ${named.join(", ")}.${cards && usable}`;
}

export function describeScore(state: RunState, { id, outcome }: Scored): string {
  return `attempt ${id}, ${state.task.metric} ${figure(outcome.score)}`;
}

/** What the model is told of an attempt that has ended. `brief` leaves out what like attempts have in common. */
export function describeResult(
  { journal: { state }, prompts }: SearchContext,
  attempt: Attempt,
  brief = false,
): string {
  const { id, outcome } = attempt;
  if (!outcome) return "";
  const facts = {
    idleGpu: outcome.gpu !== undefined && outcome.gpu.busy < IDLE.share && outcome.seconds >= IDLE.seconds,
    attempt: id,
    idea: state.task.mode === "verified" ? oneLine(attempt.idea, 80) : "",
    time: prettyMs(outcome.seconds * 1000),
    output: outcome.output.trim() && fenced(outcome.output),
  };
  if (outcome.status !== "scored") return prompts.render("failed", { ...facts, reason: outcome.reason });

  const score = { metric: state.task.metric, score: figure(outcome.score) };
  const { validation } = outcome;
  if (!validation)
    return prompts.render("scored-script", { ...facts, ...score, standing: standing(state, attempt as Scored) });
  const { versusBest, versusParent, lossVersusParent, foldSeconds } = validation;
  return prompts.render("scored-verified", {
    ...facts,
    ...score,
    spread: foldSeconds.length > 1 ? figure(validation.spread) : "",
    foldTime: prettyMs((1000 * foldSeconds.reduce((sum, seconds) => sum + seconds, 0)) / foldSeconds.length),
    versusBest: versusBest ? inWords(versusBest) : "",
    versusParent: versusParent && versusParent.attempt !== versusBest?.attempt ? inWords(versusParent) : "",
    lossVersusParent: lossVersusParent ? inWords(lossVersusParent) : "",
    logLoss: validation.logLoss === undefined || state.task.metric === "log_loss" ? "" : figure(validation.logLoss),
    blendGain: blendGain(state, attempt),
    blendShare: Math.round(100 * validation.blendWeight),
    weakest: brief ? "" : validation.weakest.join("; "),
    facts: factsInWords(attempt, brief),
  });
}

function inWords({ attempt, difference, noise, verdict }: Comparison): string {
  const side = difference >= 0 ? "better" : "worse";
  return `a ${verdict} against attempt ${attempt} (${figure(Math.abs(difference))} ${side}, noise ${figure(noise)})`;
}

function standing(state: RunState, attempt: Scored): string {
  const [before] = ranked(
    state,
    state.attempts.filter(({ order = Infinity }) => order < (attempt.order ?? 0)),
  );
  if (!before) return "It is the first score.";
  const difference = gain(state.task, attempt.outcome.score, before.outcome.score);
  if (difference > 0) return `That is a new best, ${figure(difference)} better than attempt ${before.id}.`;
  return `That ${difference === 0 ? "only ties with" : `is ${figure(-difference)} worse than`} the best, ${describeScore(state, before)}.`;
}

/** The params that an attempt ran with, as JSON, or nothing. */
export function paramsInWords({ task }: RunState, { params, outcome }: Attempt): string {
  // A script can compute its params from the data, so their text may hold cell values.
  const shared = ([, value]: [string, unknown]): boolean => task.share === "samples" || typeof value === "number";
  const entries = Object.entries({ ...params, ...outcome?.params }).filter(shared);
  const short = (_: string, value: unknown): unknown =>
    typeof value === "number" && !Number.isInteger(value) ? Number(value.toPrecision(3)) : value;
  return entries.length > 0 ? JSON.stringify(Object.fromEntries(entries), short) : "";
}

export function ranked(state: RunState, attempts: Attempt[]): Scored[] {
  return attempts.filter(isScored).sort((a, b) => gain(state.task, b.outcome.score, a.outcome.score));
}

/** The ideas tried and what each gave: the best ones and the latest, in about `size` lines however long the night. */
export function ledger(state: RunState, size: number): string {
  const shown = new Set<Attempt>(ranked(state, state.written).slice(0, size / 3));
  for (const attempt of state.written.slice(-Math.ceil((2 * size) / 3))) shown.add(attempt);
  return [...shown]
    .sort((a, b) => a.id - b.id)
    .map(
      (attempt) =>
        `- ${attempt.id}${attempt.source === "chat" ? "" : ` (${attempt.source})`}: ${oneLine(attempt.idea, 120)} → ${gave(attempt)}`,
    )
    .join("\n");
}

function gave({ outcome }: Attempt): string {
  if (!outcome) return "still running";
  if (outcome.status !== "scored") return `${outcome.status}: ${oneLine(outcome.reason, 90)}`;
  const verdict = outcome.validation?.versusParent;
  return figure(outcome.score) + (verdict ? ` (a ${verdict.verdict} against ${verdict.attempt})` : "");
}

/** The per cent that an attempt took off the blend's loss, where that is known. */
function blendGain({ attempts }: RunState, attempt: Attempt): string {
  const [own, before] = attempts
    .filter(isScored)
    .filter(({ order = 0 }) => order <= (attempt.order ?? 0))
    .sort((a, b) => (b.order ?? 0) - (a.order ?? 0))
    .map(({ outcome }) => outcome.validation?.blend?.loss);
  return own !== undefined && before ? Math.max(0, 100 * (1 - own / before)).toFixed(1) : "";
}
