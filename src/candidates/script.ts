import { readFileSync } from "node:fs";
import { shipped } from "../paths.ts";

type Plain = "additive" | "boosted" | "forest" | "gaussian" | "network" | "ngrams" | "oblivious";
export type Family = Plain | "gpu_boosted" | "gpu_network" | "gpu_oblivious" | "pictures" | "pixels" | "sentences";

/** The files that candidates import from, each after those that it needs. */
const SHARED = ["prepare", "scaled", "layers", "gpu", "rounds", "symmetric", "vectors", "head", "images", "hub"];
const DOCSTRING = /^"""[\s\S]*?"""\n/;
const IMPORT = /^(?:import|from) (\w+).*\n/gm;

const scripts = new Map<string, string>();

/**
 * A candidate as one self-contained module: its docstring, all imports, the shared code that it uses, and its own.
 * With `documents` it reads the column of paths as a column of text.
 */
export function candidateScript(family: Family, documents = false): string {
  const key = `${family} ${documents}`;
  const script = scripts.get(key) ?? assemble(source(family), documents ? [source("documents")] : []);
  scripts.set(key, script);
  return script;
}

function source(name: string): string {
  return readFileSync(shipped("src", "python", "candidates", `${name}.py`), "utf8").replaceAll("\r\n", "\n");
}

function assemble(own: string, after: string[]): string {
  const files = [own, ...after];
  for (const name of SHARED.toReversed()) {
    if (files.some((file) => file.includes(`\nfrom ${name} import `))) files.unshift(source(name));
  }
  const imports = files.flatMap((file) => [...file.matchAll(IMPORT)].filter(([, from]) => !SHARED.includes(from)));
  const lines = [...new Set(imports.map(([line]) => line))];
  const bodies = files.map((file) => file.replace(DOCSTRING, "").replace(IMPORT, "").trim());
  return `${own.match(DOCSTRING)?.[0]}\n${lines.join("")}\n${bodies.join("\n\n\n")}\n`;
}
