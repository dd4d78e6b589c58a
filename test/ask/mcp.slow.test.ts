import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { expect, onTestFinished, test } from "vitest";
import { WebSocketServer } from "ws";
import { z } from "zod";
import { openToolbox } from "../../src/ask/mcp.ts";
import { mcpServerSchema } from "../../src/ask/mcp-config.ts";
import { ROOT, scratch } from "../support/basics.ts";
import { startGradio } from "../support/pages/gradio.ts";
import { asking, cell } from "./support.ts";

const { signal } = new AbortController();

function filesystem(text) {
  const folder = scratch();
  writeFileSync(join(folder, "note.txt"), text);
  const args = [join(ROOT, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"), "."];
  return { path: join(folder, "note.txt"), config: { command: process.execPath, args, cwd: folder } };
}

/** The SDK's own server, over streamable HTTP at /mcp, SSE at /sse, and WebSocket. */
async function startServers() {
  const serve = (transport) => {
    const server = new McpServer({ name: "test", version: "1" });
    server.registerTool("shout.it", { inputSchema: { text: z.string() } }, ({ text }) => ({
      content: [{ type: "text", text: text.toUpperCase() }],
    }));
    return server.connect(transport);
  };
  const streams = new Map();
  const tokens = new Set();
  const http = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, "http://127.0.0.1");
    tokens.add(request.headers.authorization);
    if (pathname === "/mcp") {
      const transport = new StreamableHTTPServerTransport({});
      await serve(transport);
      await transport.handleRequest(request, response);
    } else if (pathname === "/sse" && request.method === "GET") {
      const transport = new SSEServerTransport("/post", response);
      streams.set(transport.sessionId, transport);
      await serve(transport);
    } else if (pathname === "/post")
      await streams.get(searchParams.get("sessionId")).handlePostMessage(request, response);
    else response.writeHead(405).end();
  });
  new WebSocketServer({ server: http }).on("connection", (socket) => {
    const transport = {
      start: async () => {},
      close: async () => socket.close(),
      send: async (message) => socket.send(JSON.stringify(message)),
    };
    socket.on("message", (data) => transport.onmessage(JSON.parse(data)));
    serve(transport);
  });
  await once(http.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    http.close();
    http.closeAllConnections();
  });
  return { at: `127.0.0.1:${http.address().port}`, tokens };
}

test("all four transports give tools, and servers that fail are reported while the rest go on", async () => {
  const { at, tokens } = await startServers();
  const { path, config } = filesystem("hello");
  process.env.NIGHTFIT_TEST_BEARER = "from-the-environment";
  const servers = {
    fs: config,
    http: { url: `http://${at}/mcp`, headers: { Authorization: "Bearer $" + "{NIGHTFIT_TEST_BEARER}" } },
    sse: { url: `http://${at}/sse`, transport: "sse" },
    old: { url: `http://${at}/sse`, transport: "http" },
    ws: { url: `ws://${at}`, autoApprove: [] },
    off: { ...config, disabled: true },
    absent: { command: join(scratch(), "nothing") },
    crashes: { command: process.execPath, args: ["-e", "console.error(process.env.WHY)"], env: { WHY: "no licence" } },
    empty: {},
  };
  const notices = [];
  const options = {
    progress: { doing() {}, notice: (text) => notices.push(text) },
    redact: (text) => text,
    callWithin: 60_000,
  };
  const toolbox = await openToolbox(z.record(z.string(), mcpServerSchema).parse(servers), options, signal);
  onTestFinished(() => toolbox.close());

  expect(notices.toSorted()).toEqual(
    [/absent.*ENOENT/, /crashes.*no licence/, /empty.*`command`/].map((said) => expect.stringMatching(said)),
  );
  expect(toolbox.tools.some(({ name }) => name.startsWith("off__"))).toBe(false);
  for (const name of ["http", "sse", "old", "ws"]) {
    expect(await toolbox.call(`${name}__shout_it`, { text: name }, signal)).toMatchObject({
      ok: true,
      outputs: [{ text: name.toUpperCase() }],
    });
  }
  expect(tokens).toContain("Bearer from-the-environment");
  expect(await toolbox.call("fs__read_text_file", { path }, signal)).toMatchObject({
    ok: true,
    outputs: [{ text: "hello" }],
  });
  expect(await toolbox.call("fs__read_text_file", { path: `${path}.gone` }, signal)).toMatchObject({ ok: false });
});

test("a browser chat calls a tool and runs a cell, and a server's secret reaches nobody", async () => {
  const { path, config } = filesystem("The answer is 42. The token is tok-12345678.");
  const call = JSON.stringify({ tool: "fs__read_text_file", arguments: { path } });
  const { ask, model, write, read } = await asking([`\`\`\`json\n${call}\n\`\`\``, cell("print(42 + 1)"), "It is 43."]);
  const page = await startGradio(model.url);
  onTestFinished(() => page.stop());
  const chats = { page: { kind: "browser", url: page.url, selectors: page.selectors, headless: true } };
  write(
    "config.yaml",
    JSON.stringify({ chat: "page", chats, mcpServers: { fs: { ...config, env: { API_TOKEN: "tok-12345678" } } } }),
  );

  const { code, stdout, stderr } = await ask("Add one to the note's number").done;
  expect({ code, stdout }, stderr).toEqual({ code: 0, stdout: "It is 43.\n" });
  expect(model.prompts[0]).toContain('"name":"fs__read_text_file"');
  expect(model.prompts[1]).toContain("The answer is 42. The token is [secret].");
  expect(model.prompts[2]).toContain("43");
  const records = ["journal.jsonl", "notebook.ipynb", "messages.json"].map((name) => read(`run/${name}`));
  expect([stderr, ...records].join()).not.toContain("tok-12345678");
});
