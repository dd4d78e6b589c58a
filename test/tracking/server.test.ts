import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { createHost } from "../../src/host/create.ts";
import { quiet, scratch, waitFor } from "../support/basics.ts";
import { readMlflow } from "../support/mlflow.ts";
import { startSshd } from "../support/sshd.ts";
import { makeNight } from "./night.ts";

const { signal } = new AbortController();

test("a server on the SSH host is reached through one link, across a dropped connection", async () => {
  vi.stubEnv("NIGHTFIT_HOME", scratch());
  const sshd = await startSshd(scratch());
  const host = createHost("pod", sshd.config, { run: "night", hidden: [], progress: quiet });
  onTestFinished(async () => {
    await host.close();
    await sshd.stop();
    vi.unstubAllEnvs();
  }, 120_000);
  await host.connect(signal);
  const night = makeNight(scratch());
  night.add(0.5);
  const tracker = night.track({ host });
  const mlflow = readMlflow(new URL(await waitFor(() => night.links[0], "the link", 500_000)).origin);
  await waitFor(async () => (await mlflow.runs(night.experiment))[1]?.status === "FINISHED");

  await sshd.stop();
  night.add(0.6);
  tracker.changed();
  await sshd.start();
  night.finish();
  expect(await tracker.close(signal)).toEqual({ missing: 0 });

  const runs = await mlflow.runs(night.experiment);
  expect(runs.map((run) => run.metrics.f1)).toEqual([0.6, 0.5, 0.6]);
  expect(await mlflow.artifact(runs[2].id, "script.py")).toBe("print(2)");
  expect(night.links).toHaveLength(1);
  expect(existsSync(join(sshd.config.workdir, "servers/mlflow/mlflow.db"))).toBe(true);
}, 600_000);
