import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { unlessAborted } from "../abort.ts";
import { UserFault } from "../faults.ts";
import type { Host } from "./host.ts";
import type { Session } from "./session.ts";
import { type Link, LinkDown } from "./transport.ts";

type Server = Parameters<Host["serve"]>[0];

/** Held longer, a request might arrive after its sender had given up and sent it again. */
const HOLD_MS = 10_000;

/** A local port that leads to a server on the host. Each connection finds the link, and the server, afresh. */
export class Tunnel {
  private closing = new AbortController();
  private reaching?: Promise<{ link: Link; port: number }>;
  private sockets = new Set<Socket>();
  private listener = createServer({ noDelay: true, allowHalfOpen: true }, (socket) => {
    this.sockets.add(socket);
    socket.on("error", () => {}).on("close", () => this.sockets.delete(socket));
    this.carry(socket).catch(() => socket.destroy());
  });

  constructor(
    private session: Session,
    private server: Server,
  ) {}

  /** Starts the server again if the host lost it. */
  private reach(signal: AbortSignal): Promise<{ link: Link; port: number }> {
    return this.session.persist(async (agent) => {
      const { result: port } = await agent.call<number>("serve", { server: this.server }, signal);
      return { link: agent.link, port };
    }, signal);
  }

  private async carry(socket: Socket): Promise<void> {
    this.reaching ??= this.reach(this.closing.signal).finally(() => {
      this.reaching = undefined;
    });
    const { link, port } = await unlessAborted(this.reaching, AbortSignal.timeout(HOLD_MS));
    const far = await link.dial(port);
    if (socket.destroyed) return void far.destroy();
    far.on("error", () => socket.destroy()).on("close", () => socket.end(() => socket.destroy()));
    socket.on("close", () => far.destroy());
    socket.pipe(far).pipe(socket);
  }

  /** Gives the local port, once the server listens. */
  async open(signal: AbortSignal): Promise<number> {
    const { link, port } = await this.reach(signal);
    try {
      (await unlessAborted(link.dial(port), signal)).destroy();
    } catch (error) {
      if (!(error instanceof LinkDown)) throw error;
      if (error.refused) throw new UserFault(`${error.message}\n${error.fix}`);
    }
    this.closing.signal.throwIfAborted();
    await once(this.listener.listen(0, "127.0.0.1"), "listening");
    return (this.listener.address() as AddressInfo).port;
  }

  /** A server that cannot be told now ends by itself, a while after the link did. */
  async close(): Promise<void> {
    this.closing.abort();
    this.listener.close();
    for (const socket of this.sockets) socket.destroy();
    const ended = this.session.current?.call("end_server", { name: this.server.name }, AbortSignal.timeout(10_000));
    await ended?.catch(() => {});
  }
}
