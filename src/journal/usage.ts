import type { Usage } from "../chat/chat.ts";
import type { Attempt, RunState, Turn } from "./state.ts";

/** The sum over these turns, or undefined where no chat reported any. One unknown price makes the cost unknown. */
export function totalUsage(turns: Turn[]): Usage | undefined {
  const all = turns.flatMap((turn) => turn.reply?.usage ?? []);
  if (all.length === 0) return undefined;
  const total = (key: keyof Usage): number => all.reduce((sum, one) => sum + (one[key] ?? 0), 0);
  const usd = all.some((one) => one.usd === null) ? null : total("usd");
  return { input: total("input"), cached: total("cached"), output: total("output"), usd };
}

/** An attempt's cost includes its plan, and the replies before it that held no script. */
export function usageFor({ turns }: RunState, { turn }: Attempt): Usage | undefined {
  if (turn === undefined) return undefined;
  let first = turn;
  while (first > 1 && turns[first - 2]?.reply?.reading.kind !== "script") first--;
  return totalUsage(turns.slice(first - 1, turn));
}
