// The tracker's own time and memory over a long night, against a server that only says yes.
// Usage: npx tsx --expose-gc scripts/bench/tracking.ts [ATTEMPTS]
import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { makeNight, startProxy } from "../../test/tracking/night.ts";

const attempts = Number(process.argv[2] ?? 10_000);
const info = { run_id: "r", artifact_uri: "mlflow-artifacts:/1/r", status: "RUNNING", lifecycle_stage: "active" };
const body = JSON.stringify({ experiment: { experiment_id: "1", lifecycle_stage: "active" }, run: { info, data: {} } });
const server = await startProxy("");
let calls = 0;
server.rule = () => {
  calls += server.calls.splice(0).length;
  return { status: 200, body };
};

function heap() {
  globalThis.gc();
  return process.memoryUsage().heapUsed;
}

async function measure(count) {
  const folder = mkdtempSync(join(tmpdir(), "nightfit-bench-"));
  try {
    const night = makeNight(folder);
    for (let index = 0; index < count; index++) night.add(index / count, { files: { "output.txt": "done" } });
    calls = 0;
    const [before, started] = [heap(), process.cpuUsage()];
    const tracker = night.track({ url: server.url });
    assert.deepEqual(await tracker.close(new AbortController().signal), { missing: 0 });
    const { user, system } = process.cpuUsage(started);
    const result = { count, calls, cpuSeconds: (user + system) / 1e6, heapGrowthMB: (heap() - before) / 1e6 };
    // Keeps the tracker alive until the heap has been measured.
    tracker.changed();
    return result;
  } finally {
    rmSync(folder, { recursive: true });
  }
}

await measure(attempts / 10);
const [short, long] = [await measure(attempts / 10), await measure(attempts)];
console.table([short, long]);
console.log(`Ten times the attempts took ${(long.cpuSeconds / short.cpuSeconds).toFixed(1)} times the CPU.`);
await server.stop();
