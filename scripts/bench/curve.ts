// Whether a long search goes on gaining on rows that it never saw: `npx tsx scripts/bench/curve.ts RUN [FILE.svg]`.
// For each of a dozen times, it chooses the blend that the finish would have chosen then, and scores it on the sealed
// rows, which choose nothing. Their predictions are the mean of the folds' models. Make them many, with `--sealed 0.4`.
import { writeFileSync } from "node:fs";
import prettyMs from "pretty-ms";
import { extent } from "../../src/arrays.ts";
import { blendWithin } from "../../src/deliver/blend.ts";
import { readJournal } from "../../src/journal/read.ts";
import { isScored } from "../../src/journal/state.ts";
import { margin } from "../../src/problem/comparison.ts";
import { loadDataset } from "../../src/problem/index.ts";
import { selectRows } from "../../src/problem/scoring/evaluation.ts";
import { chooseRule, mix, scoreAttempt, sealedRows } from "../../src/problem/scoring/index.ts";
import { measureRows, paired } from "../../src/problem/scoring/score.ts";
import { runFiles } from "../../src/run-folder.ts";
import { readPredictions } from "../../src/validate/records.ts";
import { openRunData } from "../../src/validate/run-data.ts";

const POINTS = 12;
const SIZE = { width: 640, height: 300, left: 64, right: 32, top: 36, bottom: 40 };

const [folder, picture] = process.argv.slice(2);
const state = folder === undefined ? undefined : readJournal(folder)?.state;
if (state?.task.mode !== "verified" || !state.best) throw new Error("Give the folder of a verified run with a score.");
const { task } = state;
const dataset = await loadDataset(runFiles(folder).table);
const run = openRunData(task, dataset, state.seed, folder);
const { evaluation } = run;
if (run.sealed.length === 0) throw new Error("The run has no sealed rows.");
const sealed = selectRows(evaluation.labels, sealedRows(evaluation.split));

const scored = state.attempts.filter(isScored).sort((a, b) => (a.order ?? 0) - (b.order ?? 0));
const [first, last] = [scored[0].endedAfter ?? 0, state.searched ?? scored.at(-1)?.endedAfter ?? 0];
const times = Array.from({ length: POINTS }, (_, i) => Math.ceil(first * (last / first) ** (i / (POINTS - 1))));

const points = times.flatMap((time) => {
  const attempts = scored.filter(({ endedAfter = 0 }) => endedAfter <= time);
  const allowance = { seconds: Infinity, cores: 1, fitted: new Map(), without: new Set<number>(), retry: false };
  const blend = blendWithin(run, { ...state, attempts, lastScored: attempts.at(-1) }, allowance);
  if (!blend) return [];
  const parts = blend.members.map(({ attempt, weight }) => ({
    weight,
    predictions: readPredictions(run, attempt).sealed,
  }));
  const held = measureRows(evaluation, sealed, mix(parts), chooseRule(evaluation, blend.predictions));
  const validated = scoreAttempt(evaluation, blend.predictions).score;
  return { time, attempts: attempts.length, members: parts.length, validated, held };
});

const clock = (ms: number) => prettyMs(ms, { unitCount: ms < 60_000 ? 1 : 2, secondsDecimalDigits: 0 });
const shown = (score: number) => score.toPrecision(4);
const final = points[points.length - 1];
console.log(`${task.metric} on ${evaluation.rows.length} cross-validated and ${sealed.y.length} held-out rows\n`);
console.log(
  "| Time | Scored attempts | Members | Cross-validated | Held out | The last blend's gain on it, held out |",
);
console.log("| --- | ---: | ---: | ---: | ---: | ---: |");
for (const { time, attempts, members, validated, held } of points) {
  const lead = paired({ ...evaluation, ...sealed }, final.held, held);
  const gain = `${lead.difference.toPrecision(2)} ± ${margin(lead).toPrecision(2)}`;
  console.log(`| ${[clock(time), attempts, members, shown(validated), shown(held.score), gain].join(" | ")} |`);
}
if (picture) writeFileSync(picture, chart());
dataset.close();

function chart(): string {
  const { width, height, left, right, top, bottom } = SIZE;
  const series = [
    { name: "held out", colour: "#0969da", values: points.map(({ held }) => held.score) },
    { name: "cross-validated", colour: "#bc4c00", values: points.map(({ validated }) => validated) },
  ];
  const { min, max } = extent(series.flatMap(({ values }) => values));
  const x = (i: number) => (left + (i * (width - left - right)) / (points.length - 1)).toFixed(1);
  const y = (score: number) => (top + ((max - score) * (height - top - bottom)) / (max - min || 1)).toFixed(1);
  const text = (at: string, words: string) => `<text ${at}>${words.replace(/[<&]/g, "")}</text>`;
  const grid = [0, 1, 2, 3, 4].flatMap((step) => {
    const score = min + (step * (max - min)) / 4;
    const line = `<path d="M${left} ${y(score)}H${width - right}" stroke="#d0d7de"/>`;
    return [line, text(`x="${left - 8}" y="${y(score)}" dy="4" text-anchor="end"`, shown(score))];
  });
  const ticks = points.flatMap(({ time }, i) =>
    (points.length - i) % 2 ? text(`x="${x(i)}" y="${height - 16}" text-anchor="middle"`, clock(time)) : [],
  );
  const lines = series.flatMap(({ name, colour, values }, at) => [
    `<polyline points="${values.map((score, i) => `${x(i)},${y(score)}`).join(" ")}" fill="none" stroke="${colour}" stroke-width="2"/>`,
    text(`x="${width - right - 120 * at}" y="20" text-anchor="end" fill="${colour}"`, name),
  ]);
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" font-family="sans-serif" font-size="12" fill="#24292f">`,
    "<title>The blend's score against time</title>",
    `<rect width="${width}" height="${height}" fill="white"/>`,
    text(`x="${left}" y="20"`, `The blend's ${task.metric}, against time on a log scale`),
    ...[...grid, ...ticks, ...lines, "</svg>\n"],
  ].join("\n");
}
