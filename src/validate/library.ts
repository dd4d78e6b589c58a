// What a script imports from nightfit_lib: the package's own modules, and those that the script carries. A carried
// module is another attempt or a set of features. It follows the script as a comment, so that one text is all that
// the journal, a host, a model or another run needs.
import { existsSync, readFileSync } from "node:fs";
import { type Attempt, isScored, type RunState } from "../journal/state.ts";
import { shipped } from "../paths.ts";

export const LIBRARY = "nightfit_lib";
const IMPORT = /\bnightfit_lib(?:\.\w+|\s+import\s*(?:\([^)]*\)|(?:\\\n|.)*))/g;
/** No name of the package's own has this form, so a script cannot replace what the built-in candidates import. */
const CARRIED = /^(attempt_\d+(_\w+)?|builtin_\w+|features_[0-9a-f]{8})$/;
const HEADING = "\n#: Imported as nightfit_lib.";

export type Modules = Map<string, string>;

/** The words of a script's imports from the library, among which are the modules' names. */
function importedWords(source: string): string[] {
  return (source.match(IMPORT) ?? []).flatMap((text) => [...(text.match(/\w+/g) ?? [])]);
}

/** The modules that this code imports and that a script has to carry. */
export function importedModules(code: string): string[] {
  const words = importedWords(code.replace(/#.*/g, "").replace(/\bas\s+\w+/g, ""));
  return [...new Set(words.filter((word) => CARRIED.test(word)))];
}

export function hasModules(script: string): boolean {
  return script.includes(HEADING);
}

export function withoutModules(script: string): string {
  return script.split(HEADING, 1)[0];
}

export function modulesOf(script: string): Modules {
  const parts = script.split(HEADING).slice(1);
  const entries = parts.map((part): [string, string] => {
    const [name, ...lines] = part.split("\n");
    const source = lines.filter((line) => line.startsWith("#|")).map((line) => `${line.slice(3)}\n`);
    return [name, source.join("")];
  });
  return new Map(entries.filter(([name]) => CARRIED.test(name)));
}

/** The script with more code at its end, carrying more modules. */
export function extended(script: string, code: string, modules: Modules = new Map()): string {
  const carried = [...new Map([...modulesOf(script), ...modules])].map(([name, source]) => {
    const lines = source.trimEnd().split(/\r\n?|\n/);
    return `${HEADING}${name}\n${lines.map((line) => (line ? `#| ${line}\n` : "#|\n")).join("")}`;
  });
  return withoutModules(script) + code + carried.join("");
}

/** Why a script cannot run, where it imports what the run does not have. */
export function missingModules(script: string, state: RunState): string | undefined {
  const carried = modulesOf(script);
  const name = importedModules(script).find((one) => !carried.has(one));
  if (name === undefined) return undefined;
  const id = Number(name.match(/^attempt_(\d+)$/)?.[1]);
  const attempt = state.attempts[id - 1];
  const why = attempt ? `attempt ${id} had no score` : "there is no such module";
  const best = state.best ? `, such as attempt_${state.best.id}` : "";
  return `It imports ${name}, but ${why}. Import an attempt that has a score${best}, or builtin_lightgbm_trees.`;
}

/** An attempt's params as Python wrote them, without what `settle` found in the labels. */
export function givenParams(attempt: Attempt): string {
  const given = isScored(attempt) ? attempt.outcome.validation?.given : undefined;
  // Older journals have only the params after `settle`, which is called again in any case.
  const params = attempt.source === "tuned" ? attempt.outcome?.params : attempt.params;
  return given ?? attempt.given ?? JSON.stringify(params ?? {});
}

/**
 * The library's files that these scripts need, by path after `prefix`. Validation gets no more than model/ will, so
 * an import that is missed here fails the attempt and not the delivered model.
 */
export function libraryFiles(scripts: string[], prefix = ""): Record<string, string> {
  const modules: Modules = new Map(scripts.flatMap((script) => [...modulesOf(script)]));
  const sources = [...scripts.map(withoutModules), ...modules.values()];
  for (const source of sources) {
    for (const word of importedWords(source)) {
      const name = word === LIBRARY ? "__init__" : word;
      const path = shipped("src/python/candidates", LIBRARY, `${name}.py`);
      if (modules.has(name) || !/^[a-z_]+$/.test(name) || !existsSync(path)) continue;
      const found = readFileSync(path, "utf8");
      modules.set(name, found);
      sources.push(found);
    }
  }
  return Object.fromEntries([...modules].map(([name, source]) => [`${prefix}${LIBRARY}/${name}.py`, source]));
}

/** What follows this in a script is nightfit's own code. */
export const ADDED = "\n\n# Added by nightfit";

/** A script as its author wrote it. */
export function writtenCode(script: string): string {
  return withoutModules(script).split(ADDED, 1)[0];
}
