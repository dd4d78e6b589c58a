import { appendFileSync, chmodSync, closeSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { lockFolder } from "../../src/lock.ts";
import { scratch, waitFor } from "../support/basics.ts";
import { attemptEvents } from "../support/events.ts";
import { startModel } from "../support/model.ts";
import { apiChat, project, reply, scoring } from "../support/nightfit.ts";
import {
  HOSTILE,
  journalLine,
  launch,
  longNight,
  overflows,
  seriesOf,
  startUi,
  VERIFIED,
  visit,
  writeJournal,
} from "./support.ts";

let browser: Awaited<ReturnType<typeof launch>>;
beforeAll(async () => {
  browser = await launch();
});
afterAll(() => browser.close());

const shows = (locator, text) => locator.getByText(text).first().waitFor();

test("a person watches a running night and steers it, and what its model and scripts wrote stays text", async () => {
  const folder = scratch();
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="40" height="30"><script>window.hit=1</script></svg>`;
  const training = (rate) => `# idea: ${HOSTILE}
import os, time
print('''${HOSTILE}''', flush=True)
rate = ${rate}
while not os.path.exists("${folder}/go"): time.sleep(0.05)
open("loss.svg", "w").write('''${svg}''')
open("page.html", "w").write('''${HOSTILE}''')
print("second epoch")`;
  const model = await startModel([
    scoring(0.6, training("1 / 0")),
    scoring(0.6, training("0.1")),
    reply("# idea: a slow one\nimport time\ntime.sleep(600)"),
    reply("# idea: another slow one\nimport time\ntime.sleep(601)"),
  ]);
  // With three iterations or fewer left, no message is sent ahead of a result, however slow the machine.
  const user = project(folder, { chats: { mine: apiChat(model) }, hosts: { open: { kind: "local", sandbox: false } } });
  const run = user.goal("--chat", "mine", "--host", "open", "--iterations", "4");
  onTestFinished(async () => void (await Promise.all([run.kill("SIGINT"), model.stop()])));
  await user.until("run");
  const ui = await startUi(user, "run", "--no-open");
  onTestFinished(async () => void (await ui.kill()));
  const { page, requests, faults } = await visit(browser, ui.url);
  const status = page.getByRole("status", { name: "Status" });

  // The page follows the chat's latest script, with its output so far and its change from its parent.
  const second = page.getByRole("region", { name: "Attempt 2" });
  await shows(second.locator(".output"), HOSTILE);
  expect(await second.locator("del, ins").allTextContents()).toEqual(["rate = 1 / 0", "rate = 0.1"]);
  expect(await second.locator(".output").textContent()).not.toContain("second epoch");
  expect(await page.getByRole("treeitem", { level: 1 }).textContent()).toMatch(/#1.*failed/);
  expect(await page.getByRole("treeitem", { level: 2 }).textContent()).toContain(HOSTILE);

  await page.getByRole("button", { name: "Pause" }).press("Enter");
  await shows(status, "Paused");
  const hint = page.getByLabel("A hint for the next prompt");
  await hint.fill("x".repeat(4001));
  await hint.press("Enter");
  await shows(page, "A hint must have from 1 to 4000 characters.");
  await hint.fill(`try ${HOSTILE}`);
  await page.getByRole("button", { name: "Send" }).dblclick();
  await shows(page, "The hint goes into the next message");
  await shows(page.locator(".now"), "waiting");
  user.write("go", "");
  await shows(second.locator(".output"), "second epoch");
  await shows(page.locator(".tiles"), "self-reported, #2");
  await waitFor(async () => (await seriesOf(page.locator("canvas")))?.[0] === 1);
  expect(model.prompts).toHaveLength(2);

  await waitFor(() => second.getByAltText("loss.svg").evaluate((image) => image.naturalWidth === 40));
  const picture = await second.getByAltText("loss.svg").evaluate((image) => image.src);
  const tab = await visit(browser, picture);
  expect(await tab.page.evaluate(() => [document.documentElement.tagName, window.hit])).toEqual(["svg", undefined]);
  await tab.page.close();

  await page.getByRole("button", { name: "Go on" }).press("Enter");
  await page.getByRole("button", { name: "Skip attempt 3" }).press("Enter");
  await page.getByRole("button", { name: "Skip attempt 4" }).waitFor();
  expect(model.prompts[2]).toContain(`try ${HOSTILE}`);
  await shows(page.locator(".now"), "sent");

  await page.getByRole("tree").press("Home");
  await shows(page.getByRole("region", { name: "Attempt 1" }), "ZeroDivisionError");
  await page.keyboard.press("ArrowLeft");
  await page.locator("#attempt-2").waitFor({ state: "detached" });
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("ArrowDown");
  await second.waitFor();

  await page.setViewportSize({ width: 360, height: 740 });
  await waitFor(async () => !(await overflows(page)), "the page to fit a phone");
  await page.locator("#attempt-1").click();
  await waitFor(async () => (await page.locator("#detail").boundingBox()).y < 370, "the attempt to come into view");
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  expect(await background()).not.toBe(light);

  await page.getByRole("button", { name: "Finish now" }).press("Enter");
  await page.getByRole("dialog").getByRole("button", { name: "Finish" }).press("Enter");
  await shows(status, "Finished");
  expect((await run.done).code).toBe(0);
  expect(user.statuses()).toEqual(["failed", "scored", "stopped", "stopped"]);
  expect(user.events("steered").map(({ steer }) => steer.kind)).toEqual(["pause", "hint", "unpause", "skip", "finish"]);
  expect(await page.getByRole("button", { name: "Pause" }).count()).toBe(0);
  expect(user.read("run/report.html")).toContain("Best f1, self-reported");

  expect(await page.evaluate(() => window.hit)).toBeUndefined();
  expect(requests.filter((url) => !url.startsWith(ui.url))).toEqual([]);
  expect(faults).toEqual([expect.stringContaining("400")]);
  expect((await ui.kill("SIGINT")).code).toBe(0);
  await shows(page.getByRole("alert"), "does not answer");
});

test("a night whose chat is refused does not look well, and warns before a finish with no model", async () => {
  const model = await startModel([reply("# idea: a slow one\nimport time\ntime.sleep(600)")]);
  const user = project(scratch(), { chats: { mine: apiChat(model) } });
  const run = user.goal("--chat", "mine", "--messages", "1", "--time", "2h");
  onTestFinished(async () => void (await Promise.all([run.kill("SIGINT"), model.stop()])));
  await user.until("started");
  const ui = await startUi(user, "run", "--no-open");
  onTestFinished(async () => void (await ui.kill()));
  const { page } = await visit(browser, ui.url);
  await shows(page.locator(".tiles"), /Time left/);
  await shows(page.locator(".tiles"), /^1h 59m/);

  await page.getByLabel("A hint for the next prompt").fill("too late");
  await page.getByRole("button", { name: "Send" }).click();
  await shows(page, "No more messages will be sent");
  await shows(page.locator(".now"), "not sent");
  await page.getByRole("button", { name: "Finish now" }).click();
  await shows(page.getByRole("dialog"), "the night would end without a model");

  const refused = join(user.folder, "runs/refused");
  const setback = { kind: "blocked", sent: "no", text: "The key was refused." };
  const asked = { type: "asked", turn: 1, chat: "mine", role: "coder", move: { kind: "draft" }, fresh: true };
  const events = [
    { ...asked, prompt: "", reports: [], hints: 0 },
    { type: "setback", turn: 1, setback, retryAt: 0 },
  ];
  writeJournal(
    refused,
    [user.events("host")[0], ...events].map(({ line, at, ...event }) => event),
  );
  const lock = lockFolder(refused);
  onTestFinished(() => closeSync(lock));
  await page.goto(`${ui.url}#run=runs/refused`);
  await shows(page.getByRole("status", { name: "Status" }), "Held up");
  await shows(page.getByRole("alert"), "The key was refused.");
  await page.close();
});

test("past nights are listed, and one of 3,000 attempts draws only what is in view and fetches only what is new", async () => {
  const folder = scratch();
  const user = project(folder, {}, { BROWSER: join(folder, "browser"), DISPLAY: "", XDG_CURRENT_DESKTOP: "X-Generic" });
  user.write("browser", `#!/bin/sh\necho "$1" > ${folder}/opened.part && mv ${folder}/opened.part ${folder}/opened\n`);
  chmodSync(join(folder, "browser"), 0o755);
  const events = longNight(3000);
  const delivery = { sealed: null, blend: null, files: [], warnings: [] };
  const wiring = { config: null, chats: [], hosts: ["local"], mlflow: "http://127.0.0.1:5000" };
  writeJournal(join(folder, "runs/broken"), [{ type: "ended", attempt: 7 }]);
  writeJournal(join(folder, "runs/short"), [...attemptEvents(1, 0.5), { type: "finished", delivery }], { wiring });
  writeJournal(join(folder, "runs/long"), events, { task: VERIFIED });
  writeJournal(join(folder, "runs/talk"), [], { type: "ask" });
  const ui = await startUi(user);
  onTestFinished(async () => void (await ui.kill()));
  await waitFor(() => existsSync(join(folder, "opened")));
  expect(user.read("opened").trim()).toBe(ui.url);

  const { page, requests } = await visit(browser, ui.url);
  await shows(page, "Go on with: nightfit resume runs/long");
  await shows(page, "The band of ±0.0100 is the usual noise");
  const [records, , others, far, ...band] = await waitFor(() => seriesOf(page.locator("canvas")));
  expect([records + others + far, band]).toEqual([3000, [records + 1, records + 1]]);
  await page.getByRole("tree").press("End");
  await page.getByRole("region", { name: "Attempt 3000" }).waitFor();
  expect(await page.getByRole("treeitem").count()).toBeLessThanOrEqual(40);

  // Half a line is a write in progress.
  const more = attemptEvents(3001, 0.99).map((event, index) => journalLine(event, events.length + 2 + index));
  appendFileSync(join(folder, "runs/long/journal.jsonl"), more.join("").slice(0, -20));
  await shows(page.locator(".tiles"), "3,001");
  appendFileSync(join(folder, "runs/long/journal.jsonl"), more.join("").slice(-20));
  await shows(page.locator(".tiles"), "0.9900");
  expect(requests.filter((url) => url.endsWith("&from=0"))).toHaveLength(1);
  await page.getByLabel("Order").selectOption("best");
  await page.getByRole("tree").press("Home");
  await page.getByRole("region", { name: "Attempt 3001" }).waitFor();

  await page.getByRole("link", { name: "All nights" }).click();
  await shows(page, "runs/broken");
  expect((await page.getByRole("listitem").allTextContents()).sort()).toEqual([
    expect.stringContaining("runs/brokenUnreadable"),
    expect.stringContaining("runs/longStoppedf1 0.9900 cross-validated3,001 attempts"),
    expect.stringContaining("runs/shortFinishedf1 0.5000 self-reported1 attempt"),
  ]);
  await page.getByRole("link", { name: "runs/broken" }).click();
  await shows(page.getByRole("alert"), "is damaged at line 2");
  await page.goBack();
  await page.getByRole("link", { name: "runs/short" }).click();
  expect(await page.getByRole("link", { name: "MLflow" }).getAttribute("href")).toBe(wiring.mlflow);

  // Another run in the same folder is read from its start.
  writeFileSync(join(folder, "runs/short/journal.jsonl"), "");
  writeJournal(join(folder, "runs/short"), attemptEvents(1, 0.25), { id: "other" });
  await shows(page.getByRole("tree"), "0.2500");
  await page.close();
});
