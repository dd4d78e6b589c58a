// npm run soak -- [SEED] [LAST_KILL]: 300 attempts under 60 random faults. With a LAST_KILL below 30, one controller
// lives from attempt 30 to 300, which is the harder test of its memory.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { soak } from "../test/soak/soak.ts";

const [seed = 1, killsUntil = 300] = process.argv.slice(2).map(Number);
const folder = mkdtempSync(join(tmpdir(), "nightfit-soak-"));
const { faults, messages, megabytes } = await soak(folder, {
  seed,
  attempts: 300,
  faults: 60,
  killsUntil,
  say: console.log,
});
const [early, late] = megabytes as [number, number];
console.log(
  `Seed ${seed} held: 300 attempts, ${messages} messages, ${faults.length} faults of ${new Set(faults).size} kinds.`,
);
console.log(
  `Memory: ${early.toFixed(0)} MB at attempt 30, ${late.toFixed(0)} MB at 300, ratio ${(late / early).toFixed(2)}.`,
);
assert(faults.length >= 50, "the night ended before 50 faults");
assert(late <= 1.2 * early, "the memory grew by more than 20%");
rmSync(folder, { recursive: true });
