import type { Message } from "../chat.ts";
import type { Look } from "./inpage/probe.ts";
import type { NetworkWatch } from "./network.ts";
import { alertIn, type PageSetback, timedLimit, turnSetback } from "./setback.ts";
import type { Tab } from "./tab.ts";

export type Way = "Enter" | "button" | "Control+Enter" | "Meta+Enter" | "post";

/** On a Mac, a page may want either. */
const CHORDS: Way[] = process.platform === "darwin" ? ["Meta+Enter", "Control+Enter"] : ["Control+Enter"];

/** Editors keep runs of spaces as no-break ones, and pages trim the ends. */
const plain = (text: string) => text.replace(/\r\n?/g, "\n").replaceAll("\u00a0", " ").trim();

const arrived = (look: Look) => look.promptShown || (look.worked && !look.lingers);

/** Runs a task that writes in the composer, while the person's keys and clicks are kept from the page. */
export async function withInputHeld<T>(tab: Tab, task: () => Promise<T>): Promise<T> {
  await tab.ask("hold", null);
  try {
    return await task();
  } finally {
    await tab.ask("release").catch(() => {});
  }
}

/** Puts the text in the composer, and says whether the composer now holds exactly that. Call it within `withInputHeld`. */
export async function write(tab: Tab, text: string): Promise<boolean> {
  const { entry } = tab.site;
  const lines = text.replace(/\r\n?/g, "\n");
  const holds = async () => plain(await tab.ask("draft")) === plain(text);
  await tab.ask("hold", text ? null : "Delete");
  if (await tab.ask("fill", text)) return holds();
  if (entry !== "type" && lines.includes("\n") && (await tab.ask("paste", lines, entry === "paste"))) {
    if (entry === "paste" || (await holds())) return holds();
    await tab.ask("fill", text);
  }
  const { keyboard } = tab.page;
  await tab.within(text ? keyboard.insertText(lines) : keyboard.press("Delete"));
  await tab.ask("hold", null);
  return holds();
}

/**
 * Sends the message, trying again only when the last try is seen to have done nothing.
 * Returns the way that worked. `pressing` is called once the message may be on its way.
 */
export async function submit(
  tab: Tab,
  message: Message,
  network: NetworkWatch,
  known: Way | null,
  pressing: () => void,
): Promise<Way | PageSetback> {
  // The replies that are old must be in view to be noted as such, and the person may have scrolled away from them.
  if (Number.isFinite((await tab.ask("idle")).stirred) && (await tab.ask("scroll", 1000))) await tab.pause(300);
  const named = tab.site.selectors.send;
  const ways: Way[] = named ? ["button", "button", "Enter"] : ["Enter", "button", ...CHORDS, "Enter", "button"];
  if (tab.site.post && (known ?? "post") === "post") {
    const outcome = await post(tab, message, network, pressing);
    if (outcome) return outcome === "arrived" ? "post" : outcome;
  }
  let written = false;
  for (const way of known && known !== "post" ? [known, ...ways] : ways) {
    written = await write(tab, message.text);
    if (!written) {
      if (await leftEarly(tab, message, network)) {
        pressing();
        tab.site.entry = "paste";
        return {
          kind: "lost",
          sent: "yes",
          text: "The page sent the prompt's first line alone. Prompts are now pasted.",
        };
      }
      // A page that is still starting up may wipe its composer.
      continue;
    }
    if (way === "button") {
      await tab.until(tab.patience.submit, () => tab.ask("hasSendButton"));
      if (!(await tab.ask("hasSendButton"))) continue;
    }
    await tab.ask("begin", message.text, false);
    pressing();
    const outcome = await press(tab, message, network, way);
    if (outcome) return outcome === "arrived" ? way : outcome;
  }
  await tab.ask("end");
  const look = await tab.ask("look");
  const fault = written
    ? await tab.blame(named ? "send" : "composer", "did not send the prompt")
    : await tab.blame("composer", "did not take the prompt as it was written");
  await write(tab, "");
  const text = `${fault}\n${alertIn(look, message, "all")}`.trim();
  return (written && timedLimit(look, message, "all", "no")) || { kind: "down", sent: "no", stale: true, text };
}

/** Whether the page took a typed newline for Enter. */
async function leftEarly(tab: Tab, message: Message, network: NetworkWatch): Promise<boolean> {
  await tab.pause(500);
  const { busy, hasReplies } = await tab.ask("look");
  const line = message.text.split("\n", 1)[0];
  return network.carried && (busy || hasReplies) && !(await tab.ask("draft")).includes(line);
}

/** Null when this version of the page takes no notice. */
async function post(
  tab: Tab,
  message: Message,
  network: NetworkWatch,
  pressing: () => void,
): Promise<"arrived" | PageSetback | null> {
  await tab.ask("begin", message.text, false);
  pressing();
  await tab.ask("post", { type: tab.site.post, text: message.text });
  const trouble = (look: Look) => turnSetback(look, message, network, network.carried ? "unknown" : "no");
  const look = await tab.until(tab.patience.page, (next) => arrived(next) || trouble(next));
  return arrived(look) ? "arrived" : (trouble(look) ?? (network.carried ? "arrived" : null));
}

/** Null when nothing happened: the prompt is still in the composer, and has not left the page. */
async function press(
  tab: Tab,
  message: Message,
  network: NetworkWatch,
  way: Way,
): Promise<"arrived" | PageSetback | null> {
  const trouble = (look: Look, sent: PageSetback["sent"]) => turnSetback(look, message, network, sent);
  const answered = (look: Look) => arrived(look) || look.shape || look.extraText.code;
  const before = await tab.ask("draft");
  network.reset();
  await tab.ask("hold", way === "button" ? way : "Enter");
  await tab.ask("focus");
  await (way === "button" ? tab.clickSend() : tab.within(tab.page.keyboard.press(way)));
  let look = await tab.until(tab.patience.submit, (next) => arrived(next) || trouble(next, "no"));
  // The page tells why a moment after its request is refused.
  if (network.refusal()) look = await tab.pause(500).then(() => tab.ask("look"));
  if (arrived(look)) return "arrived";
  if (network.refusal()) return trouble(look, "no");
  // The selectors have stopped matching in this very moment.
  if (look.composer === "missing" && look.hasBox && !network.carried) return null;
  const draft = await tab.ask("draft");
  const unchanged = draft.replace(/\s/g, "") === before.replace(/\s/g, "");
  // A page that took Enter for a new line may also report each change of the draft to its server.
  const newLine = unchanged && draft !== before;
  if (unchanged && look.composer === "ready" && (newLine || !network.carried)) return trouble(look, "no");
  look = await tab.until(tab.patience.reply, (next) => answered(next) || trouble(next, "no"));
  if (answered(look)) return "arrived";
  const refused = plain(await tab.ask("draft")) === plain(before);
  const text = alertIn(look, message, "fresh") || "The page took the prompt, but shows no sign of it.";
  return trouble(look, refused ? "no" : "unknown") ?? { kind: "lost", sent: "unknown", text };
}
