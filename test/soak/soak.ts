import assert from "node:assert/strict";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { chance } from "../../src/random.ts";
import { smallDisk } from "../support/disk.ts";
import { startMlflow } from "../support/mlflow.ts";
import { startModel } from "../support/model.ts";
import { project, reply } from "../support/nightfit.ts";
import { startUnruly } from "../support/pages/unruly.ts";
import { waitFor } from "../support/plain.ts";
import { startProxy } from "../support/proxy.ts";
import { startSshd } from "../support/sshd.ts";
import { faultsOf, processesIn } from "./faults.ts";

const ENDS_CONTROLLER = ["controller killed", "disk full"];
const WORLD_WORDS =
  /ssh|connect|mlflow|usage limit|sign in|verify you|too long|reset|reboot|resum|disk|browser|killed|stopped/i;

/** A model whose every script notes that it ran. One in ten crashes. */
async function startSoakModel(seed, ranFile) {
  let stall = false;
  async function* write(number, stalls) {
    const last =
      chance(seed, "crash", number) < 0.1 ? "1 / 0" : `print("F1_SCORE: ${chance(seed, number).toFixed(4)}")`;
    const text = reply(
      `# idea: number ${number}\nimport time\nprint(${number}, file=open("${ranFile}", "a"))\ntime.sleep(0.1)\n${last}`,
    );
    yield text.slice(0, 60);
    await sleep(stalls ? 4000 : 50);
    yield text.slice(60);
  }
  const model = await startModel((_, number) => {
    const stalls = stall;
    stall = false;
    return write(number, stalls);
  });
  const stallNext = () => {
    stall = true;
  };
  return { ...model, stallNext };
}

function controllerOf(user, attempts) {
  let run = user.goal("data.csv", "--iterations", `${attempts}`);
  let resumes = 0;
  const resume = () => {
    run = user.start("resume", "run");
    resumes = user.events("resumed").length + 1;
  };
  return {
    resume,
    signal: (name) => run.child.kill(name),
    kill: () => run.kill().then(resume),
    stopped: () => run.done,
    /** A command refuses an unreachable host at its start, so the host fails only after that. */
    checked: () => waitFor(() => user.events("resumed").length >= resumes),
    ended: () => run.child.exitCode !== null && run.seen,
    memory: () => Number(readFileSync(`/proc/${run.child.pid}/status`, "utf8").match(/VmRSS:\s+(\d+)/)[1]) / 1024,
  };
}

/** Every kind of fault in turn, with a kill for every sixth, each at a seeded attempt and instant. */
function schedule({ seed, attempts, faults, killsUntil }, kinds) {
  const shuffled = kinds.toSorted((a, b) => chance(seed, a) - chance(seed, b));
  return Array.from({ length: faults }, (_, index) => {
    const kind = index % 6 === 0 ? "controller killed" : shuffled[(index - Math.ceil(index / 6)) % shuffled.length];
    const last = ENDS_CONTROLLER.includes(kind) ? Math.min(killsUntil, attempts - 4) : attempts - 4;
    return {
      kind,
      after: 1 + Math.floor(chance(seed, "when", index) * last),
      delay: chance(seed, "delay", index) * 1200,
    };
  }).sort((a, b) => a.after - b.after);
}

/** Runs a night through Chromium, OpenSSH and MLflow under random faults, and throws unless all of it held. */
export async function soak(folder, { seed, attempts, faults, killsUntil = attempts, say = () => {} }) {
  const path = (name) => join(folder, name);
  const model = await startSoakModel(seed, path("ran"));
  const [page, sshd, mlflow] = await Promise.all([
    startUnruly(model.url),
    startSshd(path("sshd")),
    startMlflow(path("mlflow")),
  ]);
  const proxy = await startProxy(sshd.port);
  const profile = path("profile");
  mkdirSync(path("user"));
  const user = project(path("user"), {
    ...{ chat: "page", host: "pod", mlflow: mlflow.url },
    chats: { page: { kind: "browser", url: page.url, selectors: page.selectors, headless: true, profile } },
    hosts: { pod: sshd.via(proxy.port) },
  });
  user.write("data.csv", "x,y\n1,0\n");
  const disk = smallDisk(path("user/run"), 64);
  const controller = controllerOf(user, attempts);
  const memory = new Map();
  const sampler = setInterval(() => {
    try {
      const count = user.events("ended").length;
      if (count < attempts || !memory.has(count)) memory.set(count, controller.memory());
    } catch {
      // The controller is between a kill and a resume.
    }
  }, 400);

  try {
    const causes = faultsOf({ controller, sshd, proxy, mlflow, page, disk, profile, model, user });
    const caused = [];
    let mlflowFaults = Promise.resolve();
    for (const { kind, after, delay } of schedule({ seed, attempts, faults, killsUntil }, Object.keys(causes))) {
      await waitFor(() => user.events("ended").length >= after || controller.ended(), `attempt ${after}`, 300_000);
      if (kind.startsWith("host")) await controller.checked();
      await sleep(delay);
      if (user.events("finishing").length > 0) break;
      assert(!controller.ended(), `the controller ended by itself: ${JSON.stringify(controller.ended())}`);
      say(`after attempt ${user.events("ended").length}: ${kind}`);
      // The night goes on while MLflow restarts, and so do the other faults.
      if (/MLflow|experiment/.test(kind)) mlflowFaults = mlflowFaults.then(causes[kind]);
      else await causes[kind]();
      caused.push(kind);
    }
    await mlflowFaults;
    const { code, all } = await controller.stopped();
    assert.equal(code, 0, all);
    if (all.includes("MLflow lacks")) assert.equal((await user.nightfit("resume", "run")).code, 0);

    const summary = user.summary();
    checkAttempts(summary, user, attempts, readFileSync(path("ran"), "utf8"), caused);
    checkMessages(model.prompts, page.received, summary);
    await checkMlflow(mlflow, summary);
    const left = () => [sshd.config.workdir, profile, path("user")].flatMap(processesIn);
    await waitFor(() => left().length === 0, "processes to end", 15_000).catch(() => assert.deepEqual(left(), []));
    const near = (count) => memory.get([...memory.keys()].findLast((key) => key <= count));
    return { faults: caused, messages: summary.messages, megabytes: [near(attempts / 10), near(attempts)] };
  } finally {
    clearInterval(sampler);
    controller.signal("SIGKILL");
    await Promise.all([page, sshd, mlflow, proxy, model].map((part) => part.stop()));
    disk.unmount();
  }
}

function checkAttempts(summary, user, attempts, ran, caused) {
  assert.equal(summary.attempts.length, attempts);
  const reruns = user.events("rerun");
  assert(
    reruns.length <= caused.filter((kind) => kind.startsWith("host")).length,
    "a rerun without a reset of the host",
  );
  for (const { id, idea, status, reason } of summary.attempts) {
    assert(status === "scored" || reason.includes("ZeroDivisionError"), `attempt ${id} was lost: ${reason}`);
    const runs = ran.split("\n").filter((number) => `number ${number}` === idea).length;
    assert(
      runs >= 1 && runs <= 1 + reruns.filter(({ attempt }) => attempt === id).length,
      `attempt ${id} ran ${runs} times`,
    );
  }
}

function checkMessages(prompts, received, summary) {
  const heads = received.map((text) => text.split("\n")[0]);
  assert.equal(new Set(heads).size, heads.length, "a message was sent twice");
  assert(summary.messages >= heads.length, "a message was not counted");
  for (const prompt of prompts) assert.doesNotMatch(prompt, WORLD_WORDS);
}

async function checkMlflow(mlflow, { attempts }) {
  const [night, ...children] = await mlflow.runs("nightfit");
  assert.equal(night.status, "FINISHED");
  assert.deepEqual(
    children.map(({ attempt, parent, metrics }) => [attempt, parent, metrics.f1 ?? null]),
    attempts.map(({ id, score }) => [id, night.id, score]),
  );
  const points = attempts.filter(({ score }) => score !== null).map(({ id, score }) => ({ step: id, value: score }));
  assert.deepEqual(await mlflow.history(night.id, "attempt_f1"), points);
}
