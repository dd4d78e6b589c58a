import { lstat, mkdir, open, rename, rm } from "node:fs/promises";
import { join, posix } from "node:path";
import pLimit from "p-limit";
import type { HostFile } from "./host.ts";
import type { Session } from "./session.ts";

const CHUNK = 4 * 2 ** 20;
const UNSAFE = /^\.{0,2}$|[\\\0]/;
/** Windows refuses these, or takes them for a device, a stream or another name. */
const NOT_ON_WINDOWS = /[<>:"|?*\p{Cc}]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)/iu;

/** A file's first `limit` bytes in pieces, each with the whole file's size. Nothing where there is no such file. */
async function* pieces(session: Session, path: string, limit: number, signal: AbortSignal) {
  for (let offset = 0; ; ) {
    const length = Math.min(CHUNK, limit - offset);
    const { result: size, body } = await session.call<number | null>("read", { path, offset, length }, signal);
    if (size === null) return;
    yield { size, bytes: body.subarray(0, length) };
    offset += body.length;
    if (body.length === 0 || offset >= Math.min(size, limit)) return;
  }
}

export async function read(session: Session, path: string, maxBytes: number, signal: AbortSignal) {
  const parts: Buffer[] = [];
  for await (const { size, bytes } of pieces(session, path, maxBytes, signal)) {
    if (size > maxBytes) throw new RangeError(`${path} has ${size} bytes, more than the limit of ${maxBytes}.`);
    parts.push(bytes);
  }
  return parts.length ? Buffer.concat(parts) : null;
}

/** Makes the folders for a name from the host. Null if it would land outside `root`, by its name or through a link. */
async function safeTarget(root: string, name: string): Promise<string | null> {
  const parts = name.split("/");
  const unfit = (part: string) => UNSAFE.test(part) || (process.platform === "win32" && NOT_ON_WINDOWS.test(part));
  if (parts.some(unfit)) return null;
  let folder = root;
  for (const part of parts.slice(0, -1)) {
    folder = join(folder, part);
    await mkdir(folder).catch((error) => {
      if (error.code !== "EEXIST") throw error;
    });
    if (!(await lstat(folder)).isDirectory()) return null;
  }
  return join(root, name);
}

/** Files that are gone, are not regular or have an unsafe name are passed over. Each appears whole or not at all. */
export async function fetch(session: Session, folder: string, files: HostFile[], local: string, signal: AbortSignal) {
  await mkdir(local, { recursive: true });
  const copy = async ({ path, size }: HostFile) => {
    const target = await safeTarget(local, path);
    if (!target) return;
    const draft = join(target, "..", `.${crypto.randomUUID()}.part`);
    const file = await open(draft, "wx");
    try {
      let found = false;
      for await (const { bytes } of pieces(session, posix.join(folder, path), size, signal)) {
        await file.writeFile(bytes);
        found = true;
      }
      await file.close();
      if (found) await rename(draft, target);
    } finally {
      await file.close();
      await rm(draft, { force: true });
    }
  };
  const limit = pLimit(4);
  const results = await Promise.allSettled(files.map((file) => limit(copy, file)));
  for (const result of results) if (result.status === "rejected") throw result.reason;
}
