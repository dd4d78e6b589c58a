import { once, setMaxListeners } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { UserFault } from "../faults.ts";
import type { Host } from "./host.ts";
import type { Session } from "./session.ts";
import { LinkDown } from "./transport.ts";

type Server = Parameters<Host["serve"]>[0];

/** A local port that leads to a server on the host. Each connection finds the link, and the server, afresh. */
export class Tunnel {
  private closing = new AbortController();
  private sockets = new Set<Socket>();
  private listener = createServer({ noDelay: true, allowHalfOpen: true }, (socket) => {
    this.sockets.add(socket);
    socket.on("error", () => {}).on("close", () => this.sockets.delete(socket));
    this.carry(socket).catch(() => socket.destroy());
  });

  constructor(
    private session: Session,
    private server: Server,
  ) {
    setMaxListeners(0, this.closing.signal);
  }

  private dial(signal: AbortSignal) {
    return this.session.persist(async (agent) => {
      const { result: port } = await agent.call<number>("serve", { server: this.server }, signal);
      return agent.link.dial(port).catch((error) => {
        throw error instanceof LinkDown && error.refused ? new UserFault(`${error.message} ${error.fix}`) : error;
      });
    }, signal);
  }

  private async carry(socket: Socket): Promise<void> {
    const far = await this.dial(this.closing.signal);
    if (socket.destroyed) return void far.destroy();
    far.on("error", () => socket.destroy()).on("close", () => socket.end(() => socket.destroy()));
    socket.on("close", () => far.destroy());
    socket.pipe(far).pipe(socket);
  }

  /** Gives the local port, once the server listens. */
  async open(signal: AbortSignal): Promise<number> {
    (await this.dial(signal)).destroy();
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
