// Uploads over loopback OpenSSH against scp, tar and rsync, and the controller's memory while it sends a large file.
// Every timing includes its own login, and nightfit's also the start of its agent. Needs rsync and a build.
// npx tsx scripts/bench/upload.ts [MB of the large file] [small files] [MB for the memory check] [rounds]
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { quote } from "shell-quote";
import which from "which";
import { hostSchema } from "../../src/host/config.ts";
import { createHost } from "../../src/host/create.ts";
import { startModel } from "../../test/support/model.ts";
import { apiChat, project, scoring } from "../../test/support/nightfit.ts";
import { quiet } from "../../test/support/plain.ts";
import { startSshd } from "../../test/support/sshd.ts";

const [largeMb = 1024, count = 20_000, memoryMb = 5120, rounds = 5] = process.argv.slice(2).map(Number);
const MB = 2 ** 20;
const SMALL_BYTES = 4096;

const disk = fs.statfsSync(tmpdir());
const room = 2 * Math.max(largeMb, memoryMb) * MB + (2 * rounds + 1) * count * SMALL_BYTES;
if (disk.bavail * disk.bsize < room) throw new Error(`This needs ${Math.ceil(room / MB)} MB free in ${tmpdir()}.`);
if (!which.sync("rsync", { nothrow: true })) throw new Error("This needs rsync. Install it.");

const folder = fs.mkdtempSync(join(tmpdir(), "nightfit-bench-"));
const at = (name: string) => join(folder, name);
const remove = (...paths: string[]) => execFileSync("rm", ["-rf", ...paths]);
process.env.NIGHTFIT_HOME = at("home");
delete process.env.SSH_AUTH_SOCK;

const sshd = await startSshd(at("sshd"));
const config = hostSchema.parse(sshd.config);
const stores = join(sshd.config.workdir, "data");
const server = `${sshd.user}@127.0.0.1`;
const options = quote([
  ...["-F", "/dev/null", "-i", sshd.config.key, "-o", `Port ${sshd.port}`],
  ...["-o", `UserKnownHostsFile ${sshd.config.knownHosts}`, "-o", "BatchMode yes"],
]);
const shell = (command: string) => execFileSync("bash", ["-o", "pipefail", "-c", command], { cwd: folder });
const { signal } = new AbortController();
const open = () => createHost("bench", config, { run: "bench", hidden: [], progress: quiet });

function large(megabytes: number): void {
  const block = randomBytes(MB);
  for (let i = 0; i < megabytes; i++) {
    block.writeUInt32BE(i);
    fs.appendFileSync(at("large.bin"), block);
  }
}

async function seconds(action: () => unknown): Promise<number> {
  execFileSync("sync");
  const started = performance.now();
  await action();
  return (performance.now() - started) / 1000;
}

/** Sends a file or folder on a new connection, and compares the copy. */
async function ours(name: string): Promise<number> {
  const host = open();
  const took = await seconds(() => host.useData({ local: at(name) }, signal));
  await host.close();
  shell(`diff -r ${name} ${quote([join(sshd.config.workdir, "runs/bench/data")])}/`);
  return took;
}

/** The two take turns, and each has its median. */
async function compare(what: string, tool: string, target: number, round: (n: number) => Promise<number[]>) {
  const times: number[][] = [];
  for (let n = 0; n < rounds; n++) times.push(await round(n));
  const [own, other] = [0, 1].map((side) => times.map((pair) => pair[side]).sort((a, b) => a - b)[rounds >> 1]);
  const figures = `${own.toFixed(2)} s, ${tool} ${other.toFixed(2)} s`;
  console.log(`${what.padEnd(26)}${figures.padEnd(28)}ratio ${(own / other).toFixed(2)} (target ${target})`);
}

/** The peak of the whole program, in a run of one attempt that sees the file's size. */
async function peakMemory(): Promise<number> {
  const check = `import os\nassert os.path.getsize("data/large.bin") == ${memoryMb * MB}`;
  const model = await startModel([scoring(0.5, check)]);
  const user = project(folder, { chat: "api", chats: { api: apiChat(model) }, hosts: { pod: sshd.config } });
  const { child, done } = user.goal("large.bin", "--host", "pod", "--iterations", "1");
  let peak = 0;
  for (; child.exitCode === null && child.signalCode === null; await sleep(50)) {
    const status = fs.readFileSync(`/proc/${child.pid}/status`, "utf8");
    peak = Number(/VmHWM:\s*(\d+)/.exec(status)?.[1] ?? peak);
  }
  model.stop();
  const { code, all } = await done;
  if (code !== 0) throw new Error(all);
  return peak * 1024;
}

try {
  const first = open();
  await first.prepare([], signal);
  await first.close();

  large(largeMb);
  await compare(`a file of ${largeMb} MB`, "scp", 1.2, async () => {
    const own = await ours("large.bin");
    remove(stores);
    const other = await seconds(() => shell(`scp -q ${options} large.bin ${server}:${at("copy.bin")}`));
    remove(at("copy.bin"));
    return [own, other];
  });
  remove(at("large.bin"));

  for (let i = 0; i < count; i++) {
    if (i < 100) fs.mkdirSync(at(`small/${i}`), { recursive: true });
    fs.writeFileSync(at(`small/${i % 100}/${i}.jpg`), randomBytes(SMALL_BYTES));
  }
  // Each round has new folders: ext4 is slow to make files where it has just deleted some.
  await compare(`${count} files of 4 kB`, "tar | ssh", 1.5, async (n) => {
    fs.symlinkSync("small", at(`small-${n}`));
    fs.mkdirSync(at(`copy-${n}`));
    const tar = `tar -C small -cf - . | ssh ${options} ${server} tar -C ${at(`copy-${n}`)} -xf -`;
    return [await ours(`small-${n}`), await seconds(() => shell(tar))];
  });
  const rsync = `rsync -a --delete -e ${quote([`ssh ${options}`])} small/ ${server}:${at("copy-0")}`;
  await compare("the same again, unchanged", "rsync", 2, async () => [
    await ours("small-0"),
    await seconds(() => shell(rsync)),
  ]);

  large(memoryMb);
  console.log(`peak memory for ${memoryMb} MB`.padEnd(26), `${Math.round((await peakMemory()) / 1e6)} MB (target 300)`);
} finally {
  await sshd.stop();
  remove(folder);
}
