import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { post } from "../../src/journal/inbox.ts";
import { PYTHON, scratch } from "../support/basics.ts";
import { gated } from "../support/gate.ts";
import { scoring } from "../support/nightfit.ts";
import { startProxy } from "../support/proxy.ts";
import { startSshd } from "../support/sshd.ts";
import { churnTable } from "../support/table.ts";
import { talking } from "../support/talk.ts";

const local = (more) => ({ kind: "local", python: PYTHON, sandbox: false, ...more });

test("two slots run two scripts at once, both are adopted after a kill, and each result is told once", async () => {
  const gates = [gated(scratch(), 0.5), gated(scratch(), 0.7)];
  const replies = [...gates.map(({ reply }) => reply), scoring(0.1), scoring(0.2)];
  const user = await talking(replies, { host: "box", hosts: { box: local({ slots: 2 }) } });
  const run = user.goal("--iterations", "4");
  await Promise.all(gates.map((gate) => gate.started()));
  await run.kill();
  const resumed = user.nightfit("resume", "run");
  gates[1].open();
  await user.until("ended", 3);
  gates[0].open();
  expect((await resumed).code).toBe(0);
  expect(gates.map((gate) => gate.pids().length)).toEqual([1, 1]);
  expect(user.events("ended").map(({ attempt }) => attempt)).toEqual([2, 3, 4, 1]);
  expect(user.events("started").map(({ place }) => place.slot)).toEqual([0, 1, 1, 1]);
  expect(user.events("asked").flatMap(({ reports }) => reports)).toEqual([2, 3]);
  expect(user.model.prompts[0]).toContain("Up to 2 scripts run side by side");
});

test("a lost host's attempt moves to the other host, for no iteration and without a word to the model", async () => {
  const sshd = await startSshd(scratch());
  const proxy = await startProxy(sshd.port);
  onTestFinished(() => Promise.all([sshd.stop(), proxy.stop()]));
  const gates = [gated(scratch(), 0.5), gated(scratch(), 0.7)];
  const hosts = { pod: sshd.via(proxy.port), box: local({ workdir: join(scratch(), "work") }) };
  const user = await talking([...gates.map(({ reply }) => reply), scoring(0.1)], { host: ["pod", "box"], hosts });
  const run = user.goal("--iterations", "3");
  await Promise.all(gates.map((gate) => gate.started()));
  const { attempt } = user.events("started").find(({ place }) => place.host === "pod");
  proxy.refuse(true);
  proxy.cut();
  for (const gate of gates) gate.open();
  expect(await run.done).toMatchObject({ code: 0, stdout: expect.stringContaining("lost its host, and moves to box") });
  expect(user.events("moved")).toMatchObject([{ attempt, place: { host: "box" } }]);
  expect(user.summary().attempts).toMatchObject(Array(3).fill({ status: "scored", host: "box" }));
  expect(user.summary().best.score).toBe(0.7);
  expect(user.model.prompts.join("")).not.toMatch(/lost its|connect/i);
});

test("built-in candidates fill a pool without a repeat, and a host that is down at the start is done without", async () => {
  const sshd = await startSshd(scratch());
  await sshd.stop();
  const hosts = { down: sshd.config, a: local({ workdir: scratch() }), b: local({ workdir: scratch() }) };
  const user = await talking([], { chat: "none", hosts });
  user.write("train.csv", churnTable(200));
  const args = ["train.csv", "--target", "churn", "--host", "down,a,b", "--iterations", "4", "--out", "run"];
  expect(await user.nightfit("run", ...args)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Sealed score"),
  });
  const { attempts } = user.summary();
  expect(user.statuses()).toEqual(Array(4).fill("scored"));
  expect(new Set(attempts.map(({ idea }) => idea)).size).toBe(4);
  expect(new Set(attempts.map(({ host }) => host))).toEqual(new Set(["a", "b"]));
});

test("a hint reaches the next prompt once, and a pause, a skip and a finish are obeyed", async () => {
  const gates = [gated(scratch()), gated(scratch(), 0.6)];
  const replies = [gates[0].reply, scoring(0.4), gates[1].reply];
  const user = await talking(replies, { host: "box", hosts: { box: local() } });
  const run = user.goal("--iterations", "3");
  const steer = (request) => post(join(user.folder, "run"), request);
  await gates[0].started();
  expect(await user.nightfit("say", " ", "--run", "run")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("A hint must"),
  });
  expect((await user.nightfit("say", "try {{target}} <encoding>", "--run", "run")).code).toBe(0);
  steer({ kind: "pause" });
  await user.until("steered", 2);
  steer({ kind: "skip", attempt: 1 });
  await user.until("ended");
  expect(user.model.prompts).toHaveLength(1);
  steer({ kind: "unpause" });
  await gates[1].started();
  steer({ kind: "finish" });
  expect((await run.done).code).toBe(0);
  expect(user.statuses()).toEqual(["stopped", "scored", "stopped"]);
  expect(user.model.prompts.map((prompt) => prompt.includes("try {{target}} <encoding>"))).toEqual([
    false,
    true,
    false,
  ]);
  expect(() => steer({ kind: "pause" })).toThrow("not running");
});
