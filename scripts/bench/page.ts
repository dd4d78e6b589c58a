// The live page and the report on a night of many attempts: npx tsx scripts/bench/page.ts [ATTEMPTS]
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readJournal } from "../../src/journal/read.ts";
import { launch, longNight, startUi, VERIFIED, visit, writeJournal } from "../../test/report/support.ts";
import { project } from "../../test/support/nightfit.ts";

const attempts = Number(process.argv[2] ?? 10_000);
const folder = mkdtempSync(join(tmpdir(), "nightfit-bench-"));
const run = join(folder, "run");
// Scripts of a usual length: about 3 kB.
const events = JSON.parse(JSON.stringify(longNight(attempts)).replaceAll("# end", "x = 1\\n".repeat(500)));
writeJournal(run, events, { task: VERIFIED });

async function timed<T>(what: string, work: () => Promise<T>): Promise<T> {
  const start = performance.now();
  const result = await work();
  console.log(`${what}: ${(performance.now() - start).toFixed(0)} ms`);
  return result;
}

console.log(`${attempts} attempts`);
const state = readJournal(run)?.state;
await timed("Writing report.html, with its imports", async () =>
  (await import("../../dist/report/html/report.js")).writeReport(run, state),
);
console.log(`Its size: ${(statSync(join(run, "report.html")).size / 1000).toFixed(0)} kB`);

const browser = await launch();
const ui = await timed("Starting `nightfit ui`", () => startUi(project(folder), "run", "--no-open"));
const page = await timed("Drawing the page", async () => {
  const { page } = await visit(browser, ui.url);
  await page.locator("canvas[width]").waitFor();
  return page;
});
await timed("One refresh", async () => (await fetch(`${ui.url}night?run=run&id=abc123&from=${attempts}`)).json());
await timed("From a key to its attempt", async () => {
  await page.locator(".tree").press("Home");
  await page.locator('[aria-label="Attempt 1"]').waitFor();
});
await Promise.all([browser.close(), ui.kill()]);
rmSync(folder, { recursive: true });
