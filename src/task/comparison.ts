/** A paired comparison with another attempt. A positive difference is better, whatever the metric. */
export interface Comparison {
  attempt: number;
  difference: number;
  noise: number;
  verdict: "gain" | "tie" | "loss";
}
