import { copyFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, expect, test } from "vitest";
import { sum } from "../../src/arrays.ts";
import { readJournal } from "../../src/journal/read.ts";
import { ideasByVerdict } from "../../src/report/html/ideas.ts";
import { renderReport, writeReport } from "../../src/report/html/report.tsx";
import { costBreakdown } from "../../src/report/shared/costs.ts";
import { scoreChart } from "../../src/report/shared/describe.ts";
import { nextSteps } from "../../src/report/shared/next-steps.ts";
import { scratch, waitFor } from "../support/basics.ts";
import { attemptEvents, folded, header } from "../support/events.ts";
import { project } from "../support/nightfit.ts";
import { churnTable } from "../support/table.ts";
import { compared, HOSTILE, launch, overflows, seriesOf, VERIFIED, visit } from "./support.ts";

let browser: Awaited<ReturnType<typeof launch>>;
beforeAll(async () => {
  browser = await launch();
});
afterAll(() => browser.close());

const DRAFT = { kind: "draft" };
const region = (page, name) => page.getByRole("region", { name, exact: true });
const finished = (delivery) => [
  { type: "finishing", stop: "time" },
  { type: "finished", delivery: { sealed: null, blend: null, files: [], warnings: [], ...delivery } },
];

async function opened(state, insights) {
  const folder = scratch();
  writeFileSync(join(folder, "insights.json"), JSON.stringify(insights));
  await writeReport(folder, state);
  return visit(browser, pathToFileURL(join(folder, "report.html")).href, { viewport: { width: 360, height: 740 } });
}

test("a real run's report is one small file, which gives the answer without scripts and the charts with them", async () => {
  const user = project(scratch());
  user.write("train.csv", churnTable(400));
  const flags = ["--target", "churn", "--chat", "none", "--iterations", "2", "--time", "1m", "--out", "my run"];
  const { code, all } = await user.nightfit("run", "train.csv", ...flags);
  expect(code, all).toBe(0);
  const mailed = join(scratch(), "mailed.html");
  copyFileSync(join(user.folder, "my run/report.html"), mailed);
  expect(statSync(mailed).size).toBeLessThan(300_000);
  const { sealed, guess } = JSON.parse(user.read("my run/summary.json"));
  const { score, low, high, rows } = sealed;
  const { baseline, classes, confusion, features, weak } = JSON.parse(user.read("my run/insights.json"));

  const plain = (await visit(browser, pathToFileURL(mailed).href, { javaScriptEnabled: false })).page;
  const answer = await plain.getByRole("region").first().textContent();
  expect(answer).toContain(
    `Sealed f1${score.toFixed(4)}95% interval ${low.toFixed(4)} to ${high.toFixed(4)}, on ${rows} rows`,
  );
  expect(answer).toContain(`${score < baseline.score ? "−" : "+"}${Math.abs(score - baseline.score).toFixed(4)}`);
  expect(await plain.locator(".matrix tbody td").allTextContents()).toEqual(confusion.flat().map(String));
  expect(await region(plain, "The features that matter").textContent()).toContain(features[0].name);
  expect(answer).toContain(`Always answering “${classes[1]}” scores ${guess.score.toFixed(4)}`);
  const positives = sum(confusion[1]);
  expect(guess.score).toBeCloseTo((2 * positives) / (positives + rows), 9);
  expect(await region(plain, "The night in brief").textContent()).toContain(`Positive classchurn = “${classes[1]}”`);
  expect(await plain.locator("pre").first().textContent()).toBe(
    "nightfit predict 'my run' new.csv --out predictions.csv",
  );
  expect(all).toContain("\n  nightfit resume 'my run' --time 1h --iterations 2\n");
  const { state } = readJournal(join(user.folder, "my run"));
  const barren = {
    ...state,
    best: undefined,
    task: { ...state.task, builtin: false },
    delivery: { files: [], warnings: [] },
  };
  expect(nextSteps(join(user.folder, "my run"), barren).at(-1).command).toMatch(
    /^nightfit run \S*train\.csv --target churn --metric f1 --positive left --builtin on --chat none/,
  );
  const [{ row, actual }] = weak.rows;
  expect(user.read("train.csv").split("\n")[row].split(",")).toEqual(expect.arrayContaining([actual]));
  expect(await region(plain, "The worst rows").textContent()).toContain(`Row ${row} is ${actual}`);
  expect(sum(weak.calibration.map(({ rows }) => rows))).toBe(400 - rows);
  expect(await region(plain, "What helped, and what did not").textContent()).toContain("#2 against #1");
  expect(await region(plain, "Where the time and money went").textContent()).toMatch(/candidates \(2\).*The finish/);

  const { page, requests, faults } = await visit(browser, pathToFileURL(mailed).href);
  const [curve] = await waitFor(() => seriesOf(region(page, "Precision and recall").locator("canvas")));
  expect(curve).toBeGreaterThan(2);
  expect([requests, faults]).toEqual([[pathToFileURL(mailed).href], []]);
});

test("a lower error is a gain, residuals are drawn, and names, ideas and warnings stay text", async () => {
  const events = [
    ...attemptEvents(1, 30),
    ...attemptEvents(2, 20, DRAFT, compared(1, 10, 1)).map((event) => ({ ...event, idea: HOSTILE })),
    ...finished({
      sealed: { score: 21, low: 19, high: 24, rows: 50, reused: true },
      blend: { members: [{ attempt: 2, weight: 1 }], score: 20 },
      warnings: [HOSTILE],
    }),
  ];
  const segments = ["promo", "<b>area</b>"].map((column) => ({
    column,
    part: "= 1",
    rows: 9,
    inside: 40,
    outside: 10,
  }));
  const task = { ...VERIFIED, metric: "rmse", kind: "regression", target: HOSTILE };
  const { page, faults } = await opened(folded(events, { task, name: HOSTILE }), {
    ...{
      rows: "sealed",
      baseline: { attempt: 1, score: 29 },
      features: [
        { name: "<b>area</b>", importance: 4 },
        { name: "promo", importance: 0 },
      ],
    },
    residuals: Array.from({ length: 50 }, (_, row) => [row, row + (row % 3)]),
    weak: { count: 50, rows: [], columns: [], cutBy: ["promo"], error: "error", calibration: [], segments },
  });
  expect(await page.locator(".big.gain").textContent()).toBe("+8.0000");
  expect(await page.locator("th", { hasText: "The model makes no use of this column" }).textContent()).toMatch(
    /^promo/,
  );
  expect(await region(page, "The answer").textContent()).toContain("scored the same sealed rows");
  expect(await waitFor(() => seriesOf(region(page, "Residuals").locator("canvas")))).toEqual([2, 50]);
  for (const name of ["Really helped", "What went wrong"])
    expect(await region(page, name).textContent()).toContain(HOSTILE);
  expect(await region(page, "The features that matter").textContent()).toContain("<b>area</b>");
  expect(await page.content()).not.toContain("/home/me");
  expect([await page.evaluate(() => window.hit), await overflows(page), faults]).toEqual([undefined, false, []]);
});

test("many classes fit a phone, and a baseline inside the interval is not shown as a clear gain", async () => {
  const classes = Array.from({ length: 30 }, (_, index) => `${"a_long_name_".repeat(8)}${index}`);
  const confusion = classes.map((_, actual) => classes.map((_, predicted) => (actual === predicted ? actual : 1)));
  const curves = classes.slice(0, 7).map((label) => ({ label, points: [[0, 1]] }));
  const events = [
    ...attemptEvents(1, 0.7),
    ...attemptEvents(2, 0.8, DRAFT, compared(1, 0.1)),
    ...finished({
      sealed: { score: 0.78, low: 0.7, high: 0.85, rows: 1305, reused: false },
      blend: { members: [{ attempt: 2, weight: 1 }], score: 0.8 },
    }),
  ];
  const insights = { rows: "sealed", baseline: { attempt: 1, score: 0.75 }, features: [], classes, confusion, curves };
  const { page } = await opened(folded(events, { task: VERIFIED }), insights);
  expect(await page.locator(".big.tie").textContent()).toBe("+0.0300");
  expect(await region(page, "The answer").textContent()).toContain(
    "which judge the ideas below, the gain was +0.1000.",
  );
  expect(await region(page, "Confusion matrix").textContent()).toContain("435 of 1,305 sealed rows right.");
  expect(await page.locator(".matrix tbody tr").last().textContent()).toBe(`30${"1".repeat(29)}29`);
  expect(await region(page, "Class by class").textContent()).toContain(`30 ${classes[29]}5850%50%`);
  expect(await region(page, "Precision and recall").textContent()).toContain("Only 7 of the 30 classes are drawn");
  for (const media of ["screen", "print"] as const) {
    await page.emulateMedia({ media });
    const clipped = await page.evaluate(
      () =>
        [...document.querySelectorAll(".card, .fit, td, th")].filter((one) => one.scrollWidth > one.clientWidth + 1)
          .length,
    );
    expect([clipped, await overflows(page)]).toEqual([0, false]);
  }
});

test.each([
  [
    "script mode",
    [...attemptEvents(1, 0.5), ...attemptEvents(2, 0.6), ...finished({})],
    {},
    /self-reported0\.6000.*\+0\.1000/,
  ],
  [
    "a run from the user's script",
    [
      ...attemptEvents(1, 0.6),
      ...finished({
        baseline: {
          baseline: 0.4,
          model: 0.6,
          difference: 0.2,
          noise: 0,
          verdict: "gain",
          on: "self-reported",
          rows: 0,
        },
      }),
    ],
    { from: { kind: "file", name: "train.py", modules: [] } },
    /Gain over your baseline\+0\.2000.*0\.6000 against 0\.4000 for train\.py/,
  ],
  [
    "an unfinished run",
    attemptEvents(1, 0.5),
    { task: VERIFIED },
    /has not finished.*cross-validated0\.5000.*nightfit resume/,
  ],
  ["a run without a score", [...attemptEvents(1, null), ...finished({})], {}, /No attempt got a score.*KeyError/],
  [
    "a run without an attempt",
    finished({}),
    {},
    /There is no model. No attempt was run.*nightfit resume \S+ --time 1h/,
  ],
])("%s says what it is", (_, events, over, words) => {
  const folder = scratch();
  const stale = { rows: "sealed", baseline: { attempt: 1, score: 0.1 }, features: [{ name: "stale", importance: 1 }] };
  writeFileSync(join(folder, "insights.json"), JSON.stringify(stale));
  const main = renderReport(folder, folded(events, over)).match(/<main>.*<\/main>/s)[0];
  expect(main.replace(/<[^>]*>/g, "")).toMatch(words);
  expect(main).not.toMatch(/Sealed|stale|NaN|undefined|Infinity/);
});

test("ideas are sorted by their verdicts, and one script's tuning trials count as one", () => {
  const tuned = (id, score) =>
    attemptEvents(id, score, { kind: "tune", parent: 2 }, compared(2, score - 0.8)).map((event) =>
      event.type === "started" ? { ...event, source: "tuned", idea: "Tuned: idea 2" } : event,
    );
  const events = [
    ...[attemptEvents(1, 0.7), attemptEvents(2, 0.8, DRAFT, compared(1, 0.1))],
    ...[tuned(3, 0.799), tuned(4, 0.805), tuned(5, 0.801), attemptEvents(6, 0.1, DRAFT, compared(4, -0.705))],
  ];
  const state = folded(events.flat(), { task: VERIFIED });
  expect(ideasByVerdict(state)).toMatchObject({ gain: [{ id: 2 }], tie: [{ id: 4, tries: 3 }], loss: [{ id: 6 }] });
  // The wild score is kept off the scale, and the first one on it.
  expect(scoreChart(state)).toMatchObject({ noise: 0.01, edge: expect.closeTo(0.69) });
});

test("the time between two controllers is no part of where the time went", () => {
  const [asked, replied, started, ended] = attemptEvents(1, 0.5);
  const { budget, wiring } = header();
  const day = 86_400_000;
  const state = folded([
    { type: "host", name: "local", info: { warnings: [] }, pricePerHour: 360, at: 1000 },
    { ...asked, at: 2000 },
    { type: "resumed", budget, wiring, reopens: false, at: day },
    { ...replied, usage: { input: 10, cached: 0, output: 5, usd: 0.25 }, at: day + 3000 },
    ...[started, ended, finished({})[0]].map((event) => ({ ...event, at: day + 4000 })),
    { ...finished({})[1], at: day + 8000 },
  ]);
  const { time, money } = costBreakdown(state);
  expect(time.map(({ value }) => value)).toEqual([2000, 3000, 1000, 4000]);
  expect(money.map(({ text }) => text)).toEqual(["$0.25", "$1.00"]);
});
