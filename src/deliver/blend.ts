import { isScored, type RunState } from "../journal/state.ts";
import { gain } from "../problem/metric.ts";
import type { Layout } from "../validate/layout.ts";
import { type Blend, blendAttempts, type Cost, currentBlend, readRecord } from "../validate/records.ts";
import { planImportance } from "./importance.ts";

export type { Blend };

/** Beside the current blend, the finish looks at this many of the best attempts, and as many former members. */
const WIDER = 12;
/** The most predictions that the finish's pool holds in memory, where the current blend is not larger. */
const POOL_VALUES = 40e6;
/** Seconds that any finish takes: a job's start, its files, the interval. */
const FIXED = 0.45;
/** Seconds for each out-of-fold prediction that is offered to the blend, and for each test row written. */
const PER_VALUE = 1e-6;
const PER_TEST_ROW = 3e-6;

/** The attempts that the finish chooses from. */
export function blendPool(layout: Layout, state: RunState, without: ReadonlySet<number> = new Set()): number[] {
  const scored = state.attempts.filter(isScored).filter(({ id }) => !without.has(id));
  const current = currentBlend(layout, state).filter((id) => !without.has(id));
  const best = scored.toSorted((a, b) => gain(layout.task.metric, b.outcome.score, a.outcome.score)).slice(0, WIDER);
  const former = scored.filter(({ outcome }) => outcome.validation?.blendWeight).slice(-WIDER);
  // The first attempts are the quick ones, which a finish that is short of time falls back on.
  const pool = [...new Set([...current, ...[...scored.slice(0, 1), ...best, ...former].map(({ id }) => id)])];
  return pool.slice(0, Math.max(current.length + 2, POOL_VALUES / predictionCount(layout)));
}

function predictionCount({ evaluation }: Layout): number {
  return evaluation.rows.length * evaluation.width;
}

/**
 * Whether the sealed score comes from one more fit of each member, on all the unsealed rows. The folds' models would
 * be out of date under --order, and their mean is steadier than the one model that is delivered.
 */
export function backtests({ sealed, evaluation: { split } }: Layout): boolean {
  return sealed.length > 0 && (split.forward || !split.single);
}

/** The seconds from choosing a blend of these attempts to having delivered it. */
export function deliverySeconds(layout: Layout, costs: Cost[], cores: number): number {
  const sum = (some: Cost[], of: (cost: Cost) => number) => some.reduce((total, cost) => total + of(cost), 0);
  const together = costs.filter((cost) => cost.parallel);
  const alone = costs.filter((cost) => !cost.parallel);
  const fits = backtests(layout) ? 2 - layout.sealed.length / layout.hostRows.length : 1;
  return (
    FIXED +
    PER_TEST_ROW * (layout.dataset.test?.count ?? 0) +
    Math.max(0, ...costs.map((cost) => cost.start)) +
    Math.max(0, ...costs.map((cost) => cost.uncached ?? 0)) +
    fits * Math.max(sum(together, (cost) => cost.fit * cost.threads) / cores, ...together.map((cost) => cost.fit)) +
    fits * sum(alone, (cost) => cost.fit) +
    sum(costs, (cost) => cost.deliver)
  );
}

export function finishSeconds(layout: Layout, state: RunState, cores: number): number {
  const costs = currentBlend(layout, state).map((attempt) => readRecord(layout, attempt).cost);
  const finish = deliverySeconds(layout, costs, cores);
  const probe = costs[0] && planImportance(layout, costs[0], state.budget.time / 1000);
  return finish + (probe?.seconds ?? 0) + PER_VALUE * predictionCount(layout) * blendPool(layout, state).length;
}

/** The best blend of `pool` that can be delivered in `seconds`, or else the quickest. `fitted` need no refit. */
export function blendWithin(
  layout: Layout,
  pool: number[],
  { seconds, cores, fitted }: { seconds: number; cores: number; fitted: ReadonlyMap<number, unknown> },
): Blend {
  const costs = new Map(pool.map((id) => [id, { ...readRecord(layout, id).cost, ...(fitted.has(id) && { fit: 0 }) }]));
  const price = (ids: number[]) =>
    deliverySeconds(
      layout,
      ids.flatMap((id) => costs.get(id) ?? []),
      cores,
    );
  // No worse model is delivered to save a moment.
  const allowed = Math.max(seconds, Math.min(...pool.map((id) => price([id])))) + 0.5;
  let chosen = blendAttempts(
    layout,
    pool.filter((id) => price([id]) <= allowed),
  );
  const memberIds = ({ members }: Blend) => members.map((member) => member.attempt);
  while (price(memberIds(chosen)) > allowed) {
    const worth = chosen.members.map(({ attempt, weight }) => weight / (price([attempt]) - price([]) + 1e-3));
    // The heaviest stays, however slow.
    chosen = blendAttempts(layout, memberIds(chosen).toSpliced(worth.indexOf(Math.min(...worth.slice(1)), 1), 1));
  }
  return chosen;
}
