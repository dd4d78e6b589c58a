import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { stored } from "../../src/paths.ts";
import { findDashboard } from "../../src/tracking/dashboard.ts";
import { ownServer } from "../../src/tracking/server.ts";
import { PYTHON, quiet, scratch, waitFor } from "../support/basics.ts";
import { readMlflow } from "../support/mlflow.ts";
import { makeNight } from "./night.ts";

const { signal } = new AbortController();
const noted = () => JSON.parse(readFileSync(stored("mlflow", "server.json"), "utf8"));

beforeEach(() => {
  vi.stubEnv("NIGHTFIT_HOME", scratch());
  vi.stubEnv("NIGHTFIT_PYTHON", PYTHON);
});
afterEach(() => {
  try {
    process.kill(-noted().pid, "SIGKILL");
  } catch {}
  vi.unstubAllEnvs();
});

test("one server serves all runs, comes back if it dies, and is there in the morning", async () => {
  vi.stubEnv("OPENAI_API_KEY", "planted");
  const folder = scratch();
  const [night, other] = [makeNight(folder), makeNight(scratch())];
  expect(await findDashboard(night.state, folder, quiet, signal)).toBeUndefined();
  night.add(0.5);

  // A run that is stopped while the server starts leaves it for the next.
  const impatient = other.track({ auto: true });
  await waitFor(() => existsSync(stored("mlflow", "server.json")));
  expect(await impatient.close(AbortSignal.abort())).toEqual({ missing: 0 });
  const { pid, port } = noted();
  const tracker = night.track({ auto: true });
  await other.track({ auto: true }).close(signal);
  await waitFor(() => night.links.length);
  expect(noted()).toEqual({ pid, port });
  expect(readFileSync(`/proc/${pid}/environ`, "utf8")).not.toContain("planted");

  const mlflow = readMlflow(`http://127.0.0.1:${port}`);
  await waitFor(async () => (await mlflow.runs(night.experiment))[1]?.status === "FINISHED");
  process.kill(-pid, "SIGKILL");
  night.add(0.6);
  night.finish();
  expect(await tracker.close(signal)).toEqual({ missing: 0 });

  expect(noted().pid).not.toBe(pid);
  expect(night.links).toEqual([expect.stringContaining(mlflow.url)]);
  expect(await findDashboard(night.state, folder, quiet, signal)).toBe(night.links[0]);
  const runs = await mlflow.runs(night.experiment);
  expect(runs.map((run) => run.metrics.f1)).toEqual([0.6, 0.5, 0.6]);
  expect(await mlflow.artifact(runs[1].id, "script.py")).toBe("print(1)");
}, 600_000);

test("a server that cannot start names its log", async () => {
  mkdirSync(stored("mlflow"));
  writeFileSync(stored("mlflow", "mlflow.py"), "raise SystemExit('broken install')");
  await expect(ownServer(quiet, signal)).rejects.toThrow(stored("mlflow", "server.log"));
  expect(readFileSync(stored("mlflow", "server.log"), "utf8")).toContain("broken install");
});
