// A night's link. An address can filter and sort MLflow's table, but only a saved view can show a score's column.
import type { RunState } from "../journal/state.ts";
import { metricOf } from "../problem/metrics/catalog.ts";
import { type Client, isFinal, linkTo, type Pairs, type Server } from "./client.ts";
import { metricKey, ofRun, parentRecord, runKey } from "./records.ts";

const [NAME, DESCRIPTION] = ["attributes.`Run Name`", "attributes.`Description`"];

const viewKey = (state: RunState): string => `nightfit-${runKey(state).replace(/[^\w-]/g, "_")}`;

/** The night and its attempts, best first. */
function search(state: RunState) {
  const orderByAsc = metricOf(state.task).better === "lower";
  return { searchFilter: ofRun(state), orderByKey: `metrics.\`${metricKey(state)}\``, orderByAsc };
}

/** Saves the night's view with the experiment, and says whether the server took it. */
export async function saveView(client: Client, experiment: string, state: RunState): Promise<boolean> {
  const scores = [search(state).orderByKey, `metrics.\`sealed_${metricKey(state)}\``];
  const view = {
    ...search(state),
    selectedColumns: [...scores, DESCRIPTION],
    columnOrder: [NAME, "runDateAndNestInfo", ...scores, DESCRIPTION, "duration"],
    columnWidths: { [NAME]: 250, [scores[1]]: 130, [DESCRIPTION]: 900 },
  };
  const saved = { name: parentRecord(state).name, createdAt: state.startedAt, state: JSON.stringify(view) };
  const tag = { key: `mlflow.sharedViewState.${viewKey(state)}`, value: JSON.stringify(saved) };
  try {
    await client.call("POST", "experiments/set-experiment-tag", { experiment_id: experiment, ...tag });
    return true;
  } catch (error) {
    if (isFinal(error)) return false;
    throw error;
  }
}

/** `saved`: the server has the night's view. Without it the scores are in the attempts' names alone. */
export function nightLink(server: Server, experiment: string | undefined, state: RunState, saved = false): string {
  const { orderByAsc, ...rest } = search(state);
  const view: Pairs = saved ? { viewStateShareKey: viewKey(state) } : { ...rest, orderByAsc: String(orderByAsc) };
  return linkTo(server, experiment, { ...view, workflowType: "machine_learning" });
}
