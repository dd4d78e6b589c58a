/**
 * A chat page that misbehaves on request. Conversations live on the server under /c/<id>, and a reply goes on when
 * its tab dies. `misbehave(quirks)` adds to the quirks in force (false clears one), `misbehave(quirks, { once: true })`
 * applies faults to the next message only, and `behave()` clears all. `received` lists every message accepted.
 *
 * Faults, which need no reload:
 *   limit: text        refuses messages with this banner; true gives one that names a time a minute or two away
 *   limitModal: text   the same in a modal, which hides the composer
 *   weaker: text       replies, under this banner
 *   tooLong            refuses messages in conversations that have one already
 *   error              accepts the message, and shows an error in place of a reply; "busy" also stays busy
 *   silent             accepts the message, and shows no reply and no error
 *   wall, challenge    refuses messages and sends the tab to a login form or a check, which goes on once cleared
 *   slowAck: ms        keeps the prompt in the composer this long after taking it
 *   lateBusy: ms       shows the prompt, then nothing for this long
 *   gap: [n, ms]       after n characters of the reply, looks idle for this long
 *   forget             answers 404 for conversations
 *
 * The make of the page, read when it loads:
 *   editor             "bare" (contenteditable), "rich" (the same, in paragraphs) or "line" (input), not a textarea
 *   sendBy             "button" (Enter makes a new line) or "chord" (Ctrl+Enter, and no button)
 *   deaf: n            ignores the first n tries to send
 *   jam: ms            blocks the page this long in the click that sends
 *   busy               "flash" (for one task), "spinner" (until the first word), "never", "linger" (stays on)
 *                      or "yields" (is hidden while the composer holds text)
 *   copy               "none", "blocks" (no message button), "write" or "exec" (in place of writeText)
 *   code               "br" (lines end in <br>), "editor" (only 20 lines are in the DOM), "raw" (no rendering),
 *                      "panel" (a card that opens a side panel)
 *   virtual: n         mounts only the last n messages, until scrolled up; all are redrawn on each change
 *   split              draws each paragraph and block as a reply node of its own
 *   hidePrompts        does not show what was sent
 *   reversed           puts the newest message first in the DOM
 *   shadow             draws the conversation in a shadow root
 *   greeting           greets, late, in a reply node
 *   tempUrl            uses /c/WEB:<id> until the reply is over
 *   noUrl              never changes its address
 *   bloat: n           adds n elements
 *   windowed           mounts only the turns in view, each a screen high
 *   skin               names its parts by "utility" classes, hashed "modules", "twins" (a prompt's class is a reply's
 *                      and one more) or not at all ("nameless"); `selectors` then no longer fit
 *   clutter            adds a box for a system prompt, a clock, a toast, and a placeholder that changes
 *   strict             is served under a strict content security policy
 */
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const PAGE = `<!doctype html><meta charset="utf-8"><title>Unruly</title>
<div id="thread" style="height: 70vh; overflow-y: auto"></div><div id="banner"></div><form></form>
<div id="titles"></div><div id="panel"></div><script type="module" src="/client.js"></script>`;

const STRICT = "default-src 'none'; script-src 'self'; connect-src 'self'; require-trusted-types-for 'script'";

/** Goes back to the chat by itself once the wall is down. */
const wallPage = (title, body) => `<!doctype html><title>${title}</title>${body}<script>
setInterval(async () => (await fetch("/open")).ok && location.replace("/"), 200)</script>`;
const LOGIN = wallPage(
  "Welcome",
  '<form method="post"><input type="password" name="word"><button>Sign in</button></form>',
);
const CHALLENGE = wallPage("Just a moment...", "<p>Verify you are human</p>");

export async function* complete(modelUrl, messages) {
  const body = JSON.stringify({ model: "scripted", stream: true, messages });
  const response = await fetch(`${modelUrl}/chat/completions`, { method: "POST", body });
  if (!response.ok) throw new Error(response.status === 429 ? "Too many requests" : "Something went wrong");
  let rest = "";
  for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
    const lines = (rest + chunk).split("\n");
    rest = lines.pop();
    for (const line of lines.filter((it) => it.startsWith("data: {"))) {
      yield JSON.parse(line.slice(6)).choices[0].delta.content ?? "";
    }
  }
}

function limitText(limit) {
  if (limit !== true) return limit;
  const time = new Date(Date.now() + 120_000).toLocaleTimeString("en-US", { hour: "numeric", minute: "2-digit" });
  return `You are out of free messages until ${time}`;
}

export async function startUnruly(modelUrl) {
  const client = readFileSync(new URL("unruly-client.js", import.meta.url));
  const conversations = new Map();
  const listeners = new Set();
  const received = [];
  const loads = [];
  let quirks = {};
  let next = {};

  async function generate(id, turn, faults) {
    const turns = conversations.get(id);
    const index = turns.indexOf(turn);
    const update = (change) => {
      Object.assign(turn, change);
      for (const listener of listeners) if (listener.id === id) listener.push({ index, turn });
    };
    const messages = turns.flatMap(({ prompt, reply }) => [
      { role: "user", content: prompt },
      { role: "assistant", content: reply },
    ]);
    await sleep(faults.slowAck || 0);
    update({});
    await sleep(faults.lateBusy || 0);
    update({ busy: true });
    try {
      if (faults.error) throw new Error("Something went wrong");
      for await (const piece of faults.silent ? [] : complete(modelUrl, messages.slice(0, -1))) {
        const reply = turn.reply + piece;
        const [at, time] = faults.gap || [];
        if (turn.reply.length < at && reply.length >= at) {
          update({ reply: reply.slice(0, at), busy: false });
          await sleep(time);
        }
        update({ reply, busy: true });
      }
      update({ busy: false, over: true, banner: faults.weaker });
    } catch (error) {
      const text = error.message === "Too many requests" ? error.message : "Something went wrong";
      update({ busy: faults.error === "busy", over: true, error: text });
    }
  }

  function take({ id, prompt }) {
    const faults = { ...quirks, ...next };
    next = {};
    if (faults.wall || faults.challenge) return [401, {}];
    if (faults.limit || faults.limitModal) return [429, { banner: limitText(faults.limit), modal: faults.limitModal }];
    const turns = conversations.get(id) ?? [];
    if (faults.tooLong && turns.length > 0) {
      return [413, { banner: "You’ve reached the maximum length for this conversation." }];
    }
    const turn = { prompt, reply: "" };
    conversations.set(id, [...turns, turn]);
    received.push(prompt);
    void generate(id, turn, faults);
    return [200, {}, faults.slowAck];
  }

  async function serve(request, response) {
    const { pathname } = new URL(request.url, "http://page");
    const end = (status, type, body) => response.writeHead(status, { "content-type": type }).end(body);
    const redirect = (location) => response.writeHead(303, { location }).end();
    if (pathname === "/client.js") return end(200, "text/javascript", client);
    if (pathname === "/favicon.ico") return end(404, "text/plain");
    if (pathname === "/open") return end(quirks.wall || quirks.challenge ? 403 : 200, "text/plain");
    if (pathname === "/start") return end(200, "application/json", JSON.stringify({ quirks, id: randomUUID() }));
    if (pathname === "/send") {
      const [status, body, delay] = take(await json(request));
      await sleep(delay || 0);
      return end(status, "application/json", JSON.stringify(body));
    }
    if (pathname.startsWith("/events/")) {
      response.writeHead(200, { "content-type": "text/event-stream" });
      const listener = { id: pathname.slice(8), push: (event) => response.write(`data: ${JSON.stringify(event)}\n\n`) };
      listener.push({ turns: conversations.get(listener.id) ?? [] });
      listeners.add(listener);
      return response.on("close", () => listeners.delete(listener));
    }
    loads.push(pathname);
    if (pathname === "/login") {
      if (request.method === "GET") return end(200, "text/html", LOGIN);
      quirks.wall = false;
      return redirect("/");
    }
    if (quirks.wall) return redirect("/login");
    if (quirks.challenge) return end(403, "text/html", CHALLENGE);
    if (quirks.strict) response.setHeader("content-security-policy", STRICT);
    const known = pathname === "/" || (conversations.has(pathname.slice(3)) && !quirks.forget);
    return known ? end(200, "text/html", PAGE) : end(404, "text/plain", "Not found");
  }

  const server = createServer((request, response) => serve(request, response).catch(() => response.destroy()));
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}/`,
    selectors: { composer: ".composer", reply: ".assistant", busy: "button.stop" },
    received,
    /** The path of every page that was asked for. */
    loads,
    misbehave(more, { once = false } = {}) {
      Object.assign(once ? next : quirks, more);
    },
    behave() {
      [quirks, next] = [{}, {}];
    },
    stop() {
      server.closeAllConnections();
      server.close();
    },
  };
}
