import { z } from "zod";

const text = z.string().min(1);

export const e2bHostSchema = z.strictObject({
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
  slots: z.number().int().min(1).max(256).optional(),
  pricePerHour: z.number().nonnegative().optional(),
});

export type E2bHostConfig = z.infer<typeof e2bHostSchema>;
