import { closeSync, mkdirSync, openSync } from "node:fs";
import { tryLock } from "fs-native-extensions";
import { runFiles } from "./run-folder.ts";

/**
 * A descriptor that holds the folder until it is closed, or undefined where another does. The system keeps this lock,
 * so it ends with the process however that ends, and outlasts a suspend.
 */
export function lockFolder(folder: string): number | undefined {
  mkdirSync(folder, { recursive: true });
  // Windows locks no file that is open for appending only.
  const lock = openSync(runFiles(folder).lock, "a+");
  if (tryLock(lock)) return lock;
  closeSync(lock);
  return undefined;
}
