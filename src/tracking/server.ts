import type { Host } from "../host/host.ts";
import type { Progress } from "../progress.ts";
import { type Home, ownServer } from "./auto.ts";
import { type Server, serverAt } from "./client.ts";
import { SERVER_ENV, SERVER_REQUIREMENTS, serverArguments } from "./command.ts";

export type Target = { url: string } | { auto: true; home?: Home } | { host: Host };

/**
 * Gives a function that says where the target answers, and starts its server if it has none.
 * The user's credentials and workspace go only to the user's URL.
 */
export function locator(target: Target, progress: Progress): (signal: AbortSignal) => Promise<Server> {
  const at = ({ port }: { port: number }) => ({ url: `http://127.0.0.1:${port}` });
  if ("url" in target) return async () => serverAt(target.url);
  if ("auto" in target) return (signal) => ownServer(progress, signal, target.home).then(at);

  const argv = ["python", "-m", "mlflow", ...serverArguments("{port}")];
  const server = { name: "mlflow", requirements: SERVER_REQUIREMENTS, argv, env: SERVER_ENV };
  // One tunnel is enough: it reconnects, and restarts the server, by itself.
  let tunnel: Server | undefined;
  return async (signal) => (tunnel ??= at(await target.host.serve(server, signal)));
}
