import { chmodSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { UserFault } from "../../../src/faults.ts";
import { HostReset, Preempted } from "../../../src/host/host.ts";
import { scratch, waitFor } from "../../support/basics.ts";
import { CARDS, fakeGpus } from "../../support/gpu.ts";
import { startModel } from "../../support/model.ts";
import { apiChat, project, scoring } from "../../support/nightfit.ts";
import { startSlurm } from "../../support/slurm.ts";
import { closeAll, finish, HOLD, hangUp, jobOf, open, prepared, release, run, signal } from "../support.ts";

let slurm = null;
let config = null;
let host = null;
let overtime = null;

/** The same run under other keys, which saves the wait for a probe. */
const variant = (keys) => open({ ...config, ...keys }, { run: host.run });
const rowsOf = async (job, ...options) =>
  (await slurm.jobs(...options)).filter(({ name }) => name.startsWith(`nightfit-${job.id}-`));
const gate = (state) => slurm.command("scontrol", "update", "PartitionName=gated", `State=${state}`);
const failureOf = (promise) => promise.then(expect.unreachable, (error) => error);

async function running(on, script = "", more = {}) {
  const job = jobOf(`${script}\nprint("up")\nopen("up", "w")\n${HOLD}`, more);
  await on.start(job, signal);
  await waitFor(() => existsSync(join(on.root, "jobs", job.id, "up")));
  return { ...job, number: (await rowsOf(job))[0].number };
}

/** A `setup` line that puts a shell script in the place of one of Slurm's commands. */
function wrapping(command, script) {
  const folder = scratch();
  writeFileSync(join(folder, command), `#!/bin/sh\ncd ${folder}\n${script}\n`);
  chmodSync(join(folder, command), 0o755);
  return { setup: `export PATH=${folder}:$PATH`, file: (name) => join(folder, name) };
}

beforeAll(async () => {
  slurm = await startSlurm(scratch());
  config = { ...slurm.config, options: ["--nodelist=n2"] };
  host = await prepared(config);
  // Slurm looks at time limits twice a minute, so this job waits for that on the other node meanwhile.
  overtime = await running(variant({ options: ["--nodelist=n1"], time: "1h" }), "", { seconds: 86_400 });
  overtime.limit = (await rowsOf(overtime))[0].limit;
  await slurm.command("scontrol", "update", `JobId=${overtime.number}`, "EndTime=now+2");
});
afterAll(() => closeAll().finally(() => slurm?.stop()));

describe("setting up", () => {
  test("describes a job's share of a compute node, and probes for it once", async () => {
    const setup = [`export PATH=${fakeGpus(scratch()).folder}:$PATH`, "export FLAVOUR='it is $(sweet)!' MY_TOKEN=x"];
    const keys = { gres: "gpu:1", cpus: 1, memory: "3G", account: "lab", slots: 3, setup };
    // An interpreter without the tests' packages, whose CUDA trials take long.
    const own = variant({ ...keys, python: undefined });
    const info = await own.prepare([], signal);
    const slot = { cores: 1, memory: 3 * 2 ** 30, gpus: [0] };
    expect(info).toMatchObject({ ...slot, gpus: [{ name: CARDS[0].name }], slots: [slot, slot, slot] });
    const before = await slurm.jobs("--states=all");
    expect(await own.prepare([], signal)).toMatchObject({ slots: info.slots });
    expect(await slurm.jobs("--states=all")).toHaveLength(before.length);

    const show = `import os\nprint([os.getenv(n) for n in ("FLAVOUR", "MY_TOKEN", "CUDA_VISIBLE_DEVICES")])`;
    const end = await run(own, show);
    expect(end.output).toBe("['it is $(sweet)!', None, '0']\n");
    expect((await run(host, show)).output).toBe("[None, None, '']\n");
    const [{ number, limit }] = await rowsOf(end, "--states=all");
    expect(await slurm.command("scontrol", "show", "job", number)).toMatch(/Account=lab.*Requeue=0/s);
    expect(limit).toBe("8:00");
  });

  test.each([
    [{ partition: "nowhere" }, /will not run the job: invalid partition.*\n.*`partition`/],
    [{ options: ["--no-such-thing"] }, /unrecognized option/],
    [{ memory: "9T" }, /will not run the job: Memory specification can not be satisfied/],
    [{ setup: "PATH=/nowhere" }, /no sinfo on box.\n.*login node/],
    [{ setup: ["module load none", "true"] }, /do not start on the compute nodes of box: .*module: command not found/],
  ])("%j is the user's fault", async (keys, message) => {
    const failure = await failureOf(variant(keys).prepare([], signal));
    expect(failure).toBeInstanceOf(UserFault);
    expect(failure.message).toMatch(message);
  });

  test("a job can have the sandbox on its node", async () => {
    const { output } = await run(variant({ sandbox: true }), `import os\nprint(os.path.exists("${config.key}"))`);
    expect(output).toBe("False\n");
  });
});

describe("the queue", () => {
  test("is shown, costs a job none of its time, and is asked about for all jobs at once", async () => {
    const { setup, file } = wrapping("squeue", 'echo "$*" >>calls; exec /usr/bin/squeue "$@"');
    const shown = [];
    const progress = { doing: (text) => shown.push(text), notice() {} };
    const own = open({ ...config, partition: "gated", setup }, { run: host.run, progress });
    const jobs = [1, 2, 3].map(() => jobOf("print(open('note').read())", { seconds: 3 }));
    writeFileSync(file("note"), "sent while it waited");
    for (const job of jobs) await own.start(job, signal);
    for (const job of jobs) await own.put(file("note"), `jobs/${job.id}/note`, signal);
    const ends = Promise.all(jobs.map(({ id }) => finish(own, id)));
    const calls = () => (existsSync(file("calls")) ? readFileSync(file("calls"), "utf8").trim().split("\n") : []);
    // A second apart, so the jobs have by now waited for longer than their limit.
    await waitFor(() => calls().length >= 5);
    expect(calls()[4].match(/nightfit-/g)).toHaveLength(3);
    expect(shown.at(-1)).toMatch(/^Queued on box: job \d+ \(PartitionDown\), and 2 others$/);
    await gate("UP");
    for (const end of await ends) expect(end).toMatchObject({ kind: "exited", output: "sent while it waited\n" });
    expect([shown.at(-1), own.queued.size]).toEqual(["", 0]);
    await gate("DOWN");
  });

  test("a job that can never start is the user's fault, and is not left to wait", async () => {
    // nightfit keeps to the limit of the partition that it knows of, and this one's is lower.
    const own = variant({ options: ["--partition=short"] });
    const job = jobOf("", { seconds: 86_400 });
    await own.start(job, signal);
    expect((await rowsOf(job))[0].limit).toBe("2:00:00");
    const failure = await failureOf(finish(own, job.id));
    expect(failure).toBeInstanceOf(UserFault);
    expect(failure.message).toMatch(/will not run the job: PartitionTimeLimit/);
    expect(await rowsOf(job)).toEqual([]);
  });

  test("a submission whose answer is lost is made once, and a full queue is waited out", async () => {
    const { setup, file } = wrapping(
      "sbatch",
      `[ -f full ] && echo "sbatch: error: QOSMaxSubmitJobPerUserLimit" >&2 && exit 1
/usr/bin/sbatch "$@" >/dev/null
echo "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation" >&2; exit 1`,
    );
    writeFileSync(file("full"), "");
    const own = variant({ setup });
    const ended = run(own, "print('once')");
    await waitFor(() => [...own.queued.values()].some((news) => news.includes("QOSMaxSubmit")));
    rmSync(file("full"));
    expect((await ended).output).toBe("once\n");
    expect(await rowsOf(await ended, "--states=all")).toHaveLength(1);
  });
});

describe("whose fault", () => {
  test("preemption is the world's, even where the script takes SIGTERM well", async () => {
    const job = await running(host, "import signal, sys\nsignal.signal(signal.SIGTERM, lambda *_: sys.exit(0))");
    await slurm.command("sbatch", "-p", "urgent", "-w", "n2", "-c", "4", "-o", "/dev/null", "--wrap", "true");
    await expect(finish(host, job.id)).rejects.toThrow(Preempted);
    expect((await run(host, "print('again')", { id: job.id })).output).toBe("again\n");
  });

  test("so is a time limit that passed while Slurm had the job suspended", async () => {
    const job = await running(host, "", { seconds: 4 });
    await slurm.command("scontrol", "suspend", job.number);
    await sleep(4000);
    await slurm.command("scontrol", "resume", job.number);
    await expect(finish(host, job.id)).rejects.toThrow(Preempted);
  });

  test("so are someone else's scancel and a lost node, though they count as resets", async () => {
    const [cancelled, stranded] = await Promise.all([running(host), running(host)]);
    await slurm.command("scancel", cancelled.number);
    const failures = [await failureOf(finish(host, cancelled.id))];
    await slurm.loseNode("n2");
    failures.push(await failureOf(finish(host, stranded.id)));
    expect(failures.map((failure) => failure.constructor)).toEqual([HostReset, HostReset]);
    expect(failures.join()).toMatch(/ended from outside.*lost its node/);
  });

  test("Slurm's kill for memory is the script's", async () => {
    const end = await run(variant({ memory: "150M" }), `print("before")\nheld = b"x" * 300_000_000\n${HOLD}`);
    expect(end).toMatchObject({ kind: "memory", output: "before\n" });
  });
});

describe("the controller", () => {
  test("cancels its own jobs on exit, queued or running, and a later one submits them afresh", async () => {
    const [own, waiting] = [variant({}), variant({ partition: "gated" })];
    const [mine, other, queued] = [...(await Promise.all([running(own), running(host)])), jobOf("print('afresh')")];
    await waiting.start(queued, signal);
    await Promise.all([own.close(), waiting.close()]);
    await waitFor(async () => (await rowsOf(mine)).length + (await rowsOf(queued)).length === 0);
    release(host, other.id);
    expect(await finish(host, other.id)).toMatchObject({ kind: "exited", code: 0 });
    await host.start(queued, signal);
    expect((await finish(host, queued.id)).output).toBe("afresh\n");
  });

  test("adopts a job that is still queued", async () => {
    const [first, job] = [variant({ partition: "gated" }), jobOf("print('adopted')")];
    await first.start(job, signal);
    await hangUp(first);
    await host.start(job, signal);
    await gate("UP");
    expect((await finish(host, job.id)).output).toBe("adopted\n");
    expect(await rowsOf(job, "--states=all")).toHaveLength(1);
    await gate("DOWN");
  });

  test("takes a run through a preemption and its own death, at no cost in iterations", async () => {
    const folder = scratch();
    const wait = `import os, time\nprint("training")\nwhile not os.path.exists("${folder}/go"): time.sleep(0.05)`;
    const model = await startModel([scoring(0.7, wait)]);
    const hosts = { cluster: config };
    const user = project(folder, { chat: "api", chats: { api: apiChat(model) }, host: "cluster", hosts });
    const first = user.goal("--iterations", "1");
    const started = (count) => waitFor(() => first.seen.stdout.split("| training").length > count);
    await started(1);
    await slurm.command("sbatch", "-p", "urgent", "-w", "n2", "-c", "4", "-o", "/dev/null", "--wrap", "true");
    await started(2);
    expect((await first.kill()).stdout).toMatch(/Slurm job \d+ was preempted/);
    const submitted = (await slurm.jobs("--states=all")).length;
    const second = user.start("resume", "run");
    await waitFor(() => second.seen.stdout.includes("| training"));
    writeFileSync(join(folder, "go"), "");
    expect((await second.done).code).toBe(0);
    model.stop();
    expect(user.summary()).toMatchObject({ best: { score: 0.7 }, messages: 1, attempts: [{ status: "scored" }] });
    expect(await slurm.jobs("--states=all")).toHaveLength(submitted);
  });
});

test("Slurm's kill for time is the script's, and is known after Slurm has forgotten the job", async () => {
  expect(overtime.limit).toBe("1:00:00");
  await waitFor(async () => (await rowsOf(overtime, "--states=TIMEOUT")).length);
  const later = variant({ setup: wrapping("squeue", "true").setup });
  const end = await finish(later, overtime.id);
  expect(end).toMatchObject({ kind: "timeout", output: "up\n" });
  expect(end.seconds).toBeGreaterThan(0);
  expect(later.notices.join()).toMatch(/at its own time limit/);
});
