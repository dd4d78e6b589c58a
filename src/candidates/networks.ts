import type { RunState } from "../journal/state.ts";
import { gpuServes } from "./gpu.ts";
import { type Candidate, DENSE_CELLS, matrixSizes, type Shape } from "./shape.ts";

/** The most numbers in the matrix of a fold on the GPU, where all five may be at once. */
const GPU_CELLS = 1e8;

/** RealMLP and TabM: small ones in NumPy on any host, and full-sized ones where torch has a GPU. */
export function networkCandidates(state: RunState, shape: Shape): Candidate[] {
  const { narrow, oneHot, outputs, prepare, tabular } = matrixSizes(shape);
  const onCpu = (family: "realmlp" | "tabm", idea: string, worth: number, effort: number) => ({
    family,
    idea,
    params: { gpu: false },
    worth: worth * tabular,
    rows: Math.min(200_000, DENSE_CELLS / (oneHot + outputs)),
    fit: (n: number) => prepare(n) + effort * 3.5e-4 * n ** 0.6 * (20 + narrow + outputs / 2),
    settle: 1.5,
  });
  const cpu: Candidate[] = [onCpu("realmlp", "RealMLP", 2, 1), onCpu("tabm", "TabM", 1, 1.3)];
  if (!gpuServes(state, "torch")) return cpu;
  const gpu = cpu.map((one) => ({
    ...one,
    idea: `${one.idea} on the GPU`,
    params: {},
    worth: 2 * one.worth,
    rows: GPU_CELLS / (oneHot + outputs),
    fit: (n: number) => 1 + prepare(n) + 0.02 * n ** 0.5,
    gpu: true,
    needs: "torch" as const,
    replaces: one.idea,
  }));
  return [...cpu, ...gpu];
}
