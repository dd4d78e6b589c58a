// These mostly wait for the clock, so they wait side by side.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, expect, test } from "vitest";
import { scratch, waitFor } from "../support/basics.ts";
import { startModel } from "../support/model.ts";
import { apiChat, project, scoring } from "../support/nightfit.ts";
import { startSshd } from "../support/sshd.ts";
import { startWebhook } from "../support/webhook.ts";

const servers = [];
afterAll(() => Promise.all(servers.map((server) => server.stop())));

async function started(starting) {
  const server = await starting;
  servers.push(server);
  return server;
}

async function talking(script, config = {}) {
  const model = await started(startModel(script));
  return { model, ...project(scratch(), { chat: "api", chats: { api: apiChat(model) }, ...config }) };
}

const never = () => new Promise(() => {});

test.concurrent("a chat that gives nothing back gets three messages and a test, calls the person, and one more test on resume", async () => {
  const hook = await started(startWebhook());
  let broken = true;
  async function* breaking() {
    yield "Here it";
    await sleep(100);
    throw new Error("the line is cut");
  }
  const { model, goal, start, events, nightfit, summary } = await talking(() => (broken ? breaking() : scoring(0.5)), {
    notify: hook.url,
  });
  const kinds = () => model.prompts.map((prompt) => prompt.split(" ")[1]);
  const halts = (count) => waitFor(() => events("setback").filter(({ setback }) => setback.halted).length === count);
  const run = goal("--iterations", "1");
  await halts(1);
  await waitFor(() => hook.calls.length === 1 && run.seen.stdout.includes("Nothing more is sent"));
  expect(hook.calls[0].text).toMatch(/needs you. Chat "\w+": 3 messages in a row got no reply/);
  await run.kill();
  expect(kinds()).toEqual(["message", "message", "message", "check"]);

  const resumed = start("resume", "run");
  await halts(2);
  expect(kinds().slice(4)).toEqual(["check"]);
  broken = false;
  await nightfit("say", "It is mended", "--run", "run");
  expect((await resumed.done).code).toBe(0);
  expect(kinds().slice(5)).toEqual(["check", "message"]);
  expect(summary().attempts).toMatchObject([{ score: 0.5 }]);
});

test.concurrent("the deadline is kept by the clock, so it is still right after a suspend", async () => {
  const { model, goal, summary } = await talking(never);
  const run = goal("--time", "15s");
  const deadline = Date.now() + 16_000;
  await waitFor(() => model.prompts.length === 1);
  run.child.kill("SIGSTOP");
  await waitFor(() => Date.now() > deadline);
  run.child.kill("SIGCONT");
  await run.done;
  expect(summary()).toMatchObject({ stop: "time", messages: 1 });
});

test.concurrent("the watchdog stops the pod when the controller stays dead past the deadline", async () => {
  const seen = join(scratch(), "seen");
  const sshd = await started(startSshd(scratch()));
  const hosts = { pod: { ...sshd.config, stop: `touch ${seen}` } };
  const { goal, model } = await talking(never, { host: "pod", hosts });
  const run = goal("--time", "20s");
  await waitFor(() => run.seen.stdout.includes("Waiting for api") && model.prompts.length > 0);
  await run.kill();
  expect(existsSync(seen)).toBe(false);
  await waitFor(() => existsSync(seen));
});
