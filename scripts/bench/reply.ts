// From a reply's last token to its script's first line, through a browser and SSH. [TURNS]
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright";
import { median } from "../../src/arrays.ts";
import { findBrowser } from "../../src/chat/browser/launch.ts";
import { startModel } from "../../test/support/model.ts";
import { project, scoring } from "../../test/support/nightfit.ts";
import { startGradio } from "../../test/support/pages/gradio.ts";
import { startUnruly } from "../../test/support/pages/unruly.ts";
import { startSshd } from "../../test/support/sshd.ts";

type Page = { url: string; selectors: { composer: string; busy: string } };
/** Takes the turns, and gives the time at which each one was over. */
type Driver = (page: Page) => Promise<number[]>;

const TURNS = Number(process.argv[2] ?? 6);
const CODE = `import time\nprint(time.time() * 1000)\n${"x = sorted([1, 2], key=lambda item: -item)\n".repeat(100)}`;
const root = mkdtempSync(join(tmpdir(), "nightfit-bench-"));
const folder = (): string => mkdtempSync(join(root, "part-"));

const nightfit: Driver = async ({ url, selectors }) => {
  const sshd = await startSshd(folder());
  const chats = { page: { kind: "browser", url, selectors, headless: true } };
  const user = project(folder(), { chat: "page", host: "pod", chats, hosts: { pod: sshd.config } });
  await user.goal("--iterations", `${TURNS}`).done;
  await sshd.stop();
  return Array.from({ length: TURNS }, (_, turn) =>
    Number.parseFloat(user.read(`run/attempts/${String(turn + 1).padStart(3, "0")}/output.txt`)),
  );
};

/** The page with none of nightfit in it, until its busy sign goes. No driver can be quicker. */
const alone: Driver = async ({ url, selectors }) => {
  const browser = await chromium.launch({ executablePath: await findBrowser({}) });
  const tab = await browser.newPage({ viewport: { width: 1280, height: 900 } });
  await tab.goto(url);
  const ends: number[] = [];
  for (let turn = 1; turn <= TURNS; turn++) {
    await tab.fill(selectors.composer, `Message ${turn}`);
    await tab.keyboard.press("Enter");
    for (const busy of [true, false]) {
      const is = ([css, busy]: [string, boolean]): boolean => Boolean(document.querySelector(css)) === busy;
      await tab.waitForFunction(is, [selectors.busy, busy], { polling: 100, timeout: 120_000 });
    }
    ends.push(Date.now());
    await sleep(500);
  }
  await browser.close();
  return ends;
};

async function measure(name: string, startPage: typeof startGradio | typeof startUnruly, drive: Driver): Promise<void> {
  const lastTokens: number[] = [];
  async function* write(number: number): AsyncGenerator<string> {
    for (const piece of scoring(number / 100, CODE).match(/.{1,64}/gs) ?? []) {
      await sleep(150);
      yield piece;
    }
    lastTokens.push(Date.now());
  }
  const model = await startModel((_: string, number: number) => write(number));
  const page = await startPage(model.url);
  const delays = (await drive(page)).map((end, turn) => Math.round(end - lastTokens[turn]));
  console.log(`${name}: median ${median(delays)} ms, of ${delays.join(" ")}`);
  await Promise.all([page.stop(), model.stop()]);
}

await measure("A light page", startUnruly, nightfit);
await measure("Gradio", startGradio, nightfit);
await measure("Gradio alone, until it shows the reply as done", startGradio, alone);
rmSync(root, { recursive: true });
