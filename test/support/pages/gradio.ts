import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { sparePort } from "../../../src/tracking/port.ts";
import { PYTHON, ROOT, waitFor } from "../plain.ts";

/** A real Gradio ChatInterface whose replies come from the model at `modelUrl`. It has no conversation addresses. */
export async function startGradio(modelUrl) {
  const port = await sparePort();
  const env = { ...process.env, GRADIO_ANALYTICS_ENABLED: "False", HF_HUB_OFFLINE: "1", no_proxy: "127.0.0.1" };
  const child = spawn(PYTHON, [join(ROOT, "test/support/pages/gradio_page.py"), modelUrl, String(port)], { env });
  const ended = once(child, "exit");
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (chunk) => {
      output = (output + chunk).slice(-10_000);
    });
  }
  await waitFor(() => {
    if (child.exitCode !== null) throw new Error(`Gradio did not start:\n${output}`);
    return /^ready$/m.test(output);
  }, "Gradio");
  return {
    url: `http://127.0.0.1:${port}/`,
    selectors: { composer: 'textarea[data-testid="textbox"]', reply: '[data-testid="bot"]', busy: ".stop-button" },
    async stop() {
      child.kill("SIGKILL");
      await ended;
    },
  };
}
