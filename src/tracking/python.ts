import { randomUUID } from "node:crypto";
import { createHost } from "../host/create.ts";
import type { Progress } from "../progress.ts";
import { SERVER_REQUIREMENTS } from "./command.ts";

const WHERE = 'import sys\nopen("python.txt", "w", encoding="utf-8").write(sys.executable)\n';

/**
 * A Python on this machine that has MLflow. The local host makes the environment: an overlay on NIGHTFIT_PYTHON,
 * which installs nothing if that has MLflow, or else a whole one.
 */
export async function mlflowPython(progress: Progress, signal: AbortSignal): Promise<string> {
  const host = createHost(
    "local",
    { kind: "local", sandbox: false, pricePerHour: 0 },
    // The status line belongs to the loop.
    {
      run: "mlflow",
      environment: "mlflow",
      hidden: [],
      progress: { doing() {}, notice: (text) => progress.notice(text) },
    },
  );
  try {
    await host.connect(signal);
    await host.prepare(SERVER_REQUIREMENTS, signal);
    const id = randomUUID();
    await host.start({ id, files: { "where.py": WHERE }, argv: ["where.py"], seconds: 120 }, signal);
    await host.follow(id, 0, () => {}, signal);
    const python = await host.read(`jobs/${id}/python.txt`, 10_000, signal);
    await host.remove([`jobs/${id}`], signal);
    if (!python) throw new Error("the Python of its environment does not run");
    return python.toString();
  } finally {
    await host.close();
  }
}
