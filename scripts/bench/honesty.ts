// Is the score honest? Runs the scoring code on synthetic tasks whose true score is known,
// and reads synthetic tables whose right split and leaks are known.
//   npx tsx scripts/bench/honesty.ts [RUNS] [splits]
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { sum } from "../../src/arrays.ts";
import { builtIn, type Metric } from "../../src/problem/metrics/catalog.ts";
import * as scoring from "../../src/problem/scoring/index.ts";
import { HARMLESS, judgeCase, MISLEADING, makeCase } from "../../test/problem/cases.ts";
import { CASES, contest, copied, world } from "../../test/problem/scoring/synthetic.ts";

const RUNS = Number(process.argv[2] ?? 200);
const ROWS = 900;
const FRESH_ROWS = 30_000;
const BLURS = [0.6, 0.8, 1];
const mean = (values: number[]): number => sum(values) / values.length;
const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;

/** The finish as a run does it. */
function finish(evaluation: scoring.Evaluation, attempts: Record<"oof" | "sealed", scoring.Predictions>[]) {
  const entrants = attempts.map(({ oof }, attempt) => ({ attempt, predictions: oof }));
  const { members, predictions } = scoring.blend(evaluation, entrants);
  const rule = scoring.chooseRule(evaluation, predictions);
  const blended = (of: (attempt: number) => scoring.Predictions) =>
    scoring.mix(members.map(({ attempt, weight }) => ({ weight, predictions: of(attempt) })));
  const sealed = scoring.scoreSealed(
    evaluation,
    blended((attempt) => attempts[attempt].sealed),
    rule,
    [],
    predictions,
  );
  return { sealed, rule, blended };
}

/** The truth is the score of the chosen blend and rule on many fresh rows. */
function coverage(metric: Metric, classes: number): number {
  const fresh = world({ rows: FRESH_ROWS, classes, seed: 1_000_000 });
  const onFresh = BLURS.map((blur, seed) => fresh.model(fresh.labels.units, { blur, seed }));
  const held = Array.from({ length: RUNS }, (_, run) => {
    const { evaluation, attempt } = contest(metric, { rows: ROWS, classes, seed: run, group: run % 2 ? 3 : 1 });
    const { sealed, rule, blended } = finish(
      evaluation,
      BLURS.map((blur, seed) => attempt({ blur, seed })),
    );
    const predictions = blended((member) => onFresh[member]);
    const given = builtIn(metric).reads === "classes" ? scoring.applyRule(rule, predictions) : predictions;
    const truth = builtIn(metric).measure(fresh.labels.y, given, evaluation.width).score;
    return Number(sealed.low <= truth && truth <= sealed.high);
  });
  return mean(held);
}

function pureNoise(): { best: number; sealed: number } {
  const runs = Array.from({ length: RUNS }, (_, run) => {
    const { evaluation, attempt } = contest("roc_auc", { rows: ROWS, classes: 2, seed: run, signal: 0 });
    const attempts = Array.from({ length: 100 }, (_, seed) => attempt({ seed }));
    const best = Math.max(...attempts.map(({ oof }) => scoring.scoreAttempt(evaluation, oof).score));
    return { best, sealed: finish(evaluation, attempts).sealed.score };
  });
  return { best: mean(runs.map(({ best }) => best)), sealed: mean(runs.map(({ sealed }) => sealed)) };
}

function guard(): string {
  const nights = Array.from({ length: Math.ceil(RUNS / 8) }, (_, night) => {
    const [metric, classes] = CASES[night % CASES.length];
    const { evaluation, attempt } = contest(metric, { rows: ROWS, classes, seed: night });
    const gaps: scoring.Gap[] = [];
    for (let seed = 0; seed < 1000; seed++) {
      const { oof, sealed } = attempt({ blur: (seed % 10) / 4, seed });
      const gap = scoring.sealedGap(evaluation, oof, sealed);
      if (!scoring.tripsGuard(gap, gaps.slice(-200))) gaps.push(gap);
    }
    const caught = scoring.tripsGuard(scoring.sealedGap(evaluation, copied(evaluation), attempt().sealed), []);
    return { tripped: gaps.length < 1000, caught };
  });
  const count = (what: "tripped" | "caught"): string =>
    `${nights.filter((night) => night[what]).length} of ${nights.length}`;
  return `honest nights of 1,000 attempts that tripped the guard: ${count("tripped")}; cheats caught: ${count("caught")}`;
}

/** The seeds are none that the tests use. */
async function splits(title: string, names: string[]): Promise<boolean> {
  const seeds = Math.ceil(RUNS / 10);
  const folder = mkdtempSync(join(tmpdir(), "nightfit-bench-"));
  const began = performance.now();
  const misses: string[] = [];
  let right = 0;
  for (const name of names) {
    let count = 0;
    for (let seed = 1000; seed < 1000 + seeds; seed++) {
      const judged = await judgeCase(makeCase(name, seed), folder);
      count += Number(isDeepStrictEqual(judged.found, judged.right));
    }
    if (count < seeds) misses.push(`  ${name}: ${count} of ${seeds}`);
    right += count;
  }
  rmSync(folder, { recursive: true });
  const tables = seeds * names.length;
  const each = `${names.length} kinds, read in ${Math.round((performance.now() - began) / tables)} ms each`;
  console.log([`${title}: ${right} of ${tables} judged rightly (${each}; target: 95% or more)`, ...misses].join("\n"));
  return right >= 0.95 * tables;
}

function scores(): boolean {
  console.log(`95% intervals that hold the truth, over ${RUNS} runs each on ${ROWS} rows (target: 90% or more)`);
  const shares = CASES.map(([metric, classes]) => {
    const share = coverage(metric, classes);
    console.log(`  ${`${metric}${classes ? `, ${classes} classes` : ""}`.padEnd(22)}${percent(share)}`);
    return share;
  });
  console.log(`  ${"all".padEnd(22)}${percent(mean(shares))}`);
  const { best, sealed } = pureNoise();
  console.log(
    `pure noise, 100 attempts: sealed ROC AUC ${sealed.toFixed(3)} (target: 0.50 ± 0.02), best cross-validated ${best.toFixed(3)}`,
  );
  console.log(guard());
  return Math.min(...shares) >= 0.9 && Math.abs(sealed - 0.5) <= 0.02;
}

const passed = [
  process.argv[3] === "splits" || scores(),
  await splits("tables that need a stricter split, or hold a leak", Object.keys(MISLEADING)),
  await splits("tables that only look so", Object.keys(HARMLESS)),
];
process.exitCode = passed.includes(false) ? 1 : 0;
