import { readFileSync } from "node:fs";
import { PassThrough, Writable } from "node:stream";
import { setImmediate } from "node:timers/promises";
import type { CommandHandle, Sandbox } from "@e2b/code-interpreter";
import { quote } from "shell-quote";
import { shipped } from "../../paths.ts";
import type { Program } from "../transport.ts";
import { linkDown } from "./lease.ts";

const READY = "nightfit-relay-ready";
/** As in relay.py. */
const BEAT_MS = 10_000;
const [BYTES, FILE, END] = [0, 1, 2];
const SILENT_BEATS = 4;
const NOTHING = Buffer.alloc(0);
const MOST_INLINE = 2 ** 15;
const MOST_AT_ONCE = 4 * 2 ** 20;

export interface Relayed extends Program {
  /** Settles once the program has started, or the port has answered. */
  ready: Promise<true>;
  cut(): void;
}

/** Reads relay.py's lines, passing over what a login shell prints before them. */
function decoder(stdout: Writable, onReady: () => void): (text: string) => void {
  let rest = "";
  let ready = false;
  return (text) => {
    const lines = text.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    for (const line of lines) {
      if (ready) stdout.write(Buffer.from(line, "base64"));
      else if (line === READY) {
        ready = true;
        onReady();
      }
    }
  };
}

/** Sends one request at a time, since E2B keeps no order among them. */
function sender(sandbox: Sandbox, handle: CommandHandle, isOver: () => boolean, cut: () => void): Writable {
  const send = (kind: number, bytes: Buffer) => {
    const head = Buffer.alloc(5, kind);
    head.writeUInt32BE(bytes.length, 1);
    return handle.sendStdin(Buffer.concat([head, bytes]));
  };
  // The SDK encodes stdin a character at a time, but sends a file as it is.
  const sendPiece = async (piece: Buffer<ArrayBuffer>) => {
    if (piece.length <= MOST_INLINE) return send(BYTES, piece);
    const name = `~/.nightfit-${crypto.randomUUID()}`;
    const { path } = await sandbox.files.write(name, new Blob([piece]), { useOctetStream: true });
    return send(FILE, Buffer.from(path));
  };
  // A request that failed may have arrived all the same. Where the process is gone, its exit code is on the way.
  const failed = (error: Error) => (error.name === "NotFoundError" ? undefined : cut());
  return new Writable({
    async writev(chunks, done) {
      const bytes = Buffer.concat(chunks.map(({ chunk }) => chunk));
      for (let at = 0; !isOver() && (at === 0 || at < bytes.length); at += MOST_AT_ONCE) {
        await sendPiece(bytes.subarray(at, at + MOST_AT_ONCE)).catch(failed);
      }
      done();
    },
    async final(done) {
      if (!isOver()) await send(END, NOTHING).catch(failed);
      done();
    },
  });
}

/** Runs relay.py with these arguments, which makes a byte stream of the SDK's commands. */
export async function relay(sandbox: Sandbox, python: string, words: string[], closing: AbortSignal): Promise<Relayed> {
  const [stdout, stderr] = [new PassThrough(), new PassThrough()];
  let decode = (_: string) => {};
  const ready = new Promise<true>((resolve) => {
    decode = decoder(stdout, () => resolve(true));
  });
  let command: CommandHandle | undefined;
  let silent = 0;
  // Quoting would keep the shell from expanding a tilde.
  const [interpreter, ...rest] = [python, ...words].map((word) => quote([word.replace(/^~\//, "./")]));
  const starting = sandbox.commands.run(`cd && exec ${interpreter} -I -c "$NIGHTFIT_RELAY" ${rest.join(" ")}`, {
    envs: { NIGHTFIT_RELAY: readFileSync(shipped("src/python/host/relay.py"), "utf8") },
    background: true,
    stdin: true,
    timeoutMs: 0,
    onStdout(text) {
      silent = 0;
      // The SDK keeps all of a command's output, here a whole night's, and has no option against that.
      if (command) Object.assign(command, { _stdout: "" });
      decode(text);
    },
    onStderr: (text) => void stderr.write(text),
  });
  const handle = await starting.catch((error) => {
    throw linkDown(error);
  });
  command = handle;

  let over = false;
  const cut = () => {
    if (over) return;
    over = true;
    handle.disconnect();
    handle.kill().catch(() => {}); // Else it ends for want of beats.
  };
  const stdin = sender(sandbox, handle, () => over, cut);

  const beat = setInterval(() => {
    if (++silent > SILENT_BEATS) cut();
    else if (stdin.writable) stdin.write(NOTHING);
  }, BEAT_MS).unref();
  closing.addEventListener("abort", cut);
  if (closing.aborted) cut();
  const finish = async () => {
    over = true;
    clearInterval(beat);
    closing.removeEventListener("abort", cut);
    stdout.end();
    stderr.end();
    await setImmediate(); // Its last words are read first.
    // E2B gives -1 for a process that was killed.
    return handle.exitCode === undefined || handle.exitCode < 0 ? null : handle.exitCode;
  };
  return { stdin, stdout, stderr, ready, cut, ended: handle.wait().then(finish, finish) };
}
