import { createHash } from "node:crypto";
import { closeSync, createReadStream, openSync, readSync } from "node:fs";
import { errorMessage, UserFault } from "../faults.ts";

export interface LocalFile {
  local: string;
  /** As the host knows it: its name there, its size, and when it changed. */
  file: [string, number, number];
}

/** A file that is to be sent from `offset`. One that is resumed has the hash of all of it. */
export type Needed = LocalFile & { offset: number; whole?: string };

type Piece = [...LocalFile["file"], offset: number, length: number, whole: string | null];

export const BATCH_BYTES = 2 ** 20;
const BATCH_FILES = 500;
/** It guards against damage, not forgery, and takes half the time of SHA-256 on a CPU with no instructions for either. */
const HASH = "sha1";

function unreadable(path: string, error: unknown): UserFault {
  return new UserFault(
    `Cannot send ${path}: ${errorMessage(error)}.\nKeep it readable and unchanged during the upload.`,
  );
}

function readInto(buffer: Buffer, path: string, offset: number): void {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path, "r");
    if (readSync(descriptor, buffer, 0, buffer.length, offset) < buffer.length) throw new Error("it got shorter");
  } catch (error) {
    throw unreadable(path, error);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

export async function hashFile({ local, file }: LocalFile, signal: AbortSignal): Promise<string> {
  const hash = createHash(HASH);
  try {
    const stream = createReadStream(local, { end: file[1] - 1, highWaterMark: BATCH_BYTES, signal });
    for await (const chunk of stream) hash.update(chunk);
  } catch (error) {
    signal.throwIfAborted();
    throw unreadable(local, error);
  }
  return hash.digest("hex");
}

/** Cuts large files and packs small ones. Each call fills the buffer with the next batch, or gives nothing at the end. */
export function batches(needed: Needed[]) {
  let index = 0;
  let sent = 0;
  return (buffer: Buffer) => {
    const pieces: Piece[] = [];
    let used = 0;
    while (index < needed.length && used < buffer.length && pieces.length < BATCH_FILES) {
      const { local, file, offset, whole } = needed[index];
      const from = offset + sent;
      const length = Math.min(file[1] - from, buffer.length - used);
      readInto(buffer.subarray(used, used + length), local, from);
      pieces.push([...file, from, length, whole ?? null]);
      used += length;
      sent += length;
      if (from + length === file[1]) [index, sent] = [index + 1, 0];
    }
    const body = buffer.subarray(0, used);
    return pieces.length ? { pieces, body, hashed: createHash(HASH).update(body).digest("hex") } : undefined;
  };
}
