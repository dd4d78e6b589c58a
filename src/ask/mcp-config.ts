import { z } from "zod";

const texts = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String));

/** Other programs' keys are let through, so that their entries can be pasted in. */
export const mcpServerSchema = z.object({
  command: z.string().optional(),
  args: z.array(z.union([z.string(), z.number()]).transform(String)).default([]),
  env: texts.default({}),
  cwd: z.string().optional(),
  url: z.string().optional(),
  headers: texts.default({}),
  transport: z.string().optional(),
  /** What some programs call `transport`. */
  type: z.string().optional(),
  disabled: z.boolean().default(false),
});

export type McpServerConfig = z.infer<typeof mcpServerSchema>;

/** Fills in `${NAME}`, so that a server's secret can stay in the environment or `.env`. */
export function filledIn(values: Record<string, string>): Record<string, string> {
  const fill = (text: string): string => text.replace(/\$\{(\w+)\}/g, (whole, name) => process.env[name] ?? whole);
  return Object.fromEntries(Object.entries(values).map(([name, text]) => [name, fill(text)]));
}
