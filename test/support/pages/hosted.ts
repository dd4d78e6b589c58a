/**
 * Pages with the structure of claude.ai, chatgpt.com and gemini.google.com, on loopback, in front of the
 * OpenAI-compatible address `modelUrl`. They use the sites' own editors, ProseMirror and Quill. hosted-layouts.js has
 * their markup, "current" and "earlier", and their words, in "en" and "de".
 *
 * `set(state)` takes, and false clears:
 *   signedOut     refuses messages, and shows the login wall when loaded
 *   toolLimit     ends the next reply after a preamble, with a Continue button
 *   silent        accepts messages, and never answers
 *   mute          tells of limits on the page only: requests get 200 and no reset time
 */
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { startRenamer } from "./renamer.ts";
import { complete } from "./unruly.ts";

const PATHS = { claude: ["/new", "/chat/"], chatgpt: ["/", "/c/"], gemini: ["/app", "/app/"] };

const { resolve } = createRequire(import.meta.url);
const prosemirror = ["model", "state", "transform", "view"].map((part) => `prosemirror-${part}`);
const MODULES = Object.fromEntries(
  [...prosemirror, "orderedmap"].map((name) => [name, resolve(name).replace(/\.cjs$/, ".js")]),
);
MODULES.marked = resolve("marked");
MODULES.quill = resolve("quill/dist/quill.js");
for (const name of ["hosted-client", "hosted-layouts"]) MODULES[name] = new URL(`${name}.js`, import.meta.url);
const imports = Object.fromEntries(Object.keys(MODULES).map((name) => [name, `/modules/${name}`]));

const shell = (start) => `<!doctype html><html lang="${start.language}"><head><meta charset="utf-8"><title>Chat</title>
<style>
  body { display: flex; gap: 2em; margin: 0; font: 15px system-ui } main { flex: 1; max-width: 48em }
  button { min-width: 2em; min-height: 2em } code { white-space: pre }
  .sr-only { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%) }
  .whitespace-pre-wrap, [contenteditable] { white-space: pre-wrap }
  [contenteditable] { max-height: 9em; overflow: auto; border: 1px solid }
  .scroller { height: 60vh; overflow-y: auto }
</style>
<script>window.start = ${JSON.stringify(start).replaceAll("<", "\\u003c")}</script>
<script type="importmap">${JSON.stringify({ imports })}</script>
<script type="module">import "hosted-client"</script></head><body></body></html>`;

export async function startHosted(modelUrl, { site = "claude", markup = "current", language = "en" } = {}) {
  const [home, chats] = PATHS[site];
  const conversations = new Map();
  const received = [];
  const hooks = new Map();
  const state = {};
  let replies = 0;
  let limit = { until: 0, paid: false };
  let paidFor = 0;
  const limited = () => (Date.now() < limit.until ? limit : null);

  /** claude.ai ends each reply's stream with the state of the plan's allowance. */
  function allowance() {
    if (site !== "claude" || state.mute) return {};
    if (!limited()?.paid) return { message_limit: { type: "within_limit", resetsAt: null, overageInUse: false } };
    return { message_limit: { type: "exceeded_limit", resetsAt: limit.until / 1000, overageInUse: true } };
  }

  function refuse(response) {
    if (state.signedOut) return response.writeHead(401).end("{}");
    const message = JSON.stringify({ type: "exceeded_limit", resetsAt: limit.until / 1000 });
    const error = site === "claude" && !state.mute ? { type: "rate_limit_error", message } : {};
    return response.writeHead(state.mute ? 200 : 429).end(JSON.stringify({ error, limit }));
  }

  async function answer({ id, prompt }, response) {
    if (state.signedOut || (limited() && !limit.paid)) return refuse(response);
    const turns = conversations.get(id) ?? [];
    const messages = turns.flatMap(({ prompt, reply }) => [
      { role: "user", content: prompt },
      { role: "assistant", content: reply },
    ]);
    const turn = { prompt, reply: "", paused: state.toolLimit };
    state.toolLimit = false;
    conversations.set(id, [...turns, turn]);
    received.push(prompt);
    if (limited()) paidFor++;
    response.writeHead(200, { "content-type": "text/event-stream" });
    const push = (event) => response.write(`data: ${JSON.stringify(event)}\n\n`);
    push({ turn });
    await sleep(150);
    const pieces = () => complete(modelUrl, [...messages, { role: "user", content: prompt }]);
    for await (const piece of state.silent ? [] : turn.paused ? ["Let me look something up."] : pieces()) {
      turn.reply += piece;
      push({ turn });
      await sleep(20);
    }
    turn.over = true;
    push({ turn, limit: limited(), ...allowance() });
    response.end();
    await hooks.get(++replies)?.();
  }

  async function serve(request, response) {
    const { pathname } = new URL(request.url, "http://page");
    const end = (status, type, body) => response.writeHead(status, { "content-type": type }).end(body);
    const id = pathname.split("/")[2];
    if (pathname.startsWith("/modules/")) return end(200, "text/javascript", readFileSync(MODULES[id]));
    if (pathname === "/completion") return answer(await json(request), response);
    if (pathname.startsWith("/turns/")) return end(200, "application/json", JSON.stringify(conversations.get(id)));
    if (pathname !== home && !conversations.has(id)) return end(404, "text/plain", "Not found");
    const start = { site, markup, language, chats, id: id ?? randomUUID(), turns: conversations.get(id) ?? [] };
    return end(200, "text/html", shell({ ...start, signedOut: state.signedOut, limit: limited() }));
  }

  const server = createServer((request, response) => serve(request, response).catch(() => response.destroy()));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { url, rename, stop } = await startRenamer(`http://127.0.0.1:${server.address().port}${home}`);
  return {
    url,
    /** The chat's settings for config.yaml: the shipped profile, at this address. */
    chat: { kind: "browser", site, url, headless: true },
    /** Every message that was accepted. */
    received,
    /** How many of them were taken as extra usage. */
    paidFor: () => paidFor,
    rename,
    set: (more) => void Object.assign(state, more),
    /** Refuses messages for this long. With `paid`, takes them as extra usage. */
    limit(seconds, { paid = false } = {}) {
      limit = { until: Math.ceil(Date.now() / 1000 + seconds) * 1000, paid };
    },
    /** Calls `action` as the page's nth reply ends. Replies to test messages count. */
    afterReply: (number, action) => void hooks.set(number, action),
    stop() {
      stop();
      server.closeAllConnections();
      server.close();
    },
  };
}
