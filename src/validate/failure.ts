import prettyBytes from "pretty-bytes";
import type { HostInfo } from "../host/host.ts";
import type { Outcome } from "../journal/events.ts";
import { counted } from "../text.ts";
import type { JobResult } from "./runner.ts";

const HEAD = 600;
const TAIL = 3000;
const GPU_MEMORY =
  /CUDA (error( \d+)?: )?out of memory|OutOfMemoryError|cudaErrorMemoryAllocation|ResourceExhaustedError|RESOURCE_EXHAUSTED/;
const HOST_MEMORY = /^[\w.]*MemoryError\b|std::bad_alloc|DefaultCPUAllocator: can't allocate memory/m;

/** The start and the end of an output, short enough for a prompt. */
export function excerpt(output: string, tail = TAIL): string {
  // Where the job's folder and the packages lie on the host is of no use to the model.
  const short = output.replace(/(?<=File ")[^"\n]*\/(jobs\/[^/"\n]+|site-packages)\//g, "");
  // The first line's indent stays, since it may be a table's heading.
  const text = short.replace(/^\s*\n/, "").trimEnd();
  return text.length <= HEAD + tail ? text : `${text.slice(0, HEAD)}\n[…]\n${text.slice(-tail)}`;
}

/** The outcome of a job that did not end well, or undefined where it did. */
export function jobFailure({ end, output }: JobResult, host: HostInfo | undefined): Outcome | undefined {
  if (end.kind === "exited" && end.code === 0) return undefined;
  const facts = { seconds: end.seconds, peakMemory: end.peakMemory, output: excerpt(output) };
  if (end.kind === "cancelled") return { ...facts, status: "stopped", reason: "It was stopped before it ended." };
  if (end.kind === "timeout") {
    return { ...facts, status: "timeout", reason: `It hit the time limit after ${Math.round(end.seconds)} s.` };
  }
  const failed = (reason: string): Outcome => ({ ...facts, status: "failed", reason });
  if (end.kind === "disk") {
    const { bytes = 0, files = 0 } = end.written ?? {};
    const wrote = `${prettyBytes(bytes, { binary: true })} in ${counted(files, "file")}`;
    return failed(`It filled the disk: it wrote ${wrote}, which were deleted. Write far less, and fewer files.`);
  }
  const last = output.slice(-TAIL);
  if (GPU_MEMORY.test(last)) {
    const sizes = host?.gpus.map((gpu) => `${gpu.name} with ${prettyBytes(gpu.memory, { binary: true })}`);
    return failed(`It ran out of GPU memory. The host has ${sizes?.join(", ") || "no GPU"}.`);
  }
  if (end.kind === "memory" || HOST_MEMORY.test(last)) {
    return failed(`It ran out of memory. The host has ${prettyBytes(host?.memory ?? 0, { binary: true })}.`);
  }
  const error = last.match(/^[\w.]+(Error|Exception)\b.*/gm)?.at(-1);
  if (error) return failed(`It crashed: ${error.slice(0, 300)}`);
  return failed(end.code < 0 ? `It was killed by signal ${-end.code}.` : `It exited with code ${end.code}.`);
}
