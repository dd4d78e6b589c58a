import type { SlurmHostConfig } from "../config.ts";
import type { Transport } from "../transport.ts";

/** What src/python/host/slurm.py is told. */
export interface SlurmSettings {
  options: string[];
  setup: string[];
  partition?: string;
  time?: string;
  poll: number;
}

const POLL_SECONDS = 30;

export function slurmSettings(config: SlurmHostConfig): { slurm: SlurmSettings; exported: string[] } {
  const { partition, account, gres, cpus, memory, options = [], poll = POLL_SECONDS } = config;
  const asked = Object.entries({ partition, account, gres, "cpus-per-task": cpus, mem: memory?.replace(/B$/, "") });
  const named = asked.flatMap(([name, value]) => (value === undefined ? [] : `--${name}=${value}`));
  const time = config.time?.toString().replace(/m$/, "").replace(/h$/, ":00:00").replace(/d$/, "-0");
  const setup = [config.setup ?? []].flat();
  const exports = setup.join("\n").match(/\bexport\s.*/g) ?? [];
  const exported = exports.flatMap((line) => line.match(/(?<=\s)\w+(?==)/g) ?? []);
  return { slurm: { options: [...options, ...named], setup, partition, time, poll }, exported };
}

/**
 * Runs commands as after a login and the set-up lines, which is where clusters keep Slurm and `module`. A line that
 * fails is passed over, as it may be meant for the compute nodes. The lines go by stdin, which other users cannot read.
 */
export function afterSetup(transport: Transport, setup: string[]): Transport {
  const shell = ["bash", "-lc", 'IFS= read -r -d "" lines; eval "$lines" </dev/null; exec "$@"', "bash"];
  return async (signal) => {
    const link = await transport(signal);
    const run = async (argv: string[]) => {
      const program = await link.run([...shell, ...argv]);
      program.stdin.write(`${setup.join("\n")}\0`);
      return program;
    };
    return { ...link, run };
  };
}
