import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { marked } from "marked";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { MEANINGS } from "../../scripts/config-meanings.ts";
import { program } from "../../src/cli/program.ts";
import { configSchema } from "../../src/config/config.ts";
import { ROOT } from "../support/plain.ts";

/** config.test.ts holds `MEANINGS` to the schema. */
const keys = Object.keys(MEANINGS).map((path) => path.split(".").at(-1));

/** Flags of other programs that the manual names. */
const FOREIGN = [
  "--remote-debugging-port",
  "--user-data-dir",
  "--artifacts-destination",
  "--env-manager",
  "--only",
  "--rows",
  "--no-gpu",
];

const pages = ["README.md", "CONTRIBUTING.md", ...readdirSync(join(ROOT, "docs")).map((name) => `docs/${name}`)]
  .filter((name) => name.endsWith(".md"))
  .map((name) => {
    const text = readFileSync(join(ROOT, name), "utf8");
    const tokens = [];
    marked.walkTokens(marked.lexer(text), (token) => void tokens.push(token));
    return { name, text, tokens, code: tokens.filter(({ type }) => type === "code" || type === "codespan") };
  });
const manual = pages.flatMap(({ code }) => code.map(({ text }) => text)).join("\n");
const flagsIn = (text) => text.match(/(?<![\w-])--[a-z][\w-]*/g) ?? [];
const flagsOf = new Map(
  program(() => {}).commands.map((one) => [one.name(), ["--help", ...one.options.map(({ long }) => long)]]),
);
const flags = [...new Set([...flagsOf.values()].flat())];

test.each(pages)("$name shows only commands and flags that exist", ({ code }) => {
  for (const line of code.flatMap(({ text }) => text.replaceAll("\\\n", "").split("\n"))) {
    const [, command, rest] = line.match(/^nightfit ([a-z]+)(.*)/) ?? [];
    if (command)
      expect(flagsOf.get(command), line).toEqual(expect.arrayContaining(flagsIn(rest.replace(/"[^"]*"|#.*/g, ""))));
    else if (line.startsWith("--")) expect([...flags, ...FOREIGN], line).toContain(flagsIn(line)[0]);
  }
  expect(code.length).toBeGreaterThan(0);
});

test("every example of a config is valid", () => {
  const blocks = pages.flatMap(({ name, code }) =>
    code.filter(({ lang }) => lang === "yaml").map(({ text }) => ({ name, text })),
  );
  expect(blocks.length).toBeGreaterThan(5);
  for (const { name, text } of blocks)
    expect(configSchema.safeParse(parse(text) ?? {}).error?.issues, `${name}\n${text}`).toBeUndefined();
});

test("every key in a table of keys exists", () => {
  const tables = pages.flatMap(({ tokens }) =>
    tokens.filter(
      ({ type, header }) =>
        type === "table" && header[0].text === "Key" && header.some(({ text }) => text === "Meaning"),
    ),
  );
  const named = tables.flatMap(({ rows }) =>
    rows.flatMap(([{ text }]) => [...text.matchAll(/`(\w+)/g)].map(([, key]) => key)),
  );
  expect(named.length).toBeGreaterThan(20);
  expect(named.filter((key) => !keys.includes(key))).toEqual([]);
});

test("every command, flag and key is in the manual", () => {
  const names = [...[...flagsOf.keys()].map((name) => `nightfit ${name}`), ...flags, ...keys];
  expect(names.filter((name) => !new RegExp(`(?<![\\w-])${name}(?![\\w-])`).test(manual))).toEqual([]);
});

test("every link leads to a page, and to a heading in it", () => {
  const slug = (text) =>
    text
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-");
  const broken = pages.flatMap(({ name, tokens }) =>
    tokens
      .filter(({ href }) => href && !/^\w+:/.test(href))
      .filter(({ href }) => {
        const [path, anchor] = href.split("#");
        const target = path ? join(dirname(name), path) : name;
        const headings = pages.find((page) => page.name === target)?.tokens.filter(({ type }) => type === "heading");
        return anchor ? !headings?.some(({ text }) => slug(text) === anchor) : !existsSync(join(ROOT, target));
      })
      .map(({ href }) => `${name}: ${href}`),
  );
  expect(broken).toEqual([]);
});
