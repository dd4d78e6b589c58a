import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { stored } from "../../src/paths.ts";
import { PYTHON, ROOT, scratch, waitFor } from "../support/basics.ts";
import { finish, folderOf, HOLD, jobOf, open, prepared, release, run, signal } from "./support.ts";

const config = { kind: "local", workdir: scratch(), python: PYTHON };

test("the sandbox hides the user's files and other runs, and shows packages read-only", async () => {
  // Outside /tmp, which is hidden in any case.
  const working = join(ROOT, "src");
  const secrets = [
    join(working, "faults.ts"),
    join(ROOT, "package.json"),
    join(folderOf({ cookies: "x" }, stored("profiles")), "cookies"),
    join(folderOf({ labels: "x" }, (await prepared(config)).root), "labels"),
  ];
  const host = await prepared(config, { hidden: [working, join(ROOT, "package.json")] });
  const script = `import os, pandas
def opens(path, mode):
    try: return bool(open(path, mode))
    except OSError: return False
print([opens(path, "r") for path in ${JSON.stringify(secrets)}])
print(os.access(pandas.__file__, os.W_OK), opens(os.path.expanduser("~/cache"), "w"), os.path.exists("/proc/${process.pid}"))`;
  expect((await run(host, script)).output).toBe("[False, False, False, False]\nFalse True False\n");
});

test("an interpreter that was warmed early sees the later data, and not a hidden folder that came after it", async () => {
  const [data, later] = [scratch(), join(ROOT, ".cache", `run-${process.pid}`)];
  onTestFinished(() => rmSync(later, { recursive: true }));
  const host = open(config, { hidden: [later] });
  await host.warm({ requirements: [], preload: ["json"], data }, signal);
  await host.prepare([], signal);
  await host.useData({ local: folderOf({ rows: "1" }, data) }, signal);
  const look = `import os\nprint(os.listdir("data"), os.path.exists("${later}/labels"))`;
  expect((await run(host, look, { preload: ["json"] })).output).toBe("['rows'] False\n");
  folderOf({ labels: "x" }, later);
  expect((await run(host, look, { preload: ["json"] })).output).toBe("['rows'] False\n");
});

test("the interpreter works from under a hidden folder, and remote data is read-only", async () => {
  const host = await prepared(config, { hidden: [ROOT] });
  await host.useData({ remote: folderOf({ "a.csv": "rows" }) }, signal);
  const { output } = await run(host, `import os, numpy\nprint(os.listdir("${ROOT}"))\nopen("data/a.csv", "w")`);
  expect(output).toMatch(/^\[('.venv')?\]\n.*Read-only file system/s);
});

test("read-only packages that came without bytecode are compiled once", async () => {
  const host = await prepared(config);
  await host.useData({ remote: folderOf({ "module.py": "WORD = 'imported'" }) }, signal);
  const script = `import os, sys
sys.path.append(os.path.realpath("data"))
sys.addaudithook(lambda event, args: event == "compile" and print("compiled"))
import module
print(module.WORD)`;
  expect((await run(host, script)).output).toBe("compiled\nimported\n");
  expect((await run(host, script)).output).toBe("imported\n");
});

test("a job starts though the launcher died beside a running one", async () => {
  const host = await prepared(config);
  const job = jobOf(HOLD);
  await host.start(job, signal);
  // In the sandbox's own numbering, bubblewrap is 1 and the launcher 2.
  await run(host, "import os\nos.kill(2, 9)");
  expect((await run(host, "print('next')")).output).toBe("next\n");
  release(host, job.id);
  expect((await finish(host, job.id)).code).toBe(0);
});

test("the network is on unless it is turned off", async () => {
  const server = createServer((socket) => socket.destroy());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const script = `import socket\nsocket.create_connection(("127.0.0.1", ${server.address().port}))`;
  expect((await run(await prepared(config), script)).code).toBe(0);
  expect((await run(await prepared({ ...config, network: false }), script)).output).toContain("ConnectionRefused");
  server.close();
});

test("Ctrl-C in the terminal breaks nothing, and a job survives a killed controller", async () => {
  const job = jobOf(`${HOLD}print("survived")`);
  const program = `import { createHost } from "${ROOT}src/host/create.ts";
const signal = new AbortController().signal;
const progress = { doing() {}, notice: console.log };
const host = createHost("box", ${JSON.stringify(config)}, { run: "killed", hidden: [], progress });
process.on("SIGINT", async () => console.log("after", (await host.list("jobs", signal)).length));
await host.prepare([], signal);
await host.start(${JSON.stringify(job)}, signal);
console.log("started");
await host.follow("${job.id}", 0, () => {}, signal);`;
  const argv = ["--import", "tsx", "--input-type=module", "-e", program];
  const controller = spawn(process.execPath, argv, { detached: true, stdio: ["ignore", "pipe", "inherit"] });
  let said = "";
  controller.stdout.on("data", (chunk) => {
    said += chunk;
  });
  await waitFor(() => said.includes("started"));
  process.kill(-controller.pid, "SIGINT");
  await waitFor(() => said.includes("after"));
  expect(said).toBe("started\nafter 1\n");
  process.kill(-controller.pid, "SIGKILL");
  await once(controller, "exit");
  const host = await prepared(config, { run: "killed" });
  release(host, job.id);
  expect(await finish(host, job.id)).toMatchObject({ code: 0, output: "survived\n" });
});
