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

export interface Site {
  url: string;
  /** Run by a company whose terms restrict automated use. */
  hosted?: boolean;
  /** Matches a conversation's lasting address. */
  conversation?: RegExp;
  /** The type of a window message with which the page takes a prompt, where its composer would change the text. */
  post?: string;
  selectors: Selectors;
}

export const SITES = {
  claude: {
    url: "https://claude.ai/new",
    hosted: true,
    conversation: /\/chat\/[\da-f-]{36}/,
    selectors: {
      composer: '[data-testid="chat-input"]',
      send: 'button[aria-label="Send message" i]',
      reply: ".font-claude-response",
      busy: '[data-is-streaming="true"], button[aria-label="Stop response"]',
      copy: 'button[data-testid="action-bar-copy"]',
      code: "pre, .code-block__code",
      card: "div.artifact-block-cell",
      panel: "div[data-skill-file-viewer]",
    },
  },
  chatgpt: {
    url: "https://chatgpt.com/",
    hosted: true,
    conversation: /\/c\/(?!WEB)[\w-]+/,
    selectors: {
      composer: "#prompt-textarea",
      send: '[data-testid="send-button"]',
      reply: '[data-turn="assistant"]',
      busy: '[data-testid="stop-button"]',
      done: '[data-testid="copy-turn-action-button"]',
      copy: '[data-testid="copy-turn-action-button"]',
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
      send: "button.send-button",
      reply: "model-response",
      busy: 'button[aria-label="Stop response"]',
      done: ".response-footer.complete",
      ignore: "model-thoughts",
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
} satisfies Record<string, Site>;

export type SiteName = keyof typeof SITES;
