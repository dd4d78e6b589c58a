/** How a part tells the person what it is doing. None of it reaches the model. */
export interface Progress {
  /** What is happening now; the next call replaces it. `share` runs from 0 to 1 and draws a bar. */
  doing(text: string, share?: number): void;
  /** A line that stays on the screen and in the log. */
  notice(text: string): void;
}
