import { createHost } from "../host/create.ts";
import { runToEnd } from "../host/run-to-end.ts";
import type { Progress } from "../progress.ts";
import { SERVER_REQUIREMENTS } from "./command.ts";

const WHERE = "import sys\nprint(sys.executable)\n";

/**
 * A Python on this machine that has MLflow. The local host makes the environment: an overlay on NIGHTFIT_PYTHON,
 * which installs nothing if that has MLflow, or else a whole one.
 */
export async function mlflowPython(progress: Progress, signal: AbortSignal, version?: string): Promise<string> {
  const host = createHost(
    "local",
    { kind: "local", sandbox: false, pricePerHour: 0 },
    // The status line belongs to the loop.
    {
      run: "mlflow",
      environment: version ? `mlflow-${version}` : "mlflow",
      hidden: [],
      progress: { doing() {}, notice: (text) => progress.notice(text) },
    },
  );
  try {
    await host.connect(signal);
    await host.prepare(version ? [`mlflow==${version}`] : SERVER_REQUIREMENTS, signal);
    const { code, output } = await runToEnd(host, WHERE, [], signal);
    if (code !== 0) throw new Error("the Python of its environment does not run");
    return output.trimEnd().split("\n").at(-1) ?? "";
  } finally {
    await host.close();
  }
}
