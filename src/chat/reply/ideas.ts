// A reply in verified mode holds any number of independent scripts, and each may be spread over several blocks.
import { oneLine } from "../../text.ts";
import { installsIn, PACKAGE_OF_IMPORT } from "./packages.ts";
import {
  type Block,
  END_LINE,
  LEFT_OUT,
  LOOKS_LIKE_PYTHON,
  NOTEBOOK_LINE,
  PYTHON_TAG,
  readReply,
  splitReply,
  withoutThinking,
} from "./read.ts";
import { type Statement, statements } from "./statements.ts";

export interface Script {
  form: "module" | "features" | "look";
  idea: string;
  script: string;
  install: string[];
}

export interface Unread {
  idea: string;
  why: "cut" | "fragment" | "loose";
}

/** Blocks that belong together. */
interface Piece {
  code: string;
  statements: Statement[];
}

const TITLE = /^#[ \t]*(idea|look)(?: \d+)?:[ \t]*(.*)/im;
const NEXT_IN_BLOCK = /\n(?=#[ \t]*(?:idea|look)(?: \d+)?:)/i;
const ENTRIES = ["fit", "predict", "features", "look"];
const OPTIONAL = ["fit", "predict", "space", "settle", "precompute", "PARALLEL"];
const LOOK_GLOBALS = ["X", "y", "oof", "context"];
const QUESTION = /^[ \t>*_#-]*question (?:for|to) the user[*_]*(?::[*_]*|$)\s*(.+(?:\n(?![`~#]|\W*question ).+)*)/gim;
export const LONGEST_QUESTION = 1000;

/** The scripts of a reply, and whatever else in it looks like code. `cut`: the chat said that the reply stops short. */
export function readScripts(markdown: string, cut = false): { scripts: Script[]; unread: Unread[] } {
  const { blocks, paragraphs } = splitReply(markdown);
  const parts = blocks.filter(isPython).flatMap(({ code }) => apart(code.replace(NOTEBOOK_LINE, "")));
  const pieces = join(parts, continues);
  if (!pieces.some(formOf) && !pieces.some(claimedForm)) return asOneScript(markdown, cut);

  const [lastBlock, last] = [blocks.at(-1) as Block, pieces.at(-1) as Piece];
  const open = !lastBlock.closed && !END_LINE.test(lastBlock.code);
  const inLast = open ? isPython(lastBlock) && lastBlock.code.trim() !== "" : cut && formOf(last) !== "module";
  const unfinished = inLast && !END_LINE.test(last.code);
  const whole = unfinished ? pieces.slice(0, -1) : pieces;
  const lent = new Set<Piece>();
  const filled = whole.map((piece, index) => withBorrowed(piece, whole.slice(0, index), lent));

  const found: Omit<Script, "install">[] = [];
  const unread: Unread[] = [];
  for (const [index, piece] of whole.entries()) {
    const form = formOf(piece) ?? (lent.has(piece) ? undefined : claimedForm(piece));
    const idea = titleOf(piece.code, form && whole.length === 1 ? paragraphs[0] : undefined);
    if (LEFT_OUT.test(filled[index])) unread.push({ idea, why: "fragment" });
    else if (form) found.push({ form, idea, script: filled[index] });
    else if (!lent.has(piece)) unread.push({ idea, why: "loose" });
    if (form === "module" && bound(piece).has("look")) unread.push({ idea: `the look inside ${idea}`, why: "loose" });
  }
  const others = blocks.filter((block) => !isPython(block) && block.code.trim() && installsIn(block.code).length === 0);
  unread.push(...others.map(({ code }) => ({ idea: titleOf(code), why: "loose" as const })));
  if (open || cut) unread.push({ idea: unfinished ? titleOf(last.code) : "the end of the reply", why: "cut" });
  return { scripts: withInstalls(found, blocks), unread };
}

/** What the reply asks the user, as one text. */
export function readQuestion(markdown: string): string | undefined {
  const asked = [...withoutThinking(markdown).replace(/\r\n?/g, "\n").matchAll(QUESTION)].map(([, text]) => text);
  return oneLine(asked.join(" "), LONGEST_QUESTION) || undefined;
}

/** Code of no known form is run all the same, since the runner says best what it lacks. */
function asOneScript(markdown: string, cut: boolean): ReturnType<typeof readScripts> {
  const reading = readReply(markdown, cut);
  if (reading.kind !== "script") {
    return { scripts: [], unread: reading.kind === "none" ? [] : [{ idea: "the script", why: reading.kind }] };
  }
  const { script, install, idea } = reading;
  return { scripts: [{ form: "module", script, install, idea }], unread: [] };
}

function isPython({ language, code }: Block): boolean {
  return PYTHON_TAG.test(language) || (!language && (LOOKS_LIKE_PYTHON.test(code) || TITLE.test(code)));
}

/** One block may hold several scripts, each under its title. */
function apart(code: string): Piece[] {
  const parts = code.split(NEXT_IN_BLOCK).filter((text) => text.trim());
  return join(parts.map(toPiece), (first, next) => !END_LINE.test(first.code) && !(formOf(first) && formOf(next)));
}

function toPiece(text: string): Piece {
  const code = text.replace(/^\n+|\n+$/g, "");
  return { code, statements: statements(code) };
}

function join(pieces: Piece[], together: (first: Piece, next: Piece) => boolean): Piece[] {
  const joined: Piece[] = [];
  for (const next of pieces) {
    const last = joined.at(-1);
    if (last && together(last, next)) joined.splice(-1, 1, toPiece(`${last.code}\n${next.code}`));
    else joined.push(next);
  }
  return joined;
}

function continues(first: Piece, next: Piece): boolean {
  const [before, after] = [bound(first), bound(next)];
  if (TITLE.test(next.code) || ENTRIES.some((name) => before.has(name) && after.has(name))) return false;
  const leans = lacking(next).some((name) => before.has(name));
  const goesOn = !END_LINE.test(first.code) && (leans || TITLE.test(first.code));
  if (formOf(next)) return formOf(first) ? formOf(first) === "features" && formOf(next) === "module" && goesOn : goesOn;
  if (!formOf(first) || (formOf(first) === "look" && goesOn)) return true;
  return [...OPTIONAL, ...lacking(first)].some((name) => after.has(name) && !before.has(name));
}

function bound({ statements }: Pick<Piece, "statements">): Set<string> {
  return new Set(statements.flatMap(({ binds }) => binds));
}

function lacking(piece: Piece): string[] {
  const own = bound(piece);
  return piece.statements.flatMap(({ uses }) => uses).filter((name) => !own.has(name));
}

function formOf(piece: Piece): Script["form"] | undefined {
  const names = bound(piece);
  const whole = names.has("fit") && (names.has("predict") || names.has("*"));
  if (/^def look\(/m.test(piece.code) && !(whole && claimedForm(piece) === "module")) return "look";
  if (claimedForm(piece) === "look") return "look";
  if (names.has("fit")) return whole ? "module" : undefined;
  if (/^from (nightfit_lib\.)?(attempt|builtin)_\w+ import \*/m.test(piece.code)) return "module";
  return names.has("features") && !names.has("predict") && /^def features\(/m.test(piece.code) ? "features" : undefined;
}

function claimedForm({ code }: Pick<Piece, "code">): Script["form"] | undefined {
  const title = code.match(TITLE)?.[1].toLowerCase();
  if (title === undefined) return undefined;
  return title === "look" ? "look" : "module";
}

/**
 * The script, after what it needs of earlier blocks: all of one that is no script, and of one that is, only the
 * statements that lead to the names in question. `lent` gains each block that is drawn on.
 */
function withBorrowed(piece: Piece, earlier: Piece[], lent: Set<Piece>): string {
  const wanted = new Set(lacking(piece));
  const borrowed: string[] = [];
  for (const other of earlier.toReversed()) {
    const taken = new Set<Statement>();
    const offered = formOf(other) === "look" && formOf(piece) !== "look" ? withoutData(other) : other.statements;
    const names = bound({ statements: offered });
    // A block that is no script may still hold half of one, which would change this one's form.
    const shared =
      !formOf(other) && !ENTRIES.some((name) => names.has(name)) && [...wanted].some((name) => names.has(name));
    const needs = ({ binds, changes }: Statement): boolean =>
      shared || [...binds, ...changes].some((name) => wanted.has(name) && names.has(name));
    for (let size = -1; size < taken.size; ) {
      size = taken.size;
      for (const statement of offered.filter(needs)) {
        taken.add(statement);
        for (const name of statement.uses) wanted.add(name);
      }
    }
    if (taken.size > 0) lent.add(other);
    for (const name of names) wanted.delete(name);
    const code = other.statements.filter((one) => taken.has(one)).map(({ code }) => code);
    borrowed.unshift(
      ...code.map((text) => text.replace(/^#[ \t]*(end\.?[ \t]*$|(idea|look|from)( \d+)?:.*)/gim, "").trimEnd()),
    );
  }
  return `${[...borrowed.filter(Boolean), piece.code].join("\n").replace(/^\n+/, "")}\n`;
}

/** The statements of a look that run without the globals that only a look has. */
function withoutData(look: Piece): Statement[] {
  const data = new Set(LOOK_GLOBALS);
  return look.statements.filter(({ uses, binds }) => {
    const needsData = uses.some((name) => data.has(name));
    if (needsData) for (const name of binds) data.add(name);
    return !needsData;
  });
}

function titleOf(code: string, otherwise?: string): string {
  return oneLine(code.match(TITLE)?.[2] || otherwise || code.trim().split("\n")[0], 160);
}

/** A package goes with the scripts that import it, so that one failed install does not fail the others. */
function withInstalls(scripts: Omit<Script, "install">[], blocks: Block[]): Script[] {
  const plain = (name: string): string => name.toLowerCase().replaceAll("_", "-");
  const imports = ({ script }: { script: string }, requirement: string): boolean =>
    [...script.matchAll(/^\s*(?:import|from) (\w+)/gm)].some(
      ([, name]) => plain(PACKAGE_OF_IMPORT.get(name) ?? name) === plain(requirement.match(/^[\w.-]*/)?.[0] ?? ""),
    );
  const asked = [...new Set(blocks.flatMap(({ code }) => installsIn(code)))];
  return scripts.map((one) => ({
    ...one,
    install: asked.filter((text) => imports(one, text) || !scripts.some((other) => imports(other, text))),
  }));
}
