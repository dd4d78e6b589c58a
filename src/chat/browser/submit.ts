import type { Message, Setback } from "../chat.ts";
import type { Look } from "./inpage/probe.ts";
import type { Tab } from "./tab.ts";
import { bannersOf, setbackOf } from "./trouble.ts";

export type Way = "Enter" | "button" | "Control+Enter" | "post";

/** Editors keep runs of spaces as no-break ones, and pages trim the ends. */
const plain = (text: string) => text.replace(/\r\n?/g, "\n").replaceAll("\u00a0", " ").trim();

const arrived = (look: Look) => look.promptShown || (look.worked && !look.lingers);

/** Runs a task that writes in the composer, while the person's keys and clicks are kept from the page. */
export async function alone<T>(tab: Tab, task: () => Promise<T>): Promise<T> {
  await tab.ask("hold", null);
  try {
    return await task();
  } finally {
    await tab.ask("release").catch(() => {});
  }
}

/** Puts the text in the composer, and says whether the composer now holds exactly that. Call it within `alone`. */
export async function write(tab: Tab, text: string): Promise<boolean> {
  await tab.ask("hold", text ? null : "Delete");
  if (!(await tab.ask("fill", text))) {
    // Not a paste: pages turn a long one into a file, and read Markdown in it.
    const { keyboard } = tab.page;
    await tab.within(text ? keyboard.insertText(text.replace(/\r\n?/g, "\n")) : keyboard.press("Delete"));
    await tab.ask("hold", null);
  }
  return plain(await tab.ask("draft")) === plain(text);
}

/**
 * Sends the message, trying again only when the last try is seen to have done nothing.
 * Returns the way that worked. `pressing` is called once the message may be on its way.
 */
export async function submit(
  tab: Tab,
  message: Message,
  known: Way | null,
  pressing: () => void,
): Promise<Way | Setback> {
  // The replies that are old must be in view to be noted as such, and the person may have scrolled away from them.
  if (Number.isFinite((await tab.ask("idle")).stirred) && (await tab.ask("scroll", 1000))) await tab.pause(300);
  const named = tab.site.selectors.send;
  const ways: Way[] = named ? ["button", "button", "Enter"] : ["Enter", "button", "Control+Enter", "Enter", "button"];
  if (tab.site.post && (known ?? "post") === "post") {
    const outcome = await post(tab, message, pressing);
    if (outcome) return outcome === "arrived" ? "post" : outcome;
  }
  let written = false;
  for (const way of known && known !== "post" ? [known, ...ways] : ways) {
    written = await write(tab, message.text);
    if (!written) {
      // A page that is still starting up may wipe its composer.
      await tab.pause(500);
      continue;
    }
    if (way === "button") {
      await tab.until(tab.patience.submit, () => tab.ask("hasSendButton"));
      if (!(await tab.ask("hasSendButton"))) continue;
    }
    await tab.ask("begin", message.text, false);
    pressing();
    const outcome = await press(tab, message, way);
    if (outcome) return outcome === "arrived" ? way : outcome;
  }
  const text = written
    ? await tab.blame(named ? "send" : "composer", "did not send the prompt")
    : await tab.blame("composer", "did not take the prompt as it was written");
  await write(tab, "");
  return { kind: "down", sent: "no", text };
}

/** Null when this version of the page takes no notice. */
async function post(tab: Tab, message: Message, pressing: () => void): Promise<"arrived" | Setback | null> {
  const wire = await listen(tab, message.text);
  try {
    await tab.ask("begin", message.text, false);
    pressing();
    await tab.ask("post", { type: tab.site.post, text: message.text });
    const trouble = (look: Look) => setbackOf(look, bannersOf(look, message, "fresh"), wire.carried ? "unknown" : "no");
    const look = await tab.until(tab.patience.page, (next) => arrived(next) || trouble(next));
    return arrived(look) ? "arrived" : (trouble(look) ?? (wire.carried ? "arrived" : null));
  } finally {
    wire.stop();
  }
}

/** Null when nothing happened: the prompt is still in the composer, and has not left the page. */
async function press(tab: Tab, message: Message, way: Way): Promise<"arrived" | Setback | null> {
  const trouble = (look: Look, sent: Setback["sent"]) => setbackOf(look, bannersOf(look, message, "fresh"), sent);
  const settled = (look: Look) => arrived(look) || trouble(look, "no");
  const before = await tab.ask("draft");
  const wire = await listen(tab, message.text);
  try {
    await tab.ask("hold", way === "button" ? way : "Enter");
    await tab.ask("focus");
    await (way === "button" ? tab.clickSend() : tab.within(tab.page.keyboard.press(way)));
    let look = await tab.until(tab.patience.submit, settled);
    if (arrived(look)) return "arrived";
    const draft = await tab.ask("draft");
    const kept = draft.replace(/\s/g, "") === before.replace(/\s/g, "");
    // A page that took Enter for a new line may also report each change of the draft to its server.
    const newLine = kept && draft !== before;
    if (kept && look.composer === "ready" && (newLine || !wire.carried)) return trouble(look, "no");
    look = await tab.until(tab.patience.reply, (next) => settled(next) || next.shape);
    if (arrived(look) || look.shape) return "arrived";
    const refused = wire.refused || plain(await tab.ask("draft")) === plain(before);
    const text = "The page took the prompt, but shows no sign of it.";
    return trouble(look, refused ? "no" : "unknown") ?? { kind: "lost", sent: "unknown", text };
  } finally {
    wire.stop();
  }
}

/** Watches for the prompt in the page's own requests: a slow page may keep it in the composer until it is answered. */
async function listen(tab: Tab, prompt: string): Promise<{ carried: boolean; refused: boolean; stop(): void }> {
  const gist = (text: string) => text.replace(/%[\da-f]{2}|[^a-z\d]/gi, "");
  const line = gist(prompt.split("\n", 1)[0]);
  const session = await tab.within(tab.page.context().newCDPSession(tab.page));
  const wire = { carried: false, refused: false, stop: () => void session.detach().catch(() => {}) };
  const carriers = new Set<string>();
  session.on("Network.requestWillBeSent", ({ requestId, request: { url, hasPostData, postData } }) => {
    if (gist(url + postData).includes(line)) carriers.add(requestId);
    wire.carried ||= carriers.size > 0 || (hasPostData === true && postData === undefined);
  });
  session.on("Network.responseReceived", ({ requestId, response: { status } }) => {
    if (carriers.has(requestId)) wire.refused = [401, 403, 429].includes(status);
  });
  session.on("Network.webSocketFrameSent", ({ response: { opcode, payloadData } }) => {
    wire.carried ||= gist(opcode === 1 ? payloadData : atob(payloadData)).includes(line);
  });
  await tab.within(session.send("Network.enable"));
  return wire;
}
