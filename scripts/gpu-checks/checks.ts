// Runs the GPU checks as jobs in a host's first slot. scripts/gpu-checks.sh gives the options.
import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import prettyBytes from "pretty-bytes";
import { candidateScript } from "../../src/candidates/families.ts";
import { pipRequirement } from "../../src/candidates/installs.ts";
import { loadConfig } from "../../src/config/config.ts";
import { loadEnvironment } from "../../src/config/environment.ts";
import { hostConfig } from "../../src/config/lookup.ts";
import { UserFault } from "../../src/faults.ts";
import { createHost } from "../../src/host/create.ts";
import type { Host } from "../../src/host/host.ts";
import { hostSlots, seenFrom } from "../../src/host/slots.ts";
import { hostInWords } from "../../src/search/feedback.ts";
import { jobFailure } from "../../src/validate/failure.ts";
import { libraryFiles } from "../../src/validate/library.ts";
import { runJob, runnerFiles } from "../../src/validate/runner.ts";

const TREES = { trees: 300 };
const NETWORK = { members: 4, width: 128, batch: 256, stop: 1 };
/** With the params that give both devices the same work. */
const CANDIDATES = [
  { name: "XGBoost", family: "xgboost_gpu", needs: "xgboost", params: TREES },
  { name: "CatBoost", family: "catboost_gpu", needs: "catboost", params: TREES },
  { name: "RealMLP", family: "realmlp", needs: "torch", params: NETWORK },
  { name: "TabM", family: "tabm", needs: "torch", params: NETWORK },
] as const;
const PACKAGES: Record<string, string> = {
  torch: pipRequirement("torch"),
  xgboost: pipRequirement("xgboost"),
  catboost: "catboost",
};
const signal = new AbortController().signal;
const beside = (name: string) => readFileSync(new URL(name, import.meta.url), "utf8");

function check(what: string, passed: boolean, detail: string): void {
  console.log(`${passed ? "ok  " : "FAIL"}  ${what}: ${detail}`);
  if (!passed) process.exitCode = 1;
}

async function runChecks(host: Host, real: boolean, rows: string, packages: string[]): Promise<void> {
  await host.connect(signal);
  if (real && (await host.prepare([], signal)).gpus.length === 0) {
    throw new UserFault(`nvidia-smi shows no GPU on ${host.name}. Name another --host, or rehearse with --no-gpu.`);
  }
  const basics = ["pandas", "pyarrow", "cloudpickle", "scikit-learn"];
  const whole = await host.prepare([...basics, ...packages.map((name) => PACKAGES[name])], signal);
  const [slot] = hostSlots(whole);
  const info = seenFrom(whole, slot);
  console.log([hostInWords(info), ...whole.warnings].join("\n"));
  if (real) {
    const unusable = packages.filter((name) => !info.cuda?.[name]);
    check("the probe", unusable.length === 0, unusable.length ? `not usable: ${unusable}` : `usable: ${packages}`);
  }

  let count = 0;
  async function run(main: string, args: string[] = [], files: Record<string, string> = {}) {
    const id = `check-${++count}`;
    const order = { id, files: { ...files, "main.py": main }, argv: ["main.py", ...args], seconds: 900, slot };
    const job = await runJob(host, order, signal);
    const failure = jobFailure(job, info);
    const result: Partial<Record<"seconds" | "score" | "difference", number>> = JSON.parse(
      job.output.match(/^RESULT (.*)/m)?.[1] ?? "{}",
    );
    const { seconds = NaN, score = NaN, difference = NaN } = result;
    return { ...job, id, seconds, score, difference, fault: failure && "reason" in failure ? failure.reason : "" };
  }
  type Ran = Awaited<ReturnType<typeof run>>;

  function compare(what: string, gpu: Ran, cpu: Ran): void {
    const { memory = 0, busy = 0 } = gpu.end.gpu ?? {};
    const use = real ? `${prettyBytes(memory, { binary: true })} of it, ${Math.round(100 * busy)}% busy` : "none here";
    const figures = `GPU ${gpu.seconds.toFixed(1)} s (${use}), CPU ${cpu.seconds.toFixed(1)} s, ${(cpu.seconds / gpu.seconds).toFixed(1)} times as fast; scores ${gpu.score.toFixed(3)} and ${cpu.score.toFixed(3)}`;
    const learned = gpu.score > 0.8 && Math.abs(gpu.score - cpu.score) < 0.03;
    check(what, learned && (!real || (memory > 0 && busy > 0)), gpu.fault || cpu.fault || figures);
  }

  for (const { name, family, params } of CANDIDATES.filter(({ needs }) => packages.includes(needs))) {
    const script = candidateScript(family);
    const files = { ...libraryFiles([script]), ...runnerFiles(), "script.py": script };
    const candidate = (...args: string[]) => run(beside("candidate.py"), args, files);
    const gpu = await candidate("fit", "cuda", rows, JSON.stringify(params));
    const notice = gpu.output.match(/^Notice: (.*)/m)?.[1];
    check(`${name} ${real ? "stays on the GPU" : "falls back"}`, real === !notice, notice ?? "no notice");
    compare(`${name} on ${rows} rows`, gpu, await candidate("fit", "cpu", rows, JSON.stringify(params)));
    const { difference, fault } = await candidate("predict", `../${gpu.id}`);
    check(`${name} predicts with no GPU`, difference < 1e-4, fault || `off by at most ${difference.toExponential(1)}`);
  }

  if (!packages.includes("torch")) return;
  const convolve = (device: string) => run(beside("convolve.py"), [device, real ? "10" : "1"]);
  compare("1,000 steps of a torch script", await convolve(real ? "cuda" : "cpu"), await convolve("cpu"));

  const confined = await run(beside("confined.py"), [real ? "cuda" : "cpu"], runnerFiles());
  check(
    "a confined script",
    confined.score > 0,
    confined.fault || (confined.output.match(/^Confined: (.*)/m)?.[1] ?? ""),
  );

  const hoard = real
    ? "held = []\nwhile True: held.append(torch.ones(2**28, device='cuda'))"
    : "torch.empty(2**50, dtype=torch.uint8)";
  const { fault } = await run(`import torch\n${hoard}`);
  check("out of memory", fault.startsWith(`It ran out of ${real ? "GPU " : ""}memory`), fault || "it did not fail");

  if (!real) return console.log("That was a rehearsal: nothing ran on a GPU.");
  const { gpu } = (await run("import time\ntime.sleep(4)")).end;
  check(
    "an idle GPU",
    gpu !== undefined && gpu.busy < 0.05,
    gpu ? `${100 * gpu.busy}% busy` : "nvidia-smi gave no use",
  );
}

const { values } = parseArgs({
  options: {
    host: { type: "string", default: "local" },
    config: { type: "string" },
    rows: { type: "string" },
    only: { type: "string", default: Object.keys(PACKAGES).join() },
    "no-gpu": { type: "boolean", default: false },
  },
});
let host: Host | undefined;
try {
  const real = !values["no-gpu"];
  const rows = values.rows ?? (real ? "500000" : "3000");
  if (!(Number.isInteger(Number(rows)) && Number(rows) >= 2000)) throw new UserFault("Give --rows of 2000 or more.");
  const packages = values.only.split(",");
  if (!packages.every((name) => Object.hasOwn(PACKAGES, name))) {
    throw new UserFault(`--only takes some of ${Object.keys(PACKAGES)}, with commas.`);
  }
  const config = loadConfig(values.config);
  loadEnvironment(config, "off");
  const progress = { doing: (text: string) => text && console.log(text), notice: console.log };
  host = createHost(values.host, hostConfig(config, values.host), {
    run: `gpu-checks-${Date.now()}`,
    hidden: [],
    progress,
  });
  await runChecks(host, real, String(Number(rows)), packages);
} catch (error) {
  if (!(error instanceof UserFault)) throw error;
  console.error(error.message);
  process.exitCode = 2;
} finally {
  await host?.remove(["."], AbortSignal.timeout(20_000)).catch(() => {});
  await host?.close();
}
