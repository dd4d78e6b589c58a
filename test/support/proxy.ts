import { once } from "node:events";
import { connect, createServer } from "node:net";

/** A TCP proxy on loopback in front of `target`, for breaking connections. */
export async function startProxy(target) {
  const sockets = new Set();
  let refusing = false;
  let cutAt = Infinity;
  let packetsLeft = Infinity;

  const server = createServer({ noDelay: true }, (near) => {
    if (refusing) return near.destroy();
    const far = connect({ port: target, host: "127.0.0.1", noDelay: true });
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from);
      from.on("error", () => to.destroy());
      from.on("close", () => {
        sockets.delete(from);
        to.end();
      });
      from.pipe(to);
    }
    near.on("data", (chunk) => {
      proxy.sent += chunk.length;
      if (--packetsLeft > 0 && proxy.sent < cutAt) return;
      cutAt = packetsLeft = Infinity;
      proxy.cut();
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const proxy = {
    port: server.address().port,
    /** Bytes that have gone towards the target. */
    sent: 0,
    /** Breaks the connections that are open now. */
    cut() {
      for (const socket of sockets) socket.destroy();
    },
    /** Cuts once, after this many more bytes towards the target. */
    cutAfter(bytes) {
      cutAt = proxy.sent + bytes;
    },
    cutAfterPackets(count) {
      packetsLeft = count;
    },
    /** The open connections stay open and carry nothing more, as after a suspend. */
    freeze() {
      for (const socket of sockets) socket.unpipe().pause();
    },
    /** Turns new connections away, or lets them through again. */
    refuse(on) {
      refusing = on;
    },
    stop() {
      server.close();
      proxy.cut();
    },
  };
  return proxy;
}
