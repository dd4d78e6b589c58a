import { chmodSync, constants, copyFileSync, existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, relative } from "node:path";
import { pathToFileURL } from "node:url";
import { type Document, isCollection, isNode, isScalar, parse, parseDocument } from "yaml";
import { errorMessage, UserFault } from "../faults.ts";
import { replaceFile } from "../files.ts";
import { shipped } from "../paths.ts";
import { configSchema } from "./config.ts";

/** A key to set, or with no value to remove. The comment is for a key that is new. */
export type Change = [path: string[], value: unknown, comment?: string];

const BLANK = `# Flags beat this file. \`nightfit doctor\` tries it, and \`nightfit init\` changes it.
chat: none # who writes the scripts: a name from \`chats\`, or none for the built-in search
host: local # where they run: local, a name from \`hosts\`, or a list of them
mlflow: auto # auto starts a server; or off, a server's address, or { on: host }
budget: { time: 8h } # also iterations, messages and spend; the first one reached ends the run
`;

/** Throws before any work is done for a file whose form would be lost. */
export function refuseJson(file: string): void {
  if (/\.json$/i.test(file)) throw new UserFault(`nightfit writes no JSON. Name a .yaml file, not ${file}.`);
}

/** The text under a line that tells editors where the schema is. */
export function withSchema(file: string, text = BLANK): string {
  if (/^#\s*yaml-language-server:/m.test(text)) return text;
  const schema = shipped("config.schema.json");
  const near = relative(dirname(file), schema).replaceAll("\\", "/");
  return `# yaml-language-server: $schema=${/^\.\.|[\s:]/.test(near) ? pathToFileURL(schema) : `./${near}`}\n${text}`;
}

function apply(document: Document, [path, value, comment]: Change): void {
  const old = document.getIn(path, true);
  if (value === undefined) {
    if (old !== undefined) document.deleteIn(path);
  } else if (isScalar(old) && typeof value !== "object") {
    old.value = value;
  } else {
    const node = document.createNode(value, { flow: true });
    document.setIn(path, node);
    const parent = document.getIn(path.slice(0, -1), true);
    if (isNode(old)) Object.assign(node, { comment: old.comment, commentBefore: old.commentBefore });
    else if (comment && isCollection(parent) && !parent.flow) node.comment = ` ${comment}`;
  }
}

/** The config's text with the changes made, and its comments and other keys kept. */
export function changed(text: string, changes: Change[]): string {
  try {
    const document = parseDocument(text, { merge: true });
    for (const change of changes) apply(document, change);
    const indent = /^ +(?=[^\s#])/m.exec(text)?.[0].length ?? 2;
    const result = document.toString({ lineWidth: 0, indent });
    configSchema.parse(parse(result, { merge: true }));
    return text.includes("\r\n") ? result.replace(/\r?\n/g, "\r\n") : result;
  } catch (error) {
    const wanted = changes.flatMap(([path, value]) => (value ? `${path.join(".")}: ${JSON.stringify(value)}` : []));
    const cause = errorMessage(error).split("\n")[0];
    throw new UserFault(`The config could not be changed (${cause}).\nSet these by hand: ${wanted.join(", ")}`);
  }
}

export const configText = (file: string): string => (existsSync(file) ? readFileSync(file, "utf8") : withSchema(file));

/** A link stays a link, and a private file private. */
export function saveConfig(file: string, text: string): void {
  const real = existsSync(file) ? realpathSync(file) : file;
  const mode = statSync(real, { throwIfNoEntry: false })?.mode;
  replaceFile(real, text);
  if (mode !== undefined) chmodSync(real, mode);
}

/** Copies the file to a name that is not taken, and returns that. */
export function backUp(file: string): string {
  let copy = `${file}.bak`;
  for (let number = 2; existsSync(copy); number++) copy = `${file}.${number}.bak`;
  copyFileSync(file, copy, constants.COPYFILE_EXCL);
  return copy;
}
