import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { PYTHON } from "../plain.ts";
import { startProxy } from "../proxy.ts";
import { answer, startEnvd } from "./envd.ts";

const KEY = `e2b_${"ab".repeat(20)}`;
const TEMPLATES = ["base", "code-interpreter-v1"];
const LONGEST = 3600;

/**
 * E2B on loopback: the part of its openapi.yml that manages sandboxes, and each sandbox's envd. A sandbox is a home
 * folder in `folder` and the processes that have it, with `env` as its template's variables. The clock of the
 * timeouts moves only by `pass`. This process and its children are pointed at the server for good, by way of `proxy`.
 */
export async function startE2b(folder, env = {}) {
  const passed = Object.entries(process.env).filter(([name]) =>
    /^(PIP_|UV_|SSL_CERT_)|_CA_BUNDLE$|_proxy$/i.test(name),
  );
  const made = [];
  const running = () => made.filter(({ ended }) => !ended);
  const find = (id) => running().find(({ sandboxID }) => sandboxID === id);
  let now = Date.now();

  function end(sandbox, how) {
    sandbox.ended = how;
    sandbox.envd.end();
  }

  const described = ({ sandboxID, templateID }) => ({ sandboxID, templateID, clientID: "c", envdVersion: "0.6.4" });
  const opened = (sandbox) => ({ ...described(sandbox), envdAccessToken: sandbox.token, domain: "localhost" });
  const listed = (sandbox) => ({
    ...described(sandbox),
    ...{ state: "running", metadata: sandbox.metadata, cpuCount: 2, memoryMB: 2048, diskSizeMB: 10_240 },
    startedAt: new Date(sandbox.startedAt).toISOString(),
    endAt: new Date(sandbox.endAt).toISOString(),
  });
  const failure = (code, message) => [code, { code, message }];

  function create({ templateID, timeout = 300, metadata = {}, envVars, network }) {
    if (!TEMPLATES.includes(templateID)) return failure(404, `template '${templateID}' not found`);
    const [sandboxID, token] = [10, 16].map((size) => randomBytes(size).toString("hex"));
    const home = join(folder, sandboxID);
    const envd = startEnvd(home, { ...Object.fromEntries(passed), ...env, ...envVars });
    const times = { startedAt: now, endAt: now + timeout * 1000 };
    made.push({ sandboxID, templateID, token, metadata, network, home, envd, ...times });
    e2b.onCreate?.();
    return [201, opened(made.at(-1))];
  }

  function list(query) {
    const wanted = [...new URLSearchParams(query.get("metadata") ?? "")].map((pair) => pair.map(decodeURIComponent));
    return running().filter(({ metadata }) => wanted.every(([key, value]) => metadata[key] === value));
  }

  async function api(request, { pathname, searchParams }) {
    if (request.headers["x-api-key"] !== KEY) return failure(401, "Invalid API key");
    const body = request.method === "POST" ? await json(request) : {};
    const [, id] = /\/sandboxes\/(\w+)/.exec(pathname) ?? [];
    const route = `${request.method} ${pathname.replace(`/${id}`, "/{id}")}`;
    if (body.timeout > LONGEST) return failure(400, "Timeout cannot be greater than 1 hours");
    if (route === "POST /v2/sandboxes") return create(body);
    if (route === "GET /v2/sandboxes") return [200, list(searchParams).map(listed)];
    const sandbox = find(id);
    if (id && !sandbox) return failure(404, `sandbox "${id}" doesn't exist or you don't have access to it`);
    if (route === "POST /v2/sandboxes/{id}/connect") {
      sandbox.endAt = Math.max(sandbox.endAt, now + body.timeout * 1000);
      return [200, opened(sandbox)];
    }
    if (route === "POST /sandboxes/{id}/timeout") sandbox.endAt = now + body.timeout * 1000;
    else if (route === "DELETE /sandboxes/{id}") end(sandbox, "killed");
    else return failure(501, `${route} is not served here`);
    return [204];
  }

  async function serve(request, response) {
    const url = new URL(request.url, "http://localhost");
    const id = request.headers["e2b-sandbox-id"];
    if (!id) return answer(response, ...(await api(request, url)));
    const sandbox = find(id);
    if (!sandbox) return answer(response, 502, { sandboxId: id, message: "The sandbox was not found", code: 502 });
    if (url.pathname === "/health") return answer(response, 204);
    if (request.headers["x-access-token"] !== sandbox.token) return answer(response, ...failure(401, "unauthorized"));
    return sandbox.envd.routes[url.pathname](request, response, url.searchParams);
  }

  const server = createServer((request, response) => serve(request, response).catch(() => response.destroy()));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const proxy = await startProxy(server.address().port);
  const address = `http://127.0.0.1:${proxy.port}`;
  for (const name of Object.keys(process.env)) if (name.startsWith("E2B_")) delete process.env[name];
  Object.assign(process.env, { E2B_API_KEY: KEY, E2B_API_URL: address, E2B_SANDBOX_URL: address });
  process.env.E2B_DOMAIN = "localhost";

  const e2b = {
    config: { kind: "e2b", python: PYTHON, timeoutMinutes: 15 },
    proxy,
    /** Every sandbox so far. One that is over has `ended`: "killed" or "timeout". */
    made,
    running,
    /** Called when a sandbox has been made, before the answer goes out. */
    onCreate: undefined,
    /** Milliseconds until a sandbox's timeout. */
    left: (sandbox) => sandbox.endAt - now,
    pass(ms) {
      now += ms;
      for (const sandbox of running()) if (sandbox.endAt <= now) end(sandbox, "timeout");
    },
    stop() {
      for (const sandbox of running()) end(sandbox, "timeout");
      proxy.stop();
      server.close();
    },
  };
  return e2b;
}
