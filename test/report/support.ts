import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "playwright";
import { findBrowser } from "../../src/chat/browser/launch.ts";
import { chance } from "../../src/random.ts";
import { attemptEvents, header } from "../support/events.ts";
import { waitFor } from "../support/plain.ts";

export const HOSTILE = `</script><img src=x onerror="window.hit=1"><script>window.hit=1</script>{{x}}`;

export const VERIFIED = {
  ...{ mode: "verified", goal: "", metric: "f1", kind: "binary", data: "/home/me/train.csv", target: "y" },
  ...{ drop: [], sealed: 0.15, share: "samples", builtin: true },
};

export async function launch() {
  return chromium.launch({ executablePath: await findBrowser({}), args: ["--disable-background-networking"] });
}

/** A page that keeps what it asked for, and what went wrong in it. */
export async function visit(browser, url, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, ...options });
  const [requests, faults] = [[], []];
  page.on("request", (request) => requests.push(request.url()));
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  await page.goto(url);
  return { page, requests, faults };
}

/** `nightfit ui`, once it has printed its address. */
export async function startUi(user, ...args) {
  const ui = user.start("ui", ...args);
  await waitFor(() => ui.seen.stdout.includes("/\n") || ui.child.exitCode !== null, "the page's address");
  const url = ui.seen.stdout.match(/http:\S+/)?.[0];
  if (!url) throw new Error((await ui.done).all);
  return { ...ui, url };
}

export const overflows = (page) => page.evaluate(() => document.documentElement.scrollWidth > innerWidth);

/** The number of points in each series of a chart, as Chart.js holds them. */
export const seriesOf = (canvas) =>
  canvas.evaluate((element) => window.Chart.getChart(element)?.data.datasets.map(({ data }) => data.length));

export function writeJournal(folder, events, over = {}) {
  mkdirSync(folder, { recursive: true });
  const lines = [header(over), ...events].map((event, index) => journalLine(event, index + 1));
  writeFileSync(join(folder, "journal.jsonl"), lines.join(""));
}

export const journalLine = (event, line) =>
  `${JSON.stringify({ line, at: 1_800_000_000_000 + 700 * line, ...event })}\n`;

export const compared = (attempt, difference, noise = 0.005) => {
  const verdict = Math.abs(difference) <= 2 * noise ? "tie" : difference > 0 ? "gain" : "loss";
  return { foldSeconds: [1, 1], versusBest: { attempt, difference, noise, verdict } };
};

/** The events of a long night, in which every hundredth attempt is a draft and the rest build on it. */
export function longNight(attempts) {
  return Array.from({ length: attempts }, (_, index) => {
    const move = index % 100 === 0 ? { kind: "draft" } : { kind: "improve", parent: index - (index % 100) + 1 };
    const score = 0.7 + 0.01 * Math.log(index + 1) + 0.04 * chance("score", index);
    return attemptEvents(index + 1, score, move, index > 0 ? compared(1, 0) : undefined);
  }).flat();
}
