import { randomUUID } from "node:crypto";
import type { Host } from "./host.ts";

/** Runs a short program of nightfit's own on the host, and leaves nothing of it there. */
export async function runToEnd(
  host: Host,
  script: string,
  args: string[],
  signal: AbortSignal,
): Promise<{ code: number; output: string }> {
  const id = `errand-${randomUUID()}`;
  await host.start({ id, files: { "errand.py": script }, argv: ["errand.py", ...args], seconds: 120 }, signal);
  const chunks: Buffer[] = [];
  const { code } = await host.follow(id, 0, (chunk) => chunks.push(chunk), signal);
  await host.remove([`jobs/${id}`], signal);
  return { code, output: Buffer.concat(chunks).toString() };
}
