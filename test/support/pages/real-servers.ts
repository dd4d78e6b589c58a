// The heavy pages that scripts/real-pages.sh installs, each in front of a scripted model.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { openSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { sparePort } from "../../../src/tracking/port.ts";
import { ROOT, waitFor } from "../plain.ts";

async function serve(command, flags, folder, variables = {}) {
  const port = await sparePort();
  const url = `http://127.0.0.1:${port}/`;
  const log = openSync(join(folder, "server.log"), "w");
  const env = { PATH: process.env.PATH, HOME: folder, ...variables };
  const all = [...flags, "--host", "127.0.0.1", "--port", String(port)];
  const child = spawn(join(ROOT, ".cache", command), all, { cwd: folder, env, stdio: ["ignore", log, log] });
  const ended = once(child, "exit");
  const healthy = async () => {
    if (child.exitCode !== null) throw new Error(`${command} ended: see ${folder}/server.log`);
    return (await fetch(`${url}health`).catch(() => null))?.ok;
  };
  const stop = () => child.kill("SIGKILL") && ended;
  await waitFor(healthy, command, 600_000).catch(async (error) => {
    await stop();
    throw error;
  });
  return { url, stop };
}

export function startOpenWebUi(modelUrl, folder) {
  const off = [
    ...["WEBUI_AUTH", "ENABLE_OLLAMA_API", "ENABLE_VERSION_UPDATE_CHECK", "ENABLE_COMMUNITY_SHARING"],
    ...["ENABLE_TITLE_GENERATION", "ENABLE_TAGS_GENERATION", "ENABLE_FOLLOW_UP_GENERATION"],
    ...["ENABLE_AUTOCOMPLETE_GENERATION", "ENABLE_EVALUATION_ARENA_MODELS", "ANONYMIZED_TELEMETRY", "ENABLE_OTEL"],
  ];
  return serve("open-webui/bin/open-webui", ["serve"], folder, {
    ...Object.fromEntries(off.map((name) => [name, "false"])),
    ...{ OFFLINE_MODE: "true", HF_HUB_OFFLINE: "1", DO_NOT_TRACK: "true", SCARF_NO_ANALYTICS: "true" },
    ...{ OPENAI_API_BASE_URL: modelUrl, OPENAI_API_KEY: "none", DATA_DIR: folder },
    ...{ RAG_EMBEDDING_ENGINE: "openai", RAG_OPENAI_API_BASE_URL: modelUrl },
  });
}

/** llama-server runs with no weights and serves its page; a proxy stands in for the model that it would have loaded. */
export async function startLlamaCpp(modelUrl, folder) {
  const server = await serve("llama-cpp/bin/llama-server", ["--offline", "--models-dir", folder], folder);
  const props = {
    role: "model",
    model_path: "scripted",
    total_slots: 1,
    modalities: { vision: false, audio: false },
    default_generation_settings: { n_ctx: 100_000, params: {} },
  };
  const proxy = createServer((incoming, response) => {
    if (incoming.url.startsWith("/props")) return response.end(JSON.stringify(props));
    const target = new URL(incoming.url, incoming.url.startsWith("/v1/") ? modelUrl : server.url);
    const outgoing = request(target, { method: incoming.method, headers: incoming.headers }, (answer) => {
      answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    });
    incoming.pipe(outgoing).on("error", () => response.destroy());
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${proxy.address().port}/`,
    stop() {
      proxy.closeAllConnections();
      proxy.close();
      return server.stop();
    },
  };
}
