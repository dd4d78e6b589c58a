import { afterEach, expect, test, vi } from "vitest";
import { z } from "zod";
import { resolveAccess } from "../../../src/chat/api/access.ts";
import { firstFormat } from "../../../src/chat/api/chat.ts";
import { apiChatSchemas } from "../../../src/chat/api/config.ts";

const schema = z.discriminatedUnion("kind", apiChatSchemas);
afterEach(() => vi.unstubAllEnvs());

test("takes a compatible server with a model and an address", () => {
  const config = { kind: "openai", model: "some-model", baseUrl: "http://127.0.0.1:8000/v1" };
  expect(schema.parse(config)).toEqual(config);
});

test.each([
  { baseUrl: "localhost:8000" },
  { baseUrl: "http://me:secret@127.0.0.1/v1" },
  { keyEnv: "sk-the-key-itself" },
  { apiVersion: "2024-10-21" },
  { price: { input: 1 } },
  { maxTokens: 0 },
])("refuses %j", (fields) => {
  expect(schema.safeParse({ kind: "openai", model: "m", ...fields }).success).toBe(false);
});

test.each([
  [{ model: "gpt-5.3-codex" }, "responses"],
  [{ model: "gpt-5.5-pro-2026-04-23" }, "responses"],
  [{ model: "o3-pro", kind: "azure", baseUrl: "https://mine.openai.azure.com" }, "responses"],
  [{ model: "gpt-4.1" }, "chat"],
  [{ model: "gpt-5.3-codex", baseUrl: "http://127.0.0.1:8000/v1" }, "chat"],
  [{ model: "gpt-5.3-codex", api: "chat" }, "chat"],
])("%j starts with %s", (fields, format) => {
  const config = { kind: "openai", keyEnv: false, ...fields };
  vi.stubEnv("OPENAI_BASE_URL", undefined);
  expect(firstFormat(config, resolveAccess("api", config))).toBe(format);
});

test.each([
  ["openai", /Set OPENAI_API_KEY/],
  ["anthropic", /Set ANTHROPIC_API_KEY/],
  ["azure", /AZURE_OPENAI_ENDPOINT/],
])("%s with nothing set names the variable", (kind, message) => {
  for (const name of Object.keys(process.env)) if (/OPENAI|ANTHROPIC/.test(name)) vi.stubEnv(name, undefined);
  expect(() => resolveAccess("api", { kind, model: "m" })).toThrow(message);
});
