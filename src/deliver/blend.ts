import { isScored, type RunState } from "../journal/state.ts";
import { gain } from "../problem/metrics/catalog.ts";
import type { Member } from "../problem/scoring/index.ts";
import { type Blend, blendAttempts, type Cost, currentBlend, readRecord, standsFor } from "../validate/records.ts";
import type { RunData } from "../validate/run-data.ts";
import { planImportance } from "./importance.ts";

/** Beside the current blend, the finish looks at this many of the best attempts, and as many former members. */
const WIDER = 12;
/** The most predictions that the finish's pool holds in memory, where the current blend is not larger. */
const POOL_VALUES = 40e6;
/** Seconds that any finish takes: a job's start, its files, the interval. */
const FIXED = 0.45;
/** Seconds for each out-of-fold prediction that is offered to the blend, and for each test row written. */
const PER_VALUE = 1e-6;
const PER_TEST_ROW = 3e-6;
/** What counts as about as quick as the quickest attempt: so many times its seconds, and a few more. */
const AS_QUICK = { times: 1.5, plus: 5 };

/** Time is kept back for a member under this weight only while the delivery stays within this share of the run. */
const LIGHT = { weight: 0.08, share: 0.1 };

/** The attempts that the finish chooses from. */
function blendPool(run: RunData, state: RunState, without: ReadonlySet<number> = new Set()): number[] {
  const scored = state.attempts.filter(isScored).filter(({ id }) => !without.has(id));
  const current = currentBlend(run, state).filter((id) => !without.has(id));
  const best = bestFirst(run, state, without).slice(0, WIDER);
  const former = scored
    .filter(({ outcome }) => outcome.validation?.blendWeight)
    .slice(-WIDER)
    .map(({ id }) => id);
  const averaged = new Set(scored.map((attempt) => standsFor(attempt, attempt.outcome.validation?.versusParent)));
  const wider = [...best, ...former].filter((id) => !averaged.has(id));
  // The first attempts are the quick ones, which a finish that is short of time falls back on.
  const pool = [...new Set([...current, ...scored.slice(0, 1).map(({ id }) => id), ...wider])];
  return pool.slice(0, Math.max(current.length + 2, POOL_VALUES / predictionCount(run)));
}

function bestFirst({ task }: RunData, { attempts }: RunState, without: ReadonlySet<number>): number[] {
  const ranked = attempts.filter(isScored).sort((a, b) => gain(task, b.outcome.score, a.outcome.score));
  return ranked.map(({ id }) => id).filter((id) => !without.has(id));
}

function predictionCount({ evaluation }: RunData): number {
  return evaluation.rows.length * evaluation.width;
}

/**
 * Whether the sealed score comes from one more fit of each member, on all the unsealed rows. The folds' models would
 * be out of date under --order, and their mean is steadier than the one model that is delivered.
 */
export function backtests({ sealed, evaluation: { split } }: RunData): boolean {
  return sealed.length > 0 && (split.forward || !split.single);
}

/** The seconds from choosing a blend of these attempts to having delivered it. */
export function deliverySeconds(run: RunData, costs: Cost[], cores: number): number {
  const sum = (some: Cost[], of: (cost: Cost) => number) => some.reduce((total, cost) => total + of(cost), 0);
  const together = costs.filter((cost) => cost.parallel);
  const alone = costs.filter((cost) => !cost.parallel);
  const fits = backtests(run) ? 2 - run.sealed.length / run.hostRows.length : 1;
  return (
    FIXED +
    PER_TEST_ROW * (run.dataset.test?.count ?? 0) +
    Math.max(0, ...costs.map((cost) => cost.start)) +
    Math.max(0, ...costs.map((cost) => cost.uncached ?? 0)) +
    fits * Math.max(sum(together, (cost) => cost.fit * cost.threads) / cores, ...together.map((cost) => cost.fit)) +
    fits * sum(alone, (cost) => cost.fit) +
    sum(costs, (cost) => cost.deliver)
  );
}

/** The members of the current blend for which time is kept back, heaviest first. */
function reservedFor(run: RunData, { lastScored, budget }: RunState, cores: number): Map<number, Cost> {
  const costs = new Map<number, Cost>();
  for (const { attempt, weight } of lastScored ? readRecord(run, lastScored.id).blend : []) {
    const { cost } = readRecord(run, attempt);
    const affordable = deliverySeconds(run, [...costs.values(), cost], cores) <= (LIGHT.share * budget.time) / 1000;
    if (costs.size === 0 || weight >= LIGHT.weight || affordable) costs.set(attempt, cost);
  }
  return costs;
}

export function finishSeconds(run: RunData, state: RunState, cores: number): number {
  const costs = [...reservedFor(run, state, cores).values()];
  const finish = deliverySeconds(run, costs, cores);
  const probe = costs[0] && planImportance(run, costs[0], state.budget.time / 1000);
  return finish + (probe?.seconds ?? 0) + PER_VALUE * predictionCount(run) * blendPool(run, state).length;
}

interface Allowance {
  seconds: number;
  cores: number;
  /** The attempts that need no refit, and those that may not be chosen. */
  fitted: ReadonlyMap<number, unknown>;
  without: ReadonlySet<number>;
  /** A round has failed. The finish is late then anyway, so a better model is worth a little more time. */
  retry: boolean;
}

/** The best blend that can be delivered in `seconds`, or else about as soon as the quickest attempt. */
export function blendWithin(run: RunData, state: RunState, allowance: Allowance): Blend | undefined {
  const { seconds, cores, fitted, without, retry } = allowance;
  const pool = blendPool(run, state, without);
  if (pool.length === 0) return undefined;
  const others = retry ? bestFirst(run, state, without) : [];
  const costs = new Map(
    [...pool, ...others].map((id) => [id, { ...readRecord(run, id).cost, ...(fitted.has(id) && { fit: 0 }) }]),
  );
  const price = (ids: number[]) =>
    deliverySeconds(
      run,
      ids.flatMap((id) => costs.get(id) ?? []),
      cores,
    );
  const quickest = Math.min(...pool.map((id) => price([id])));
  // No worse model is delivered to save a moment.
  const allowed = Math.max(seconds, retry ? AS_QUICK.times * quickest + AS_QUICK.plus : quickest) + 0.5;
  const inTime = (id: number) => price([id]) <= allowed;
  // The pool holds the best attempts, which may all be slow.
  let offered = [...new Set([...pool.filter(inTime), ...others.filter(inTime).slice(0, 1)])];
  const paidFor = reservedFor(run, state, cores);
  const worth = ({ attempt, weight }: Member) => weight / (price([attempt]) - price([]) + 1e-3);
  for (;;) {
    const chosen = blendAttempts(run, offered);
    const ids = chosen.members.map(({ attempt }) => attempt);
    if (price(ids) <= allowed) return chosen;
    // The heaviest stays, however slow. Those for which no time was kept back go first.
    const isPaid = ({ attempt }: Member) => Number(paidFor.has(attempt));
    const lighter = chosen.members.slice(1).sort((a, b) => isPaid(a) - isPaid(b) || worth(a) - worth(b));
    const kept = new Set(ids);
    for (const { attempt } of lighter) if (price([...kept]) > allowed) kept.delete(attempt);
    // One that was paid for may have lost its place to one that has just gone.
    offered = offered.filter((id) => kept.has(id) || (paidFor.has(id) && !ids.includes(id)));
  }
}
