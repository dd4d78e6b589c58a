// nightfit_lib, the Python package that the built-in candidates import, and that a chat's script may import too.
import { existsSync, readFileSync } from "node:fs";
import { shipped } from "../paths.ts";

export const LIBRARY = "nightfit_lib";
const IMPORT = /\bnightfit_lib(?:\.\w+|\s+import\s*(?:\([^)]*\)|(?:\\\n|.)*))/g;

/**
 * The library's files that these scripts need, by path after `prefix`. Validation gets no more than model/ will, so
 * an import that is missed here fails the attempt and not the delivered model.
 */
export function libraryFiles(scripts: string[], prefix = ""): Record<string, string> {
  const files: Record<string, string> = {};
  const sources = [...scripts];
  for (const source of sources) {
    const words = (source.match(IMPORT) ?? []).flatMap((text) => ["__init__", ...(text.match(/[a-z_]+/g) ?? [])]);
    for (const word of words) {
      const [name, path] = [`${prefix}${LIBRARY}/${word}.py`, shipped("src/python/candidates", LIBRARY, `${word}.py`)];
      if (name in files || !existsSync(path)) continue;
      files[name] = readFileSync(path, "utf8");
      sources.push(files[name]);
    }
  }
  return files;
}
