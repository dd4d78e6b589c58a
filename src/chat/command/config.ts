import { z } from "zod";

/** Each is a chat's kind, and the name of a chat that needs no config. */
export const COMMAND_CHATS = ["claude-code", "codex"] as const;

const common = {
  model: z.string().min(1).optional(),
  /** How hard the model thinks, in the command's own words. */
  effort: z
    .string()
    .regex(/^[a-z]+$/, "must be a word such as low or high")
    .optional(),
  executable: z.string().min(1).optional(),
  /** True goes on at a price once the plan's limit is reached. */
  extraUsage: z.boolean().optional(),
  /** How long a reply may take. */
  stallSeconds: z.number().positive().max(86_400).optional(),
};

export const commandChatSchemas = [
  z.strictObject({ kind: z.literal("claude-code"), ...common }),
  z.strictObject({ kind: z.literal("codex"), ...common }),
] as const;

export type CommandChatConfig = z.infer<(typeof commandChatSchemas)[number]>;

export function isCommandChat(config: { kind: string }): config is CommandChatConfig {
  return COMMAND_CHATS.some((kind) => kind === config.kind);
}
