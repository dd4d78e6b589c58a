import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { PYTHON, scratch, waitFor } from "../support/basics.ts";
import { CARDS, fakeGpus, SLICE } from "../support/gpu.ts";
import { finish, folderOf, HOLD, jobOf, open, prepared, release, run, signal } from "./support.ts";

const MiB = 2 ** 20;
const [H100, RTX] = CARDS.map(({ name, memory }) => ({ name, memory: memory * MiB }));

/** A user's Python that has only these packages. */
function pythonWith(files = {}) {
  const folder = scratch();
  execFileSync(PYTHON, ["-m", "venv", "--without-pip", folder]);
  folderOf(files, join(folder, "lib", readdirSync(join(folder, "lib"))[0], "site-packages"));
  return { kind: "local", workdir: scratch(), python: join(folder, "bin/python"), sandbox: false };
}

function withGpus() {
  const smi = fakeGpus(scratch());
  vi.stubEnv("PATH", smi.PATH);
  return smi;
}

const bare = pythonWith();
afterEach(() => vi.unstubAllEnvs());

test.each([
  [undefined, [H100, RTX]],
  ["1,0", [RTX, H100]],
  ["1,7,0", [RTX]],
  [`${CARDS[1].uuid.slice(0, 12)},${SLICE}`, [RTX, { name: `${H100.name} MIG 1g.10gb`, memory: 1e10 }]],
  ["", []],
])("with CUDA_VISIBLE_DEVICES %s, a host has the GPUs that CUDA would see, and a slot for each", async (list, gpus) => {
  withGpus();
  vi.stubEnv("CUDA_VISIBLE_DEVICES", list);
  const info = await open(bare).prepare([], signal);
  expect(info).toMatchObject({ gpus, warnings: [] });
  expect(info.slots).toHaveLength(Math.max(1, gpus.length));
});

test("a broken driver is a warning, and the host has no GPU", async () => {
  withGpus().write(
    "fault",
    "Failed to initialize NVML: Driver/library version mismatch\nNVML library version: 580.159",
  );
  const { gpus, warnings } = await open(bare).prepare([], signal);
  expect(gpus).toEqual([]);
  expect(warnings).toEqual([expect.stringMatching(/runs on the CPU: Failed .* version mismatch$/)]);
});

test("each package is tried on the GPU, and one that worked is tried again only with a new driver", async () => {
  const smi = withGpus();
  const log = join(smi.folder, "imports");
  const config = pythonWith({
    "torch-2.8.0+cu128.dist-info/METADATA": "",
    "torch.py": `from unittest.mock import Mock\nones = Mock()\nopen("${log}", "a").write("x")`,
    "tensorflow_cpu-2.20.0.dist-info/METADATA": "",
    "tensorflow.py": "raise RuntimeError('CUDA driver version is insufficient')",
  });
  const imports = async () => {
    const { cuda, warnings } = await open(config).prepare([], signal);
    expect(cuda).toEqual({ tensorflow: false, torch: true });
    expect(warnings).toEqual([expect.stringMatching(/^tensorflow cannot use the GPU on box.*is insufficient$/)]);
    return readFileSync(log, "utf8").length;
  };
  expect([await imports(), await imports()]).toEqual([1, 1]);
  smi.write("driver", "590.44.01");
  expect(await imports()).toBe(2);
});

test("a job sees its slot's GPUs among the host's own, and a warm one's thread pools shrink", async () => {
  vi.stubEnv("CUDA_VISIBLE_DEVICES", "4,6,7");
  const host = await prepared({ kind: "local", workdir: scratch(), python: PYTHON });
  const script = `import os, lightgbm, pyarrow, threadpoolctl
pools = threadpoolctl.threadpool_info()
print(os.environ["CUDA_VISIBLE_DEVICES"], *sorted({pool["user_api"] for pool in pools}))
print(*{pyarrow.cpu_count(), *(pool["num_threads"] for pool in pools)})`;
  const slot = { cores: 1, memory: 1e9, gpus: [0, 2] };
  const preload = ["lightgbm", "pyarrow"];
  expect((await run(host, script, { slot, preload })).output).toBe("4,7 blas openmp\n1\n");
  expect((await run(host, script, { preload })).output).toMatch(/^4,6,7 /);
  const cold = "import os\nprint(os.environ['OMP_NUM_THREADS'], os.environ['CUDA_VISIBLE_DEVICES'])";
  expect((await run(host, cold, { slot })).output).toBe("1 4,7\n");
});

test.each([
  ["9000, 100", { memory: 8500 * MiB, busy: expect.toSatisfy((busy) => busy >= 0.5 && busy <= 1) }],
  ["500, 0", { memory: 0, busy: 0 }],
])("a job's end tells what its own GPU did, where that reads %s", async (reading, gpu) => {
  const smi = withGpus();
  smi.write("reading-0", "70000, 100");
  smi.write("reading-1", "500, 0");
  const samples = () => readFileSync(join(smi.folder, "calls"), "utf8").split("memory.used").length - 1;
  const host = await prepared(bare);
  const job = jobOf(HOLD, { slot: { cores: 1, memory: 1e9, gpus: [1] } });
  await host.start(job, signal);
  await waitFor(() => samples() >= 1);
  smi.write("reading-1", reading);
  const before = samples();
  await waitFor(() => samples() >= 2 * before + 1);
  release(host, job.id);
  const end = await finish(host, job.id);
  expect(end.code).toBe(0);
  expect(end.gpu).toEqual(gpu);
});
