// A script that builds on another: by importing it, or as an edited copy.
import { existsSync } from "node:fs";
import type { Params, Proposal } from "../journal/events.ts";
import { type Attempt, isScored, type RunState } from "../journal/state.ts";
import { shipped } from "../paths.ts";
import {
  ADDED,
  extended,
  givenParams,
  importedModules,
  type Modules,
  modulesOf,
  withoutModules,
  writtenCode,
} from "../validate/library.ts";
import { isBuiltIn } from "../validate/records.ts";
import { candidateScript, ending, type Family, FOR_EACH_TARGET } from "./families.ts";

const PARALLEL = /^PARALLEL(: bool)? = True\b/m;
/** A script with one of these words decides for itself whether its folds may run side by side. */
const OWN_WAY = /\b(PARALLEL|n_jobs|device|cuda|torch|tensorflow|jax|\w*transformers)\b/;
const SETTLED = /^keep_settled\(globals\(\), ".*", (".*")\)$/gm;
/** A script is an edit of another where it has kept this share of its lines. */
const KEPT = 0.5;

/** The script with code of nightfit's at its end, which `writtenCode` leaves out. */
export function ended(script: string, code: string, modules?: Modules): string {
  return extended(script, `${ADDED}\n${code.trimStart()}`, modules);
}

/** The numbers of the attempts that this code imports. */
export function importedAttempts(code: string): number[] {
  const ids = importedModules(qualified(code)).flatMap((name) => name.match(/^attempt_(\d+)$/)?.[1] ?? []);
  return ids.map(Number);
}

/** `import attempt_12` is taken for what it means. */
export function qualified(code: string): string {
  return code
    .replace(/^([ \t]*)import (?=(attempt_\d|builtin_))/gm, "$1from nightfit_lib import ")
    .replace(/^([ \t]*)from (?=(attempt_\d|builtin_))/gm, "$1from nightfit_lib.");
}

function sourceOf(state: RunState, name: string): Pick<Proposal, "script" | "given" | "install"> | undefined {
  const attempt = state.attempts[Number(name.match(/^attempt_(\d+)$/)?.[1]) - 1];
  if (attempt) return isScored(attempt) ? { ...attempt, given: givenParams(attempt) } : undefined;
  const family = name.match(/^builtin_(\w+)$/)?.[1];
  if (!family || !existsSync(shipped("src/python/candidates", `${family}.py`))) return undefined;
  const plain = candidateScript(family as Family);
  return { script: state.task.several && !plain.includes("each_target") ? plain + ending(FOR_EACH_TARGET) : plain };
}

/** The work, carrying all that it imports. What the run does not have is left out, and fails the attempt. */
export function withImports(state: RunState, work: Proposal): Proposal {
  const modules: Modules = new Map();
  const install = new Set(work.install);
  const names = importedModules(work.script);
  for (const name of names) {
    // An edited script may import what its parent carried in from another run.
    const source = sourceOf(state, name) ?? state.attempts.find(({ script }) => modulesOf(script).has(name));
    if (!source) continue;
    const carried = modulesOf(source.script);
    const own = withoutModules(source.script) + ending("wrapping.as_import", JSON.stringify(source.given ?? "{}"));
    for (const [other, text] of carried) modules.set(other, text);
    if (!carried.has(name)) modules.set(name, own);
    for (const requirement of source.install ?? []) install.add(requirement);
  }
  if (modules.size === 0) return work;
  // The runner reads this from the script's own text.
  const isParallel = names.every((name) => PARALLEL.test(modules.get(name) ?? ""));
  const inherits = isParallel && !OWN_WAY.test(writtenCode(work.script));
  const script = inherits ? ended(work.script, "PARALLEL = True\n", modules) : extended(work.script, "", modules);
  return { ...work, script, ...(install.size > 0 && { install: [...install] }) };
}

const linesOf = (script: string) =>
  writtenCode(script)
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

/** The attempt that this work is an edited copy of. */
export function editedFrom(state: RunState, { move, script }: Proposal): Attempt | undefined {
  if (move.kind === "draft") return undefined;
  const own = new Set(linesOf(script));
  const parents = [move.parent, ...(move.kind === "combine" ? [move.other] : [])];
  return parents
    .map((id) => state.attempts[id - 1])
    .find((parent) => {
      const lines = linesOf(parent.script);
      return lines.filter((line) => own.has(line)).length >= KEPT * lines.length;
    });
}

/** The parent's params, as JSON, but for those on whose lines the author has changed something. */
export function keptParams(parent: Attempt, script: string): string | undefined {
  const naming = (text: string, name: string) =>
    linesOf(text)
      .filter((line) => line.split(/\W+/).includes(name))
      .join("\n");
  // Numbers pass as strings, so that 1.0 stays a float.
  const quoted = givenParams(parent).replace(/"(?:[^"\\]|\\.)*"|(-?\d[\d.e+-]*)/g, (all, number) =>
    number ? `"\\u0000${number}"` : all,
  );
  const kept = Object.entries(JSON.parse(quoted)).filter(
    ([name]) => naming(script, name) === naming(parent.script, name),
  );
  return kept.length > 0 ? JSON.stringify(Object.fromEntries(kept)).replace(/"\\u0000([^"]*)"/g, "$1") : undefined;
}

/** What a built-in candidate's own `settle` found. One that ran beside the chat's code could have kept labels. */
export function settledBy(state: RunState, attempt: Attempt): Params | undefined {
  const given = JSON.parse(givenParams(attempt));
  if (isBuiltIn(attempt.script, state)) {
    const found = Object.entries(attempt.outcome?.params ?? {}).filter(
      ([name, value]) => JSON.stringify(value) !== JSON.stringify(given[name]),
    );
    return found.length > 0 ? Object.fromEntries(found) : undefined;
  }
  // Averaging ends a script after this, and changes its params.
  const lines = withoutModules(attempt.script).split("\n");
  const last = lines.findLast((line) => /^[^#]/.test(line) && !PARALLEL.test(line)) ?? "";
  const [, handedOn] = [...last.matchAll(SETTLED)][0] ?? [];
  const isOurs = handedOn && attempt.source !== "tuned" && !writtenCode(attempt.script).includes("keep_settled");
  return isOurs ? JSON.parse(JSON.parse(handedOn)) : undefined;
}

/** Spares a script its `settle` for these params, so that it differs from its parent only by what was added. */
export function settledEnding(given: string, settled: Params): string {
  return ending("wrapping.keep_settled", JSON.stringify(given), JSON.stringify(JSON.stringify(settled)));
}

/** An attempt as work for another run, whose attempts have other numbers. */
export function carried(state: RunState, attempt: Attempt): Pick<Proposal, "script" | "given" | "install"> {
  const names = modulesOf(attempt.script);
  const run = state.startedAt.toString(36);
  // What was settled on the earlier rows does not hold for the new ones.
  const script = attempt.script
    .replace(SETTLED, "")
    .replace(/\battempt_\d+\b/g, (name) => (names.has(name) ? `${name}_${run}` : name));
  return { script, given: givenParams(attempt), install: attempt.install };
}

/** The script's own code and that of the carried modules whose `fit` it uses, as against their helpers. */
export function fittingCode(script: string): string[] {
  const modules = modulesOf(script);
  const sources = new Set([withoutModules(script)]);
  for (const source of sources) {
    for (const name of importedModules(source)) if (usesFit(source, name)) sources.add(modules.get(name) ?? "");
  }
  return [...sources];
}

function usesFit(source: string, module: string): boolean {
  const code = source.replace(/#.*/g, "");
  const has = (pattern: string) => new RegExp(pattern, "m").test(code);
  const alias = code.match(new RegExp(`\\b${module} as (\\w+)`))?.[1] ?? module;
  const keepsFit = !has("^def fit\\(") || has("=\\s*fit\\b");
  return (
    has(`\\b${alias}\\.fit\\b|\\b${module} import (\\([^)]*|.*)\\bfit\\b`) ||
    (keepsFit && has(`\\b${module} import \\*`))
  );
}

/** Only what the author of an attempt wrote, with the modules that it imports, as a script for another run. */
export function carriedCode(state: RunState, attempt: Attempt): string {
  const [code, all] = [writtenCode(attempt.script), modulesOf(attempt.script)];
  const names = new Set(importedModules(code));
  for (const name of names) for (const other of importedModules(all.get(name) ?? "")) names.add(other);
  const script = extended(code, "", new Map([...all].filter(([name]) => names.has(name))));
  return carried(state, { ...attempt, script }).script;
}
