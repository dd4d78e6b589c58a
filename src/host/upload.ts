import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { basename, join, sep } from "node:path";
import prettyBytes from "pretty-bytes";
import { errorMessage, UserFault } from "../faults.ts";
import type { Progress } from "../progress.ts";
import type { Agent } from "./agent.ts";
import { BATCH_BYTES, batches, hashFile, type LocalFile, type Needed } from "./batches.ts";
import type { Session } from "./session.ts";

const IN_FLIGHT = 4;
const MOST_ROUNDS = 4;
const PRIVATE = /^(\.env(\..*)?|\.(git|ssh|gnupg|aws|kaggle|netrc)|kaggle\.json|id_(rsa|dsa|ecdsa|ed25519)(_sk)?)$/;

/** The files at or under `local`, named from `name`. Links are followed, but not in a circle. */
export function localFiles(
  local: string,
  name: string,
  skip: (real: string, folder: boolean, as: string) => boolean = () => false,
): LocalFile[] {
  const found: LocalFile[] = [];
  const visit = (real: string, as: string, above: string[]) => {
    const info = statSync(real, { throwIfNoEntry: false });
    if (!info || above.includes(real) || (above.length && skip(real, info.isDirectory(), as))) return;
    if (info.isFile()) found.push({ local: real, file: [as, info.size, Math.floor(info.mtimeMs)] });
    if (!info.isDirectory()) return;
    const here = [...above, real];
    for (const entry of readdirSync(real, { withFileTypes: true })) {
      const path = real + sep + entry.name;
      const leads = entry.isSymbolicLink() && statSync(path, { throwIfNoEntry: false });
      visit(leads ? realpathSync.native(path) : path, as ? `${as}/${entry.name}` : entry.name, here);
    }
  };
  try {
    visit(realpathSync.native(local), name, []);
  } catch (error) {
    throw new UserFault(`Cannot read ${local}: ${errorMessage(error)}.\nCheck the path and its permissions.`);
  }
  return found;
}

const isRunFolder = (path: string) =>
  existsSync(join(path, "journal.jsonl")) &&
  ["log.jsonl", "notebook.ipynb"].some((name) => existsSync(join(path, name)));

/** The files of a run's data. That may be the working folder, so keys, runs' records and `hidden` are left out. */
export function dataFiles(local: string, hidden: string[]): LocalFile[] {
  const unsent = new Set(hidden.filter((path) => existsSync(path)).map((path) => realpathSync.native(path)));
  const skip = (real: string, folder: boolean, as: string) =>
    unsent.has(real) || [real, as].some((path) => PRIVATE.test(basename(path))) || (folder && isRunFolder(real));
  return localFiles(local, statSync(local, { throwIfNoEntry: false })?.isFile() ? basename(local) : "", skip);
}

/** False where the host refused a batch. */
async function send(
  agent: Agent,
  store: string | null,
  needed: Needed[],
  onSent: (bytes: number) => void,
  signal: AbortSignal,
): Promise<boolean> {
  const next = batches(needed);
  let going = true;
  // The senders share one queue, so pieces leave in order, and one's failure stops the rest.
  const sender = async () => {
    const buffer = Buffer.allocUnsafe(BATCH_BYTES);
    try {
      while (going) {
        const batch = next(buffer);
        if (!batch) return;
        const { body, ...args } = batch;
        if ((await agent.call<boolean>("write", { store, ...args }, signal, body)).result) onSent(body.length);
        else going = false;
      }
    } catch (error) {
      going = false;
      throw error;
    }
  };
  const results = await Promise.allSettled(Array.from({ length: IN_FLIGHT }, sender));
  for (const result of results) if (result.status === "rejected") throw result.reason;
  return going;
}

/**
 * Sends what the host lacks, to a shared data store or else the workspace. After a drop it goes on in mid-file.
 * The host checks each batch by its hash, and a resumed file as a whole, since its first part has lain on a disk.
 */
export async function upload(
  session: Session,
  { files, store, label }: { files: LocalFile[]; store: string | null; label: string },
  progress: Progress,
  signal: AbortSignal,
): Promise<void> {
  const sent = files.map(({ file }) => file);
  const wholes = new Map<number, string>();
  let total = 0;

  const round = async (agent: Agent): Promise<boolean> => {
    const plan = (await agent.call<[number, number][]>("plan", { store, sent }, signal)).result;
    for (const [index, offset] of plan) {
      if (offset === 0 || wholes.has(index)) continue;
      progress.doing(`Checking ${sent[index][0]}, to go on with it`);
      wholes.set(index, await hashFile(files[index], signal));
    }
    const needed = plan.map(([index, offset]) => {
      const { local, file } = files[index];
      return { local, file, offset, whole: offset ? wholes.get(index) : undefined };
    });
    let left = needed.reduce((sum, { file, offset }) => sum + file[1] - offset, 0);
    total = Math.max(total, left);
    const text = `${label} (${prettyBytes(total)})`;
    const onSent = (bytes: number) => {
      left -= bytes;
      progress.doing(text, total ? 1 - left / total : 1);
    };
    return send(agent, store, needed, onSent, signal);
  };

  for (let rounds = 1; !(await session.persist(round, signal)); rounds++) {
    if (rounds === MOST_ROUNDS) {
      throw new UserFault(`${label} failed: the copy came out wrong ${rounds} times.\nCheck the host's disk.`);
    }
    progress.notice(`${label}: a part did not arrive intact, and goes again.`);
  }
}
