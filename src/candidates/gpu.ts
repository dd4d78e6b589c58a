import type { HostInfo } from "../host/host.ts";
import type { RunState } from "../journal/state.ts";
import { type Candidate, matrixSizes, type Shape, secondsFor } from "./shape.ts";

/** The most numbers in the matrix of the one fold that runs at a time. */
const CELLS = 2e8;
/** The seconds that a process takes to start using the GPU. */
const START = 3;

/** Whether some host has a GPU, with no build of this package that is known to fail on it. */
export function gpuServes({ hosts }: RunState, name: string): boolean {
  const serves = ({ gpus, cuda }: HostInfo) => gpus.length > 0 && cuda?.[name] !== false;
  return [...hosts.values()].some(({ info }) => serves(info));
}

/** Those that should end sooner than their rival among the `plain` ones does on the CPU. */
export function gpuCandidates(state: RunState, shape: Shape, plain: Candidate[]): Candidate[] {
  const { narrow, oneHot, outputs, prepare, tabular } = matrixSizes(shape);
  const trees = (effort: number) => ({
    rows: CELLS / (oneHot + 4 * outputs),
    fit: (n: number) => START + prepare(n) + effort * outputs ** 0.8 * (0.5 + 4e-8 * n * (narrow + 20)),
    settle: 1.5,
  });
  const catboost = (depth: number, worth: number, effort: number) => ({
    ...trees(effort),
    family: "catboost_gpu" as const,
    idea: `CatBoost on the GPU, of depth ${depth}`,
    params: depth > 6 ? { depth, power: 0.5 } : {},
    worth,
    replaces: `CatBoost, of depth ${depth}`,
  });
  const all: Candidate[] = [
    { ...trees(2), family: "xgboost_gpu", idea: "XGBoost on the GPU", params: {}, worth: 3, needs: "xgboost" },
    catboost(6, 1.2, 1),
    catboost(8, 0.8, 1.5),
  ];
  return all
    .map((candidate) => ({ ...candidate, gpu: true, worth: candidate.worth * tabular }))
    .filter((candidate) => {
      const rival = plain.find(({ idea }) => idea === (candidate.replaces ?? "LightGBM, deep"));
      if (!rival || !gpuServes(state, candidate.needs ?? "catboost")) return false;
      // A rival that must make do with half of the rows is no match, however quick.
      if (Math.min(shape.rows, candidate.rows) >= 2 * rival.rows) return true;
      const rows = Math.min(shape.rows, rival.rows);
      return secondsFor(candidate, rows, shape) < secondsFor(rival, rows, shape);
    });
}
