// The browser's half of hosted.ts.
import { layout, words } from "hosted-layouts";
import { marked } from "marked";

const { id, chats, language, signedOut, turns } = window.start;

/** Builds markup, and hands each element that has a slot to the function of that name. */
function build(html, slots = {}) {
  const { content } = Object.assign(document.createElement("template"), { innerHTML: html });
  for (const element of content.querySelectorAll("[slot]")) {
    const fill = slots[element.slot];
    element.removeAttribute("slot");
    fill(element);
  }
  return content;
}
const copies = (text) => (button) => button.addEventListener("click", () => navigator.clipboard.writeText(text));

function rendered(markdown) {
  return marked.lexer(markdown).map((token) => {
    if (token.type !== "code") return build(marked.parser([token]));
    return build(layout.code(token.lang), { code: (it) => it.append(token.text), copyCode: copies(token.text) });
  });
}

async function proseMirror(place) {
  const modules = ["model", "state", "view"].map((part) => import(`prosemirror-${part}`));
  const [{ Schema }, { EditorState }, { EditorView }] = await Promise.all(modules);
  const tag = (name, ...hole) => ({ parseDOM: [{ tag: name }], toDOM: () => [name, ...hole] });
  const nodes = {
    doc: { content: "paragraph+" },
    paragraph: { content: "inline*", ...tag("p", 0) },
    text: { group: "inline" },
    hardBreak: { inline: true, group: "inline", ...tag("br") },
  };
  const empty = EditorState.create({ schema: new Schema({ nodes }) });
  const view = new EditorView(place, {
    state: empty,
    attributes: layout.editor,
    // A long paste becomes an attachment, and leaves the editor as it was.
    handlePaste: (_, event) => event.clipboardData.getData("text/plain").length > 4000,
    dispatchTransaction(change) {
      view.updateState(view.state.apply(change));
      drawButton();
    },
  });
  const text = () => view.state.doc.textBetween(0, view.state.doc.content.size, "\n", "\n");
  return { text, clear: () => view.updateState(empty) };
}

async function quill(place) {
  await import("quill");
  const view = new window.Quill(place, { formats: [] });
  view.on("text-change", () => drawButton());
  return { text: () => view.getText().slice(0, -1), clear: () => view.setText("") };
}

const parts = {};
const slots = Object.fromEntries(
  ["thread", "banner", "editor", "button", "titles"].map((name) => [
    name,
    (it) => Object.assign(parts, { [name]: it }),
  ]),
);
const chat = `<nav>${signedOut ? layout.guest : ""}<a href="#" slot="titles"></a></nav><main>${layout.page}</main>`;
document.body.append(build(signedOut && layout.wall ? layout.wall : chat, slots));

let busy = false;
let limit = null;
let editor;
let shown = "";
const drawn = [];

function drawButton() {
  const ready = editor.text().trim() && !(limit && !limit.paid);
  const html = busy
    ? layout.stop
    : ready
      ? layout.send
      : (layout.idle ?? layout.send.replace("<button", "$& disabled"));
  if (html !== shown) parts.button.replaceChildren(build(html));
  shown = html;
}

function drawTurn(index, turn) {
  drawn[index] ??= parts.thread.appendChild(document.createElement("div"));
  const markup = build(layout.turn(turn), {
    prompt: (it) => it.append(turn.prompt),
    reply: (it) => it.append(...rendered(turn.reply)),
    copy: copies(turn.reply),
    more: (it) => it.addEventListener("click", () => [it.parentElement.remove(), send("Continue")]),
  });
  drawn[index].replaceChildren(markup);
  drawn[index].scrollIntoView(false);
  if (index === 0) parts.titles.textContent = turn.prompt.split("\n")[0];
  busy = !turn.over;
  drawButton();
}

function drawLimit(next) {
  limit = next;
  parts.banner.replaceChildren();
  drawButton();
  if (!limit) return;
  const left = limit.until - Date.now();
  const clock = new Date(limit.until).toLocaleTimeString(language, { hour: "numeric", minute: "2-digit" });
  const english = left < 60_000 ? `in ${Math.ceil(left / 1000)} seconds` : `at ${clock}`;
  parts.banner.append(build(`<div>${words[limit.paid ? "paid" : "limit"](language === "en" ? english : clock)}</div>`));
  setTimeout(drawLimit, left, null);
}

async function send(prompt) {
  if (busy || !prompt.trim() || (limit && !limit.paid)) return;
  const index = drawn.length;
  editor.clear();
  drawTurn(index, { prompt, reply: "" });
  const response = await fetch("/completion", { method: "POST", body: JSON.stringify({ id, prompt }) });
  if (response.headers.get("content-type") !== "text/event-stream") {
    drawTurn(index, { prompt, reply: "", over: true });
    return drawLimit((await response.json()).limit);
  }
  history.replaceState(null, "", chats + id);
  let rest = "";
  for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
    const events = (rest + chunk).split("\n\n");
    rest = events.pop();
    for (const event of events.map((it) => JSON.parse(it.slice(6)))) {
      drawTurn(index, event.turn);
      if (event.turn.over) drawLimit(event.limit);
    }
  }
}

if (parts.editor) {
  const intercept = (type, place, promptIn) =>
    place.addEventListener(
      type,
      (event) => {
        const prompt = promptIn(event);
        if (prompt === false) return;
        event.preventDefault();
        event.stopPropagation();
        void send(prompt);
      },
      true,
    );
  intercept("click", parts.button, () => shown === layout.send && editor.text());
  intercept("keydown", parts.editor, ({ key, shiftKey }) => key === "Enter" && !shiftKey && editor.text());
  intercept("beforeinput", parts.editor, ({ data }) =>
    layout.newlineSends && data?.includes("\n") ? data.split("\n")[0] : false,
  );
  // ChatGPT shows a plain box until its scripts have loaded.
  const standIn = parts.editor.appendChild(build(layout.standIn ?? "<i></i>").firstChild);
  await new Promise((resolve) => setTimeout(resolve, layout.standIn ? 500 : 0));
  standIn.remove();
  editor = await (layout.editor ? proseMirror : quill)(parts.editor);
  drawLimit(window.start.limit);
  for (const [index, turn] of turns.entries()) drawTurn(index, turn);
  // A reply that was begun in another tab goes on.
  while (busy) {
    await new Promise((resolve) => setTimeout(resolve, 200));
    drawTurn(turns.length - 1, (await (await fetch(`/turns/${id}`)).json())[turns.length - 1]);
  }
}
