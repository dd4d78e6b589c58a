// `--from FILE`: the user's own script or notebook.
import { readFileSync, statSync } from "node:fs";
import { basename, resolve } from "node:path";
import { z } from "zod";
import { installsIn } from "../../chat/reply/packages.ts";
import { UserFault } from "../../faults.ts";
import type { Origin, Task } from "../../journal/events.ts";
import type { Redact } from "../../secrets.ts";
import { counted, jsonIn } from "../../text.ts";
import { MASK, maskCredentials } from "./mask.ts";

/** A notebook's outputs make it large. Its code has to fit one message, and the reply to that. */
const MOST = { bytes: 200e6, characters: 60_000 };
const MAGIC = /^([ \t]*)(?:!|%%?(?=[a-z]+\b(?! *[),]))).*$/gm;

const lines = z.union([z.string(), z.array(z.string()).transform((parts) => parts.join(""))]);
const Notebook = z.object({ cells: z.array(z.object({ cell_type: z.string(), source: lines.default("") })) });

export interface UserCode {
  path: string;
  /** Without a notebook's outputs and text, and without credentials. */
  code: string;
  masked: number;
}

export function readUserCode(file: string, redact: Redact): UserCode {
  const tooMuch = (what: string) => new UserFault(`--from ${file} ${what}. Keep only what trains the model.`);
  if (statSync(file).size > MOST.bytes) throw tooMuch(`is over ${MOST.bytes / 1e6} MB`);
  const text = new TextDecoder().decode(readFileSync(file));
  if (text.includes("\0")) throw new UserFault(`--from ${file} is not text in UTF-8. Save it as that.`);
  const plain = (/\.ipynb$/i.test(file) ? codeCells(file, text) : text).replace(/\r\n?/g, "\n").trim();
  if (!plain) throw new UserFault(`--from ${file} holds no code. Give the script or notebook that trains the model.`);
  if (plain.length > MOST.characters) {
    throw tooMuch(
      `has ${counted(plain.length, "character")} of code, and the limit is ${counted(MOST.characters, "character")}`,
    );
  }
  const code = `${maskCredentials(redact(plain))}\n`;
  return { path: resolve(file), code, masked: code.split(MASK).length - plain.split(MASK).length };
}

function codeCells(file: string, text: string): string {
  const { data } = Notebook.safeParse(jsonIn(text));
  if (!data) throw new UserFault(`--from ${file} is not a notebook of format 4. Open it in Jupyter and save it again.`);
  return data.cells.flatMap(({ cell_type, source }) => (cell_type === "code" && source.trim()) || []).join("\n\n");
}

/** Why the code cannot run as an attempt, if it cannot. */
export function whyNotRunnable(code: string, mode: Task["mode"]): string | undefined {
  if (mode === "script") return /_SCORE\b/.test(code) ? undefined : "it prints no score line";
  const binds = (name: string, parameters: string) =>
    new RegExp(String.raw`^(def ${name}\(\s*${parameters}|from .* import .*\b${name}\b|${name} =)`, "m").test(code);
  if (!binds("fit", String.raw`[^,)]+,\s*(?:[yY]|y_\w+|labels?|targets?)\b`)) return "it does not define fit(X, y)";
  if (!binds("predict", "[^,)]+,")) return "it does not define predict(model, X)";
  return /^(?!def |#)\S.*\b(?:read_\w+|fit)\(/m.test(code) ? "it reads data or trains as it is imported" : undefined;
}

export function fileOrigin(
  { path, code }: UserCode,
  mode: Task["mode"],
  { hasChat, seconds }: { hasChat: boolean; seconds: number },
): Origin {
  const origin = { kind: "file", name: basename(path), path } as const;
  const why = whyNotRunnable(code, mode);
  if (why === undefined) {
    const script = /\.ipynb$/i.test(path) ? code.replace(MAGIC, "$1pass") : code;
    const idea = "The user's own script";
    return {
      ...origin,
      modules: [{ source: "given", move: { kind: "draft" }, idea, script, seconds, install: installsIn(code) }],
    };
  }
  if (hasChat) return { ...origin, modules: [], adapt: code };
  throw new UserFault(
    `--from ${origin.name} cannot run as it is, since ${why}, and there is no chat to adapt it.\n` +
      'Name a chat with --chat. Or give it top-level fit(X, y) and predict(model, X), and put the rest under `if __name__ == "__main__":`.',
  );
}
