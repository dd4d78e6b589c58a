import { existsSync } from "node:fs";
import type { RunState } from "../journal/state.ts";
import { stored } from "../paths.ts";
import type { Progress } from "../progress.ts";
import { listens, ownServer } from "./auto.ts";
import { linkTo } from "./client.ts";
import { fetchedStore } from "./home.ts";
import { readNote } from "./note.ts";

/**
 * The run's MLflow link, or undefined where it has none. Starts the server of a store on this machine where needed,
 * which takes some seconds, and throws if that fails. The server of a store that came home ends with this process.
 */
export async function findDashboard(
  state: Pick<RunState, "wiring">,
  folder: string,
  progress: Progress,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { mlflow } = state.wiring;
  const { url, workspace, experiment } = readNote(folder);
  if (mlflow === "off") return undefined;
  if (mlflow !== "auto" && mlflow !== "host")
    return url && mlflow.startsWith(url) ? linkTo({ url, workspace }, experiment) : mlflow;
  // The tunnel of a night that is still running.
  if (mlflow === "host" && url && (await listens(Number(new URL(url).port)))) return linkTo({ url }, experiment);

  const home = mlflow === "host" ? fetchedStore(folder) : undefined;
  if (mlflow === "host" ? !home : !existsSync(stored("mlflow"))) return undefined;
  progress.doing("Starting MLflow");
  const { port } = await ownServer(progress, signal, home);
  return linkTo({ url: `http://127.0.0.1:${port}` }, home?.experiment ?? experiment);
}
