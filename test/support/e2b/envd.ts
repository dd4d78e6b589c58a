import { spawn } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { buffer, json } from "node:stream/consumers";

const CHUNK = 32 * 1024;
const END_OF_STREAM = 2;

export function answer(response, status, body) {
  response.writeHead(status, { "content-type": "application/json" });
  response.end(body && JSON.stringify(body));
}

/** One message of a Connect stream. */
function envelope(message, flags = 0) {
  const bytes = Buffer.from(`12345${JSON.stringify(message)}`);
  bytes.writeUInt8(flags, 0);
  bytes.writeUInt32BE(bytes.length - 5, 1);
  return bytes;
}

/** Kills the processes, detached ones too, that have this sandbox's own folder as their home. */
function killAll(home) {
  const found = readdirSync("/proc").filter((pid) => {
    try {
      const own = /^\d+$/.test(pid) && readFileSync(`/proc/${pid}/environ`, "latin1").includes(`HOME=${home}\0`);
      return own && process.kill(Number(pid), "SIGKILL");
    } catch {
      return false;
    }
  });
  return found.length;
}

/**
 * A sandbox's daemon: uploads as in E2B's envd.yaml, and its process.proto over the Connect protocol with JSON. As there,
 * a process outlives the stream that started it, keeps its stdin open, and is killed at the stream's Connect-Timeout-Ms.
 */
export function startEnvd(home, variables) {
  mkdirSync(home, { recursive: true });
  writeFileSync(join(home, ".bash_profile"), "printf 'Welcome to the sandbox'\n");
  const children = new Map();
  const streams = new Set();

  async function start(request, response) {
    const { process: command, stdin } = JSON.parse((await buffer(request)).toString("utf8", 5));
    const child = spawn(command.cmd, command.args, {
      cwd: command.cwd ?? home,
      env: { PATH: process.env.PATH, ...variables, ...command.envs, HOME: home },
      stdio: [stdin === false ? "ignore" : "pipe", "pipe", "pipe"],
      timeout: Number(request.headers["connect-timeout-ms"] ?? 0),
      killSignal: "SIGKILL",
      detached: true,
    });
    child.stdin?.on("error", () => {});
    children.set(child.pid, child);
    streams.add(response);
    const send = (event) => response.write(envelope({ event }));
    response.writeHead(200, { "content-type": "application/connect+json" });
    send({ start: { pid: child.pid } });
    const ping = setInterval(send, 1000 * Number(request.headers["keepalive-ping-interval"] ?? 90), { keepalive: {} });
    response.on("close", () => {
      clearInterval(ping);
      streams.delete(response);
    });
    for (const name of ["stdout", "stderr"]) {
      child[name].on("data", (bytes) => {
        for (let at = 0; at < bytes.length; at += CHUNK)
          send({ data: { [name]: bytes.toString("base64", at, at + CHUNK) } });
      });
    }
    child.on("close", (code, signal) => {
      children.delete(child.pid);
      const status = signal ? `signal: ${signal}` : `exit status ${code}`;
      send({ end: { exitCode: code ?? -1, exited: !signal, status, error: code === 0 ? undefined : status } });
      response.end(envelope({}, END_OF_STREAM));
    });
  }

  const toProcess = (act) => async (request, response) => {
    const body = await json(request);
    const child = children.get(body.process.pid);
    if (!child) return answer(response, 404, { code: "not_found", message: "process not found" });
    const error = await act(child, body);
    return error ? answer(response, 500, { code: "internal", message: String(error) }) : answer(response, 200, {});
  };

  async function upload(request, response, query) {
    const path = resolve(home, query.get("path").replace(/^~\//, ""));
    writeFileSync(path, await buffer(request));
    answer(response, 200, [{ path, name: basename(path), type: "file" }]);
  }

  return {
    routes: {
      "/files": upload,
      "/process.Process/Start": start,
      "/process.Process/SendInput": toProcess(
        (child, { input }) => new Promise((done) => child.stdin.write(Buffer.from(input.stdin, "base64"), done)),
      ),
      "/process.Process/SendSignal": toProcess((child, { signal }) => void child.kill(signal.replace("SIGNAL_", ""))),
    },
    end() {
      for (const response of streams) response.destroy();
      while (killAll(home));
      rmSync(home, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}
