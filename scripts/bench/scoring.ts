// How splitting, scoring and blending grow with the rows. Ten times the rows should take at most 12 times the time.
//   npx tsx scripts/bench/scoring.ts [ROWS]
import * as scoring from "../../src/problem/scoring/index.ts";
import { contest } from "../../test/problem/scoring/synthetic.ts";

const ROWS = Number(process.argv[2] ?? 1_000_000);
const TASKS = [
  ["f1", 2],
  ["roc_auc", 2],
  ["f1_macro", 4],
  ["rmse", 0],
];

/** The least processor time of a few runs, in milliseconds. */
function timed(work) {
  return Math.min(
    ...Array.from({ length: 4 }, () => {
      const before = process.cpuUsage();
      work();
      const { user, system } = process.cpuUsage(before);
      return (user + system) / 1000;
    }),
  );
}

function steps(metric, classes, rows) {
  const { evaluation, attempt } = contest(metric, { rows, classes, seed: 1 });
  const attempts = [0, 1, 2, 3, 4].map((seed) => attempt({ seed }));
  const [{ oof, sealed }, other] = attempts;
  const entrants = attempts.map((made, attempt) => ({ attempt, predictions: made.oof }));
  return {
    split: timed(() =>
      scoring.makeEvaluation(
        evaluation.labels,
        scoring.makeSplit(evaluation.labels, { sealed: 0.15, seed: 1 }),
        metric,
      ),
    ),
    "score, compare, guard": timed(() => {
      scoring.scoreAttempt(evaluation, oof);
      scoring.compare(evaluation, oof, other.oof);
      scoring.sealedGap(evaluation, oof, sealed);
    }),
    "blend five, finish": timed(() => {
      scoring.scoreSealed(
        evaluation,
        sealed,
        scoring.chooseRule(evaluation, scoring.blend(evaluation, entrants).predictions),
      );
    }),
  };
}

const sizes = [100, 10, 1].map((part) => Math.round(ROWS / part));
console.log(`milliseconds at ${sizes.join(", ")} rows, and the ratio of the last two`);
for (const [metric, classes] of TASKS) {
  // The largest goes first, so that the small ones are not charged for the compiler's warming up.
  const times = sizes
    .toReversed()
    .map((rows) => steps(metric, classes, rows))
    .reverse();
  for (const step of Object.keys(times[0])) {
    const cells = [...times.map((time) => time[step]), times[2][step] / times[1][step]];
    console.log(`${metric.padEnd(10)}${step.padEnd(24)}${cells.map((cell) => cell.toFixed(1).padStart(9)).join("")}`);
  }
}
