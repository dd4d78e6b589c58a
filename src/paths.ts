import { join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import envPaths from "env-paths";
import { quote } from "shell-quote";

/** A file that ships with nightfit, by its path from the package's root. */
export function shipped(...parts: string[]): string {
  return join(fileURLToPath(new URL("..", import.meta.url)), ...parts);
}

/** Where nightfit keeps what outlasts a run: browser profiles, Python environments, the MLflow store. */
export function stored(...parts: string[]): string {
  return join(process.env.NIGHTFIT_HOME ?? envPaths("nightfit", { suffix: "" }).data, ...parts);
}

/** A path as the person is shown it: from the working folder, where it lies under that. */
export function shortPath(path: string): string {
  const near = relative(process.cwd(), path);
  return near.startsWith("..") ? path : near || ".";
}

/** The text as one word of a command that the person will paste. */
export function shellWord(text: string): string {
  if (process.platform !== "win32") return quote([text]);
  return /^[\w.:\\-]+$/.test(text) ? text : `"${text}"`;
}

export function shellPath(path: string): string {
  return shellWord(shortPath(path).replace(/^-/, "./-"));
}
