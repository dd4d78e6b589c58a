import { createHash } from "node:crypto";

/** A number from 0 up to 1 that depends only on its arguments, so that a resumed run decides as before. */
export function chance(...parts: (string | number)[]): number {
  return createHash("sha256").update(parts.join(" ")).digest().readUInt32BE() / 2 ** 32;
}
