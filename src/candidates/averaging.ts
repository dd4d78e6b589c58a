// More seeds and slower learning for the members that carry the blend. A mean of seeds cannot be a lucky pick.
import { sum } from "../arrays.ts";
import { builtInRoot, getAttempt, isScored, type RunState } from "../journal/state.ts";
import { extended, givenParams } from "../validate/library.ts";
import { ending, type Family } from "./families.ts";
import type { Candidate, Shape } from "./shape.ts";

const AVERAGED = "Averaged over seeds: ";
const WEIGHTY = 0.1;
/** So many copies, within which they aim at this share of the run. */
const COPIES = { least: 3, most: 6, share: 0.04 };
/** All averaging together stays under about this share of the search. */
const MOST_TIME = 1 / 3;
const SLOWER = 0.6;

/** The families that differ from fit to fit. One with no param for a seed gets its rows in another order only. */
const CHANCY: Partial<Record<Family, { seed?: string; boosted?: true }>> = {
  lightgbm_trees: { seed: "random_state", boosted: true },
  catboost_trees: { seed: "random_state", boosted: true },
  realmlp: { seed: "seed" },
  tabm: { seed: "seed" },
  mlp: {},
  sparse_mlp: {},
  gaussian_process: {},
};

export interface Weighted {
  attempt: number;
  weight: number;
  /** The candidate that it is, or was tuned or averaged from. */
  origin: Candidate;
}

/** The present blend's members that come from these candidates. */
export function builtInMembers(state: RunState, candidates: Candidate[]): Weighted[] {
  return (state.lastScored?.outcome.validation?.blend?.members ?? []).flatMap((member) => {
    const root = builtInRoot(state, getAttempt(state, member.attempt));
    const origin = candidates.find(({ idea }) => idea === root?.idea);
    return origin ? { ...member, origin } : [];
  });
}

/** `pace` is what the schedule multiplies estimates by, and these costs are measured. */
export function averagedCandidates(state: RunState, shape: Shape, members: Weighted[], pace: number): Candidate[] {
  const seconds = (some: RunState["attempts"]) => sum(some.map(({ outcome }) => outcome?.seconds ?? 0));
  const done = state.attempts.filter(({ idea }) => idea.startsWith(AVERAGED));
  if (seconds(done) > MOST_TIME * seconds(state.attempts)) return [];
  return members.flatMap(({ attempt: id, weight, origin: { family, gpu, needs, settle } }): Candidate | [] => {
    const [attempt, chancy] = [getAttempt(state, id), CHANCY[family]];
    if (!chancy || weight < WEIGHTY || !isScored(attempt) || attempt.idea.includes(AVERAGED)) return [];
    const { params = {}, validation } = attempt.outcome;
    const folds = validation?.foldSeconds ?? [];
    const rate = chancy.boosted && params.learning_rate;
    const slower = typeof rate === "number" ? SLOWER : 1;
    const once = sum(folds) / Math.max(1, folds.length) / slower;
    const affordable = (COPIES.share * state.budget.time * Math.min(shape.cores, 5)) / 1000 / (5 * once);
    const copies = Math.max(COPIES.least, Math.min(COPIES.most, Math.floor(affordable)));
    const more = [String(copies), ...(chancy.seed ? [JSON.stringify(chancy.seed)] : [])];
    return {
      ...{ family, gpu, needs, rows: shape.rows, settle: settle / copies },
      idea: `${AVERAGED}#${id}, ${attempt.idea}`,
      again: {
        move: { kind: "improve", parent: id },
        script: extended(attempt.script, ending("averaging.averaged", ...more)),
        given: givenParams(attempt),
        averages: true,
      },
      params: typeof rate === "number" ? { learning_rate: slower * rate } : {},
      worth: 2 * weight,
      fit: () => (copies * once) / pace,
    };
  });
}
