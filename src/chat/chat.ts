export interface Exchange {
  prompt: string;
  reply: string;
}

/** A conversation as the journal knows it. A page reopens it by `handle`; an API is sent its `history`. */
export interface Conversation {
  handle: string | null;
  history: readonly Exchange[];
}

export interface Message {
  /** Its first line is unique in the run, so a page can be searched for it. */
  text: string;
  /** Null starts a fresh conversation. */
  conversation: Conversation | null;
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
  | { kind: "blocked"; badKey?: true }
  /** The conversation is full, gone, or left without a reply: go on in a fresh one. */
  | { kind: "lost" }
  | { kind: "down" }
);

export type Answer = Reply | Setback;

export interface Sending {
  signal: AbortSignal;
  /** Called as soon as the conversation has a lasting handle, which may be before the reply ends. */
  onHandle(handle: string): void;
}

export interface Chat {
  readonly name: string;
  /** Makes the checks that cost no message, and names what it tried. Throws a UserFault. */
  check(signal: AbortSignal): Promise<string[]>;
  /** Sends the message at most once. Rejects only when the signal aborts. */
  send(message: Message, sending: Sending): Promise<Answer>;
  /**
   * Looks, without sending, for the answer to a message whose sending was interrupted. A setback with
   * `sent: "no"` means that it never arrived, and `lost` with `sent: "unknown"` that this chat cannot tell.
   */
  recover(message: Message, sending: Sending): Promise<Answer>;
  close(): Promise<void>;
}
