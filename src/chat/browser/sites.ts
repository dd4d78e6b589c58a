/** CSS selectors. Each may end in `:has-text("…")`. docs/chats.md describes them for users. */
export interface Selectors {
  composer: string;
  reply: string;
  /** Shows while a reply is being written. */
  busy: string;
  send?: string;
  /** Appears in a turn once it is over. */
  done?: string;
  /** The button that copies a whole message as Markdown. */
  copy?: string;
  /** A code block. */
  code?: string;
  /** Parts of a reply that are not the answer, such as the model's thinking. */
  ignore?: string;
  /** Appears in a turn that stops short. */
  cut?: string;
  /** The page's own errors and limits, even inside a reply. */
  banner?: string;
  /** Shows only when signed out. */
  wall?: string;
  /** Closes a welcome dialog. */
  dismiss?: string;
  /** Starts a conversation, where loading the page does not. */
  newChat?: string;
  /** Stands in a reply for code that opens in `panel`. */
  card?: string;
  panel?: string;
}

/** Stands for a selector that is yet to be found. */
export const NOTHING = ":not(*)";

export const isUnknown = ({ composer, reply, busy }: Selectors) => [composer, reply, busy].includes(NOTHING);

export interface SiteProfile {
  /** Until when its selectors count as just found, so that a page on which they fail is still loading. */
  trustedUntil?: number;
  url: string;
  /** Run by a company whose terms restrict automated use. */
  hosted?: boolean;
  /** Matches a conversation's lasting address. */
  conversation?: RegExp;
  /** The type of a window message with which the page takes a prompt, where its composer would change the text. */
  post?: string;
  /** How its rich editor takes a prompt. By default ProseMirror is pasted into, and any other typed into. */
  entry?: "type" | "paste";
  selectors: Selectors;
}

/** The hosted sites roll a change out by degrees, so each profile has the current markup first and the earlier after it. */
export const SITES = {
  claude: {
    url: "https://claude.ai/new",
    hosted: true,
    conversation: /\/chat\/[\da-f-]{36}/,
    // A paste of unknown length becomes an attachment.
    entry: "type",
    selectors: {
      composer: '[data-testid="chat-input"]',
      send: '[data-testid="chat-input-send"], button[aria-label="Send message" i]',
      reply: '[data-testid="assistant-message"], .font-claude-response',
      busy: '[data-testid="chat-input-stop"], [data-is-streaming="true"], button[aria-label="Stop response"]',
      copy: '[data-testid="message-actions"] button[aria-label="Copy"], button[data-testid="action-bar-copy"]',
      code: "pre, .code-block__code",
      ignore: '[data-cds="TurnStatus"], [data-cds="MessageActions"]',
      wall: '[data-testid="login-with-google"]',
      card: "div.artifact-block-cell",
      panel: "div[data-skill-file-viewer]",
    },
  },
  chatgpt: {
    url: "https://chatgpt.com/",
    hosted: true,
    conversation: /\/c\/(?!WEB)[\w-]+/,
    // A typed newline sends the first line.
    entry: "paste",
    selectors: {
      composer: 'form [data-composer-markdown], form[data-chatgpt-composer] [role="textbox"], #prompt-textarea',
      send: 'form button[type="submit"], [data-testid="send-button"]',
      reply:
        '[data-content-search-unit-key$=":assistant"], [data-chatgpt-search-unit-key$=":assistant"], [data-turn="assistant"]',
      busy: '[data-talvt-turn-state="in_progress"], form button[aria-label="Stop"], [data-testid="stop-button"]',
      done: '.turn-action-controls button, [data-testid="copy-turn-action-button"]',
      copy: '.turn-action-controls button[aria-label="Copy"], [data-testid="copy-turn-action-button"]',
      code: '[data-code-block="true"], [data-markdown-copy="code-block"], pre, .cm-editor',
      cut: 'button:has-text("Continue generating")',
      banner: ".text-token-text-error",
      wall: 'a[href*="/auth/login"], button[data-testid*="login"]',
    },
  },
  gemini: {
    url: "https://gemini.google.com/app",
    hosted: true,
    conversation: /\/app\/\w+/,
    selectors: {
      composer: "rich-textarea .ql-editor",
      send: "gem-icon-button.send-button:not(.stop) button, button.send-button:not(.stop)",
      reply: "model-response",
      busy: '.send-button.stop, pending-request, .markdown[aria-busy="true"], button[aria-label="Stop response"]',
      done: ".response-footer.complete",
      ignore: "thinking-overlay, model-thoughts, .cdk-visually-hidden",
      banner: '.response-error, [data-test-id="error-message"]',
      wall: 'a[href*="accounts.google.com/ServiceLogin"]',
      card: "immersive-entry-chip",
      panel: "immersive-panel",
    },
  },
  "open-webui": {
    url: "http://127.0.0.1:8080/",
    conversation: /\/c\/[\w-]+/,
    // Its editor sends Markdown made from HTML, which loses tabs and pads blank lines.
    post: "input:prompt:submit",
    selectors: {
      composer: "#chat-input",
      send: "#send-message-button",
      reply: ".chat-assistant",
      busy: 'button[aria-label="Stop"]',
      copy: ".copy-response-button",
      banner: ".chat-assistant .items-start.rounded-2xl.text-gray-500:has(> svg)",
      dismiss: 'button:has-text("Okay, Let")',
    },
  },
  librechat: {
    url: "http://127.0.0.1:3080/c/new",
    conversation: /\/c\/[\da-f-]{36}/,
    selectors: {
      composer: 'textarea[data-testid="text-input"]',
      send: '[data-testid="send-button"]',
      reply: ".message-render .agent-turn",
      busy: '[data-testid="stop-generation-button"], .message-content.submitting',
      cut: '[data-testid="continue-generation-button"]',
    },
  },
  "llama-cpp": {
    url: "http://127.0.0.1:8080/",
    conversation: /#\/chat\/[\w-]+/,
    selectors: {
      composer: 'textarea, form [contenteditable="true"]',
      send: 'button[type="submit"]',
      reply: '[aria-label="Assistant message with actions"]',
      busy: 'form button:has-text("Stop")',
      copy: 'button[aria-label="Copy"]',
      cut: '[aria-label="Code incomplete"]',
    },
  },
} satisfies Record<string, SiteProfile>;

export type SiteName = keyof typeof SITES;
