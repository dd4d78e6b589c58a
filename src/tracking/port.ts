import { randomInt } from "node:crypto";
import getPort from "get-port";

/**
 * A free port on loopback for a server that is slow to start. It is below those that the system hands out, since
 * another program could be given one of those in the meantime, and be taken for the server.
 */
export function sparePort(): Promise<number> {
  return getPort({ host: "127.0.0.1", port: Array.from({ length: 20 }, () => randomInt(12_000, 32_000)) });
}
