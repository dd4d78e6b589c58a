import type { RunState } from "../journal/state.ts";
import { metricOf } from "../problem/metrics/catalog.ts";
import { linkTo, type Server } from "./client.ts";
import { metricKey, ofRun } from "./records.ts";

/** The night and its attempts, best first. MLflow shows the column that it sorts by. */
export function nightLink(server: Server, experiment: string | undefined, state: RunState): string {
  return linkTo(server, experiment, {
    searchFilter: ofRun(state),
    orderByKey: `metrics.\`${metricKey(state)}\``,
    orderByAsc: String(metricOf(state.task).better === "lower"),
  });
}
