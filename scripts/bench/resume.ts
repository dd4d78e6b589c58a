// How the time of `nightfit resume` grows with the journal: 10,000 attempts against 1,000.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readJournal } from "../../src/journal/read.ts";
import { attemptEvents, header } from "../../test/support/events.ts";
import { startModel } from "../../test/support/model.ts";
import { apiChat, project, scoring } from "../../test/support/nightfit.ts";

const model = await startModel((_: string, number: number) => scoring(number / 10));

/** Milliseconds to read the journal, and to resume it through one more attempt and the finish. */
async function measure(attempts: number): Promise<number[]> {
  const folder = mkdtempSync(join(tmpdir(), "nightfit-bench-"));
  const user = project(folder, { chats: { mine: apiChat(model) } });
  const wiring = { ...header().wiring, config: join(folder, "config.yaml") };
  const night = Array.from({ length: attempts }, (_, index) => attemptEvents(index + 1, (index * 0.37) % 0.09)).flat();
  const lines = [header({ wiring }), ...night].map((event, index) =>
    JSON.stringify({ line: index + 1, at: 0, ...event }),
  );
  mkdirSync(join(folder, "run"));
  // Scripts of a usual length: about 3 kB.
  writeFileSync(join(folder, "run/journal.jsonl"), `${lines.join("\n").replaceAll("# end", "x = 1\\n".repeat(500))}\n`);
  const start = performance.now();
  readJournal(join(folder, "run"));
  const read = performance.now();
  const { code, all } = await user.nightfit("resume", "run", "--iterations", "1");
  if (code !== 0) throw new Error(all);
  const times = [read - start, performance.now() - read];
  rmSync(folder, { recursive: true });
  return times;
}

await measure(1000);
const [small, large] = [await measure(1000), await measure(10_000)];
model.stop();
for (const [index, what] of ["Reading the journal", "The whole resume"].entries()) {
  const [few, many] = [small[index], large[index]];
  console.log(
    `${what}: ${few.toFixed(0)} ms at 1,000 attempts, ${many.toFixed(0)} ms at 10,000, ratio ${(many / few).toFixed(1)}`,
  );
}
