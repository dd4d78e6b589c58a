import { Lexer, type Token, type Tokens } from "marked";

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
