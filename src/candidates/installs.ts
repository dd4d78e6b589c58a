import { requirementName } from "../host/requirements.ts";
import { elapsed, isScored, messagesSent, type RunState } from "../journal/state.ts";

/** The packages that only some candidates need, with about the seconds that installing each takes. */
const HEAVY = {
  torch: { least: "2.0", seconds: 0, torch: true },
  timm: { least: "1.0.3", seconds: 20, torch: true },
  "sentence-transformers": { least: "3.0", seconds: 20, torch: true },
  "chronos-forecasting": { least: "2.0", seconds: 20, torch: true },
  xgboost: { least: "2.0", seconds: 20, torch: false },
};
const TORCH_SECONDS = 100;
/** The rest of the run must be this many times an install, and this many times the filling of the cache. */
const REPAID = { install: 4, encoding: 3 };

export type Heavy = keyof typeof HEAVY;

export function pipRequirement(name: Heavy): string {
  return `${name}>=${HEAVY[name].least}`;
}

export function installSeconds({ host, attempts }: RunState, name: Heavy | undefined): number {
  if (!name) return 0;
  const added = attempts.flatMap((attempt) => (isScored(attempt) && attempt.install) || []).map(requirementName);
  const has = (name: string) => added.includes(name) || host?.packages[name] !== undefined;
  if (has(name)) return 0;
  const hasTorch = Object.entries(HEAVY).some(([other, { torch }]) => torch && has(other));
  return HEAVY[name].seconds + (HEAVY[name].torch && !hasTorch ? TORCH_SECONDS : 0);
}

/** Whether the run looks long enough for what the candidate costs only once. */
export function isRepaid(state: RunState, { needs, encoding = 0 }: { needs?: Heavy; encoding?: number }): boolean {
  if (!needs) return true;
  const { time, iterations = Infinity, messages = Infinity } = state.budget;
  const left = (time - elapsed(state)) / 1000;
  const atThisPace = (most: number, used: number) => ((most - used) * (1 + elapsed(state))) / Math.max(1, used) / 1000;
  const expected = Math.min(left, atThisPace(iterations, state.iterations), atThisPace(messages, messagesSent(state)));
  const install = installSeconds(state, needs);
  return (install === 0 || REPAID.install * install <= expected) && REPAID.encoding * encoding <= left;
}
