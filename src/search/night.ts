import type { Chat } from "../chat/chat.ts";
import type { Prompts } from "../conversation/prompts.ts";
import type { Host } from "../host/host.ts";
import type { Journal } from "../journal/journal.ts";
import type { Progress } from "../progress.ts";
import type { Redact } from "../secrets.ts";
import type { InstallPolicy } from "./installs.ts";
import type { Mode } from "./mode.ts";

export interface PacedChat {
  chat: Chat;
  messagesPerHour?: number;
}

export interface PricedHost {
  host: Host;
  pricePerHour: number;
}

/** All that the loop is handed. */
export interface Night {
  folder: string;
  journal: Journal;
  /** In order of preference. Empty under `--chat none`. */
  coders: PacedChat[];
  planner?: PacedChat;
  hosts: PricedHost[];
  mode: Mode;
  prompts: Prompts;
  install: InstallPolicy;
  redact: Redact;
  progress: Progress & { output(line: string): void };
}
