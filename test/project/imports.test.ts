import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/plain.ts";

/** A folder of src/ imports only from those after it. The files at the top of src/ come last. */
const ORDER = [
  "index.ts",
  "cli",
  "app",
  "config",
  "ask",
  "search",
  "tracking",
  "report",
  "deliver",
  "candidates",
  "validate",
  "journal",
  "conversation",
  "chat",
  "host",
  "problem",
  "data",
  "",
];

const partOf = (file) => (file.includes("/") || file === "index.ts" ? file.split("/")[0] : "");
const imports = readdirSync(join(ROOT, "src"), { recursive: true })
  .filter((file) => /\.tsx?$/.test(file))
  .flatMap((file) =>
    [...readFileSync(join(ROOT, "src", file), "utf8").matchAll(/(?:from |import\(?\s*)"(\.[^"]+)"/g)].map(
      ([, path]) => ({ file, target: join(dirname(file), path) }),
    ),
  );

test("imports run one way between the folders", () => {
  expect(imports.length).toBeGreaterThan(500);
  expect(imports.filter(({ file }) => !ORDER.includes(partOf(file)))).toEqual([]);
  expect(imports.filter(({ file, target }) => ORDER.indexOf(partOf(file)) > ORDER.indexOf(partOf(target)))).toEqual([]);
});

test("the loop knows no browser, API, transport, tracker or view", () => {
  const foreign = /^(chat\/(browser|api|command)|host\/(?!host|slots|requirements)|tracking|report)/;
  expect(imports.filter(({ file, target }) => partOf(file) === "search" && foreign.test(target))).toEqual([]);
});

test("no file imports itself by way of others, not even for a type", () => {
  const cleared = new Set();
  const circles = [];
  const visit = (file, path) => {
    if (path.includes(file)) circles.push([...path.slice(path.indexOf(file)), file].join(" → "));
    if (path.includes(file) || cleared.has(file)) return;
    for (const next of imports) if (next.file === file) visit(next.target, [...path, file]);
    cleared.add(file);
  };
  for (const { file } of imports) visit(file, []);
  expect(circles).toEqual([]);
});

test("the library imports nothing of the command line", () => {
  expect(imports.filter(({ file, target }) => partOf(file) !== "cli" && partOf(target) === "cli")).toEqual([]);
});
