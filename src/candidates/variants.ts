// Candidates that are another one inside a wrapper from nightfit_lib.
import { type Candidate, matrixSizes, type Shape } from "./shape.ts";

const countOf = ({ roles }: Shape, role: Shape["roles"][number]) => roles.filter((one) => one === role).length;

function choosingPairs(rows: number, shape: Shape): number {
  return 0.15 + 5e-7 * Math.min(rows, 2000) * Math.min(countOf(shape, "number"), 25) ** 2;
}

/** The candidate, given sums and ratios of the table's numbers too. It is worth nothing where there are too few. */
export function withPairs(candidate: Candidate, shape: Shape): Candidate {
  const numbers = countOf(shape, "number");
  const growth = 1 + Math.min(20, 2 * numbers) / (matrixSizes(shape).narrow + 20);
  return {
    ...candidate,
    idea: `${candidate.idea}, on sums and ratios of columns`,
    endings: ["pairs.with_pairs"],
    worth: numbers >= 3 ? candidate.worth : 0,
    fit: (n) => growth * candidate.fit(n) + choosingPairs(n, shape),
  };
}

/** The candidate, given pairs of numbers, and counts and means within categories and their crosses. */
export function withGenerated(candidate: Candidate, shape: Shape): Candidate {
  const columns = countOf(shape, "number") + countOf(shape, "category");
  const { narrow, outputs } = matrixSizes(shape);
  const growth = 1 + Math.min(70, 8 * columns) / (narrow + 20);
  return {
    ...candidate,
    idea: `${candidate.idea}, on generated features`,
    endings: ["generated.with_generated"],
    worth: columns >= 2 ? candidate.worth : 0,
    rows: candidate.rows / growth,
    fit: (n) =>
      growth * candidate.fit(n) + choosingPairs(n, shape) + 0.1 + 2e-4 * Math.min(n, 2000) * outputs ** 0.5 + 2e-5 * n,
  };
}

/** A candidate for a number, fitted five times to learn classes that are numbers. */
export function inOrder(candidate: Candidate): Candidate {
  return {
    ...candidate,
    idea: `${candidate.idea}, with the classes in order`,
    endings: ["ordered.in_order"],
    fit: (n) => 5 * candidate.fit(0.8 * n),
    settle: candidate.settle / 4,
  };
}
