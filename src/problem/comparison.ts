/** A paired comparison with another attempt. A positive difference is better, whatever the metric. */
export interface Comparison {
  attempt: number;
  difference: number;
  noise: number;
  verdict: "gain" | "tie" | "loss";
}

/** The largest difference that is still a tie: two standard errors. The search, the chat and the reports all use it. */
export function margin({ noise }: Pick<Comparison, "noise">): number {
  return 2 * noise;
}
