import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { WebSocketClientTransport } from "@modelcontextprotocol/sdk/client/websocket.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { CallToolResult, Tool as ServerTool } from "@modelcontextprotocol/sdk/types.js";
import { WebSocket } from "undici";
import { unlessAborted, within } from "../abort.ts";
import type { Tool } from "../chat/chat.ts";
import { errorMessage } from "../faults.ts";
import type { Progress } from "../progress.ts";
import type { Redact } from "../secrets.ts";
import { oneLine } from "../text.ts";
import type { Toolbox } from "./context.ts";
import type { RawOutput } from "./events.ts";
import { filledIn, type McpServerConfig } from "./mcp-config.ts";

/** `npx` may have to download the server first. */
const CONNECT_WITHIN = 60_000;
/** OpenAI's limits. `run_python` takes one of its 128 places. */
const LONGEST_NAME = 64;
const MOST_TOOLS = 127;
const MOST_CHARACTERS = 100_000;

interface Options {
  progress: Progress;
  redact: Redact;
  callWithin: number;
}

/** Connects to every server that is not disabled. One that fails is reported, and the rest go on. */
export async function openToolbox(
  servers: Record<string, McpServerConfig>,
  { progress, redact, callWithin }: Options,
  signal: AbortSignal,
): Promise<Toolbox & { close(): Promise<void> }> {
  const clients: Client[] = [];
  const report = (server: string, error: unknown): void =>
    progress.notice(`The MCP server ${server} failed: ${oneLine(redact(errorMessage(error)), 300)}`);
  const open = async ([server, config]: [string, McpServerConfig]) => {
    try {
      const { client, tools } = await connect(config, signal);
      clients.push(client);
      return tools.map((tool) => ({ server, client, tool }));
    } catch (error) {
      if (!signal.aborted) report(server, error);
      return [];
    }
  };
  const enabled = Object.entries(servers).filter(([, { disabled }]) => !disabled);
  const found = (await Promise.all(enabled.map(open))).flat();
  if (found.length > MOST_TOOLS)
    progress.notice(`Only the first ${MOST_TOOLS} of ${found.length} MCP tools are offered.`);

  const byName = new Map<string, (typeof found)[number]>();
  for (const one of found.slice(0, MOST_TOOLS)) {
    const plain = `${one.server.slice(0, 30)}__${one.tool.name}`.replace(/[^\w-]/g, "_");
    let name = plain.slice(0, LONGEST_NAME);
    for (let count = 2; byName.has(name); count++) name = `${plain.slice(0, LONGEST_NAME - 4)}_${count}`;
    byName.set(name, one);
  }
  return {
    tools: [...byName].map(
      ([name, { tool }]): Tool => ({ name, description: redact(tool.description ?? ""), schema: tool.inputSchema }),
    ),
    async call(name, input, signal) {
      const { server, client, tool } = byName.get(name) as (typeof found)[number];
      try {
        // The SDK never takes its listener off a signal, so each call gets its own.
        const options = { signal: AbortSignal.any([signal]), timeout: callWithin };
        const result = (await client.callTool(
          { name: tool.name, arguments: input },
          undefined,
          options,
        )) as CallToolResult;
        return { ok: !result.isError, outputs: toolOutputs(result, redact) };
      } catch (error) {
        signal.throwIfAborted();
        report(server, error);
        return { ok: false, outputs: [{ kind: "stderr", text: errorMessage(error) }] };
      }
    },
    close: async () => void (await Promise.allSettled(clients.map((client) => client.close()))),
  };
}

async function connect(config: McpServerConfig, outer: AbortSignal): Promise<{ client: Client; tools: ServerTool[] }> {
  let said = "";
  let failure: unknown;
  const onStderr = (chunk: Buffer): void => {
    said = (said + chunk).slice(-10_000);
  };
  for (const transport of createTransports(config, onStderr)) {
    const client = new Client({ name: "nightfit", version: "1" });
    const tools: ServerTool[] = [];
    const greet = async (): Promise<void> => {
      await client.connect(transport);
      let cursor: string | undefined;
      do {
        const page = await client.listTools({ cursor });
        tools.push(...page.tools);
        cursor = page.nextCursor;
      } while (cursor && tools.length <= MOST_TOOLS);
    };
    try {
      if (await within(CONNECT_WITHIN, outer, (signal) => unlessAborted(greet(), signal))) return { client, tools };
      throw new Error(`it gave no answer in ${CONNECT_WITHIN / 1000} s`);
    } catch (error) {
      failure ??= error;
      await client.close();
    }
  }
  const lines = said.trim().split("\n");
  throw new Error(`${errorMessage(failure)} ${lines.find((line) => /error/i.test(line)) ?? lines.at(-1)}`);
}

/** The ways to reach a server, in the order to try them. */
function createTransports(config: McpServerConfig, onStderr: (chunk: Buffer) => void): Transport[] {
  const { command, args, cwd, url = "" } = config;
  const kind = (config.transport ?? config.type ?? (command ? "stdio" : url.split(":")[0] || "stdio")).toLowerCase();
  if (kind === "stdio") {
    if (!command) throw new Error("it has no `command` and no `url`.");
    const transport = new StdioClientTransport({ command, args, cwd, env: filledIn(config.env), stderr: "pipe" });
    transport.stderr?.on("data", onStderr);
    return [transport];
  }
  const address = URL.parse(url);
  if (!address) throw new Error("it has no valid `url`.");
  if (/^(wss?|websocket)$/.test(kind)) {
    // The SDK uses the global one, which Node 20 lacks.
    if (!("WebSocket" in globalThis)) Object.assign(globalThis, { WebSocket });
    return [new WebSocketClientTransport(address)];
  }
  const options = { requestInit: { headers: filledIn(config.headers) } };
  const sse = new SSEClientTransport(address, options);
  if (kind === "sse") return [sse];
  // To older configs, `http` means SSE.
  if (/^(https?|streamable[-_]?http)$/.test(kind)) return [new StreamableHTTPClientTransport(address, options), sse];
  throw new Error(`there is no transport ${kind}. Use stdio, http, sse or websocket.`);
}

function toolOutputs({ content, structuredContent }: CallToolResult, redact: Redact): RawOutput[] {
  const words = (text: string): RawOutput => ({ kind: "stdout", text: redact(text).slice(0, MOST_CHARACTERS) });
  if (content.length === 0 && structuredContent) return [words(JSON.stringify(structuredContent))];
  return content.slice(0, 20).map((part): RawOutput => {
    if (part.type === "text") return words(part.text);
    if (part.type === "resource" && "text" in part.resource) return words(part.resource.text);
    if (part.type === "resource_link") return words(part.uri);
    const format = part.type === "image" ? part.mimeType.match(/^image\/(png|jpeg)$/)?.[1] : undefined;
    return { kind: "display", text: `<${part.type}>`, ...(format && "data" in part ? { [format]: part.data } : {}) };
  });
}
