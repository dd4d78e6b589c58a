import { quoted } from "../data/table/words.ts";

/** How a run's rows are split, decided once. It names columns and holds no cell, so the chat may be told all of it. */
export interface SplitChoice {
  kind: "random" | "group" | "time" | "forecast";
  /** The time's columns, then any group's or the series'. */
  columns: string[];
  /** A clause, without a capital or a full stop. */
  why: string;
}

/** The recorded choice, or else the split that the options ask for. */
export function runSplit({
  split,
  order,
  group,
}: {
  split?: SplitChoice;
  order?: string;
  group?: string;
}): SplitChoice {
  if (split) return split;
  const columns = [order, group].filter((name) => name !== undefined);
  if (columns.length === 0) return { kind: "random", columns, why: "neither --order nor --group was given" };
  if (order === undefined) return { kind: "group", columns, why: "--group asks for it" };
  return { kind: "time", columns, why: group === undefined ? "--order asks for it" : "--order and --group ask for it" };
}

export function describeSplit({ kind, columns, why }: SplitChoice): string {
  const names = columns.map((name) => quoted(name, Infinity)).join(", ");
  const how = {
    random: "at random",
    group: `by group (${names}), so scores are for new groups`,
    time: `by time (${names}), so scores are for later rows`,
    forecast: `into backtests (${names}), so scores are for forecasts`,
  }[kind];
  return `Split ${how}: ${why}.`;
}
