// The words and Python literals that both modes' notebooks use.
import { PACKAGE_OF_IMPORT } from "../chat/reply/packages.ts";
import type { RunState, Scored } from "../journal/state.ts";
import { fenced } from "../markdown.ts";
import { counted, oneLine } from "../text.ts";
import { libraryFiles } from "../validate/library.ts";
import { result } from "./lines.ts";
import { code, markdown } from "./notebook-format.ts";

/** Where the notebook writes, so that it changes nothing of the run. */
export const OUTPUT = "retrained";

const WORDS: Record<string, string> = { true: "True", false: "False", null: "None" };

/** One line that Jupyter shows as it is: no markup, HTML, image or formula. */
export function plain(text: string, length = 300): string {
  return oneLine(text, length).replace(/[\\`*_[\]<>#|$&~]/g, "\\$&");
}

/** JSON text as Python. It is not parsed, since JavaScript would turn 1.0 into 1. */
export function fromJson(json: string): string {
  return json.replace(
    /"(?:[^"\\]|\\.)*"|true|false|null/g,
    (token) => WORDS[token] ?? JSON.stringify(JSON.parse(token)),
  );
}

/** Python for a string, a number, or a list of them. */
export function literal(value: string | number | (string | number)[]): string {
  return Array.isArray(value) ? `[${value.map(literal).join(", ")}]` : JSON.stringify(value);
}

/** A Python dict with a line for each entry. The values are Python already. */
export function dict(entries: [string, string][]): string {
  return `{\n${entries.map(([key, value]) => `    ${literal(key)}: ${value},\n`).join("")}}`;
}

export function paragraphs(...parts: (string | false | undefined)[]): object {
  return markdown(parts.filter(Boolean).join("\n\n"));
}

export function opening(state: RunState, what: string, requirements: string[]): object {
  const { goal } = state.task;
  const python = state.host?.python ? ` The run used Python ${plain(state.host.python)}.` : "";
  const words = requirements.map((text) => (/^[\w.=-]+$/.test(text) ? text : `'${text.replaceAll("'", "")}'`));
  return paragraphs(
    `# ${plain(state.name)}: retraining the winner`,
    goal && `> ${plain(goal, 2000)}`,
    result(state)
      .map((line) => `- ${plain(line)}`)
      .join("\n"),
    `${what} Run it from the run's folder. It needs no nightfit, and writes only to \`${OUTPUT}/\`.${python}`,
    words.length > 0 && fenced(`pip install ${words.join(" ")}`, "sh"),
  );
}

/** The ideas that led to an attempt, the first one first. */
export function lineage(state: RunState, attempt: Scored): string | undefined {
  const steps: string[] = [];
  for (let { move } = attempt; "parent" in move; ) {
    const parent = state.attempts[move.parent - 1];
    steps.unshift(`- Attempt ${parent.id}: ${plain(parent.idea)}`);
    move = parent.move;
  }
  if (steps.length === 0) return undefined;
  const earlier = steps.length > 8 ? `, after ${counted(steps.length - 8, "earlier step")}` : "";
  return `It grew from${earlier}:\n\n${steps.slice(-8).join("\n")}`;
}

/** As a file, a script keeps its own names and its `__main__` guard, and can start worker processes. */
export function scriptCell(path: string, script: string): object {
  return code(`%%writefile ${path}\n${script.replace(/\n+# end\s*$/, "").trimEnd()}`);
}

/** The packages that these scripts import or had installed, at the run's versions where those are known. */
export function notebookRequirements(state: RunState, attempts: Scored[], always: string[] = []): string[] {
  const installed = state.host?.packages ?? {};
  const normal = (name: string) =>
    name
      .replace(/[^\w.-].*/, "")
      .replace(/[_.]/g, "-")
      .toLowerCase();
  const scripts = attempts.map(({ script }) => script);
  const imported = [...scripts, ...Object.values(libraryFiles(scripts))].flatMap((script) =>
    [...script.matchAll(/^\s*(?:from|import)\s+(\w+)/gm)].map(([, name]) => PACKAGE_OF_IMPORT.get(name) ?? name),
  );
  const known = new Set(PACKAGE_OF_IMPORT.values());
  const wanted = [
    ...always,
    ...imported.filter((name) => known.has(name) || Object.hasOwn(installed, normal(name))),
    ...attempts.flatMap(({ install }) => install ?? []),
  ];
  const pinned = wanted.map((text) =>
    Object.hasOwn(installed, normal(text)) ? `${normal(text)}==${installed[normal(text)].replace(/\+.*/, "")}` : text,
  );
  return [...new Set(pinned)].sort();
}
