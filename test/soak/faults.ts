import { readdirSync, readFileSync, readlinkSync, rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { waitFor } from "../support/plain.ts";

/** The processes that name this folder of the soak's, or work in it. */
export function processesIn(folder) {
  return readdirSync("/proc").flatMap((pid) => {
    try {
      const command = readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ");
      const inside = command.includes(folder) || readlinkSync(`/proc/${pid}/cwd`).startsWith(folder);
      return inside && /^\d+$/.test(pid) ? [{ pid: Number(pid), command }] : [];
    } catch {
      return [];
    }
  });
}

function killAll(processes) {
  for (const { pid } of processes) {
    try {
      process.kill(pid, "SIGKILL");
    } catch {
      // It had ended.
    }
  }
}

/** Each fault causes the real thing, and mends the world again before it returns. */
export function faultsOf({ controller, sshd, proxy, mlflow, page, disk, profile, model, user }) {
  const during = (quirk) => async () => {
    page.misbehave({ [quirk]: true });
    await sleep(2500);
    page.misbehave({ [quirk]: false });
  };
  const hostDown = (wipe) => async () => {
    await sshd.stop();
    killAll(processesIn(sshd.config.workdir));
    if (wipe) rmSync(sshd.config.workdir, { recursive: true, force: true, maxRetries: 5 });
    await sshd.start();
  };
  return {
    "controller killed": () => controller.kill(),
    async "disk full"() {
      disk.fill();
      await controller.stopped();
      disk.free();
      controller.resume();
    },
    async "controller suspended"() {
      controller.signal("SIGSTOP");
      await sleep(2000);
      proxy.cut();
      controller.signal("SIGCONT");
    },
    "link cut": () => proxy.cut(),
    async "link down"() {
      await controller.checked();
      proxy.refuse(true);
      proxy.cut();
      await sleep(2000);
      proxy.refuse(false);
    },
    "host rebooted": hostDown(false),
    "host wiped": hostDown(true),
    async "MLflow down"() {
      await mlflow.stop();
      await mlflow.start();
    },
    async "experiment deleted"() {
      const experiment = await waitFor(() => mlflow.experiment("nightfit"));
      await mlflow.api("experiments/delete", { experiment_id: experiment.experiment_id }).catch(() => {});
    },
    async "usage limit"() {
      const before = user.events("setback").length;
      page.misbehave({ limit: "You have hit your usage limit. Try again in 3 seconds." }, { once: true });
      await waitFor(() => user.events("setback").length > before || user.events("finished").length > 0);
    },
    "login wall": during("wall"),
    challenge: during("challenge"),
    "conversation too long": () => page.misbehave({ tooLong: true }, { once: true }),
    "backend error": () => page.misbehave({ error: true }, { once: true }),
    "stream stalled": () => model.stallNext(),
    "tab crashed": () => killAll(processesIn(profile).filter(({ command }) => command.includes("--type=renderer"))),
    "browser crashed": () => killAll(processesIn(profile)),
  };
}
