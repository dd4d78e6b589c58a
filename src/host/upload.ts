import { closeSync, openSync, readdirSync, readSync, realpathSync, statSync } from "node:fs";
import { join, posix } from "node:path";
import prettyBytes from "pretty-bytes";
import { messageOf, UserFault } from "../faults.ts";
import type { Progress } from "../progress.ts";
import type { Session } from "./session.ts";

export interface LocalFile {
  local: string;
  /** As the host knows it: its name there, its size, and when it changed. */
  file: [string, number, number];
}

const BATCH_BYTES = 2 ** 20;
const BATCH_FILES = 500;
const IN_FLIGHT = 4;

/** The files at or under `local`, named from `name`. Links are followed, but not in a circle. */
export function localFiles(local: string, name: string, skip: (real: string) => boolean = () => false): LocalFile[] {
  const found: LocalFile[] = [];
  const visit = (path: string, as: string, above: string[]) => {
    const info = statSync(path, { throwIfNoEntry: above.length === 0 });
    if (!info) return; // a broken link
    const real = realpathSync.native(path);
    if (above.includes(real) || (above.length && skip(real))) return;
    if (info.isFile()) found.push({ local: path, file: [as, info.size, Math.floor(info.mtimeMs)] });
    if (!info.isDirectory()) return;
    for (const entry of readdirSync(path)) visit(join(path, entry), posix.join(as, entry), [...above, real]);
  };
  try {
    visit(local, name, []);
  } catch (error) {
    throw new UserFault(`Cannot read ${local}: ${messageOf(error)}.\nCheck the path and its permissions.`);
  }
  return found;
}

function readInto(buffer: Buffer, path: string, offset: number): void {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path, "r");
    if (readSync(descriptor, buffer, 0, buffer.length, offset) < buffer.length) throw new Error("it got shorter");
  } catch (error) {
    throw new UserFault(`Cannot send ${path}: ${messageOf(error)}.\nKeep it readable and unchanged during the upload.`);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** Cuts large files and packs small ones, so that each request carries about a megabyte. */
function* batches(needed: (LocalFile & { offset: number })[]) {
  let pieces: { file: LocalFile["file"]; offset: number; length: number }[] = [];
  let body = Buffer.allocUnsafe(BATCH_BYTES);
  let used = 0;
  for (let { local, file, offset } of needed) {
    do {
      const length = Math.min(file[1] - offset, BATCH_BYTES - used);
      readInto(body.subarray(used, used + length), local, offset);
      pieces.push({ file, offset, length });
      offset += length;
      used += length;
      if (used === BATCH_BYTES || pieces.length === BATCH_FILES) {
        yield { pieces, body: body.subarray(0, used) };
        [pieces, body, used] = [[], Buffer.allocUnsafe(BATCH_BYTES), 0];
      }
    } while (offset < file[1]);
  }
  if (pieces.length) yield { pieces, body: body.subarray(0, used) };
}

/** Sends what the host lacks, to a shared data store or else the workspace. After a drop it goes on in mid-file. */
export function upload(
  session: Session,
  { files, store, label }: { files: LocalFile[]; store: string | null; label: string },
  progress: Progress,
  signal: AbortSignal,
): Promise<void> {
  let total = 0;
  return session.persist(async (agent) => {
    const plan = await agent.call<[number, number][]>("plan", { store, sent: files.map(({ file }) => file) }, signal);
    const needed = plan.result.map(([index, offset]) => ({ ...files[index], offset }));
    let left = needed.reduce((sum, { file, offset }) => sum + file[1] - offset, 0);
    total = Math.max(total, left);
    const queue = batches(needed);
    // The senders share one generator, so pieces leave in order, and one's failure stops the rest.
    const sender = async () => {
      for (const { pieces, body } of queue) {
        await agent.call("write", { store, pieces }, signal, body);
        left -= body.length;
        progress.doing(`${label} (${prettyBytes(total)})`, total ? 1 - left / total : 1);
      }
    };
    const results = await Promise.allSettled(Array.from({ length: IN_FLIGHT }, sender));
    for (const result of results) if (result.status === "rejected") throw result.reason;
  }, signal);
}
