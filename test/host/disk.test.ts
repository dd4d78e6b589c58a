import { existsSync, readdirSync, readFileSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { UserFault } from "../../src/faults.ts";
import { Output } from "../../src/search/output.ts";
import { PYTHON, scratch, waitFor } from "../support/basics.ts";
import { podVolume, smallDisk } from "../support/disk.ts";
import { finish, folderOf, HOLD, jobOf, prepared, release, run, signal } from "./support.ts";

async function on(mount, settings = {}) {
  const disk = mount(join(scratch(), "disk"));
  const config = { kind: "local", workdir: disk.folder, python: PYTHON, ...settings };
  const host = await prepared(config);
  onTestFinished(() => host.close().finally(disk.unmount));
  return { disk, host, config };
}

const fill = (folder) => `import os
os.makedirs(${folder}, exist_ok=True)
for n in range(100):
    with open(f"{${folder.replaceAll('"', "'")}}/{n}", "wb") as file: file.write(bytes(2**21))`;
const KINDS = [
  ["a disk", (folder) => smallDisk(folder, 48), {}],
  ["a pod's volume", (folder) => podVolume(folder, 48), { sandbox: false }],
];

describe.each(KINDS)("on %s", (_, mount, settings) => {
  test("a script that fills its folder or the cache is to blame, and the next job has room", async () => {
    const { host } = await on(mount, settings);
    for (const folder of ['"out"', '"../../cache/deep"']) {
      const { kind, written } = await run(host, fill(folder));
      expect([kind, written.bytes > 30e6]).toEqual(["disk", true]);
      expect([await host.list("jobs", signal), await host.list("cache", signal)]).toEqual([[], []]);
    }
    expect((await run(host, "print('room')")).output).toBe("room\n");
  });

  test("a disk that others filled is the user's fault, and the job runs again once there is room", async () => {
    const { disk, host } = await on(mount, settings);
    const job = jobOf(`${HOLD}with open("model", "wb") as file: file.write(bytes(2**21))`);
    await host.start(job, signal);
    disk.fill();
    release(host, job.id);
    const failure = await finish(host, job.id).catch((error) => error);
    expect([failure instanceof UserFault, failure.message]).toEqual([true, expect.stringContaining("box is full")]);
    const local = folderOf({ rows: "x".repeat(9e5) });
    await expect(host.useData({ local }, signal)).rejects.toThrow(/is full/);
    disk.free();
    await host.useData({ local }, signal);
    expect((await run(host, "print(len(open('data/rows').read()))", { id: job.id })).output).toBe("900000\n");
  });
});

test("a script that uses up the disk's files, or the sandbox's home, is ended, and what was cached before stays", async () => {
  const { host } = await on((folder) => smallDisk(folder, 48, 5000));
  await run(host, "import os, time\nos.mkdir('../../cache'); open('../../cache/kept', 'w'); time.sleep(0.05)");
  const many = `import contextlib, os, time
with contextlib.suppress(OSError):
    for n in range(9000): os.mkdir(f"../../cache/{n}")
time.sleep(100)`;
  expect((await run(host, many)).kind).toBe("disk");
  expect(readdirSync(join(host.root, "cache"))).toEqual(["kept"]);
  expect((await run(host, fill('os.environ["HOME"]'))).kind).toBe("disk");
  expect(await host.diskFree(signal)).toBeGreaterThan(40e6);
});

test("more than 100,000 files are too many on any disk, in the temporary folders too", async () => {
  const { host } = await on((folder) => smallDisk(folder, 48));
  const script = `import os, tempfile
for folder in (".", "/tmp", tempfile.gettempdir()):
    for n in range(34_000): os.mknod(f"{folder}/{n}")`;
  const { kind, written } = await run(host, script);
  expect([kind, written.files > 100_000]).toEqual(["disk", true]);
  expect((await run(host, "import os\nprint(os.path.exists('/tmp/1'))")).output).toBe("False\n");
});

test("a cache that earlier scripts filled is dropped, and the job that met it can run again", async () => {
  const { host } = await on((folder) => podVolume(folder, 48), { sandbox: false });
  const old = join(folderOf({ "cache/old": Buffer.alloc(44 * 2 ** 20) }, host.root), "cache/old");
  await waitFor(() => Date.now() > statSync(old).ctimeMs + 1100);
  const script = "with open('model', 'wb') as file: file.write(bytes(2**23))";
  await expect(run(host, script, { id: "small" })).rejects.toThrow(/has room again/);
  expect((await run(host, script, { id: "small" })).code).toBe(0);
});

test("output that arrives while a script has the controller's own disk full is written afterwards", () => {
  const disk = smallDisk(join(scratch(), "disk"), 1);
  onTestFinished(disk.unmount);
  const output = new Output(join(disk.folder, "output.txt"), String, () => {});
  disk.fill();
  output.write(Buffer.from("No space left\n"));
  disk.free();
  output.close();
  expect(readFileSync(join(disk.folder, "output.txt"), "utf8")).toBe("No space left\n");
});

test("with whole-second times, data goes once, and again after a change within the same second", async () => {
  const { host } = await on((folder) => podVolume(folder, 48), { sandbox: false });
  const local = folderOf({ big: "x".repeat(3e6) });
  const send = async (text, seconds) => {
    utimesSync(join(folderOf({ rows: text }, local), "rows"), seconds, seconds);
    host.shares.length = 0;
    await host.useData({ local }, signal);
    return [host.shares.length > 0, readFileSync(join(host.root, "data/rows"), "utf8")];
  };
  expect(await send("one", 1e9 + 0.25)).toEqual([true, "one"]);
  expect(await send("one", 1e9 + 0.25)).toEqual([false, "one"]);
  expect(await send("two", 1e9 + 0.5)).toEqual([true, "two"]);
  expect(await send("six", 1e9)).toEqual([true, "six"]);
  expect(await send("six", 1e9)).toEqual([false, "six"]);
});

test("uploaded data goes with the last run that uses it, and the user's own data in the workdir never", async () => {
  const config = { kind: "local", workdir: folderOf({ "data/mine/files/rows": "1" }), python: PYTHON };
  const mine = join(config.workdir, "data/mine");
  utimesSync(mine, 1e9, 1e9);
  const local = folderOf({ rows: "1" });
  const [first, second, third] = [await prepared(config), await prepared(config), await prepared(config)];
  for (const host of [first, second]) await host.useData({ local }, signal);
  await third.useData({ remote: join(mine, "files") }, signal);
  await first.remove(["data", "."], signal);
  expect(await second.list("data", signal)).toHaveLength(1);
  for (const host of [second, third]) await host.remove(["data", "."], signal);
  expect(["data", "runs", "state"].map((name) => readdirSync(join(config.workdir, name)))).toEqual([["mine"], [], []]);
  expect(existsSync(join(mine, "files/rows"))).toBe(true);
});
