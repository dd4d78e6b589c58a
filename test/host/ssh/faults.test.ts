import { randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { UserFault } from "../../../src/faults.ts";
import { scratch, waitFor } from "../../support/basics.ts";
import { startProxy } from "../../support/proxy.ts";
import { startSshd } from "../../support/sshd.ts";
import { finish, folderOf, HOLD, jobOf, kill, open, prepared, processes, release, run, signal } from "../support.ts";

let sshd = null;
let proxy = null;
let config = null;

beforeEach(async () => {
  sshd = await startSshd(scratch());
  proxy = await startProxy(sshd.port);
  config = sshd.via(proxy.port);
});
afterEach(async () => {
  vi.unstubAllEnvs();
  proxy.stop();
  await sshd.stop();
});

const waits = (host) => waitFor(() => host.notices.some((text) => text.startsWith("Waiting for box")));

test("an upload goes on from where the link dropped", async () => {
  const host = await prepared(config);
  const big = randomBytes(24e6);
  proxy.cutAfter(16e6);
  await host.useData({ local: folderOf({ big }) }, signal);
  await waits(host);
  expect(proxy.sent).toBeLessThan(32e6);
  expect((await host.read("data/big", 24e6, signal)).equals(big)).toBe(true);
});

test("drops during a start and a job lose no output and repeat none", async () => {
  const host = await prepared(config);
  const job = jobOf(
    "import time\nopen('../../starts', 'a').write('x')\nfor n in range(200): print(n); time.sleep(0.01)",
  );
  proxy.cutAfter(1);
  await host.start(job, signal);
  let output = "";
  let cuts = 0;
  const onOutput = (chunk) => {
    output += chunk;
    if (cuts++ < 2) proxy.cut();
  };
  expect((await host.follow(job.id, 0, onOutput, signal)).code).toBe(0);
  expect(output).toBe(Array.from({ length: 200 }, (_, n) => `${n}\n`).join(""));
  expect(String(await host.read("starts", 9, signal))).toBe("x");
});

test("a drop at any point of reconnecting is only another drop", async () => {
  const host = await prepared(config);
  // Each cut falls one packet later, from the greeting to the agent's start.
  for (let packets = 1; packets <= 12; packets++) {
    proxy.cut();
    proxy.cutAfterPackets(packets);
    expect(await host.diskFree(signal)).toBeGreaterThan(0);
  }
});

test("a server that forwards no ports says so", async () => {
  await sshd.stop();
  sshd = await startSshd(scratch(), { settings: ["AllowTcpForwarding no"] });
  const host = open(sshd.config);
  const argv = ["python", "-m", "http.server", "--bind", "127.0.0.1", "{port}"];
  await expect(host.serve({ name: "web", requirements: [], argv, env: {} }, signal)).rejects.toThrow(
    /AllowTcpForwarding/,
  );
  await host.close();
});

test("a link that goes silent is noticed", async () => {
  vi.stubEnv("HOME", folderOf({ ".ssh/config": "ServerAliveInterval 1" }));
  const host = await prepared(config);
  const job = jobOf(`${HOLD}print("done")`);
  await host.start(job, signal);
  proxy.freeze();
  release(host, job.id);
  expect((await finish(host, job.id)).output).toBe("done\n");
});

test("waits for a host that is away, until the signal aborts", async () => {
  await sshd.stop();
  const host = open(config);
  const connecting = host.connect(signal, true);
  await waits(host);
  await sshd.start();
  await connecting;
  await host.prepare([], signal);
  proxy.refuse(true);
  proxy.cut();
  await expect(host.diskFree(AbortSignal.timeout(500))).rejects.toThrow(/timeout/);
  proxy.refuse(false);
  expect(await host.diskFree(signal)).toBeGreaterThan(0);
});

test("a host key that changes in mid-run is refused", async () => {
  const host = await prepared(config);
  await sshd.changeKey();
  const failure = await host.diskFree(signal).catch((error) => error);
  expect(failure).toBeInstanceOf(UserFault);
  expect(failure.message).toMatch(/has changed.*ssh-keygen -R/s);
});

test("a tunnel leads to the same server after a drop", async () => {
  const host = await prepared(config);
  const program = `import http.server, os, sys
open("pid", "w").write(f"{os.getpid()} {os.environ['WORD']}")
http.server.test(http.server.SimpleHTTPRequestHandler, port=int(sys.argv[1]), bind="127.0.0.1")`;
  const server = { name: "web", requirements: [], argv: ["python", "-c", program, "{port}"], env: { WORD: "set" } };
  const { port } = await host.serve(server, signal);
  const get = async () => (await fetch(`http://127.0.0.1:${port}/pid`)).text();
  const before = await get();
  expect(before).toMatch(/^\d+ set$/);
  proxy.cut();
  expect(await get()).toBe(before);
  await host.close();
  expect(processes(config.workdir, "nightfit_host.servers")).toEqual([]);
});

test("an SSH host has a sandbox if it asks for one", async () => {
  const script = `import os\nprint(os.path.exists("${config.key}"))`;
  expect((await run(await prepared(config), script)).output).toBe("True\n");
  expect((await run(await prepared({ ...config, sandbox: true }), script)).output).toBe("False\n");
});

test("a stop that fails, has no effect or cannot be sent may still be billing", async () => {
  const billing = (cause) => ({ kind: "unknown", text: expect.stringMatching(`${cause}.*may still be billing`) });
  const failing = await prepared({ ...config, stop: "echo no such pod; exit 3" });
  expect(await failing.stop(signal)).toEqual(billing("exit code 3: no such pod"));

  const ran = join(scratch(), "ran");
  const idle = await prepared({ ...config, stop: `echo once >> ${ran}` });
  const patience = new AbortController();
  const stopping = idle.stop(patience.signal);
  await waitFor(() => existsSync(ran));
  const sent = proxy.sent;
  await waitFor(() => proxy.sent > sent + 1000, "a check that the host is gone");
  patience.abort();
  expect(await stopping).toEqual(billing("still answers"));
  expect(readFileSync(ran, "utf8")).toBe("once\n");

  await sshd.stop();
  expect(await idle.stop(AbortSignal.timeout(1000))).toEqual(billing("could not be run"));
  kill(processes(config.workdir, "nightfit_host.stopping"));
});
