import { z } from "zod";
import { e2bHostSchema } from "./e2b/config.ts";
import { slurmKeys } from "./slurm/config.ts";

const text = z.string().min(1);

const common = {
  workdir: text.optional(),
  python: text.optional(),
  /** Left out: on where it works for a local host, off for an SSH host. `true` insists on it. */
  sandbox: z.boolean().optional(),
  /** `false` needs the sandbox. */
  network: z.boolean().optional(),
  stop: text.optional(),
  /** How many attempts run side by side. */
  slots: z.number().int().min(1).max(256).optional(),
  pricePerHour: z.number().nonnegative().optional(),
};

const sshHostSchema = z.strictObject({
  kind: z.literal("ssh"),
  address: text,
  key: text.optional(),
  knownHosts: text.optional(),
  ...common,
});

const slurmHostSchema = sshHostSchema.extend({ kind: z.literal("slurm"), ...slurmKeys });

const localHostSchema = z.strictObject({ kind: z.literal("local"), ...common });

export const hostSchema = z.discriminatedUnion("kind", [
  sshHostSchema,
  localHostSchema,
  slurmHostSchema,
  e2bHostSchema,
]);

export type SlurmHostConfig = z.infer<typeof slurmHostSchema>;
/** A host that is reached over SSH. */
export type SshHostConfig = z.infer<typeof sshHostSchema> | SlurmHostConfig;
export type HostConfig = z.infer<typeof hostSchema>;
