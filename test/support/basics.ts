import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";

export { PYTHON, quiet, ROOT, waitFor } from "./plain.ts";

const made = [];
afterAll(() => {
  for (const folder of made) rmSync(folder, { recursive: true, force: true });
});

/** A new folder that is removed after the test file. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "nightfit-test-"));
  made.push(folder);
  return folder;
}
