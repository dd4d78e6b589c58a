import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { Sandbox } from "@e2b/code-interpreter";
import fc from "fast-check";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Unreachable, UserFault } from "../../../src/faults.ts";
import { relay } from "../../../src/host/e2b/relay.ts";
import { HostReset } from "../../../src/host/host.ts";
import { PYTHON, scratch, waitFor } from "../../support/basics.ts";
import { startE2b } from "../../support/e2b/server.ts";
import { closeAll, finish, folderOf, HOLD, jobOf, open, prepared, run, signal } from "../support.ts";

const MINUTE = 60_000;
let e2b = null;
let config = null;

beforeEach(async () => {
  e2b = await startE2b(scratch());
  config = { ...e2b.config, workdir: "~/work" };
});
afterEach(async () => {
  vi.useRealTimers();
  await closeAll();
  e2b.stop();
});

const endings = () => e2b.made.map(({ ended }) => ended);

test("a sandbox has a minute until a run begins, and closing ends it", async () => {
  const host = await prepared(config);
  const [sandbox] = e2b.made;
  expect(sandbox).toMatchObject({ metadata: { nightfit: host.run }, network: { allowPublicTraffic: false } });
  expect(e2b.left(sandbox)).toBe(MINUTE);
  await host.watch(Date.now(), signal);
  expect(e2b.left(sandbox)).toBe(15 * MINUTE);
  await run(host, "pass");
  await host.close();
  expect([endings(), host.notices]).toEqual([["killed"], []]);
});

test("its timeout is renewed until it is stopped, and nothing starts another after that", async () => {
  const host = open({ ...config, timeoutMinutes: 1 / 60 });
  await host.connect(signal);
  for (let i = 0; i < 3; i++) {
    e2b.pass(900);
    await waitFor(() => e2b.left(e2b.made[0]) === 1000);
  }
  expect(await host.stop(signal)).toEqual({ kind: "stopped" });
  await expect(host.diskFree(signal)).rejects.toThrow(/has been ended/);
  expect(endings()).toEqual(["killed"]);
});

test("closing leaves a running job to the timeout, and says so", async () => {
  const host = await prepared(config);
  await host.start(jobOf(HOLD), signal);
  await host.close();
  expect(host.notices).toEqual([expect.stringMatching(/still runs.*within 1 minute/)]);
  expect(endings()).toEqual([undefined]);
  e2b.pass(MINUTE);
  expect(endings()).toEqual(["timeout"]);
});

test("a sandbox that E2B has ended is a reset, and another takes its place", async () => {
  const host = await prepared(config);
  const job = jobOf(HOLD);
  await host.start(job, signal);
  const following = finish(host, job.id);
  e2b.pass(60 * MINUTE);
  await expect(following).rejects.toThrow(HostReset);
  await host.prepare([], signal);
  expect((await run(host, "print('again')", { id: job.id })).output).toBe("again\n");
  expect(endings()).toEqual(["timeout", undefined]);
  expect(host.notices.join()).toContain("has ended. Starting another");
});

test("drops during an upload and a job lose nothing and repeat nothing", async () => {
  const host = await prepared(config);
  const big = randomBytes(16e6);
  e2b.proxy.cutAfter(14e6);
  await host.useData({ local: folderOf({ big }) }, signal);
  expect(host.notices.join()).toContain("Waiting for box");
  expect(e2b.proxy.sent).toBeLessThan(24e6);
  expect(readFileSync(join(e2b.made[0].home, "work/runs", host.run, "data/big")).equals(big)).toBe(true);

  const job = jobOf("import time\nfor n in range(100): print(n); time.sleep(0.01)");
  await host.start(job, signal);
  let output = "";
  const onOutput = (chunk) => {
    if (!output) e2b.proxy.cut();
    output += chunk;
  };
  await host.follow(job.id, 0, onOutput, signal);
  expect(output).toBe(Array.from({ length: 100 }, (_, n) => `${n}\n`).join(""));
  expect(endings()).toEqual([undefined]);
});

test("a link that goes silent is given up", async () => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  const host = await prepared(config);
  e2b.proxy.freeze();
  const asking = host.diskFree(signal);
  vi.advanceTimersByTime(50_000);
  await waitFor(() => host.notices.join().includes("Waiting for box"));
  e2b.proxy.cut();
  expect(await asking).toBeGreaterThan(0);
});

test("a sandbox whose creation was never answered is ended too", async () => {
  e2b.onCreate = () => e2b.proxy.cut();
  const host = open(config);
  await expect(host.connect(signal)).rejects.toThrow(Unreachable);
  await host.close();
  expect(endings()).toEqual(["killed"]);
});

test("a stop that does not reach E2B may still be billing", async () => {
  const host = open(config);
  await host.connect(signal);
  e2b.proxy.refuse(true);
  e2b.proxy.cut();
  const text = expect.stringMatching(/Cannot reach E2B.*may still be billing: E2B ends it within 1 minute/);
  expect(await host.stop(signal)).toEqual({ kind: "unknown", text });
});

test.each([
  ["no key", { E2B_API_KEY: "" }, {}, /Set E2B_API_KEY/],
  ["a wrong key", { E2B_API_KEY: "e2b_00" }, {}, /Invalid API key.*\nCheck E2B_API_KEY/],
  ["an unknown template", {}, { template: "nope" }, /'nope' not found.*\nCheck the host's `template`/],
])("%s is the user's fault", async (_, variables, settings, message) => {
  Object.assign(process.env, variables);
  const failure = await open({ ...config, ...settings })
    .connect(signal)
    .catch((error) => error);
  expect(failure).toBeInstanceOf(UserFault);
  expect(failure).not.toBeInstanceOf(Unreachable);
  expect([failure.message, e2b.made]).toEqual([expect.stringMatching(message), []]);
});

test("the relay carries any bytes both ways, and the SDK keeps none of them", async () => {
  const sandbox = await Sandbox.create();
  const commands = vi.spyOn(sandbox.commands, "run");
  const pieces = [...fc.sample(fc.uint8Array({ maxLength: 300 }), { numRuns: 50, seed: 1 }), randomBytes(5e6)];
  const { stdin, stdout, ended } = await relay(sandbox, PYTHON, ["run", "sh", "-c", "cat; exit 3"], signal);
  const back = buffer(stdout);
  for (const piece of pieces) await new Promise((sent) => stdin.write(piece, sent));
  stdin.end();
  expect([await ended, (await back).equals(Buffer.concat(pieces))]).toEqual([3, true]);
  expect((await commands.mock.results[0].value).stdout).toBe("");
});
