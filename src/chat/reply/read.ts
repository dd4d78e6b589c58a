import { Lexer, type Token, type Tokens } from "marked";
import { oneLine } from "../../text.ts";
import { installsIn } from "./packages.ts";

export interface Block {
  language: string;
  code: string;
  /** Its closing fence was seen. */
  closed: boolean;
}

export const PYTHON_TAG = /^(i?python\d?|py\d?)$/;
export const END_LINE = /(^|\n)[ \t]*#[ \t]*end\.?\s*$/i;
const THINKING = /^\s*<(think|thinking|details type="reasoning")[^>]*>[\s\S]*?(<\/(think|thinking|details)>\s*|$)/;

/** Some models put their reasoning before the reply. It is no part of a script, an answer or a plan. */
export function withoutThinking(text: string): string {
  return text.replace(THINKING, "");
}

/** A reply's fenced blocks and paragraphs, in order, without the model's thinking. */
export function splitReply(markdown: string): { blocks: Block[]; paragraphs: string[] } {
  const tokens = new Lexer().blockTokens(withoutThinking(markdown).replace(/\r\n?/g, "\n")).flatMap(flatten);
  const fences = tokens.filter((token): token is Tokens.Code => token.type === "code" && !token.codeBlockStyle);
  return {
    blocks: fences.map(({ lang, text, raw }) => ({
      language: lang?.match(/^\w+/)?.[0].toLowerCase() ?? "",
      code: text,
      closed: isClosed(raw),
    })),
    paragraphs: tokens.flatMap((token) => (token.type === "paragraph" ? [token.raw] : [])),
  };
}

function flatten(token: Token): Token[] {
  if (token.type === "list") return (token as Tokens.List).items.flatMap((item) => item.tokens.flatMap(flatten));
  return token.type === "blockquote" ? (token as Tokens.Blockquote).tokens.flatMap(flatten) : [token];
}

function isClosed(raw: string): boolean {
  const [first = "", ...rest] = raw.trim().split("\n");
  const fence = first.match(/^[`~]+/)?.[0] ?? "```";
  const last = rest.at(-1) ?? "";
  return /^ {0,3}[`~]+$/.test(last) && last.trim().startsWith(fence);
}

export type ScriptReading =
  { kind: "script"; script: string; install: string[]; idea: string } | { kind: "none" | "cut" | "fragment" };

export const LOOKS_LIKE_PYTHON = /^(import \w|from [\w.]+ import |def \w|class \w|print\(|[\w, ]+ = )/m;
export const NOTEBOOK_LINE =
  /^([!%]\s?pip3? |pip3? install |!python3? -m pip |%(matplotlib|load_ext|autoreload|config|%time)\b).*\n?/gm;
const DELIVERS = /_SCORE|^def fit\(/m;
export const LEFT_OUT =
  /^[ \t]*(\.\.\.[ \t]*)?#[ \t]*[([]?((\.\.\.|…).*\b(unchanged|same|rest|existing|previous|before|above)\b|(the )?(rest|remainder) of (the |your )?(code|script)\b)/im;

/** Finds the script to run in a reply. `cut`: the chat itself said that the reply stops short. */
export function readReply(markdown: string, cut = false): ScriptReading {
  const { blocks, paragraphs } = splitReply(markdown);
  const python = pythonBlocks(blocks);
  const last = python.at(-1);
  if (!last) return { kind: cut || blocks.at(-1)?.closed === false ? "cut" : "none" };
  if (!last.closed && !END_LINE.test(last.code)) return { kind: "cut" };

  const codes = python.map((block) => block.code.replace(NOTEBOOK_LINE, ""));
  const whole = codes.findLast((code, index) => isWhole(code, codes.slice(0, index).join("\n")));
  const script = `${(whole ?? codes.join("\n")).replace(/^\n+|\n+$/g, "")}\n`;
  if (cut && !whole && !END_LINE.test(script)) return { kind: "cut" };
  if (LEFT_OUT.test(script)) return { kind: "fragment" };
  if (!script.trim()) return { kind: "none" };

  const install = [...new Set(blocks.flatMap((block) => installsIn(block.code)))];
  const idea = script.match(/^#\s*idea:(.*)/im)?.[1] ?? paragraphs[0] ?? "no description";
  return { kind: "script", script, install, idea: oneLine(idea, 160) };
}

function pythonBlocks(blocks: Block[]): Block[] {
  const tagged = blocks.filter((block) => PYTHON_TAG.test(block.language));
  return tagged.length > 0 ? tagged : blocks.filter((block) => !block.language && LOOKS_LIKE_PYTHON.test(block.code));
}

/** A whole script gives a result, and uses no name that only an earlier block defines. */
function isWhole(code: string, earlier: string): boolean {
  if (!(END_LINE.test(code) || DELIVERS.test(code)) || LEFT_OUT.test(code)) return false;
  const bare = code.replace(/(?<!f)("[^"\n]*"|'[^'\n]*')|#.*/g, "");
  const used = new Set(bare.match(/(?<![\w.])[A-Za-z_]\w*\b(?!=[^=])/g));
  const own = namesBound(code, /^\s*(?:(?:import|from|def|class|for|with) .*|[\w, ()]+(?==[^=]))/gm);
  const theirs = namesBound(earlier, /(?<=^(?:def|class) )\w+|(?<=^(?:import|from .* import) ).*|^[\w, ]+(?==[^=])/gm);
  return ![...theirs].some((name) => used.has(name) && !own.has(name));
}

function namesBound(code: string, binding: RegExp): Set<string> {
  const joined = code.replace(/import \([^)]*\)/g, (names) => names.replace(/\n/g, " "));
  return new Set(joined.match(binding)?.flatMap((text) => text.match(/\b(?!as\b)[A-Za-z_]\w*/g) ?? []));
}
