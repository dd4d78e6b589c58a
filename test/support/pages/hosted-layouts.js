// The markup of the pages that hosted.ts serves. `slot` marks what hosted-client.js fills or wires, and is removed.
const WORDS = {
  en: {
    ...{ send: "Send message", stop: "Stop response", halt: "Stop", copy: "Copy", signIn: "Sign in", said: "You said" },
    limit: (time) => `You’ve hit your limit for messages. Limits will reset ${time}.`,
    paid: (time) => `You’re now using extra usage · Your session limit resets ${time}`,
  },
  de: {
    ...{ send: "Senden", stop: "Antwort anhalten", halt: "Anhalten", copy: "Kopieren", signIn: "Anmelden" },
    said: "Du hast gesagt",
    limit: (time) => `Du hast dein Kontingent aufgebraucht. Es wird um ${time} zurückgesetzt.`,
    paid: (time) => `Du verwendest jetzt zusätzliche Nutzung bis ${time}.`,
  },
};
export const words = WORDS[window.start.language];
const { send, stop, halt, copy, signIn, said } = words;
const icon = (attributes, label) =>
  `<button ${attributes} aria-label="${label}"><svg width="9" height="9"></svg></button>`;
const paused = (turn) =>
  turn.paused && turn.over
    ? '<div class="flex"><span>Claude reached its tool-use limit for this turn.</span><button slot="more">Continue</button></div>'
    : "";

const claude = {
  editor: { "data-testid": "chat-input", class: "tiptap", role: "textbox" },
  page: `<div role="feed" class="scroller" slot="thread"></div><div class="notices" slot="banner"></div>
    <fieldset><div slot="editor"></div>${icon('data-testid="chat-input-attach"', "+")}<span slot="button"></span></fieldset>`,
  send: icon('data-testid="chat-input-send"', send),
  stop: icon('data-testid="chat-input-stop"', stop),
  code: (language) =>
    `<div class="group/copy"><div class="text-xs">${language}</div><pre class="code-block__code"><code class="language-${language}" slot="code"></code></pre></div>`,
  wall: `<form><input type="email" name="email"><button data-testid="login-with-google">${signIn}</button></form>`,
  turn: (turn) => `
    <div data-testid="transcript-row" data-perf-row="human"><div role="article">
      <h2 class="sr-only">${said}: <span slot="prompt"></span></h2>
      <div data-cds="UserMessage"><div data-testid="user-message"><p class="whitespace-pre-wrap" slot="prompt"></p></div></div>
    </div></div>
    <div data-testid="transcript-row" data-perf-row="assistant"><div role="article">
      <div data-cds="AssistantMessage" data-testid="assistant-message" data-is-streaming="${!turn.over}">
        ${turn.reply && '<h2 class="sr-only">Claude responded</h2><div data-cds="TurnStatus"><bdi>Weighed the options</bdi></div>'}
        <div data-cds="Prose" class="prose"><div data-perf-reply-text class="standard-markdown" slot="reply"></div></div>
        <div data-cds="MessageActions" data-testid="message-actions" role="toolbar">
          ${turn.over && turn.reply ? `${icon('slot="copy"', copy)}<time>just now</time>` : ""}
        </div>
      </div>${paused(turn)}
    </div></div>`,
};
const earlierClaude = {
  ...claude,
  send: icon("", send),
  stop: icon("", stop),
  turn: (turn) => `
    <div><div data-testid="user-message"><p class="whitespace-pre-wrap" slot="prompt"></p></div></div>
    <div data-is-streaming="${!turn.over}"><div class="font-claude-response" slot="reply"></div></div>
    <div role="group">${turn.over ? icon('data-testid="action-bar-copy" slot="copy"', copy) : ""}</div>${paused(turn)}`,
};

const chatgpt = {
  editor: { "data-composer-markdown": "", role: "textbox" },
  newlineSends: true,
  standIn: '<textarea id="pending-home-input"></textarea>',
  page: `<div class="thread-scroll-container scroller" style="display: flex; flex-direction: column-reverse"><div slot="thread"></div></div>
    <div slot="banner"></div><form data-chatgpt-composer><div slot="editor"></div>${icon('type="button"', "Dictate")}<span slot="button"></span></form>`,
  idle: icon('type="button"', "Start Voice"),
  send: icon('type="submit"', send),
  stop: icon('type="button"', halt),
  code: (language) =>
    `<div data-code-block="true"><div data-markdown-copy="exclude">${language}</div><div data-code-block-source><code slot="code"></code></div></div>`,
  guest: `<a href="/auth/login">${signIn}</a>`,
  turn: (turn) => `
    <div data-turn-key data-talvt-turn-state="${turn.over ? "complete" : "in_progress"}"><div class="group">
      <div class="flex-col">
        <div class="block"><h4 class="sr-only">${said}:</h4><div data-content-search-unit-key="turn:0:user">
          <div data-user-message-bubble="true" class="bg-user-message"><div class="whitespace-pre-wrap" slot="prompt"></div></div>
          <div class="turn-action-controls">${icon("", `${copy} message`)}</div>
        </div></div>
        <div class="block"><span>Worked for 1s</span></div>
        <div class="block"><div data-content-search-unit-key="turn:2:assistant">
          <h4 class="sr-only" data-conversation-role="assistant">ChatGPT said:</h4>
          <div data-markdown-text-style="assistant-message" class="MarkdownRoot-aBcDeF" slot="reply"></div>
        </div></div>
      </div>
      ${turn.over ? `<div class="turn-action-controls">${icon('slot="copy"', copy)}${icon("", "Share")}</div>` : ""}
    </div></div>`,
};
const earlierChatgpt = {
  ...chatgpt,
  editor: { id: "prompt-textarea" },
  newlineSends: false,
  standIn: undefined,
  send: icon('type="button" data-testid="send-button"', send),
  stop: icon('type="button" data-testid="stop-button"', stop),
  code: () => '<pre><div class="cm-editor"><div class="cm-content" slot="code"></div></div></pre>',
  turn: (turn) => `
    <section data-turn="user"><div class="whitespace-pre-wrap" slot="prompt"></div></section>
    <section data-turn="assistant"><div class="markdown" slot="reply"></div>
      ${turn.over ? icon('data-testid="copy-turn-action-button" slot="copy"', copy) : ""}</section>`,
};

const gemini = {
  page: `<infinite-scroller class="scroller" style="display: block" slot="thread"></infinite-scroller><div slot="banner"></div>
    <input-area-v2><rich-textarea style="display: block" slot="editor"></rich-textarea>
    <div data-test-id="send-button-container" slot="button"></div></input-area-v2>`,
  send: `<gem-icon-button class="send-button submit">${icon("", send)}</gem-icon-button>`,
  stop: `<gem-icon-button class="send-button stop">${icon("", stop)}</gem-icon-button>`,
  code: (language) =>
    `<code-block><div>${language}${icon('slot="copyCode"', `${copy} code`)}</div><pre><code data-test-id="code-content" slot="code"></code></pre></code-block>`,
  guest: `<a href="#accounts.google.com/ServiceLogin">${signIn}</a>`,
  turn: (turn) => `
    <div class="conversation-container"><user-query><p class="query-text-line whitespace-pre-wrap" slot="prompt"></p></user-query>
      <model-response><model-thoughts>Weighing the options</model-thoughts>
        <message-content><div class="markdown" aria-busy="${!turn.over}" slot="reply"></div></message-content>
        <div class="response-footer ${turn.over ? "complete" : ""}"></div>
        <message-actions>${turn.over ? icon('slot="copy"', copy) : ""}</message-actions>
      </model-response></div>`,
};
const earlierGemini = {
  ...gemini,
  send: icon('class="send-button"', send),
  stop: icon('class="send-button stop"', stop),
};

export const layout = {
  current: { claude, chatgpt, gemini },
  earlier: { claude: earlierClaude, chatgpt: earlierChatgpt, gemini: earlierGemini },
}[window.start.markup][window.start.site];
