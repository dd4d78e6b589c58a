import { Readable } from "node:stream";
import { errorMessage, UserFault } from "../faults.ts";
import { Client, linkTo, Refusal, type Server, serverAt } from "./client.ts";

const PROBE = Buffer.from("Written by nightfit doctor.\n");

/** Writes a run with a metric and a file, deletes it, and returns the experiment's link. Throws a UserFault. */
export async function checkMlflow(at: string | Server, experiment: string, signal: AbortSignal): Promise<string> {
  const server = typeof at === "string" ? serverAt(at) : at;
  const client = new Client(server, signal);
  let storing = false;
  try {
    const id = await client.experiment(experiment);
    const run = await client.create(id, "doctor", Date.now(), {});
    try {
      await client.log(run, { metrics: [{ key: "check", value: 1, timestamp: Date.now(), step: 0 }] });
      storing = true;
      await client.upload(run, { name: "check.txt", size: PROBE.length, open: () => Readable.from([PROBE]) });
    } finally {
      // A user who may write need not be allowed to delete, so the run is ended first.
      await client
        .update(run, "FINISHED", Date.now())
        .then(() => client.change(run, "delete"))
        .catch(() => {});
    }
    return linkTo(server, id);
  } catch (error) {
    signal.throwIfAborted();
    const what = storing ? "store a file in" : "write to";
    throw new UserFault(`Cannot ${what} MLflow at ${server.url}: ${errorMessage(error)}\n${fixFor(error, storing)}`);
  }
}

function fixFor(error: unknown, storing: boolean): string {
  if (!(error instanceof Refusal)) return "Start the server or correct the address, or use --mlflow auto.";
  if (/host header/i.test(error.message)) return "Add this host name to the server's --allowed-hosts.";
  if (/workspace/i.test(error.message)) return "Set MLFLOW_WORKSPACE to a workspace of that server, or unset it.";
  if (error.status === 401 || error.status === 403) {
    return "Set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN, for a user who may write.";
  }
  if (storing)
    return "Start the server with an --artifacts-destination that it can write to, and use a new experiment.";
  return error.code ? "See the server's log." : "Give the address of the tracking server itself, with no page's path.";
}
