// The browser's half of unruly.ts, which lists the quirks.
const start = await (await fetch("/start")).json();
const { quirks } = start;
const id = location.pathname.startsWith("/c/") ? location.pathname.slice(3) : start.id;
const [pane, banner, form, titles, panel] = ["#thread", "#banner", "form", "#titles", "#panel"].map((selector) =>
  document.querySelector(selector),
);
const thread = quirks.shadow ? pane.attachShadow({ mode: "open" }) : pane;
if (quirks.reversed) pane.style.cssText += "display: flex; flex-direction: column-reverse";
let turns = [];
let greeted = false;
let mounted = quirks.virtual || Number.POSITIVE_INFINITY;
let deaf = quirks.deaf || 0;

const SKINS = {
  utility: ["flex justify-end p-2", "flex justify-start p-2", "flex flex-col", "w-full p-2", "p-2 bg-red-500"],
  modules: ["Chat_user__a8Xk2", "Chat_bot__9fQ1z", "css-1x7abc", "Box_input__Zk3p0", "Box_halt__77bQe"],
  twins: ["bubble mine", "bubble", "", "", ""],
  nameless: ["", "", "", "", ""],
};
const SKINNED = ["message user", "message assistant", "answer", "composer", "stop"];

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  const name = SKINS[quirks.skin]?.[SKINNED.indexOf(properties.className)];
  if (name !== undefined) element.className = name;
  element.append(...children.filter(Boolean));
  return element;
}
const button = (label, onclick, className = "") => make("button", { type: "button", onclick, className }, label);

function copy(text) {
  if (quirks.copy === "write") {
    return navigator.clipboard.write([new ClipboardItem({ "text/plain": new Blob([text], { type: "text/plain" }) })]);
  }
  if (quirks.copy !== "exec") return navigator.clipboard.writeText(text);
  const field = document.body.appendChild(make("textarea", { value: text }));
  field.select();
  document.execCommand("copy");
  field.remove();
}

function block(language, code) {
  const lines = code.split("\n");
  let body = make("code", { className: `language-${language}` }, code);
  if (quirks.code === "br") body = make("code", {}, ...lines.flatMap((line) => [line, make("br")]).slice(0, -1));
  if (quirks.code === "editor") {
    const shown = lines.slice(0, 20).map((line) => make("div", { className: "cm-line" }, line || make("br")));
    body = make(
      "div",
      { className: "cm-content" },
      ...shown,
      lines.length > 20 && make("div", { className: "cm-gap" }),
    );
  }
  const run = button("Run code", () => fetch("/ran"));
  const pre = make("pre", {}, run, quirks.copy !== "none" && button("Copy code", () => copy(code)), body);
  return quirks.code === "panel"
    ? make("div", { className: "card", onclick: () => panel.replaceChildren(pre) }, "Script")
    : pre;
}

function render(markdown) {
  if (quirks.code === "raw") return [make("div", { style: "white-space: pre-wrap" }, markdown)];
  return markdown.split(/^(```\w*\n[\s\S]*?(?:^```$|(?![\s\S])))/m).flatMap((part) => {
    const [, language, code] = /^```(\w*)\n([\s\S]*?)(?:\n```)?$/.exec(part) ?? [];
    if (code !== undefined) return block(language, code);
    return part.trim()
      ? part
          .trim()
          .split("\n\n")
          .map((text) => make("p", {}, text))
      : [];
  });
}

function messages(turn) {
  const drawn = [];
  if (!quirks.hidePrompts) drawn.push(make("div", { className: "message user" }, make("p", {}, turn.prompt)));
  if (turn.reply) {
    const parts = render(turn.reply);
    const stamp = make("span", {}, "12 tokens a second");
    const groups = quirks.split ? parts.map((part) => [part]) : [[...parts, stamp]];
    const whole = !["none", "blocks"].includes(quirks.copy) && button("Copy", () => copy(turn.reply));
    const actions = make("div", { className: turn.over ? "actions complete" : "actions" }, whole);
    const nodes = groups.map((group) => make("div", { className: "message assistant" }, ...group));
    drawn.push(make("div", { className: "answer" }, ...nodes, actions));
  }
  if (turn.error) drawn.push(make("div", { className: "failure" }, turn.error));
  return drawn;
}

const drawn = new WeakMap();
function draw() {
  for (const turn of turns) if (quirks.virtual || !drawn.has(turn)) drawn.set(turn, messages(turn));
  titles.textContent = turns[0]?.prompt.split("\n")[0] ?? "";
  if (quirks.windowed) return drawWindow();
  const all = turns.flatMap((turn) => drawn.get(turn));
  if (greeted) all.unshift(greeted);
  const shown = all.slice(-mounted);
  if (shown.length < all.length) shown.unshift(make("div", { style: "height: 200vh" }));
  thread.replaceChildren(...(quirks.reversed ? shown.reverse() : shown));
}
function drawWindow() {
  while (thread.children.length < turns.length)
    thread.append(make("section", { style: "height: 70vh; overflow: clip" }));
  const inView = Math.round(pane.scrollTop / pane.clientHeight);
  for (const [index, turn] of turns.entries())
    thread.children[index].replaceChildren(...(index === inView ? messages(turn) : []));
}
pane.onscroll = () => {
  if (quirks.windowed) setTimeout(draw, 200);
  if (!quirks.virtual || pane.scrollTop > 0 || mounted > 2 * turns.length) return;
  mounted++;
  draw();
  pane.scrollTop = 10;
};

const stop = button("Stop", null, "stop");
let flashed = false;
function showBusy(turn) {
  let busy = Boolean(turn?.busy);
  if (quirks.busy === "never") busy = false;
  if (quirks.busy === "spinner") busy &&= !turn.reply;
  if (quirks.busy === "yields") busy &&= !form.querySelector("textarea")?.value;
  if (quirks.busy === "linger") busy ||= Boolean(turn?.over);
  if (quirks.busy === "flash") {
    [busy, flashed] = [busy && !flashed, busy];
    setTimeout(() => stop.remove());
  }
  if (busy) form.append(stop);
  else stop.remove();
}

const events = new EventSource(`/events/${id}`);
events.onmessage = ({ data }) => {
  const event = JSON.parse(data);
  if (event.turns) turns = event.turns;
  else turns[event.index] = event.turn;
  const turn = turns.at(-1);
  if (turn && !quirks.noUrl) history.replaceState(null, "", `/c/${quirks.tempUrl && !turn.over ? "WEB:" : ""}${id}`);
  if (turn?.banner) banner.textContent = turn.banner;
  mounted = quirks.virtual || mounted;
  draw();
  if (!quirks.windowed || !turn?.reply) pane.scrollTop = pane.scrollHeight;
  showBusy(turn);
};
await new Promise((resolve) => events.addEventListener("message", resolve));

const rich = ["bare", "rich"].includes(quirks.editor);
const composer = rich
  ? make("div", {
      className: "composer",
      contentEditable: "true",
      style: "white-space: pre-wrap; max-height: 9em; overflow: auto",
    })
  : make(quirks.editor === "line" ? "input" : "textarea", { className: "composer" });
function clear() {
  composer.value = "";
  composer.replaceChildren(quirks.editor === "rich" ? make("p", {}, make("br")) : "");
}
clear();
function typed() {
  if (quirks.editor === "rich") return [...composer.children].map((line) => line.textContent).join("\n");
  return rich ? composer.textContent : composer.value;
}

async function send() {
  const prompt = typed();
  if (!prompt.trim() || deaf-- > 0) return;
  banner.replaceChildren();
  const sending = fetch("/send", { method: "POST", body: JSON.stringify({ id, prompt }) });
  for (const until = Date.now() + (quirks.jam || 0); Date.now() < until; );
  const response = await sending;
  const { banner: text, modal } = await response.json();
  if (response.status === 401) location.reload();
  if (response.ok) clear();
  composer.oninput?.();
  if (text) banner.append(make("b", {}, text));
  if (modal) form.replaceWith(make("div", { role: "dialog" }, make("p", {}, modal), button("Got it")));
}

if (quirks.busy === "yields") composer.oninput = () => showBusy(turns.at(-1));
if (quirks.clutter) {
  const clock = document.body.appendChild(make("div", { className: "clock" }));
  setInterval(() => clock.replaceChildren(`Up for ${Math.round(performance.now() / 100)} ticks`), 100);
  panel.append(make("label", {}, "System prompt", make("textarea", { className: composer.className })));
  composer.placeholder = "Ask anything";
  composer.name = "text";
  events.addEventListener("message", () => {
    composer.placeholder = "Reply";
    const toast = document.body.appendChild(make("div", { id: "toast" }, "Saved"));
    setTimeout(() => toast.remove(), 900);
  });
}
composer.onkeydown = (event) => {
  if (event.key !== "Enter" || quirks.sendBy === "button" || event.ctrlKey !== (quirks.sendBy === "chord")) return;
  event.preventDefault();
  send();
};
form.append(
  composer,
  button("Attach", () => fetch("/ran")),
);
if (quirks.sendBy !== "chord") form.append(button("Send", send, "go"));
for (let count = 0; count < quirks.bloat; count++) panel.append(make("i"));
if (quirks.greeting) {
  setTimeout(() => {
    greeted = make("div", { className: "message assistant" }, "Hello! How can I help?");
    draw();
  }, 300);
}
