import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { createApiChat } from "../../src/chat/api/chat.ts";
import { ROOT } from "../support/basics.ts";
import { asking } from "./support.ts";

const halves = (text) => [text.slice(0, 5), text.slice(5)];
const chunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });

const EVENTS = {
  openai: ({ text, calls = [] }) => [
    chunk({ content: text }),
    ...calls.flatMap(([name, input], index) => [
      chunk({ tool_calls: [{ index, id: `call${index}`, type: "function", function: { name, arguments: "" } }] }),
      ...halves(JSON.stringify(input)).map((part) => chunk({ tool_calls: [{ index, function: { arguments: part } }] })),
    ]),
    chunk({}, calls.length > 0 ? "tool_calls" : "stop"),
  ],
  anthropic: ({ calls }) => [
    { type: "message_start", message: { model: "m", usage: { input_tokens: 1 } } },
    ...calls.flatMap(([name, input], index) => [
      { type: "content_block_start", index, content_block: { type: "tool_use", id: `call${index}`, name, input: {} } },
      ...halves(JSON.stringify(input)).map((partial_json) => ({
        type: "content_block_delta",
        index,
        delta: { type: "input_json_delta", partial_json },
      })),
    ]),
    { type: "message_delta", delta: { stop_reason: "tool_use" }, usage: { output_tokens: 1 } },
  ],
};

/** A model that calls tools, in either wire format. `script` gives { text, calls }, or { refusal }. */
async function startCaller(script) {
  const requests = [];
  const server = createServer(async (request, response) => {
    if (request.method === "GET") return response.writeHead(200, { "content-type": "application/json" }).end("{}");
    const body = await json(request);
    const reply = script(body, requests.push({ ...body, url: request.url, headers: request.headers }));
    if (reply.refusal) {
      return response
        .writeHead(400, { "content-type": "application/json" })
        .end(JSON.stringify({ error: { message: reply.refusal } }));
    }
    const events = EVENTS[request.url.endsWith("/messages") ? "anthropic" : "openai"](reply);
    const frame = (event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`;
    response.writeHead(200, { "content-type": "text/event-stream" }).end(events.map(frame).join(""));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

function sender(kind, { url }) {
  const chat = createApiChat("api", { kind, model: "m", baseUrl: url, keyEnv: false }, { needsPrice: false });
  onTestFinished(() => chat.close());
  return {
    chat,
    send: (message) => chat.send({ conversation: null, ...message }, { signal: new AbortController().signal }),
  };
}

const tools = [{ name: "run_python", description: "Runs it.", schema: { type: "object" } }];
const images = [{ type: "image/png", data: "AAAA" }];

test("pycodei's config is found and overruled; its model calls run_python and an MCP tool, and its key stays secret", async () => {
  const caller = await startCaller((_, number) =>
    number === 1
      ? {
          calls: [
            ["fs__read_text_file", { path: "config.json" }],
            ["run_python", { code: "6 * 7" }],
            ["run_python", { cod: "" }],
          ],
        }
      : { text: "42." },
  );
  const { ask, nightfit, write, read, folder } = await asking([], { chat: "none" }, { PYCODEI_CLIENT: "azure" });
  mkdirSync(join(folder, "pycodei"));
  const server = join(ROOT, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
  const config = {
    DEPLOYMENT_NAME: "from-file",
    PYCODEI_CLIENT: "openai",
    AZURE_OPENAI_API_KEY: "azure-key-123",
    AZURE_OPENAI_ENDPOINT: `${caller.url}/`,
    OPENAI_API_VERSION: "2024-10-01-preview",
    OPENAI_API_KEY: "openai-key-456",
    OPENAI_BASE_URL: caller.url,
    Title: "PYCODEI",
    mcpServers: { fs: { command: process.execPath, args: [server, "."], cwd: "." } },
  };
  write("pycodei/config.json", JSON.stringify(config, null, "\t"));
  write("pycodei/PYCODEI.md", "Use metric units.");

  const { code, stdout, stderr } = await ask("Multiply", "--deployment-name", "from-flag").done;
  expect({ code, stdout }, stderr).toEqual({ code: 0, stdout: "42.\n" });
  const [first, second] = caller.requests;
  expect(first.url).toBe("/openai/deployments/from-flag/chat/completions?api-version=2024-10-01-preview");
  expect(first.headers["api-key"]).toBe("azure-key-123");
  expect(first.messages[0].content).toContain("Use metric units.");
  expect(first.tools.map((tool) => tool.function.name)).toEqual(
    expect.arrayContaining(["run_python", "fs__read_text_file"]),
  );
  expect(second.messages.slice(1)).toMatchObject([
    {
      role: "assistant",
      tool_calls: [{ id: "call0" }, { function: { arguments: '{"code":"6 * 7"}' } }, { id: "call2" }],
    },
    { role: "tool", tool_call_id: "call0", content: expect.stringContaining('"OPENAI_API_KEY": "[secret]"') },
    { role: "tool", tool_call_id: "call1", content: expect.stringContaining("42") },
    { role: "tool", tool_call_id: "call2", content: expect.stringContaining('"code"') },
    { role: "user" },
  ]);
  expect(JSON.stringify(second.messages) + read("run/journal.jsonl") + stderr).not.toMatch(/azure-key|openai-key/);

  expect((await nightfit("ask", "Again", "--config", "pycodei/config.json")).stdout).toBe("42.\n");
  expect(caller.requests[2].url).toContain("/from-file/");
});

test("Anthropic's calls are read from the stream, and go back with their results and the charts", async () => {
  const caller = await startCaller(() => ({ calls: [["run_python", { code: "1 + 1" }]] }));
  const { send } = sender("anthropic", caller);
  const { calls } = await send({ text: "Add", tools });
  expect(calls).toEqual([{ id: "call0", name: "run_python", input: '{"code":"1 + 1"}' }]);

  const conversation = { handle: null, history: [{ prompt: "Add", reply: "", calls }] };
  await send({ text: "Go on", tools, conversation, results: [{ id: "call0", text: "2" }], images });
  expect(caller.requests[1].tools).toEqual([
    { name: "run_python", description: "Runs it.", input_schema: { type: "object" } },
  ]);
  expect(caller.requests[1].messages.slice(1).map(({ content }) => content)).toMatchObject([
    [{ type: "tool_use", id: "call0", input: { code: "1 + 1" } }],
    [
      { type: "tool_result", tool_use_id: "call0", content: "2" },
      { type: "image", source: { data: "AAAA" } },
      { text: "Go on" },
    ],
  ]);
});

test("a model that refuses images or tools is given none from then on", async () => {
  const caller = await startCaller(({ tools, messages }) => {
    if (tools) return { refusal: "tiny does not support tools" };
    return Array.isArray(messages[0].content) ? { refusal: "image input is not supported" } : { text: "Fine." };
  });
  const { chat, send } = sender("openai", caller);
  expect(await send({ text: "Look", images })).toMatchObject({ kind: "reply", text: "Fine." });
  expect(await send({ text: "Call", tools })).toMatchObject({ kind: "lost", sent: "no" });
  expect([chat.takesImages, chat.takesTools]).toEqual([false, false]);
});
