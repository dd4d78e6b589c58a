import { resolve } from "node:path";
import { UserFault } from "../faults.ts";
import { stored } from "../paths.ts";
import type { Progress } from "../progress.ts";
import type { Settings } from "./agent.ts";
import { AgentHost, folderName } from "./agent-host.ts";
import type { HostConfig, SshHostConfig } from "./config.ts";
import { E2bHost, e2bTransport } from "./e2b/host.ts";
import type { Host } from "./host.ts";
import { Session } from "./session.ts";
import { SlurmHost } from "./slurm/host.ts";
import { afterSetup, slurmSettings } from "./slurm/settings.ts";
import { findingPython } from "./ssh/python.ts";
import { localTransport, type Transport } from "./transport.ts";
import { WindowsHost } from "./windows.ts";

export interface HostOptions {
  /** The run's id: its workspace is `<workdir>/runs/<run>`. */
  run: string;
  /** Local paths that the sandbox must hide. They are also left out of uploaded data. */
  hidden: string[];
  progress: Progress;
  /** No code that a chat wrote will run, so the local host may do without a sandbox. */
  trusted?: boolean;
  /** The name of a separate Python environment, in place of the one that runs share. */
  environment?: string;
  /** A folder of the workspace that the sandbox also shows as /mnt/data. */
  mount?: string;
}

function sandboxPolicy(name: string, { kind, sandbox, network }: HostConfig, trusted = false): Settings["sandbox"] {
  if (sandbox === false && network === false) {
    throw new UserFault(`Host ${name} has \`network: false\`, which needs the sandbox. Remove \`sandbox: false\`.`);
  }
  if (sandbox || network === false) return "required";
  if (kind !== "local" || sandbox === false) return "off";
  return trusted ? "optional" : "wanted";
}

function overSsh(config: SshHostConfig, progress: Progress): Transport {
  // ssh2 is slow to load, and a local run has no use for it.
  let ssh: Transport | undefined;
  return async (signal) => {
    ssh ??= (await import("./ssh/transport.ts")).sshTransport(config, progress);
    return ssh(signal);
  };
}

/** Connects to nothing yet. */
export function createHost(name: string, config: HostConfig, options: HostOptions): Host {
  const { progress } = options;
  const local = config.kind === "local";
  const python = config.python ?? ((local && process.env.NIGHTFIT_PYTHON) || undefined);
  const workdir = config.workdir ?? (local ? stored("host") : "~/.nightfit");
  const hidden = [...options.hidden, stored(), ...(local ? [workdir] : [])].map((path) => resolve(path));
  const settings: Settings = {
    name,
    run: folderName(options.run),
    workdir,
    python: python ?? "python3",
    overlay: python !== undefined,
    environment: folderName(options.environment ?? "default"),
    sandbox: sandboxPolicy(name, config, options.trusted),
    network: config.network ?? true,
    hidden: local ? hidden : [],
    mount: options.mount,
  };
  if (local && process.platform === "win32") return new WindowsHost(settings, progress);
  const common = { progress, slots: config.slots, hidden };
  if (config.kind === "e2b") {
    const transport = e2bTransport(config, { run: options.run, progress });
    return new E2bHost(transport.lease, name, new Session(transport, settings, progress), common);
  }
  const { stop } = config;
  const transport = config.kind === "local" ? localTransport : overSsh(config, progress);
  if (config.kind === "slurm") {
    const more = slurmSettings(config);
    const session = new Session(afterSetup(transport, more.slurm.setup), { ...settings, ...more }, progress);
    return new SlurmHost(name, session, { ...common, stop });
  }
  const reach = config.kind === "ssh" ? findingPython(transport, settings, progress) : transport;
  return new AgentHost(name, new Session(reach, settings, progress), { ...common, stop });
}
