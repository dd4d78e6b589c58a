import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { readJournal } from "../../../src/journal/read.ts";
import { activity } from "../../../src/report/lines.ts";
import { runView } from "../../../src/report/live/run.ts";
import { scratch, waitFor } from "../../support/basics.ts";
import { startModel } from "../../support/model.ts";
import { apiChat, project, scoring } from "../../support/nightfit.ts";
import { startSlurm } from "../../support/slurm.ts";

test("an attempt is shown as queued until its job starts", async () => {
  const [folder, slurm] = [scratch(), await startSlurm(scratch())];
  const gate = (state) => slurm.command("scontrol", "update", "PartitionName=gated", `State=${state}`);
  const hold = `import os, time\nwhile not os.path.exists("${folder}/go"): time.sleep(0.05)`;
  const model = await startModel(() => gate("DOWN").then(() => scoring(0.7, hold)));
  onTestFinished(() => Promise.all([model.stop(), slurm.stop()]));
  await gate("UP");
  const hosts = { cluster: { ...slurm.config, partition: "gated" } };
  const user = project(folder, { chat: "api", chats: { api: apiChat(model) }, host: "cluster", hosts });
  const run = user.goal("--iterations", "1");
  onTestFinished(() => run.kill());
  const shown = () => {
    const { state } = readJournal(join(folder, "run"));
    const { rows, news } = runView(join(folder, "run"), state, 0);
    return [rows[0].status, ...news, ...activity(state, Date.now())].join("\n");
  };

  await waitFor(() => user.events("queued").at(-1)?.reason?.includes("PartitionDown"));
  expect(shown()).toMatch(/^queued\n#1 is in the queue: job \d+ \(PartitionDown\)\n\d+s {2}Queued attempt 1/);
  await gate("UP");
  await waitFor(() => user.events("queued").at(-1).reason === null);
  expect(shown()).toMatch(/^running\n\d+s {2}Running attempt 1/);
  writeFileSync(join(folder, "go"), "");
  expect((await run.done).code).toBe(0);
});
