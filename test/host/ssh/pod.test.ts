import { readFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { scratch, waitFor } from "../../support/basics.ts";
import { startModel } from "../../support/model.ts";
import { apiChat, project, scoring } from "../../support/nightfit.ts";
import { POD_ID, POD_KEY, startPod } from "../../support/pod.ts";
import { open, prepared, processes, run, signal } from "../support.ts";

const STOP = "runpodctl stop pod $RUNPOD_POD_ID";
const VAST_STOP = "vastai stop instance $CONTAINER_ID --api-key $CONTAINER_API_KEY";

async function rent(options) {
  const pod = await startPod(scratch(), options);
  onTestFinished(() => pod.stop());
  return pod;
}

async function userOf(hosts) {
  const model = await startModel(() => scoring(0.5, "import torch"));
  onTestFinished(() => model.stop());
  return {
    model,
    ...project(scratch(), { chat: "api", chats: { api: apiChat(model, { price: { input: 1, output: 1 } }) }, hosts }),
  };
}

const stops = (pod) => pod.calls().filter((call) => call.startsWith("stop") && !call.endsWith("--help"));

test.each([
  ["RunPod", "/pod/image/bin/python", STOP],
  ["Vast.ai", "/venv/main/bin/python", VAST_STOP],
])("on %s, jobs have the image's torch and not its key, and the usual stop ends the pod", async (name, path, stop) => {
  const pod = await rent({ provider: name });
  const host = await prepared({ ...pod.config, stop });
  expect(host.notices).toContain(`Using the torch of ${path} on box.`);
  const { output } = await run(host, "import os, torch\nprint(torch.__version__, os.environ)");
  expect([output.split(" ")[0], output.includes(POD_KEY)]).toEqual(["2.8.0+cu128", false]);
  const sound = { command: stop, fault: null, doubt: null };
  expect(await host.billing(signal)).toEqual({ provider: { name, stop }, stop: sound });
  expect(stops(pod)).toEqual([]);
  expect(await host.stop(signal)).toEqual({ kind: "stopped" });
  expect(pod.running()).toBe(false);
});

test("a GPU that would be left without a torch is told on connecting", async () => {
  const told = async (pod, more) => {
    const host = open({ ...pod.config, ...more });
    await host.connect(signal);
    return host;
  };
  const named = await told(await rent({ gpu: true }), { python: "python3" });
  expect(named.notices.at(-1)).toMatch(/^python3 on box has no torch .*\/pod\/image\/bin\/python has\. Remove/);
  const old = await told(await rent({ gpu: true, cuda: false }));
  expect(old.notices.at(-1)).toMatch(/^The torch of \/pod\/image\/bin\/python cannot use the GPU of box/);
  expect((await old.prepare([], signal)).packages).toEqual({});
});

test("a stop that cannot work is found without being run", async () => {
  const pod = await rent();
  const checked = async (stop) => (await open({ ...pod.config, python: "python3", stop }).billing(signal)).stop;
  for (const [stop, fault] of [
    ["runpodctl stop pods $RUNPOD_POD_ID", "the runpodctl there has no `stop pods`"],
    ["sleep 5; vastai stop instance 1", "there is no program vastai there"],
    ["runpodctl stop pod $POD_ID", "$POD_ID is not set there"],
    ["runpodctl stop pod yesterdays", `it names the pod yesterdays, and this one is ${POD_ID}`],
    ['runpodctl stop pod "$RUNPOD_POD_ID', expect.stringContaining("the shell cannot read it")],
    [`vastai stop instance 1 || ${STOP}`, null],
    [`ID=${POD_ID}; runpodctl stop pod $ID`, null],
  ]) {
    expect([stop, (await checked(stop)).fault]).toEqual([stop, fault]);
  }
  pod.write("etc/rp_environment", `export RUNPOD_POD_ID="${POD_ID}"\n`);
  expect((await checked(STOP)).fault).toContain("no API key");
  expect([stops(pod), pod.running()]).toEqual([[], true]);
});

test("a refusal that exits 0 is seen, and its key is not shown", async () => {
  const pod = await rent({ provider: "Vast.ai" });
  const stop = VAST_STOP.replace("$CONTAINER_ID", "1");
  const { doubt } = (await open({ ...pod.config, stop }).billing(signal)).stop;
  expect(doubt).toBe("Failed with error 401: Invalid user key $CONTAINER_API_KEY");
});

test("the watchdog outlives a stop that had no effect, and gives way to a later run's", async () => {
  const pod = await rent();
  pod.write("ignore", "");
  const config = { ...pod.config, python: "python3", stop: "runpodctl pod stop $RUNPOD_POD_ID" };
  const order = () => readFileSync(join(pod.workspace, "nightfit/watchdogs", hostname()), "utf8");
  const watches = (token) => processes("nightfit_host.stopping", token).length;
  const first = open(config);
  const patience = new AbortController();
  const stopping = first.stop(patience.signal);
  await waitFor(() => stops(pod).length === 1);
  patience.abort();
  expect((await stopping).kind).toBe("unknown");
  const armed = order();
  expect([armed.length, watches(armed)]).toEqual([16, 1]);

  await open(config).watch(Date.now(), signal);
  await waitFor(() => stops(pod).length === 2 && watches(armed) === 0);
  expect(watches(order())).toBe(1);
  expect(stops(pod)).toEqual([`stop pod ${POD_ID}`, `stop pod ${POD_ID}`]);
});

test("a pod with no stop is said to go on billing, until init gives it one and a price", async () => {
  const pod = await rent();
  const { nightfit, goal, read, model } = await userOf();
  for (const command of [
    ["run", "--goal", "y"],
    ["ask", "Why?"],
  ]) {
    const refused = await nightfit(...command, "--host", pod.line, "--spend", "5");
    expect([refused.code, refused.stderr]).toEqual([2, expect.stringContaining("no `pricePerHour`")]);
  }
  expect(model.prompts).toEqual([]);
  const ran = await goal("--host", pod.line, "--iterations", "1").done;
  expect(ran.stdout).toMatch(
    /rented from RunPod.*will go on billing[\s\S]*\.5[\s\S]*goes on billing until you stop it.*\n$/,
  );
  const more = ["resume", "run", "--iterations", "1", "--spend", "5"];
  expect((await nightfit(...more)).stderr).toContain("no `pricePerHour`");

  const made = await nightfit("init", "--host", pod.line, "--no-message");
  await nightfit("init", "--price", "0.69", "--no-doctor");
  expect([made.code, made.stdout]).toEqual([0, expect.stringContaining(`ok    the bill: \`${STOP}\``)]);
  expect(parse(read("config.yaml")).hosts.pod).toEqual({ ...pod.config, stop: STOP, pricePerHour: 0.69 });
  expect(pod.running()).toBe(true);
  expect((await nightfit(...more, "--host", "pod")).stdout).toContain("pod is stopped");
  expect(pod.running()).toBe(false);
});

test("a night does not start with a stop that cannot work", async () => {
  const pod = await rent();
  const { goal, model } = await userOf({ pod: { ...pod.config, stop: "runpod stop $RUNPOD_POD_ID" } });
  const { code, stderr } = await goal("--host", "pod").done;
  expect([code, model.prompts]).toEqual([2, []]);
  expect(stderr).toMatch(/no program runpod there.\n.*On RunPod it is: runpodctl stop pod/);
});
