import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";

export { PYTHON, quiet, ROOT, waitFor } from "./plain.ts";

const made = [];
afterAll(() => {
  // A watchdog outlives its workdir on purpose, so those of this file's hosts are ended here.
  for (const line of made.length > 0
    ? execFileSync("ps", ["-eww", "-o", "pid=,args="], { encoding: "utf8" }).split("\n")
    : []) {
    if (made.some((folder) => line.includes(`nightfit_host.stopping ${folder}/`)))
      process.kill(Number.parseInt(line, 10));
  }
  for (const folder of made) rmSync(folder, { recursive: true, force: true });
});

/** A new folder that is removed after the test file. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "nightfit-test-"));
  made.push(folder);
  return folder;
}
