import { randomBytes, randomUUID } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { UserFault } from "../../src/faults.ts";
import { HostReset } from "../../src/host/host.ts";
import { scratch, waitFor } from "../support/basics.ts";
import {
  closeAll,
  finish,
  folderOf,
  HOLD,
  hangUp,
  jobOf,
  kill,
  open,
  prepared,
  processes,
  release,
  run,
  signal,
} from "./support.ts";

const VARIABLES = { OPENAI_API_KEY: "planted", HF_HUB_TOKEN: "planted", OPENBLAS_NUM_THREADS: "1" };

/** What every host must do. `start` is given the variables of the host's own environment, and gives its config. */
export function hostContract(kind, start) {
  describe(`the ${kind} host`, () => {
    let config = null;
    let host = null;
    let server = null;

    beforeAll(async () => {
      for (const [name, value] of Object.entries(VARIABLES)) vi.stubEnv(name, value);
      server = await start(VARIABLES);
      config = server.config;
      host = await prepared(config);
    });
    afterAll(() => closeAll().finally(() => server.stop?.()));

    test("describes itself, with the packages of its python", async () => {
      const info = await host.prepare(["pandas>=2", "Scikit_Learn"], signal);
      expect(info).toMatchObject({ python: expect.stringMatching(/^3\.\d+/), warnings: [] });
      expect(info.packages["scikit-learn"]).toMatch(/^\d/);
      for (const size of [info.cores, info.memory, info.diskFree, await host.diskFree(signal)]) {
        expect(size).toBeGreaterThan(0);
      }
    });

    test("a python that is not there is the user's fault", async () => {
      const failure = await open({ ...config, python: "/no/python; echo" })
        .prepare([], signal)
        .catch((error) => error);
      expect(failure).toBeInstanceOf(UserFault);
      expect(failure.message).toMatch(/Cannot run \/no\/python; echo on box/);
    });

    describe.each([
      ["a fresh interpreter", {}],
      ["a warm interpreter", { preload: ["numpy.random", "no_such_module"] }],
    ])("a job in %s", (_, how) => {
      test("is __main__, with its arguments, its own modules and spawned workers", async () => {
        const main = `import multiprocessing, sys, helper
def square(x): return x * x
if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool: print(pool.map(square, [3]), helper.WORD, sys.argv)
    print("warning", file=sys.stderr)`;
        const files = { "main.py": main, "helper.py": "WORD = '年齢'" };
        const end = await run(host, "", { ...how, files, argv: ["main.py", "a b; $(c)"] });
        expect(end).toMatchObject({ kind: "exited", code: 0, output: "[9] 年齢 ['main.py', 'a b; $(c)']\nwarning\n" });
        expect(end.peakMemory).toBeGreaterThan(1e6);
      });

      test("reads the stdin that it was given, which is in none of its files", async () => {
        const end = await run(host, "print(input()[::-1])", { ...how, stdin: "terces" });
        expect(end.output).toBe("secret\n");
        expect((await host.list(`jobs/${end.id}`, signal)).map(({ path }) => path)).toEqual(["main.py"]);
      });

      test("has no stdin, and a traceback of its own lines only", async () => {
        const end = await run(host, "name = input()", how);
        expect(end.code).toBe(1);
        expect(end.output).toMatch(/^Traceback.*\n {2}File ".*main.py", line 1.*\n {4}name = input\(\)[^"]*EOFError/);
      });

      test("ends as Python does: threads, exit handlers, unclosed files, the exit code", async () => {
        const script = `import atexit, sys, threading, time
out = open("out.txt", "w"); out.write("kept")
atexit.register(print, "last")
threading.Thread(target=lambda: (time.sleep(0.1), print("thread"))).start()
sys.exit(3)`;
        const end = await run(host, script, how);
        expect(end).toMatchObject({ code: 3, output: "thread\nlast\n" });
        expect(String(await host.read(`jobs/${end.id}/out.txt`, 99, signal))).toBe("kept");
      });

      test("leaves nothing behind at its time limit", async () => {
        const mark = randomUUID();
        const script = `import signal, subprocess, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
subprocess.run(["sh", "-c", "setsid sh -c 'sleep 300; : ${mark}' &"])
time.sleep(300)`;
        expect(await run(host, script, { ...how, seconds: 1 })).toMatchObject({ kind: "timeout" });
        expect(processes(mark)).toEqual([]);
      });
    });

    test("a detached child is gone when its job has exited or been cancelled", async () => {
      const mark = randomUUID();
      const detach = `import subprocess\nsubprocess.run(["sh", "-c", "setsid sh -c 'sleep 300; : ${mark}' &"])\n`;
      expect(await run(host, detach)).toMatchObject({ kind: "exited", code: 0 });
      expect(processes(mark)).toEqual([]);
      const job = jobOf(`import signal\nsignal.signal(signal.SIGTERM, signal.SIG_IGN)\n${detach}${HOLD}`);
      await host.start(job, signal);
      await waitFor(() => processes(mark).length);
      await host.cancel(job.id, signal);
      expect(processes(mark)).toEqual([]);
      await host.cancel(job.id, signal);
      await host.cancel("unknown", signal);
      expect((await finish(host, job.id)).kind).toBe("cancelled");
    });

    test("warm jobs share no state, and get a new interpreter when theirs has died", async () => {
      const script = `import sys
random = sys.modules["numpy.random"]
print(hasattr(random, "mark"), random.rand()); random.mark = 1`;
      const how = { preload: ["numpy.random"] };
      const outputs = [(await run(host, script, how)).output, (await run(host, script, how)).output];
      kill(processes("nightfit_host.launcher", `${host.root}\0`));
      outputs.push((await run(host, script, how)).output);
      for (const output of outputs) expect(output).toMatch(/^False /);
      expect(new Set(outputs).size).toBe(3);
    });

    test("a job whose start was given up on can still be cancelled", async () => {
      // The two requests race on the host, so one round proves little.
      for (let round = 0; round < 5; round++) {
        const job = jobOf(HOLD, { preload: ["decimal"] });
        const patience = new AbortController();
        const starting = host.start(job, patience.signal).catch(() => {});
        patience.abort();
        await starting;
        await host.cancel(job.id, signal);
        expect((await finish(host, job.id)).kind).toBe("cancelled");
      }
    });

    test("gives a job no secrets", async () => {
      const { output } = await run(host, "import os\nprint(dict(os.environ), open('/proc/self/environ').read())");
      expect(output).toContain("'OPENBLAS_NUM_THREADS': '1'");
      expect(output).not.toContain("planted");
    });

    test("saves shown figures and those left open, each once", async () => {
      const script = `import matplotlib.pyplot as plt
plt.plot([1]); plt.show()
plt.plot([2]); plt.savefig("mine.png"); plt.show()
plt.plot([3])`;
      const { id, code } = await run(host, script);
      expect(code).toBe(0);
      const names = (await host.list(`jobs/${id}`, signal)).map(({ path }) => path);
      expect(names).toEqual(["figure-1.png", "figure-2.png", "main.py", "mine.png"]);
    });

    test("tells a kill by the kernel from a crash", async () => {
      expect(await run(host, "import os\nos.kill(os.getpid(), 9)")).toMatchObject({ kind: "memory", code: -9 });
      expect(await run(host, "import os\nos.abort()")).toMatchObject({ kind: "exited", code: -6 });
    });

    test("keeps the head and the tail of 200 MB of output", async () => {
      const { output } = await run(
        host,
        "print('first')\nfor _ in range(2000): print(('x' * 99 + '\\n') * 1000)\n1 / 0",
      );
      expect(output.length).toBeLessThan(10e6);
      expect(output.startsWith("first\n") && output.includes("output left out")).toBe(true);
      expect(output.slice(-100)).toContain("ZeroDivisionError");
    });

    test("a job outlives its connection, starts once, and is followed from an offset", async () => {
      const first = await prepared(config);
      const job = jobOf(`print("one")\nopen("../../starts", "a").write("x")\n${HOLD}print("two")`);
      await Promise.all([first.start(job, signal), open(config, { run: first.run }).start(job, signal)]);
      const following = new AbortController();
      await expect(first.follow(job.id, 0, () => following.abort(), following.signal)).rejects.toThrow(/abort/);
      await hangUp(first);
      const second = await prepared(config, { run: first.run });
      await second.start(job, signal);
      release(second, job.id);
      expect(await finish(second, job.id, 4)).toMatchObject({ code: 0, output: "two\n" });
      await second.start(job, signal);
      expect(String(await second.read("starts", 9, signal))).toBe("x");
    });

    test("a job lost to a reboot is a reset, and can be run again", async () => {
      const own = await prepared(config);
      const job = jobOf(`open("up", "w")\n${HOLD}`);
      await own.start(job, signal);
      await waitFor(() => own.read(`jobs/${job.id}/up`, 0, signal));
      kill(processes("nightfit_host.launcher", `${own.root}\0`));
      await expect(finish(own, job.id)).rejects.toThrow(HostReset);
      expect((await run(own, "print('again')", { id: job.id })).output).toBe("again\n");
    });

    test("a wiped host is a reset, until it is prepared again", async () => {
      const workdir = scratch();
      const own = await prepared({ ...config, workdir });
      await run(own, "pass");
      rmSync(workdir, { recursive: true });
      await expect(own.list("jobs", signal)).rejects.toThrow(HostReset);
      await expect(own.start(jobOf(""), signal)).rejects.toThrow(HostReset);
      await own.prepare([], signal);
      expect((await run(own, "print('back')")).output).toBe("back\n");
    });

    test("sends data once across runs, then only what changed, and never risks the originals", async () => {
      const odd = "sub/it's $(a) `b`\n年.csv";
      const local = folderOf({
        "a.csv": "a",
        "gone.csv": "g",
        [odd]: "odd",
        empty: "",
        ".env": "KEY=1",
        "runs/1/x": "",
      });
      folderOf({ "old/journal.jsonl": "", "old/log.jsonl": "" }, local);
      const options = { hidden: [local, join(local, "runs")] };
      const first = await prepared(config, options);
      await first.useData({ local }, signal);
      expect(first.shares.at(-1)).toBe(1);
      const second = await prepared(config, options);
      await second.useData({ local }, signal);
      expect(second.shares).toEqual([]);
      await run(second, "open('data/a.csv', 'w').write('spoilt')");
      expect(readFileSync(join(local, "a.csv"), "utf8")).toBe("a");
      rmSync(join(local, "gone.csv"));
      writeFileSync(join(local, odd), "changed");
      await second.useData({ local }, signal);
      expect(await second.list("data", signal)).toEqual([
        { path: "a.csv", size: 1 },
        { path: "empty", size: 0 },
        { path: odd, size: 7 },
      ]);
      expect((await run(second, `print(open(${JSON.stringify(`data/${odd}`)}).read())`)).output).toBe("changed\n");
    });

    test.each(["local", "remote"])("shows a single %s file, or a folder, under data/", async (where) => {
      const folder = folderOf({ "train.csv": "rows", "other.csv": "" });
      const own = await prepared(config);
      const script = "import os\nprint(sorted(os.listdir('data')), open('data/train.csv').read())";
      await own.useData({ [where]: join(folder, "train.csv") }, signal);
      expect((await run(own, script)).output).toBe("['train.csv'] rows\n");
      expect(await own.list("data", signal)).toEqual([{ path: "train.csv", size: 4 }]);
      expect(String(await own.read("data/train.csv", 9, signal))).toBe("rows");
      await own.useData({ [where]: folder }, signal);
      expect((await run(own, script)).output).toBe("['other.csv', 'train.csv'] rows\n");
      await expect(own.useData({ [where]: join(folder, "absent") }, signal)).rejects.toThrow(UserFault);
    });

    test("puts, reads, fetches and removes files", async () => {
      const big = randomBytes(9e6);
      const local = folderOf({ big, "deep/small": "s" });
      await host.put(local, "sent", signal);
      await host.put(join(local, "deep/small"), "one/file", signal);
      expect((await run(host, "print(open('../../one/file').read())")).output).toBe("s\n");
      expect((await host.read("sent/big", 9e6, signal)).equals(big)).toBe(true);
      await expect(host.read("sent/big", 100, signal)).rejects.toThrow(RangeError);
      const home = scratch();
      await host.fetch("sent", await host.list("sent", signal), home, signal);
      expect(readFileSync(join(home, "big")).equals(big)).toBe(true);
      expect(readdirSync(home, { recursive: true }).sort()).toEqual(["big", "deep", "deep/small"]);
      await host.remove(["sent", "never-there"], signal);
      expect(await host.list("sent", signal)).toEqual([]);
      expect(await host.read("sent/big", 1, signal)).toBeNull();
    });

    test("no name or link leads outside, on either end", async () => {
      const outside = folderOf({ secret: "secret" });
      const script = `import os
os.symlink("${outside}/secret", "file"); os.symlink("${outside}", "folder"); os.mkfifo("pipe")
os.mkdir("sub"); open("sub/secret", "w").write("new"); open("grown", "w").write("12345")`;
      const job = `jobs/${(await run(host, script)).id}`;
      expect((await host.list(job, signal)).map(({ path }) => path)).toEqual(["grown", "main.py", "sub/secret"]);
      expect(await host.list(`${job}/folder`, signal)).toEqual([]);
      for (const path of [`${job}/file`, `${job}/folder/secret`, `${job}/pipe`, `${outside}/secret`]) {
        expect(await host.read(path, 99, signal)).toBeNull();
      }
      await expect(host.remove([`${job}/folder/secret`], signal)).rejects.toThrow(/outside/);
      await expect(host.put(join(outside, "secret"), "../escaped", signal)).rejects.toThrow(/outside/);

      const home = join(folderOf({ "home/kept": "" }), "home");
      symlinkSync(outside, join(home, "sub"));
      const files = ["file", "sub/secret", `../${job.slice(5)}/grown`, "grown"].map((path) => ({ path, size: 3 }));
      await host.fetch(job, files, home, signal);
      expect(readdirSync(join(home, ".."))).toEqual(["home"]);
      expect(readdirSync(home).sort()).toEqual(["grown", "kept", "sub"]);
      expect(readFileSync(join(home, "grown"), "utf8")).toBe("123");
      expect(readFileSync(join(outside, "secret"), "utf8")).toBe("secret");
    });

    test("serves from a lasting folder, and ends all but jobs when closed", async () => {
      const own = await prepared(config);
      await run(own, "pass", { preload: ["json"] });
      folderOf({ "page.txt": "served" }, join(config.workdir, "servers/web"));
      const mark = randomUUID();
      const argv = ["python", "-X", mark, "-m", "http.server", "--bind", "127.0.0.1", "{port}"];
      const { port } = await own.serve({ name: "web", requirements: [], argv, env: {} }, signal);
      expect(await (await fetch(`http://127.0.0.1:${port}/page.txt`)).text()).toBe("served");
      const broken = { name: "broken", requirements: [], argv: ["python", "-c", "exit('no good')"], env: {} };
      await expect(own.serve(broken, signal)).rejects.toThrow(/exited: no good/);
      await own.close();
      await waitFor(() => processes(mark).length + processes(`${own.root}\0`).length === 0);
    });

    // An E2B sandbox has no `stop:` command: its own timeout is its watchdog.
    if (kind === "e2b") return;
    test("the watchdog stops a host whose controller went silent, unless it is disarmed", async () => {
      expect(await host.stop(signal)).toBeNull();
      const stopped = join(scratch(), "stopped");
      const own = await prepared({ ...config, stop: `echo once >> ${stopped}` });
      const watchdogs = () => processes("nightfit_host.stopping", join(config.workdir, "watchdogs")).length;
      await own.watch(Date.now() + 600_000, signal);
      await own.watch(Date.now() + 600_000, signal);
      await waitFor(() => watchdogs() === 1);
      await own.watch(Infinity, signal);
      await waitFor(() => watchdogs() === 0);
      expect(existsSync(stopped)).toBe(false);
      await own.watch(Date.now() + 500, signal);
      await own.close();
      await waitFor(() => existsSync(stopped) && readFileSync(stopped, "utf8") === "once\n");
      expect(watchdogs(), "armed while the host is up").toBe(1);
      await own.watch(Infinity, signal);
      await waitFor(() => watchdogs() === 0);
    });
  });
}
