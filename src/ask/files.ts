import { createHash } from "node:crypto";
import { existsSync, lstatSync, mkdirSync, readdirSync, readlinkSync, rmSync, statSync, symlinkSync } from "node:fs";
import { basename, join, posix, resolve } from "node:path";
import { UserFault } from "../faults.ts";
import { stored } from "../paths.ts";
import type { Setting } from "./events.ts";

/** The local copy of the cells' working folder. Its `data/` links to the inputs, so the notebook can rerun there. */
export function workingFolder(folder: string, { workspace }: Setting): string {
  return workspace ?? join(folder, "files");
}

/** The inputs by their names under `data/`. A folder given alone is `data/` itself, as in `nightfit run`. */
export function namedInputs(data: string[]): Map<string, string> {
  const missing = data.find((path) => !existsSync(path));
  if (missing) throw new UserFault(`There is no file or folder ${missing}. Check --data.`);
  const [only] = data;
  const isFolder = only && data.length === 1 && statSync(only).isDirectory();
  const paths = isFolder ? readdirSync(only).flatMap((name) => (name.startsWith(".") ? [] : join(only, name))) : data;
  if (paths.includes(process.cwd()))
    throw new UserFault("The working folder can be --data only when it is given alone.");
  const inputs = new Map<string, string>();
  for (const path of new Set(paths)) {
    const other = inputs.get(basename(path));
    if (other) throw new UserFault(`${other} and ${path} would both be data/${basename(path)}. Rename one of them.`);
    inputs.set(basename(path), path);
  }
  return inputs;
}

function makeLink(target: string, path: string): void {
  try {
    symlinkSync(target, path);
  } catch (error) {
    if (process.platform !== "win32" || (error as NodeJS.ErrnoException).code !== "EPERM") throw error;
    throw new UserFault(`Windows does not let nightfit link to ${target}.\nTurn on Developer Mode in its settings.`);
  }
}

export function linkInputs(home: string, inputs: Map<string, string>): void {
  mkdirSync(join(home, "data"), { recursive: true });
  for (const [name, target] of inputs) {
    const link = join(home, "data", name);
    const there = lstatSync(link, { throwIfNoEntry: false });
    if (link === target) continue;
    if (there && !there.isSymbolicLink())
      throw new UserFault(`${link} is in the way of ${target}. Rename one of them.`);
    rmSync(link, { force: true });
    makeLink(target, link);
  }
}

/** A folder of nothing but the inputs. The same inputs give the same folder, so a host is sent them only once. */
export function stageInputs(home: string): string | undefined {
  const folder = join(home, "data");
  mkdirSync(folder, { recursive: true });
  const links = readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isSymbolicLink() && existsSync(join(folder, entry.name)))
    .map(({ name }) => [name, resolve(folder, readlinkSync(join(folder, name)))] as const);
  if (links.length === 0) return undefined;
  const stage = stored("inputs", createHash("sha256").update(JSON.stringify(links)).digest("hex").slice(0, 16));
  mkdirSync(stage, { recursive: true });
  for (const [name, target] of links) if (!existsSync(join(stage, name))) makeLink(target, join(stage, name));
  return stage;
}

/** What cells have saved, by path from `home`: no links, and nothing hidden. */
export function savedFiles(home: string, under = ""): string[] {
  return readdirSync(join(home, under), { withFileTypes: true }).flatMap((entry) => {
    if (entry.name.startsWith(".")) return [];
    const path = posix.join(under, entry.name);
    return entry.isDirectory() ? savedFiles(home, path) : entry.isFile() ? [path] : [];
  });
}
