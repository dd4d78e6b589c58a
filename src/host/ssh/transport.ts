import { spawn } from "node:child_process";
import { connect } from "node:net";
import { Duplex, PassThrough } from "node:stream";
import { quote } from "shell-quote";
import ssh2, { type Client, type ClientChannel, type ServerHostKeyAlgorithm } from "ssh2";
import { unlessAborted } from "../../abort.ts";
import { errorMessage, UserFault } from "../../faults.ts";
import type { Progress } from "../../progress.ts";
import type { SshHostConfig } from "../config.ts";
import { type Link, LinkDown, type Program, type Transport } from "../transport.ts";
import { KnownHosts } from "./known-hosts.ts";
import { logins } from "./login.ts";
import { type Hop, route } from "./route.ts";

const ALGORITHMS: ServerHostKeyAlgorithm[] = [
  "ssh-ed25519",
  "ecdsa-sha2-nistp256",
  "ecdsa-sha2-nistp384",
  "ecdsa-sha2-nistp521",
  "rsa-sha2-512",
  "rsa-sha2-256",
  "ssh-rsa",
];

/** A server has several keys. Ask for a kind that is on record, or a known host would look changed. */
function algorithmsFor(types: string[]): ServerHostKeyAlgorithm[] {
  const known = (name: string) => Number(types.includes(name.startsWith("rsa-") ? "ssh-rsa" : name));
  return ALGORITHMS.toSorted((a, b) => known(b) - known(a));
}

/** ssh2 writes each packet of 32 kB by itself, or in three parts. This socket makes one system call of all in a tick. */
function gathering({ host, port }: Hop): Duplex {
  const socket: Duplex = connect({ host, port, noDelay: true });
  const write = socket.write.bind(socket);
  socket.write = (packet: Buffer) => {
    if (!socket.writableCorked) {
      socket.cork();
      process.nextTick(() => socket.uncork());
    }
    return write(packet);
  };
  return socket;
}

/** Ends with the command's last words, which say why a proxy could not connect. */
function proxied(command: string): Duplex {
  const windows = process.platform === "win32";
  // In a session of its own, where Ctrl-C does not reach it: the finish still needs the link.
  const child = spawn(windows ? command : `exec ${command}`, { shell: true, detached: !windows, windowsHide: true });
  const [writable, readable] = [new PassThrough(), new PassThrough()];
  const socket = Duplex.from({ writable, readable });
  let said = "";
  writable.pipe(child.stdin).on("error", () => {}); // its end tells
  child.stdout.pipe(readable, { end: false });
  child.stderr.on("data", (chunk) => {
    said = (said + chunk).slice(-2000);
  });
  child.on("error", (error) => socket.destroy(error));
  child.on("close", (code) => {
    socket.destroy(new Error(`its ProxyCommand ended (${said.trim().split("\n").at(-1) || `exit code ${code}`})`));
  });
  return socket.on("close", () => {
    child.stdin.destroy();
    child.kill();
  });
}

function logIn(client: Client, hop: Hop, last: boolean, known: KnownHosts, jumped?: Duplex): Promise<void> {
  const { methods, fix } = logins(hop, last);
  const where = `${hop.user}@${hop.host}:${hop.port}`;
  return new Promise((resolve, reject) => {
    client.on("ready", resolve);
    client.on("close", () => reject(new LinkDown(`Cannot reach ${where}: the connection closed.`)));
    client.on("error", (error) => {
      if (error.level === "agent") return; // ssh2 goes on to the next method
      if (error.level === "client-authentication" || /authentication failures/i.test(error.message)) {
        reject(new LinkDown(`${where} refused the login.`, fix, true));
      } else reject(new LinkDown(`Cannot reach ${where}: ${error.message || (error as { code?: string }).code}.`));
      client.destroy();
    });
    client.connect({
      host: hop.host,
      port: hop.port,
      username: hop.user,
      authHandler: methods,
      readyTimeout: 20_000,
      keepaliveInterval: hop.aliveSeconds * 1000,
      keepaliveCountMax: 3,
      algorithms: { serverHostKey: algorithmsFor(known.keys(hop).map(({ type }) => type)) },
      hostVerifier(key: Buffer) {
        try {
          known.check(hop, key);
          return true;
        } catch (error) {
          reject(error);
          return false;
        }
      },
      sock: jumped ?? (hop.proxyCommand ? proxied(hop.proxyCommand) : gathering(hop)),
    });
  });
}

type Done<T> = (error: Error | undefined, value: T) => void;

const PROHIBITED = 1;

/** One of ssh2's requests. The server may refuse it, which is `refusal`; any other failure is the link's. */
async function request<T>(client: Client, send: (done: Done<T>) => void, refusal: Error): Promise<T> {
  // ssh2 words a request that was cut off just like one that was refused.
  let cut = false;
  const onClose = () => {
    cut = true;
  };
  client.on("close", onClose).setMaxListeners(0);
  try {
    return await new Promise<T>((resolve, reject) => send((error, value) => (error ? reject(error) : resolve(value))));
  } catch (error) {
    const refused =
      (error as { reason?: number }).reason === PROHIBITED || /Unable to|exit code/.test(errorMessage(error));
    throw refused && !cut ? refusal : new LinkDown(`The SSH connection failed: ${errorMessage(error)}.`);
  } finally {
    client.off("close", onClose);
  }
}

function forward(client: Client, host: string, port: number): Promise<Duplex> {
  const fix = "Set AllowTcpForwarding yes in its sshd_config.";
  const refusal = new LinkDown(`The SSH server opens no tunnel to ${host}:${port}.`, fix, true);
  return request<ClientChannel>(client, (done) => client.forwardOut("127.0.0.1", 0, host, port, done), refusal);
}

async function run(client: Client, argv: string[]): Promise<Program> {
  const refusal = new UserFault("The SSH server runs no commands. Use an account with a shell.");
  return request<Program>(
    client,
    (done) =>
      // A command starts in the home folder, and quoting would keep the shell from expanding a tilde.
      client.exec(quote(argv.map((word) => word.replace(/^~\//, "./"))), (error, channel) => {
        const ended = new Promise<number | null>((resolve) => {
          channel?.on("close", (code?: number | null) => resolve(code ?? null));
        });
        done(error, { stdin: channel, stdout: channel, stderr: channel?.stderr, ended });
      }),
    refusal,
  );
}

/** A server without SFTP is most often a gateway that offers only a terminal, which would garble all that follows. */
async function requireSftp(client: Client, address: string): Promise<void> {
  const refusal = new UserFault(
    `${address} allows no SFTP.\n` +
      'Add "Subsystem sftp internal-sftp" to its sshd_config. On RunPod, use the pod\'s direct TCP port, not ssh.runpod.io.',
  );
  (await request<ssh2.SFTPWrapper>(client, (done) => client.sftp(done), refusal)).end();
}

export function sshTransport(config: SshHostConfig, progress: Progress): Transport {
  const known = new KnownHosts(progress);
  let hops: Hop[] | undefined;
  let checked = false;

  return async (signal): Promise<Link> => {
    hops ??= await route(config);
    const clients = hops.map(() => new ssh2.Client());
    const close = () => {
      for (const client of clients.toReversed()) client.destroy();
    };
    let host = clients[0];
    try {
      for (const [index, hop] of hops.entries()) {
        const sock = index ? await unlessAborted(forward(host, hop.host, hop.port), signal) : undefined;
        host = clients[index].on("close", close);
        await unlessAborted(logIn(host, hop, index === hops.length - 1, known, sock), signal);
      }
      if (!checked) await unlessAborted(requireSftp(host, config.address), signal);
      checked = true;
    } catch (error) {
      close();
      throw error;
    }
    return { run: (argv) => run(host, argv), dial: (port) => forward(host, "127.0.0.1", port), close };
  };
}
