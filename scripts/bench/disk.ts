// What attempts leave on the host and in the run's folder: the built-in search on 10,000 rows, on the local host.
// npx tsx scripts/bench/disk.ts [attempts] [another build's main.js]
import { spawn } from "node:child_process";
import { once } from "node:events";
import { lstatSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import prettyBytes from "pretty-bytes";
import { PYTHON, ROOT } from "../../test/support/plain.ts";
import { churnTable } from "../../test/support/table.ts";

const [attempts = "20", main = join(ROOT, "dist/cli/main.js")] = process.argv.slice(2);

/** Folders count as files, and each takes the blocks that it has on the disk. */
function usage(...paths: string[]): { files: number; bytes: number } {
  const sum = { files: 0, bytes: 0 };
  for (const path of paths) {
    try {
      const info = lstatSync(path);
      const inside = usage(...(info.isDirectory() ? readdirSync(path) : []).map((name) => join(path, name)));
      sum.files += 1 + inside.files;
      sum.bytes += 512 * info.blocks + inside.bytes;
    } catch {
      // The run has deleted it meanwhile.
    }
  }
  return sum;
}

const folder = mkdtempSync(join(tmpdir(), "nightfit-bench-"));
const onHost = () => usage(...["runs", "data", "state"].map((name) => join(folder, "home/host", name)));
const show = (label: string, { files, bytes }: ReturnType<typeof usage>, per = 1) =>
  console.log(`${label.padEnd(30)} ${(files / per).toFixed(1).padStart(7)} files  ${prettyBytes(bytes / per)}`);
try {
  writeFileSync(join(folder, "train.csv"), churnTable(10_000));
  const flags = ["--target", "churn", "--chat", "none", "--mlflow", "off", "--out", "run", "--iterations", attempts];
  const env = { ...process.env, NIGHTFIT_HOME: join(folder, "home"), NIGHTFIT_PYTHON: PYTHON };
  const run = spawn(process.execPath, [main, "run", "train.csv", ...flags], { cwd: folder, env, stdio: "ignore" });
  let peak = onHost();
  const sampler = setInterval(() => {
    const now = onHost();
    peak = { files: Math.max(peak.files, now.files), bytes: Math.max(peak.bytes, now.bytes) };
  }, 200);
  const [code] = await once(run, "exit").finally(() => clearInterval(sampler));
  if (code !== 0) throw new Error(`the run exited with ${code}`);
  const count = readdirSync(join(folder, "run/attempts")).length;
  show(`host, peak of ${count} attempts`, peak);
  show("host, after the run", onHost());
  show("run folder, for each attempt", usage(join(folder, "run/attempts"), join(folder, "run/journal.jsonl")), count);
} finally {
  rmSync(folder, { recursive: true, force: true });
}
