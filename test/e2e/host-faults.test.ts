import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { processesIn } from "../soak/faults.ts";
import { scratch, waitFor } from "../support/basics.ts";
import { smallDisk } from "../support/disk.ts";
import { gated } from "../support/gate.ts";
import { reply, scoring } from "../support/nightfit.ts";
import { startProxy } from "../support/proxy.ts";
import { startSshd } from "../support/sshd.ts";
import { churnTable } from "../support/table.ts";
import { talking } from "../support/talk.ts";

async function overSsh(replies, settings = () => ({})) {
  const sshd = await startSshd(scratch());
  const proxy = await startProxy(sshd.port);
  onTestFinished(() => Promise.all([sshd.stop(), proxy.stop()]));
  const hosts = { pod: { ...sshd.via(proxy.port), ...settings(sshd) } };
  return { sshd, proxy, ...(await talking(replies, { host: "pod", hosts })) };
}

const isAlive = (pid) => existsSync(`/proc/${pid}`);

test("a dropped link and a killed controller cost nothing: the job runs once, and the model hears of neither", async () => {
  const gate = gated(scratch());
  const { proxy, model, goal, nightfit, statuses, read } = await overSsh([gate.reply, scoring(0.6)]);
  const run = goal("--iterations", "2");
  await gate.started();
  proxy.cut();
  const second = await nightfit("resume", "run");
  expect([second.code, second.stderr]).toEqual([2, expect.stringContaining("already running")]);
  await run.kill();
  const resumed = nightfit("resume", "run");
  gate.open();
  expect((await resumed).code).toBe(0);
  expect(gate.pids()).toHaveLength(1);
  expect(statuses()).toEqual(["scored", "scored"]);
  expect(read("run/attempts/001/output.txt")).toBe("before\nafter\nF1_SCORE: 0.5\n");
  expect(model.prompts).toHaveLength(2);
  expect(model.prompts[1]).not.toMatch(/connect|resum|ssh/i);
});

test("a kill in mid-upload is resumed, and the data arrives whole", async () => {
  const check = "assert open('data/big.bin', 'rb').read() == bytes(range(256)) * 200_000";
  const { proxy, folder, goal, nightfit, statuses } = await overSsh([scoring(0.5, check)]);
  writeFileSync(join(folder, "big.bin"), Buffer.alloc(256 * 200_000, Buffer.from([...Array(256).keys()])));
  const run = goal("big.bin", "--iterations", "1");
  proxy.cutAfter(5_000_000);
  await waitFor(() => proxy.sent > 4_000_000);
  await run.kill();
  expect((await nightfit("resume", "run")).code).toBe(0);
  expect(statuses()).toEqual(["scored"]);
});

test("a host that comes back empty is set up again, and the attempt is rerun for no iteration", async () => {
  const gate = gated(scratch());
  const { sshd, folder, model, goal, statuses, summary } = await overSsh([
    gate.reply,
    scoring(0.6, "open('data/a.csv')"),
  ]);
  writeFileSync(join(folder, "a.csv"), "x\n1\n");
  const run = goal("a.csv", "--iterations", "2");
  await gate.started();
  await sshd.stop();
  const [script] = gate.pids();
  const supervisor = Number(execFileSync("ps", ["-o", "ppid=", "-p", `${script}`]));
  for (const pid of [supervisor, script]) process.kill(pid, "SIGKILL");
  rmSync(sshd.config.workdir, { recursive: true });
  await sshd.start();
  await gate.started(2);
  gate.open();
  expect((await run.done).code).toBe(0);
  expect(statuses()).toEqual(["scored", "scored"]);
  expect(model.prompts[1]).not.toMatch(/reset|reboot|killed/i);
  const troubles = summary().troubles.filter(({ of, seconds }) => of === "pod" && seconds > 0);
  expect(troubles.map(({ kind }) => kind).sort()).toEqual(["host-away", "host-reset"]);
  expect((await run.done).stdout).toMatch(/What went wrong:[\s\S]*The host pod was out of reach for \d/);
});

test("a host key that changes in mid-run stops the run resumably, and says how to accept it", async () => {
  const gate = gated(scratch());
  const { sshd, goal, nightfit, statuses } = await overSsh([gate.reply]);
  const run = goal("--iterations", "1");
  await gate.started();
  await sshd.changeKey();
  expect(await run.done).toMatchObject({ code: 2, stdout: expect.stringMatching(/ssh-keygen[\s\S]*nightfit resume/) });
  rmSync(sshd.config.knownHosts);
  gate.open();
  await nightfit("resume", "run");
  expect([statuses(), gate.pids().length]).toEqual([["scored"], 1]);
});

test("the time runs out in a job: it is ended, the outputs are written, and then the pod is stopped", async () => {
  const gate = gated(scratch());
  const seen = join(scratch(), "seen");
  const pod = await overSsh([scoring(0.4), gate.reply], () => ({ stop: `touch ${seen}` }));
  const run = pod.goal("--time", "1h");
  await gate.started();
  await run.kill();
  const resumed = pod.nightfit("resume", "run", "--time", "1s");
  await waitFor(() => existsSync(seen));
  expect(pod.summary()).toMatchObject({ stop: "time", finished: true, best: { attempt: 1 } });
  expect(isAlive(gate.pids()[0])).toBe(false);
  await pod.sshd.stop();
  expect(await resumed).toMatchObject({ code: 0, stdout: expect.stringContaining("pod is stopped") });
  expect(pod.statuses()).toEqual(["scored", "stopped"]);
});

test("a stop command that fails is told as a pod that may still be billing, also after a run with no score", async () => {
  const seen = join(scratch(), "seen");
  const { goal, summary, nightfit } = await overSsh([reply("1 / 0")], () => ({
    stop: `touch ${seen}; echo no such pod; exit 1`,
    pricePerHour: 2,
  }));
  const { code, stdout } = await goal("--iterations", "1").done;
  expect([code, stdout]).toEqual([1, expect.stringMatching(/no such pod.*may still be billing/)]);
  expect(summary().warnings.join()).toContain("may still be billing");
  expect(summary().usd).toBeGreaterThan(0);

  // Another run may have the pod by now.
  rmSync(seen);
  expect((await nightfit("resume", "run")).all).toContain("never saw pod stop");
  expect(existsSync(seen)).toBe(false);
});

/** A run that has scored this reply and waits for the next, when its pod goes for good. */
async function losingPod(first, ...flags) {
  let asked = 0;
  const pod = await overSsh(() => (++asked === 2 ? new Promise(() => {}) : asked === 1 ? first : scoring(0.1)));
  pod.write("train.csv", churnTable(200));
  const run = pod.start("run", "train.csv", ...flags, "--out", "run");
  await pod.until("ended");
  await waitFor(() => asked === 2);
  await pod.proxy.stop();
  return { ...pod, run };
}

test("a host that is gone at the finish names --host local, which delivers the model", async () => {
  const module = reply("def fit(X, y): return y.mean()\ndef predict(model, X): return [model] * len(X)");
  const { run, until, nightfit, folder } = await losingPod(module, "--target", "churn", "--builtin", "off");
  run.child.kill("SIGINT");
  await until("finishing");
  // A second Ctrl-C within 300 ms counts as the first one's echo.
  await sleep(400);
  expect((await run.kill("SIGINT")).all).toContain("nightfit resume run --host local");
  const { code, all } = await nightfit("resume", "run", "--host", "local");
  expect(code, all).toBe(0);
  expect(readdirSync(join(folder, "run/model"))).toContain("model.json");
});

test("script mode's best files outlive their host", async () => {
  const { run, nightfit, read } = await losingPod(scoring(0.5, "open('model.bin', 'w').write('best')"), "--goal", "y");
  await run.kill();
  expect((await nightfit("resume", "run", "--host", "local", "--iterations", "1")).code).toBe(0);
  expect(read("run/model/model.bin")).toBe("best");
});

function mounted(megabytes) {
  const disk = smallDisk(join(scratch(), "disk"), megabytes);
  onTestFinished(disk.unmount);
  return disk;
}

test("a full disk is a clear stop, and the journal resumes", async () => {
  const disk = mounted(2);
  const gate = gated(scratch());
  const { start, nightfit } = await talking([gate.reply, scoring(0.6, `# ${"x".repeat(9000)}`)], {
    hosts: { local: { kind: "local", sandbox: false } },
  });
  const out = join(disk.folder, "run");
  const run = start("run", "--goal", "Predict y", "--out", out, "--iterations", "2");
  await gate.started();
  disk.fill();
  gate.open();
  expect(await run.done).toMatchObject({ code: 1, stderr: "", stdout: expect.stringContaining("the disk is full") });
  disk.free();
  await nightfit("resume", out, "--messages", "1");
  expect(await nightfit("resume", out)).toMatchObject({ code: 0, stdout: expect.stringContaining("Best attempt") });
  expect(gate.pids()).toHaveLength(1);
});

test("a script that fills the disk is told so; the host keeps only the best, and nothing once the run is over", async () => {
  const workdir = mounted(120).folder;
  const save = "import os\nprint(sorted(os.listdir('..')))\nopen('model.bin', 'wb').write(bytes(30_000_000))";
  const filler = reply("open('all', 'wb').write(bytes(200_000_000))");
  const replies = [scoring(0.9, save), filler, ...[0.1, 0.2, 0.3].map((score) => scoring(score, save))];
  const { goal, nightfit, statuses, summary, folder, model, read } = await talking(replies, {
    hosts: { local: { kind: "local", workdir } },
  });
  expect((await goal("--iterations", "4").done).code).toBe(0);
  expect(statuses()).toEqual(["scored", "failed", "scored", "scored"]);
  expect(model.prompts[2]).toMatch(/It filled the disk: it wrote [\d.]+ MiB/);
  expect(read("run/attempts/004/output.txt")).toContain("['001', '004']");
  expect(readdirSync(join(workdir, "runs"))).toEqual([]);

  expect((await nightfit("resume", "run", "--iterations", "1")).code).toBe(0);
  expect([summary().best.attempt, summary().warnings.join()]).toEqual([1, expect.not.stringContaining("lost")]);
  expect(readdirSync(join(folder, "run/model"))).toContain("model.bin");
});

test("with no sandbox only built-in candidates run, until the config says otherwise; no workspace is left", async () => {
  const bin = scratch();
  writeFileSync(join(bin, "bwrap"), "#!/bin/sh\nexit 1\n", { mode: 0o755 });
  const module = reply("def fit(X, y): return y.mean()\ndef predict(model, X): return [model] * len(X)");
  const env = { PATH: `${bin}:${process.env.PATH}` };
  const { nightfit, write, read, events, model, folder } = await talking([module], {}, env);
  const refused = async (...args) =>
    expect(await nightfit(...args)).toMatchObject({ code: 2, stderr: expect.stringContaining("sandbox: false") });
  const passes = async (...args) => expect(await nightfit(...args)).toMatchObject({ code: 0 });
  write("train.csv", churnTable(200));
  const run = ["run", "train.csv", "--target", "churn", "--out", "run", "--iterations", "1"];
  await refused(...run);
  await refused("ask", "How many rows?");
  await passes(...run, "--chat", "none");
  await refused("resume", "run", "--chat", "api", "--iterations", "1");
  expect(model.prompts).toEqual([]);

  const strict = read("config.yaml");
  write("config.yaml", `${strict}hosts: { local: { kind: local, sandbox: false } }\n`);
  await passes("resume", "run", "--chat", "api", "--iterations", "1");
  write("config.yaml", strict);
  const chats = events("started").find(({ source }) => source === "chat").attempt;
  await refused("resume", "run", "--chat", "none", "--iterations", "1");
  await refused("predict", "run", "train.csv", "--attempt", `${chats}`);
  await passes("predict", "run", "train.csv", "--attempt", "1");
  expect(["runs", "data"].flatMap((name) => readdirSync(join(folder, "home/host", name)))).toEqual([]);
});

test("the deadline covers an install that hangs, and the installer is ended", async () => {
  const index = createServer(() => {});
  await once(index.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void index.close().closeAllConnections());
  const env = { PIP_INDEX_URL: `http://127.0.0.1:${index.address().port}/simple` };
  const { goal, nightfit, summary, folder } = await talking(
    [`\`\`\`sh\npip install seaborn\n\`\`\`\n${reply("import seaborn")}`],
    {},
    env,
  );
  const run = goal();
  await once(index, "request");
  await run.kill();
  expect((await nightfit("resume", "run", "--time", "5s")).code).toBe(1);
  expect(summary()).toMatchObject({ stop: "time", finished: true, attempts: [{ status: "stopped" }] });
  await waitFor(() => processesIn(folder).length === 0, "the installer to end", 20_000);
});

test("the computer is kept awake for as long as the controller lives", async () => {
  const bin = scratch();
  const script = `#!/bin/sh\necho "$@" > ${bin}/held\ncat\ntouch ${bin}/released\n`;
  writeFileSync(join(bin, "systemd-inhibit"), script, { mode: 0o755 });
  const { model, goal } = await talking(() => new Promise(() => {}), {}, { PATH: `${bin}:${process.env.PATH}` });
  const run = goal();
  await waitFor(() => model.prompts.length > 0 && existsSync(join(bin, "held")));
  expect(existsSync(join(bin, "released"))).toBe(false);
  await run.kill();
  await waitFor(() => existsSync(join(bin, "released")));
});
