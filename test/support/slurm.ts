import { execFile, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { sparePort } from "../../src/tracking/port.ts";
import { waitFor } from "./plain.ts";
import { startSshd } from "./sshd.ts";

const NODES = ["n1", "n2"];
/**
 * Slurm binds to the address of the machine's name, so each daemon gets the name localhost. It also gets process ids
 * of its own: when it is ended, all that it started goes with it, as on a node that loses power.
 */
const APART = "--dev-bind / / --proc /proc --unshare-pid --unshare-uts --hostname localhost --die-with-parent".split(
  " ",
);

async function settings(file) {
  const user = userInfo().username;
  const node = async (name) =>
    `NodeName=${name} NodeHostname=localhost NodeAddr=127.0.0.1 Port=${await sparePort()} CPUs=4 RealMemory=16000 Gres=gpu:2`;
  return `ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=${await sparePort()}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=${user}
SlurmdUser=${user}
AuthInfo=socket=${file("munge.socket")}
StateSaveLocation=${file("state")}
SlurmctldPidFile=${file("slurmctld.pid")}
SlurmdPidFile=${file("%n.pid")}
SlurmdSpoolDir=${file("spool-%n")}
SlurmdParameters=config_overrides
MailProg=/bin/true
MessageTimeout=3
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=2000
GresTypes=gpu
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=task=1
JobAcctGatherParams=OverMemoryKill
ReturnToService=2
${await node("n1")}
${await node("n2")}
PartitionName=main Nodes=ALL Default=YES MaxTime=2:00:00
PartitionName=short Nodes=ALL MaxTime=10
PartitionName=urgent Nodes=ALL PriorityTier=2
PartitionName=gated Nodes=ALL State=DOWN
`;
}

/** A real Slurm of two nodes on loopback, behind an SSH server, with all its files in `folder`. */
export async function startSlurm(folder, { env = {} } = {}) {
  const file = (name) => join(folder, name);
  const own = { PATH: "/usr/sbin:/usr/bin:/sbin:/bin", SLURM_CONF: file("slurm.conf") };
  for (const name of ["state", ...NODES.map((node) => `spool-${node}`)]) mkdirSync(file(name));
  writeFileSync(file("munge.key"), randomBytes(128), { mode: 0o600 });
  writeFileSync(file("slurm.conf"), await settings(file));
  writeFileSync(file("gres.conf"), "Name=gpu File=/dev/zero\nName=gpu File=/dev/full\n");

  const daemons = new Map();
  const start = (name, ...argv) => {
    const log = openSync(file(`${name}.log`), "a");
    daemons.set(name, spawn("bwrap", [...APART, ...argv], { env: own, stdio: ["ignore", log, log] }));
  };
  const until = (check, what) =>
    waitFor(() => {
      for (const [name, { exitCode }] of daemons) {
        if (exitCode !== null) throw new Error(`${name} exited: ${readFileSync(file(`${name}.log`), "utf8")}`);
      }
      return check();
    }, what);
  const end = async (name) => {
    const daemon = daemons.get(name);
    daemons.delete(name);
    if (daemon?.kill("SIGKILL")) await once(daemon, "exit");
  };
  const command = async (program, ...args) =>
    (await promisify(execFile)(program, args, { env: own, cwd: folder })).stdout.trim();
  const startNode = (name) => start(name, "slurmd", "-D", "-N", name);
  const usable = async () => (await command("sinfo", "-hN", "-p", "main", "-o", "%t").catch(() => "")).split("\n");
  const ready = () =>
    until(async () => (await usable()).filter((state) => /^(idle|mix|alloc)$/.test(state)).length === 2, "two nodes");

  const paths = ["socket", "key-file", "pid-file", "seed-file"].map(
    (option) => `--${option}=${file(`munge.${option.replace("-file", "")}`)}`,
  );
  start("munged", "munged", "--foreground", "--force", ...paths);
  await until(() => existsSync(file("munge.socket")), "munged");
  start("slurmctld", "slurmctld", "-D");
  NODES.forEach(startNode);
  await ready();
  const sshd = await startSshd(folder, { env: { ...env, SLURM_CONF: own.SLURM_CONF } });

  return {
    config: { ...sshd.config, kind: "slurm", poll: 1 },
    sshd,
    command,
    /** The jobs that wait or run, or with `--states=all` the others too. */
    async jobs(...options) {
      const lines = (await command("squeue", "-h", "-o", "%i %j %T %l", ...options)).split("\n").filter(Boolean);
      return lines
        .map((line) => line.split(" "))
        .map(([number, name, state, limit]) => ({ number, name, state, limit }));
    },
    /** The node dies with all that runs on it. Slurm is told at once, not after its five minutes. */
    async loseNode(name) {
      await end(name);
      await command("scontrol", "update", `NodeName=${name}`, "State=DOWN", "Reason=test");
      startNode(name);
      await ready();
    },
    async stop() {
      await sshd.stop();
      await Promise.all([...daemons.keys()].map(end));
    },
  };
}
