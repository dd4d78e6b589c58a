import { exec } from "node:child_process";
import { promisify } from "node:util";
import { withoutKeys } from "../secrets.ts";

export type Notify = string | { command: string };

const PATIENCE = 15_000;

/** Tells the person, through a webhook or a command of theirs. */
export async function notify(to: Notify, text: string): Promise<void> {
  if (typeof to !== "string") {
    const env = { ...withoutKeys(to.command), NIGHTFIT_MESSAGE: text };
    const sent = promisify(exec)(to.command, { env, timeout: PATIENCE });
    sent.child.stdin?.on("error", () => {}).end(`${text}\n`);
    await sent;
    return;
  }
  const { request } = await import("undici");
  // One request suits all three: Slack reads `text`, Discord `content`, and ntfy the field that the headers name.
  const { statusCode, body } = await request(to, {
    method: "POST",
    headers: { "content-type": "application/json", "x-template": "yes", "x-message": "{{.content}}" },
    body: JSON.stringify({
      text: text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;"),
      content: text.slice(0, 2000),
      allowed_mentions: { parse: [] },
    }),
    signal: AbortSignal.timeout(PATIENCE),
  });
  await body.dump();
  if (statusCode >= 300) throw new Error(`the webhook answered ${statusCode}`);
}
