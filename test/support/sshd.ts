import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { sparePort } from "../../src/tracking/port.ts";
import { PYTHON, waitFor } from "./plain.ts";

export function makeKey(path, { type = "ed25519", passphrase = "" } = {}) {
  for (const file of [path, `${path}.pub`]) rmSync(file, { force: true });
  execFileSync("ssh-keygen", ["-q", "-t", type, "-N", passphrase, "-f", path]);
  return path;
}

/** Every process under this one, by `ps`. */
function below(pid) {
  const rows = execFileSync("ps", ["-eo", "pid=,ppid=,comm="], { encoding: "utf8" }).trim().split("\n");
  const all = rows.map((row) => row.trim().split(/\s+/));
  const found = [[String(pid)]];
  for (const [parent] of found) found.push(...all.filter((row) => row[1] === parent));
  return found.slice(1).map(([id, , name]) => ({ pid: Number(id), name }));
}

/**
 * A real OpenSSH server on loopback that lets this user in, with all its files in `folder`. Options: `sftp: false`,
 * `settings` (more lines of sshd_config), `env` (variables for its sessions) and `inside` (a command to run it under).
 */
export async function startSshd(folder, { sftp = true, settings = [], env = {}, inside = [] } = {}) {
  const file = (name) => join(folder, name);
  mkdirSync(file("home"), { recursive: true });
  const port = await sparePort();
  const user = userInfo().username;
  makeKey(file("host_key"));
  writeFileSync(file("authorized_keys"), readFileSync(`${makeKey(file("key"))}.pub`));
  // A home of its own keeps sessions away from the user's shell profile. Installs need this machine's index settings.
  const passed = Object.entries(process.env).filter(([name]) =>
    /^(PIP_|UV_|SSL_CERT_)|_CA_BUNDLE$|_proxy$/i.test(name),
  );
  const variables = Object.entries({ ...Object.fromEntries(passed), HOME: file("home"), ...env });
  const lines = [
    ...settings,
    `ListenAddress 127.0.0.1:${port}`,
    `HostKey "${file("host_key")}"`,
    `AuthorizedKeysFile "${file("authorized_keys")}"`,
    `PidFile "${file("sshd.pid")}"`,
    `SetEnv ${variables.map(([name, value]) => JSON.stringify(`${name}=${value}`)).join(" ")}`,
    "StrictModes no",
    "UsePAM no",
    "PasswordAuthentication no",
    "KbdInteractiveAuthentication no",
    "MaxStartups 100",
    ...(sftp ? ["Subsystem sftp internal-sftp"] : []),
  ];
  writeFileSync(file("sshd_config"), `${lines.join("\n")}\n`);
  // Run as root, sshd insists on this empty folder, which its service would make.
  if (process.getuid() === 0 && inside.length === 0) mkdirSync("/run/sshd", { recursive: true });

  let child = null;
  const running = () => child && child.exitCode === null && child.signalCode === null;
  const sshd = {
    port,
    user,
    running,
    pidFile: file("sshd.pid"),
    authorizedKeys: file("authorized_keys"),
    config: {
      kind: "ssh",
      address: `${user}@127.0.0.1:${port}`,
      key: file("key"),
      knownHosts: file("known_hosts"),
      workdir: file("work"),
      python: PYTHON,
      pricePerHour: 0,
    },
    /** The same config by way of another port, such as a proxy's. */
    via: (other) => ({ ...sshd.config, address: `${user}@127.0.0.1:${other}` }),
    async start() {
      if (running()) return;
      rmSync(sshd.pidFile, { force: true });
      const [program, ...args] = [...inside, "/usr/sbin/sshd", "-D", "-f", file("sshd_config"), "-E", file("sshd.log")];
      child = spawn(program, args, { stdio: "ignore" });
      await waitFor(() => {
        if (!running()) throw new Error(`sshd exited: ${readFileSync(file("sshd.log"), "utf8")}`);
        return existsSync(sshd.pidFile);
      }, "sshd to listen");
    },
    /** Ends the server and its connections. Detached jobs go on. */
    async stop() {
      if (!running()) return;
      const exited = once(child, "exit");
      const sessions = below(child.pid).filter(({ name }) => name.startsWith("sshd"));
      child.kill("SIGKILL");
      for (const { pid } of sessions) {
        try {
          process.kill(pid, "SIGKILL");
        } catch {
          // It had ended.
        }
      }
      await exited;
    },
    /** Comes back with another host key. */
    async changeKey() {
      await sshd.stop();
      makeKey(file("host_key"));
      await sshd.start();
    },
  };
  await sshd.start();
  return sshd;
}
