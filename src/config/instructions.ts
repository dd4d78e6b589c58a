import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import envPaths from "env-paths";
import { UserFault } from "../faults.ts";
import type { Config } from "./config.ts";
import { pycodeiFolder } from "./pycodei.ts";

/** They open every conversation, so they are paid for again and again. */
const MOST_BYTES = 30_000;

/**
 * The user's standing instructions: from their config folder, from beside the config file and from the working
 * folder, in that order. In each place a PYCODEI.md stands in for a missing NIGHTFIT.md.
 */
export function loadInstructions(config: Pick<Config, "folder">): string {
  const own = envPaths("nightfit", { suffix: "" }).config;
  const near = [config.folder, process.cwd()].filter((folder) => folder !== pycodeiFolder());
  const places = [
    [join(own, "NIGHTFIT.md"), join(pycodeiFolder(), "NIGHTFIT.md"), join(pycodeiFolder(), "PYCODEI.md")],
    ...near.map((folder) => [join(folder, "NIGHTFIT.md"), join(folder, "PYCODEI.md")]),
  ];
  const isFile = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isFile() ?? false;
  const files = new Set(places.flatMap((choices) => choices.find(isFile) ?? []));
  return [...files].map(read).filter(Boolean).join("\n\n");
}

function read(file: string): string {
  if (statSync(file).size > MOST_BYTES) throw new UserFault(`${file} is larger than 30 kB. Shorten it.`);
  return readFileSync(file, "utf8").trim();
}
