import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import type { Duplex, Readable, Writable } from "node:stream";

/** The host cannot be reached, or the connection broke: the world's fault. `fix` is for when it never worked. */
export class LinkDown extends Error {
  constructor(
    message: string,
    readonly fix = "Check the address, and that the host is up.",
    /** The host answered and refused the login. */
    readonly refused = false,
  ) {
    super(message);
  }
}

export interface Program {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** The exit code; null where it was killed or the link broke. */
  ended: Promise<number | null>;
}

/** One connection to a machine. */
export interface Link {
  run(argv: string[]): Promise<Program>;
  /** Connects to a port on the machine's loopback. */
  dial(port: number): Promise<Duplex>;
  close(): void;
}

/** A way to reach a machine. Throws LinkDown or a UserFault. */
export type Transport = (signal: AbortSignal) => Promise<Link>;

const NOT_FOUND = 127;

/** The link to this machine. */
const localLink: Link = {
  async run([command = "", ...args]) {
    // In a session of its own, where Ctrl-C does not reach it. The agent exits when its stdin closes.
    const child = spawn(command, args, { detached: true });
    const ended = new Promise<number | null>((resolve) => {
      child.on("error", () => resolve(NOT_FOUND)).on("close", resolve);
    });
    return { stdin: child.stdin, stdout: child.stdout, stderr: child.stderr, ended };
  },
  async dial(port) {
    const socket = connect({ port, host: "127.0.0.1", allowHalfOpen: true });
    await once(socket, "connect");
    return socket;
  },
  close() {},
};

export const localTransport: Transport = async () => localLink;
