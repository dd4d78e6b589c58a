import { z } from "zod";

const text = z.string().min(1);
const TIME = 'must be a time such as 4h, 90m or "1-12:00:00"';
const MEMORY = "must be a size such as 32G";

/** What a slurm host has beyond the keys of an SSH host. */
export const slurmKeys = {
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
};
