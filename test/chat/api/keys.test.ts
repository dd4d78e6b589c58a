import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { openToolbox } from "../../../src/ask/mcp.ts";
import { resolveAccess } from "../../../src/chat/api/access.ts";
import { createApiChat } from "../../../src/chat/api/chat.ts";
import { loadConfig } from "../../../src/config/config.ts";
import { loadEnvironment } from "../../../src/config/environment.ts";
import { notify } from "../../../src/report/notify.ts";
import { quiet, scratch } from "../../support/basics.ts";
import { startWire } from "./wire.ts";

const PLANTED = {
  OPENAI_API_KEY: "planted-openai-key",
  OPENAI_ADMIN_KEY: "planted-openai-admin",
  OPENAI_ORG_ID: "planted-openai-org",
  OPENAI_PROJECT_ID: "planted-openai-project",
  OPENAI_CUSTOM_HEADERS: "x-gateway: planted-openai-header",
  AZURE_OPENAI_API_KEY: "planted-azure-key",
  ANTHROPIC_API_KEY: "planted-anthropic-key",
  ANTHROPIC_AUTH_TOKEN: "planted-anthropic-token",
  ANTHROPIC_CUSTOM_HEADERS: "x-gateway: planted-anthropic-header",
};
const ADDRESS = { openai: "OPENAI_BASE_URL", azure: "AZURE_OPENAI_ENDPOINT", anthropic: "ANTHROPIC_BASE_URL" };
const { signal } = new AbortController();

let wire: Awaited<ReturnType<typeof startWire>>;
beforeEach(async () => {
  wire = await startWire();
  for (const [name, value] of Object.entries(PLANTED)) vi.stubEnv(name, value);
  for (const name of Object.values(ADDRESS)) vi.stubEnv(name, undefined);
  vi.stubEnv("OWN_KEY", "planted-own-key");
});
afterEach(async () => {
  vi.unstubAllEnvs();
  await wire.stop();
});

const plantedIn = (seen) => [...new Set(JSON.stringify(seen).match(/(?<=planted-)[\w-]+/g))].sort();

function open(config) {
  const chat = createApiChat("api", { model: "tiny", ...config }, { needsPrice: false });
  onTestFinished(() => chat.close());
  return { check: () => chat.check(signal), send: () => chat.send({ text: "Hi", conversation: null }, { signal }) };
}

/** Which of the planted values a check and a message take to the server. */
async function sentBy(config) {
  const chat = open(config);
  await chat.check();
  expect(await chat.send()).toMatchObject({ kind: "reply" });
  return plantedIn(wire.requests.splice(0));
}

function configured(files, name = "config.yaml") {
  const folder = scratch();
  for (const [file, content] of Object.entries(files)) writeFileSync(join(folder, file), content);
  const config = loadConfig(join(folder, name));
  loadEnvironment(config);
  return config;
}

const OPENAI = ["openai-header", "openai-key", "openai-org", "openai-project"];
describe.each([
  [{ kind: "openai" }, OPENAI],
  [{ kind: "openai", api: "responses" }, OPENAI],
  [{ kind: "azure" }, ["azure-key"]],
  [{ kind: "azure", api: "responses" }, ["azure-key"]],
  [{ kind: "anthropic" }, ["anthropic-header", "anthropic-key"]],
])("%j", (format, own) => {
  test("sends another server nothing of any maker's, and only the key that keyEnv names", async () => {
    expect(await sentBy({ ...format, baseUrl: wire.url })).toEqual([]);
    expect(await sentBy({ ...format, baseUrl: wire.url, keyEnv: "OWN_KEY" })).toEqual(["own-key"]);
  });

  test("sends its maker's variables to the address in that maker's variable, and not to its neighbour", async () => {
    vi.stubEnv(ADDRESS[format.kind], `${wire.url}/mine/`);
    expect(await sentBy(format)).toEqual(own);
    expect(await sentBy({ ...format, baseUrl: `${wire.url}/mine` })).toEqual(own);
    expect(await sentBy({ ...format, baseUrl: `${wire.url}/theirs` })).toEqual([]);
    expect(await sentBy({ ...format, keyEnv: false })).toEqual([]);
  });

  test("follows a redirect within its server, and none to another", async () => {
    const other = await startWire();
    onTestFinished(() => other.stop());
    const chat = open({ ...format, baseUrl: wire.url, keyEnv: "OWN_KEY" });
    const moved = (to, url) => ({ status: 307, headers: { location: `${to}/moved${url}` } });
    wire.next = ({ url }) => (url.startsWith("/moved") ? {} : moved(wire.url, url));
    expect(await chat.send()).toMatchObject({ kind: "reply" });

    wire.next = wire.models = ({ url }) => moved(other.url, url);
    await expect(chat.check()).rejects.toThrow(other.url);
    expect(await chat.send()).toMatchObject({ kind: "blocked", sent: "no", text: expect.stringContaining(other.url) });
    expect(other.requests).toEqual([]);
  });

  test("says how to give a key to a server that asks for one", async () => {
    wire.models = { status: 401, error: { message: "No key." } };
    await expect(open({ ...format, baseUrl: wire.url }).check()).rejects.toThrow(/sent no key.*keyEnv/);
  });
});

test.each([
  ["openai", "https://api.openai.com/v1/", true],
  ["openai", "https://eu.api.openai.com/v1", true],
  ["openai", "http://api.openai.com/v1", false],
  ["openai", "https://api.openai.com.example.com/v1", false],
  ["openai", "https://example.com/api.openai.com", false],
  ["openai", "https://api.anthropic.com/v1", false],
  ["azure", "https://mine.openai.azure.com", true],
  ["azure", "https://mine.westus.cloudapp.azure.com", false],
  ["anthropic", "https://api.anthropic.com", true],
  ["anthropic", "https://api.anthropic.com:8443", false],
])("the key of %s is for %s: %s", (kind, baseUrl, given) => {
  expect(Boolean(resolveAccess("api", { kind, model: "m", baseUrl }).key)).toBe(given);
});

test("the address in a pycodei config gets that file's key, and never the shell's", async () => {
  const file = { PYCODEI_CLIENT: "openai", DEPLOYMENT_NAME: "tiny", OPENAI_BASE_URL: wire.url };
  const chat = (more) => configured({ "c.json": JSON.stringify({ ...file, ...more }) }, "c.json").chats.pycodei;
  expect(await sentBy(chat({ OPENAI_API_KEY: "" }))).toEqual([]);
  expect(await sentBy(chat({ OPENAI_API_KEY: "planted-in-file" }))).toEqual(["in-file"]);
});

test("the address in .env gets the key beside it, and not the shell's", async () => {
  vi.stubEnv("ANTHROPIC_CUSTOM_HEADERS", undefined);
  configured({ "config.yaml": "", ".env": `ANTHROPIC_BASE_URL=${wire.url}\nANTHROPIC_AUTH_TOKEN=planted-in-file\n` });
  expect(await sentBy({ kind: "anthropic" })).toEqual(["in-file"]);
});

test("a notify command and an MCP server inherit no key, but those that they name", async () => {
  vi.stubEnv("NTFY_TOKEN", "planted-ntfy");
  configured({ "config.yaml": "chats: { api: { kind: openai, model: m, keyEnv: OWN_KEY } }" });
  const file = join(scratch(), "env");
  const inherited = () => plantedIn(readFileSync(file, "utf8"));
  await notify({ command: `env > ${file}` }, "Hi");
  expect(inherited()).toEqual(["ntfy"]);
  await notify({ command: `echo $OWN_KEY > ${file}` }, "Hi");
  expect(inherited()).toEqual(["own-key"]);

  const server = { command: "sh", args: ["-c", `env > ${file}`], env: { KEY: `\${OPENAI_API_KEY}` } };
  await openToolbox({ server }, { progress: quiet, redact: String, callWithin: 1000 }, signal);
  expect(inherited()).toEqual(["openai-key"]);
});
