import { z } from "zod";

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

const TIME = 'must be a time such as 4h, 90m or "1-12:00:00"';
const MEMORY = "must be a size such as 32G";

const slurmHostSchema = sshHostSchema.extend({
  kind: z.literal("slurm"),
  partition: text.optional(),
  account: text.optional(),
  gres: text.optional(),
  cpus: z.number().int().min(1).optional(),
  memory: z
    .string(MEMORY)
    .regex(/^\d+[KMGT]B?$/, MEMORY)
    .optional(),
  time: z
    .union([z.number().int().min(1), z.string().regex(/^(\d+[mhd]|(\d+-)?\d+(:\d+){0,2})$/, TIME)], TIME)
    .optional(),
  setup: z.union([text, z.array(text)]).optional(),
  options: z.array(z.string().regex(/^--\w/, "must be a long option of sbatch, such as --qos=high")).optional(),
  poll: z.number().min(1).optional(),
});

const localHostSchema = z.strictObject({ kind: z.literal("local"), ...common });

const e2bHostSchema = z.strictObject({
  kind: z.literal("e2b"),
  /** Left out: the SDK's code interpreter. A template also fixes the cores and the memory. */
  template: text.optional(),
  /** How long the sandbox outlives a silent controller, which is the time that there is to resume in it. */
  timeoutMinutes: z.number().min(1).max(60).default(15),
  workdir: text.optional(),
  python: text.default("python3"),
  /** bubblewrap, inside E2B's sandbox. */
  sandbox: z.boolean().optional(),
  network: z.boolean().optional(),
  slots: common.slots,
  pricePerHour: common.pricePerHour,
});

export const hostSchema = z.discriminatedUnion("kind", [
  sshHostSchema,
  localHostSchema,
  slurmHostSchema,
  e2bHostSchema,
]);

export type E2bHostConfig = z.infer<typeof e2bHostSchema>;
export type SlurmHostConfig = z.infer<typeof slurmHostSchema>;
/** A host that is reached over SSH. */
export type SshHostConfig = z.infer<typeof sshHostSchema> | SlurmHostConfig;
export type HostConfig = z.infer<typeof hostSchema>;
