/** Makes a notice one of the night's troubles, which the journal keeps for the morning. */
export interface Concern {
  /** The first four last until a notice says that they are `over`, or a reset host is set up again. */
  kind: "host-away" | "host-reset" | "packages" | "mlflow" | "preempted" | "left-out" | "stopped" | "asleep";
  /** The host. */
  of?: string;
  over?: true;
  /** The milliseconds that it took, where it is told only afterwards. */
  lasted?: number;
}

/** Something was skipped, lost or cut short. */
export const LEFT_OUT: Concern = { kind: "left-out" };

/** How a part tells the person what it is doing. None of it reaches the model. */
export interface Progress {
  /** What is happening now; the next call replaces it. `share` runs from 0 to 1 and draws a bar. */
  doing(text: string, share?: number): void;
  /** A line that stays on the screen and in the log. */
  notice(text: string, concern?: Concern): void;
}
