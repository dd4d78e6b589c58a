// A script may name its new columns after cells. A name that the chat spelt out itself tells it nothing.
import type { RunState } from "../journal/state.ts";
import { modulesOf, writtenCode } from "./library.ts";

const TOKEN = /#[^\n]*|("""|'''|"|')((?:\\.|[^\\])*?)\1|([\p{L}\p{N}_]+)\s*=(?!=)|[()]/gsu;

/** The whole quoted strings and the keyword arguments in what the chat wrote of this script and of those it carries. */
export function speltNames(script: string, { written }: RunState): Set<string> {
  const chats = written.flatMap((one) => (one.source === "chat" ? writtenCode(one.script).trim() : []));
  const codes = [["", script], ...modulesOf(script)].flatMap(([name, source]) =>
    name.startsWith("features_") ? source : chats.filter((code) => source.trimStart().startsWith(code)),
  );
  return new Set(codes.flatMap(namesOf));
}

function namesOf(code: string): string[] {
  let depth = 0;
  return [...code.matchAll(TOKEN)].flatMap(([token, , literal, keyword]) => {
    depth += Number(token === "(") - Number(token === ")");
    return literal ?? (keyword && depth > 0 ? keyword : []);
  });
}
