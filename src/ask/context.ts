import type { Tool } from "../chat/chat.ts";
import type { Chats } from "../conversation/exchange.ts";
import type { Templates } from "../conversation/prompts.ts";
import type { JournalFile } from "../journal/journal.ts";
import type { SearchContext } from "../search/context.ts";
import type { Event, RawOutput } from "./events.ts";
import type { KernelSession } from "./kernel-session.ts";
import type { State } from "./state.ts";

/** Each prompt file, with the variables that it may use. */
export const PROMPTS = {
  "ask-opening": ["planner", "data", "files", "host", "installs", "only", "cellTime", "native", "tools"],
  "ask-recap": ["story", "shortened", "names"],
  "ask-question": ["question"],
  "ask-plan": ["plan"],
  "ask-result": ["step", "output", "saved", "failed", "timeout", "interrupted", "skipped"],
  "ask-lost": ["died", "memory", "hung", "names"],
  "ask-next": ["planner", "cut", "last"],
} as const;

/** The tools of the MCP servers. */
export interface Toolbox {
  tools: Tool[];
  /** A failure is a result too. Rejects only when the signal aborts. */
  call(
    name: string,
    input: Record<string, unknown>,
    signal: AbortSignal,
  ): Promise<{ ok: boolean; outputs: RawOutput[] }>;
}

/** All that the analyst is handed. */
export interface AskContext extends Chats, Pick<SearchContext, "folder" | "install" | "progress"> {
  journal: JournalFile<State, Event>;
  prompts: Templates<typeof PROMPTS>;
  session: KernelSession;
  toolbox: Toolbox;
}
