// Memory and latency over a long conversation in a real browser. Usage: npx tsx scripts/bench/browser.ts [turns]
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { createBrowserChat } from "../../src/chat/browser/chat.ts";
import { startModel } from "../../test/support/model.ts";
import { talk } from "../../test/support/pages/talk.ts";
import { startUnruly } from "../../test/support/pages/unruly.ts";
import { quiet } from "../../test/support/plain.ts";

setFlagsFromString("--expose-gc");
const collect = runInNewContext("gc");
const turns = Number(process.argv[2] ?? 300);
const tenth = Math.ceil(turns / 10);
const folder = mkdtempSync(join(tmpdir(), "nightfit-bench-"));

let lastToken = 0;
const model = await startModel((_, number) => {
  // The scripted model shares this heap.
  model.requests.length = 0;
  lastToken = performance.now();
  return `\`\`\`python\nprint(${number})\n# end\n\`\`\``;
});
const page = await startUnruly(model.url);
const config = { kind: "browser", headless: true, url: page.url, selectors: page.selectors, profile: folder };
const chat = createBrowserChat("bench", config, { progress: quiet, evidence: folder });
const { say } = talk(chat);
const delays = [];
const heaps = [];
try {
  for (let turn = 1; turn <= turns; turn++) {
    const answer = await say();
    if (!answer.text.includes(`print(${turn})`)) throw new Error(`turn ${turn}: ${answer.text}`);
    delays.push(performance.now() - lastToken);
    if (turn !== tenth && turn !== turns) continue;
    collect();
    heaps.push(process.memoryUsage().heapUsed);
  }
} finally {
  await chat.close();
  page.stop();
  model.stop();
  rmSync(folder, { recursive: true, force: true });
}
const median = (values) => Math.round(values.sort((a, b) => a - b)[values.length >> 1]);
console.log(`heap at turn ${turns} / at turn ${tenth}: ${(heaps.at(-1) / heaps[0]).toFixed(2)}`);
console.log(
  `last token to reply: ${median(delays.slice(0, tenth))} ms at first, ${median(delays.slice(-tenth))} ms at last`,
);
