import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { shipped } from "../paths.ts";

export interface Tool {
  name: string;
  description: string;
  /** The JSON Schema of its arguments. */
  schema: { type: "object" } & Record<string, unknown>;
}

export interface ToolCall {
  id: string;
  name: string;
  /** The arguments as the model wrote them, which may not be valid JSON. */
  input: string;
}

export interface ToolResult {
  id: string;
  text: string;
}

/** What goes with a prompt to a chat that takes it. */
export interface Attached {
  /** One for each call in the reply before. */
  results?: ToolResult[];
  /** `data` is in base64. */
  images?: { type: "image/png" | "image/jpeg"; data: string }[];
}

export interface Exchange extends Attached {
  prompt: string;
  reply: string;
  calls?: ToolCall[];
}

/** A conversation as the journal knows it. A page reopens it by `handle`; an API is sent its `history`. */
export interface Conversation {
  handle: string | null;
  history: readonly Exchange[];
}

export interface Message extends Attached {
  /** Its first line is unique in the run, so a page can be searched for it. */
  text: string;
  /** Null starts a fresh conversation. */
  conversation: Conversation | null;
  tools?: Tool[];
  /** It asks for several scripts, so one's `# end` need not be the reply's. */
  several?: boolean;
}

/** A short message for a fresh conversation, whose reply is a script. */
export function testMessage(prompt: "doctor" | "login"): Message {
  const body = readFileSync(shipped(`prompts/${prompt}.md`), "utf8").trim();
  return { text: `nightfit check ${randomBytes(4).toString("hex")}\n\n${body}`, conversation: null };
}

export interface Usage {
  /** All input tokens, the cached ones included. */
  input: number;
  cached: number;
  output: number;
  /** Null where the model's price is unknown. */
  usd: number | null;
}

export interface Reply {
  kind: "reply";
  /** Markdown. A fence is closed here only if the chat was seen to close it. */
  text: string;
  calls?: ToolCall[];
  /** The chat itself said that the reply stops short. */
  cut?: boolean;
  /** For the person, such as a site's switch to a weaker model. */
  notice?: string;
  /** The conversation has grown slow or large, so the next message should start a fresh one. */
  worn?: boolean;
  usage?: Usage;
}

/** The world's faults. `text` is for the person; `sent` says whether the message reached the chat. */
export type Setback = { text: string; sent: "yes" | "no" | "unknown" } & (
  | { kind: "limit"; until: number | null }
  /** A login wall or a challenge, which only the person can clear. Sending again checks whether they have. */
  | {
      kind: "blocked";
      badKey?: true;
      /** Sending again would only spend messages. After an `outage`, a test message now and then shows when it ends. */
      halted?: "unread" | "outage";
    }
  /** The conversation is full, gone, or left without a reply: go on in a fresh one. `outage`: the chat reported an error. */
  | { kind: "lost"; outage?: true }
  | { kind: "down" }
);

/** The setback that stops all sending to a chat. */
export function halt(why: "unread" | "outage", text: string): Setback {
  const until =
    why === "outage"
      ? "it answers a test message, of which it gets one an hour"
      : "you try it again, with `nightfit resume` or any `nightfit say`";
  return {
    kind: "blocked",
    sent: "no",
    halted: why,
    text: `${text}\nNothing more is sent to this chat until ${until}.`,
  };
}

/** Such a chat waits for the person. */
export function isHalted(setback: Setback | undefined): setback is Extract<Setback, { kind: "blocked" }> {
  return setback?.kind === "blocked" && setback.halted !== undefined;
}

export type Answer = Reply | Setback;

export interface Sending {
  signal: AbortSignal;
  /** Called as soon as the conversation has a lasting handle, which may be before the reply ends. */
  onHandle(handle: string): void;
}

export interface Chat {
  readonly name: string;
  /** Each turns false once the server has refused them. */
  readonly takesTools?: boolean;
  readonly takesImages?: boolean;
  /** Makes the checks that cost no message, and names what it tried. Throws a UserFault. */
  check(signal: AbortSignal): Promise<string[]>;
  /** Sends the message at most once. Rejects only when the signal aborts. */
  send(message: Message, sending: Sending): Promise<Answer>;
  /**
   * Looks, without sending, for the answer to a message whose sending was interrupted. A setback with
   * `sent: "no"` means that it never arrived, and `lost` with `sent: "unknown"` that this chat cannot tell.
   */
  recover(message: Message, sending: Sending): Promise<Answer>;
  /** Shows the run's standing to a person who watches the chat. Never waits or throws. */
  show?(lines: string[]): void;
  close(): Promise<void>;
}
