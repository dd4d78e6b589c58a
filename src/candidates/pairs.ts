import { type Candidate, matrixSizes, type Shape } from "./shape.ts";

const WITH_PAIRS = "\n\nfrom nightfit_lib.pairs import with_pairs\n\nwith_pairs(globals())\n";

/** The candidate, given sums and ratios of the table's numbers too. It is worth nothing where there are too few. */
export function withPairs(candidate: Candidate, shape: Shape): Candidate {
  const numbers = shape.roles.filter((role) => role === "number").length;
  const growth = 1 + Math.min(20, 2 * numbers) / (matrixSizes(shape).narrow + 20);
  const choosing = (n: number) => 0.15 + 5e-7 * Math.min(n, 2000) * Math.min(numbers, 25) ** 2;
  return {
    ...candidate,
    idea: `${candidate.idea}, on sums and ratios of columns`,
    suffix: WITH_PAIRS,
    worth: numbers >= 3 ? candidate.worth : 0,
    fit: (n) => growth * candidate.fit(n) + choosing(n),
  };
}
