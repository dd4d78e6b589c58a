import prettyBytes from "pretty-bytes";
import prettyMs from "pretty-ms";
import type { HostInfo } from "../host/host.ts";
import type { Comparison } from "../journal/events.ts";
import { type Attempt, isScored, type RunState, type Scored } from "../journal/state.ts";
import { fenced } from "../markdown.ts";
import { gain } from "../task/metric.ts";
import { figure, oneLine } from "../text.ts";
import type { Night } from "./night.ts";

/** The packages that a data scientist would ask about; a whole environment would fill the prompt. */
const WORTH_NAMING = `numpy pandas polars scipy scikit-learn lightgbm xgboost xgboost-cpu catboost optuna statsmodels
  imbalanced-learn category-encoders matplotlib seaborn torch torchvision torchaudio tensorflow jax transformers
  sentence-transformers timm ultralytics opencv-python opencv-python-headless pillow librosa`.split(/\s+/);

export function hostInWords({ cores, memory, gpus, python, packages }: HostInfo): string {
  const size = (bytes: number): string => prettyBytes(bytes, { binary: true });
  const cards = gpus.map((gpu) => `${gpu.name} (${size(gpu.memory)})`).join(", ");
  const named = WORTH_NAMING.filter((name) => name in packages).map((name) => `${name} ${packages[name]}`);
  return `${cores} cores, ${size(memory)} of memory, ${cards ? `GPU: ${cards}` : "no GPU"}. Python ${python} with ${named.join(", ")}.`;
}

export function scoreOf(state: RunState, { id, outcome }: Scored): string {
  return `attempt ${id}, ${state.task.metric} ${figure(outcome.score)}`;
}

/** What the model is told of an attempt that has ended. */
export function resultOf({ journal: { state }, prompts }: Night, attempt: Attempt): string {
  const { id, outcome } = attempt;
  if (!outcome) return "";
  const facts = {
    attempt: id,
    time: prettyMs(outcome.seconds * 1000),
    output: outcome.output.trim() && fenced(outcome.output),
  };
  if (outcome.status !== "scored") return prompts.render("failed", { ...facts, reason: outcome.reason });

  const score = { metric: state.task.metric, score: figure(outcome.score) };
  const { validation } = outcome;
  if (!validation)
    return prompts.render("scored-script", { ...facts, ...score, standing: standing(state, attempt as Scored) });
  const { versusBest, versusParent, foldSeconds } = validation;
  return prompts.render("scored-verified", {
    ...facts,
    ...score,
    spread: figure(validation.spread),
    foldTime: prettyMs((1000 * foldSeconds.reduce((sum, seconds) => sum + seconds, 0)) / foldSeconds.length),
    versusBest: versusBest ? inWords(versusBest) : "",
    versusParent: versusParent && versusParent.attempt !== versusBest?.attempt ? inWords(versusParent) : "",
    blendShare: Math.round(100 * validation.blendWeight),
    weakest: validation.weakest.join("; "),
  });
}

function inWords({ attempt, difference, noise, verdict }: Comparison): string {
  const side = difference >= 0 ? "better" : "worse";
  return `a ${verdict} against attempt ${attempt} (${figure(Math.abs(difference))} ${side}, where the noise is ${figure(noise)})`;
}

function standing(state: RunState, attempt: Scored): string {
  const [before] = ranked(state, state.attempts.slice(0, attempt.id - 1));
  if (!before) return "It is the first score.";
  const difference = gain(state.task.metric, attempt.outcome.score, before.outcome.score);
  if (difference > 0) return `That is a new best, ${figure(difference)} better than attempt ${before.id}.`;
  return `That ${difference === 0 ? "only ties with" : `is ${figure(-difference)} worse than`} the best, ${scoreOf(state, before)}.`;
}

function ranked(state: RunState, attempts: Attempt[]): Scored[] {
  return attempts.filter(isScored).sort((a, b) => gain(state.task.metric, b.outcome.score, a.outcome.score));
}

/** The ideas tried and what each gave: the best ones and the latest, in about `size` lines however long the night. */
export function ledger(state: RunState, size: number): string {
  const best = (source: Attempt["source"], count: number): Attempt[] =>
    ranked(
      state,
      state.attempts.filter((attempt) => attempt.source === source),
    ).slice(0, count);
  const shown = new Set([...best("chat", size / 3), ...best("builtin", size / 3), ...best("tuned", 1)]);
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
