import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdirSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { sparePort } from "../../src/tracking/port.ts";
import { SERVER_ENV, serverArguments } from "../../src/tracking/server.ts";
import { PYTHON, waitFor } from "./plain.ts";

const byKey = (list = []) => Object.fromEntries(list.map(({ key, value }) => [key, value]));

/** Reads a server back, with none of nightfit's client. */
export function readMlflow(url, workspace = "", login = "") {
  const headers = { "x-mlflow-workspace": workspace, ...(login && { authorization: `Basic ${btoa(login)}` }) };
  /** A GET, or a POST where there is a body. */
  async function api(path, body) {
    const post = {
      method: "POST",
      headers: { ...headers, "content-type": "application/json" },
      body: JSON.stringify(body),
    };
    const response = await fetch(`${url}/api/2.0/mlflow/${path}`, body ? post : { headers });
    const answer = await response.json();
    if (!response.ok && response.status !== 404) throw new Error(`${path}: ${JSON.stringify(answer)}`);
    return answer;
  }
  const experiment = async (name) =>
    (await api(`experiments/get-by-name?${new URLSearchParams({ experiment_name: name })}`)).experiment;

  return {
    url,
    api,
    experiment,
    /**
     * The active runs as { id, name, status, parent, attempt, params, metrics, tags }: nights first, whose `parent`
     * is undefined, then attempts in order.
     */
    async runs(experimentName) {
      const found = await experiment(experimentName);
      const runs = [];
      let page_token: string | undefined;
      while (found) {
        const page = await api("runs/search", { experiment_ids: [found.experiment_id], max_results: 1000, page_token });
        runs.push(...(page.runs ?? []));
        page_token = page.next_page_token;
        if (!page_token) break;
      }
      return runs
        .map(({ info, data }) => {
          const tags = byKey(data.tags);
          return {
            id: info.run_id,
            name: info.run_name,
            status: info.status,
            parent: tags["mlflow.parentRunId"],
            attempt: Number(tags["nightfit.attempt"] ?? 0),
            params: byKey(data.params),
            metrics: byKey(data.metrics),
            tags,
          };
        })
        .sort((a, b) => a.attempt - b.attempt);
    },
    /** An artifact as text, or null where there is none. */
    async artifact(runId, path) {
      const response = await fetch(`${url}/get-artifact?${new URLSearchParams({ run_uuid: runId, path })}`, {
        headers,
      });
      const text = await response.text();
      return response.ok ? text : null;
    },
    /** A metric's points as { step, value }, in order. */
    async history(runId, key) {
      const query = new URLSearchParams({ run_id: runId, metric_key: key, max_results: "25000" });
      const { metrics = [] } = await api(`metrics/get-history?${query}`);
      return metrics.map(({ step, value }) => ({ step: Number(step), value })).sort((a, b) => a.step - b.step);
    },
  };
}

/**
 * A real server on loopback with its store in `folder`. `stop` kills it; `start` brings it back as it was. With a
 * `login`, which is its admin's, it runs MLflow's own sign-in.
 */
export async function startMlflow(folder, { options = [], login = "" } = {}) {
  mkdirSync(folder, { recursive: true });
  const port = await sparePort();
  const reader = readMlflow(`http://127.0.0.1:${port}`, "", login);
  const signIn = login && { MLFLOW_AUTH_ADMIN_PASSWORD: login.split(":")[1], MLFLOW_FLASK_SERVER_SECRET_KEY: "test" };
  const logFile = join(folder, "server.log");
  const answers = () => reader.experiment("Default").then(Boolean, () => false);
  let server: ChildProcess | undefined;

  function kill() {
    try {
      process.kill(-server.pid, "SIGKILL");
    } catch {}
  }

  async function start() {
    if (server) return;
    const log = openSync(logFile, "a");
    server = spawn(
      PYTHON,
      ["-m", "mlflow", ...serverArguments(String(port)), ...options, ...(login ? ["--app-name=basic-auth"] : [])],
      {
        cwd: folder,
        env: { PATH: process.env.PATH, HOME: folder, ...SERVER_ENV, ...signIn },
        stdio: ["ignore", log, log],
        detached: true,
      },
    );
    closeSync(log);
    process.once("exit", kill);
    const ready = () => {
      if (server.exitCode !== null) throw new Error(`MLflow did not start:\n${readFileSync(logFile, "utf8")}`);
      return answers();
    };
    await waitFor(ready, "MLflow to start", 600_000);
  }

  async function stop() {
    if (!server) return;
    const exited = server.exitCode ?? server.signalCode ?? once(server, "exit");
    kill();
    process.off("exit", kill);
    await exited;
    server = undefined;
    await waitFor(async () => !(await answers()), "MLflow to stop");
  }

  await start();
  return { ...reader, start, stop };
}
