import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import type { Link, Transport } from "./transport.ts";

const NOT_FOUND = 127;

const link: Link = {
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

export const localTransport: Transport = async () => link;
