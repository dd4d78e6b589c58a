import { chmodSync, lstatSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import { parse as words } from "shell-quote";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { editorSchema } from "../../scripts/config-schema.ts";
import { program } from "../../src/cli/program.ts";
import { loadConfig } from "../../src/config/config.ts";
import { changed, saveConfig } from "../../src/config/edit.ts";
import { ROOT, scratch } from "../support/basics.ts";

const read = (path) => readFileSync(join(ROOT, path), "utf8");
const schema = JSON.parse(read("config.schema.json"));
const valid = new Ajv({ validateFormats: false, allowUnionTypes: true }).compile(schema);

test("config.schema.json is current, else run `npm run schema`", () => {
  expect(schema).toEqual(editorSchema());
});

test("an editor accepts the shipped config and the manual's", () => {
  expect(read("config.yaml")).toMatch(/^# yaml-language-server: \$schema=.\/config.schema.json\n/);
  for (const text of [read("config.yaml"), /```yaml\n([^`]+)/.exec(read("docs/config.md"))[1]]) {
    expect(valid(parse(text)), JSON.stringify(valid.errors)).toBe(true);
  }
});

test.each([
  ["hst: a", "hst. Did you mean host?"],
  ["time: 8h", "time. Did you mean budget.time?"],
  ["mlflow: { onn: host }", "mlflow.onn. Did you mean on?"],
  ["notify: { comand: x }", "notify.comand. Did you mean command?"],
  ["hosts: { pod: { kind: ssh, adress: a } }", "hosts.pod.adress. Did you mean address?"],
  ["hosts: { pod: { knd: ssh, address: a } }", "hosts.pod.knd. Did you mean kind?"],
  ["hosts: { pod: { kind: ssh, address: a, partiton: b } }", "hosts.pod.partiton. docs/config.md lists"],
  ["chats: { a: { kind: openai, model: m, base_url: u } }", "chats.a.base_url. Did you mean baseUrl?"],
  ["chats: { a: { kind: browser, selectors: { composr: a } } }", "chats.a.selectors.composr. Did you mean composer?"],
  ["chats: { a: { kind: browser, busy: b } }", "chats.a.busy. Did you mean chats.NAME.selectors.busy?"],
])("nightfit and an editor both refuse %s", (text, advice) => {
  const file = join(scratch(), "config.yaml");
  writeFileSync(file, text);
  expect(() => loadConfig(file)).toThrow(`there is no key ${advice}`);
  expect(valid(parse(text))).toBe(false);
});

test("an edit keeps comments, indents, line ends, a link and a private mode, and writes values as text", () => {
  const text = "# top\r\nchat: [a] # mine\r\nhosts:\r\n    # the pod\r\n    pod: { kind: local }\r\n# end\r\n";
  const result = changed(text, [
    [["chat"], "#a: b"],
    [["hosts", "pod", "stop"], "a, b"],
  ]);
  expect(result.replace("\r\n\r\n", "\r\n")).toBe(
    text.replace("[a]", '"#a: b"').replace("local", 'local, stop: "a, b"'),
  );
  expect(() => changed(text, [[["chat", "x", "y"], "z"]])).toThrow('by hand: chat.x.y: "z"');

  const [file, link] = ["real.yaml", "config.yaml"].map((name) => join(scratch(), name));
  writeFileSync(file, text);
  chmodSync(file, 0o600);
  symlinkSync(file, link);
  saveConfig(link, result);
  expect([lstatSync(link).isSymbolicLink(), statSync(file).mode & 0o777, readFileSync(file, "utf8")]).toEqual([
    true,
    0o600,
    result,
  ]);
});

test.each(program(() => {}).commands.map((command) => command.name()))(
  "%s --help has an example that parses",
  (name) => {
    const root = program(() => {});
    const command = root.commands.find((it) => it.name() === name);
    let [help, ran] = ["", false];
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    command.action(() => {
      ran = true;
    });
    root.parse(words(/\nExample:\n {2}nightfit (.+)/.exec(help)[1]), { from: "user" });
    expect(ran).toBe(true);
  },
);
