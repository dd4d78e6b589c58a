// What slots gain, through the built program: two against one on single-threaded scripts, and 32 of sleeping ones.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startModel } from "../../test/support/model.ts";
import { apiChat, project, scoring } from "../../test/support/nightfit.ts";
import { PYTHON } from "../../test/support/plain.ts";

interface Span {
  from: number;
  to: number;
}

/** When each script ran, by its own clock. */
async function night(slots: number, attempts: number, work: (number: number) => string): Promise<Span[]> {
  const timed = (number: number): string =>
    `import time\nbegan = time.time()\n${work(number)}\nprint(began, time.time())`;
  const model = await startModel((_: string, number: number) => scoring(number / 1000, timed(number)));
  const folder = mkdtempSync(join(tmpdir(), "nightfit-bench-"));
  const hosts = { box: { kind: "local", python: PYTHON, slots } };
  const user = project(folder, { chat: "api", host: "box", hosts, chats: { api: apiChat(model) } });
  const { code, all } = await user.goal("--iterations", `${attempts}`).done;
  if (code !== 0) throw new Error(all);
  const spans = user.summary().attempts.map(({ id }: { id: number }) => {
    const [from, to] = user
      .read(`run/attempts/${String(id).padStart(3, "0")}/output.txt`)
      .split(/\s/)
      .map(Number);
    return { from, to };
  });
  model.stop();
  rmSync(folder, { recursive: true });
  return spans;
}

const length = (spans: Span[]): number =>
  Math.max(...spans.map(({ to }) => to)) - Math.min(...spans.map(({ from }) => from));
const compute = (): string => "total = sum(i * i for i in range(30_000_000))";
const [one, two] = [length(await night(1, 20, compute)), length(await night(2, 20, compute))];
console.log(
  `20 single-threaded attempts: ${one.toFixed(1)} s in one slot, ${two.toFixed(1)} s in two, ratio ${(one / two).toFixed(2)}`,
);

const SLOTS = 32;
const spans = await night(SLOTS, 4 * SLOTS, (number) => `time.sleep(${8 + ((number * 7) % 41) / 10})`);
const starts = spans.map(({ from }) => from).sort((a, b) => a - b);
const [filled, last] = [starts[SLOTS - 1], starts[starts.length - 1]];
const busy = spans.reduce((sum, { from, to }) => sum + Math.max(0, Math.min(to, last) - Math.max(from, filled)), 0);
console.log(
  `${SLOTS} slots of 8 to 12 s jobs, from the first filling to the last start: ${((100 * busy) / SLOTS / (last - filled)).toFixed(1)}% full`,
);
