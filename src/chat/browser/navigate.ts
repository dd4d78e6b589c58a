import type { Message } from "../chat.ts";
import type { Look } from "./inpage/probe.ts";
import { launchFailure } from "./launch.ts";
import { alertIn, classifySetback, type PageSetback, readBanners, timedLimit, wallAt } from "./setback.ts";
import { isUnknown, type SiteProfile } from "./sites.ts";
import { withInputHeld, write } from "./submit.ts";
import type { Tab } from "./tab.ts";

/** The address, if it seems to be a conversation's for good. Whether it is shows when it is reopened. */
export function lastingAddress(site: SiteProfile, url: string): string | null {
  if (site.conversation) return site.conversation.test(url) ? url : null;
  const passing = /[/=](WEB(:|%3A)|(temp|tmp|draft|local|pending)[-_:]|new\/?$)/i;
  return url === site.url || !url.startsWith("http") || passing.test(url) ? null : url;
}

/** Loads an address and waits for its composer. */
export async function visit(tab: Tab, url: string, message: Message | null): Promise<PageSetback | null> {
  const down = (cause: string): PageSetback => {
    return {
      kind: "down",
      unloaded: true,
      sent: "no",
      text: `Cannot load ${url}: ${cause}.\nStart the chat page, or correct \`url:\`.`,
    };
  };
  let status: number;
  try {
    status = await tab.load(url);
  } catch (error) {
    const cause = /net::\w+|Timeout \w+ exceeded/.exec(launchFailure(error))?.[0];
    if (!cause) throw error;
    return down(cause);
  }
  // Some servers answer 404 for every inner address of a page, and then show it all the same.
  const time = status < 400 ? tab.patience.page : tab.patience.submit;
  const changed = hasChanged(tab);
  const look = await tab.until(time, (next) => next.composer !== "missing" || standing(next, message) || changed(next));
  if (look.composer !== "missing" || standing(look, message)) return obstacle(tab, message);
  // The address counts only now, since some pages pass through theirs while they sign in by themselves.
  const atLogin = /[/.](log-?in|sign[-_]?in|auth|oauth2?|sso|accounts)\b/i.test(look.url);
  const elsewhere = !look.hasBox && new URL(look.url).origin !== new URL(url).origin;
  if (atLogin || elsewhere || status === 401 || status === 403) return wallAt(look.url, "no");
  if (status === 429) return { kind: "limit", sent: "no", until: null, text: `${url} answers "Too many requests".` };
  if (look.hasBox) return unusable(tab, look, message);
  const limit = timedLimit(look, message, "all", "no");
  if (limit) return limit;
  if (status < 500 && url !== tab.site.url) return { kind: "lost", sent: "no", text: `${url} is gone.` };
  return status >= 400 ? down(`HTTP ${status}`) : unusable(tab, look, message);
}

/** Tells when a page has shown a box for long enough to be sure that the composer's selector will not match it. */
function hasChanged(tab: Tab): (look: Look) => boolean {
  const patience = isUnknown(tab.site.selectors) ? 0 : tab.patience.changed;
  let since = Number.POSITIVE_INFINITY;
  return ({ composer, hasBox }) => {
    since = composer === "missing" && hasBox ? Math.min(since, performance.now()) : Number.POSITIVE_INFINITY;
    return performance.now() >= Math.max(since + patience, tab.site.trustedUntil ?? 0);
  };
}

/** Why a page that names no reason in known words can take no message. Where it has a box, a repair may find it. */
async function unusable(tab: Tab, look: Look, message: Message | null): Promise<PageSetback> {
  const limit = !look.hasBox && timedLimit(look, message, "all", "no");
  if (limit) return limit;
  if (message?.conversation && !(look.hasBox && look.composer === "missing")) {
    return { kind: "lost", sent: "no", text: "The conversation takes no more messages." };
  }
  if (isUnknown(tab.site.selectors)) return { kind: "down", sent: "no", stale: true, text: "" };
  const problems = { missing: "matches nothing", locked: "cannot be written in", oneLine: "holds only one line" };
  const fault = await (look.composer === "ready"
    ? tab.blame("busy", "matches while nothing is being written")
    : tab.blame("composer", problems[look.composer]));
  const text = `${fault}\n${alertIn(look, message, "all")}`.trim();
  return look.hasBox ? { kind: "down", sent: "no", stale: true, text } : { kind: "blocked", sent: "no", text };
}

/** What keeps a message from being sent. An old error does not, nor a limit whose time has passed. */
function standing(look: Look, message: Message | null, seen?: Date): PageSetback | null {
  const banners = readBanners(look, message, "all", seen).filter((banner) => {
    if (banner.kind === "limit") return banner.until === null || banner.until > Date.now();
    return banner.kind !== "error";
  });
  return classifySetback(look, banners, "no");
}

/** Pages show a login form or a challenge for a moment while they load, so a wall must last to count. */
async function obstacle(tab: Tab, message: Message | null, seen?: Date): Promise<PageSetback | null> {
  const passable = async (look: Look) => {
    if (await tab.ask("press", "dismiss")) return false;
    const setback = standing(look, message, seen);
    return setback ? setback.kind !== "blocked" : look.composer !== "missing";
  };
  return standing(await tab.until(tab.patience.submit, passable), message, seen);
}

/** Waits until the page can take a message. `seen` is when its banners may have appeared. */
export async function settle(tab: Tab, message: Message | null, seen?: Date): Promise<PageSetback | null> {
  const changed = hasChanged(tab);
  const ready = (look: Look) => look.composer === "ready" && (!look.busy || look.lingers);
  const look = await tab.until(tab.patience.page, async (next) => {
    if (await tab.ask("press", "dismiss")) return false;
    return ready(next) || next.composer === "oneLine" || standing(next, message, seen) || changed(next);
  });
  const setback = standing(look, message, seen) && (await obstacle(tab, message, seen));
  if (setback) return setback;
  const now = ready(look) ? look : await tab.ask("look");
  if (!ready(now)) return unusable(tab, now, message);
  return isUnknown(tab.site.selectors) ? { kind: "down", sent: "no", stale: true, text: "" } : null;
}

/** Searches the conversation from its end, and returns the first of the prompts that it shows. */
export async function seek(tab: Tab, prompts: string[]): Promise<string | null> {
  const shown = async (least: "whole" | "line") => {
    for (const prompt of prompts) if (["whole", least].includes((await tab.ask("shows", prompt)) ?? "")) return prompt;
    return null;
  };
  const deadline = performance.now() + tab.patience.history;
  do {
    // Pages mount only the turns in view, and take a moment over it.
    if (await tab.ask("scroll", 1000)) await tab.pause(300);
    for (let screens = 0; screens < 200; screens++) {
      if (await shown("whole")) {
        await tab.until(tab.patience.submit / 4, () => tab.ask("shows", prompts[0]));
        return shown("line");
      }
      if (!(await tab.ask("scroll", -0.9))) break;
      await tab.pause(100);
    }
    await tab.pause();
  } while (performance.now() < deadline);
  return shown("line");
}

/** Tries the selectors that show without a message. */
export async function trySelectors(tab: Tab): Promise<PageSetback | null> {
  const setback = await settle(tab, null);
  if (setback || !tab.site.selectors.send) return setback;
  // Many pages show the button only once there is something to send.
  const offered = async () => (await write(tab, "nightfit")) && tab.ask("hasSendButton");
  return withInputHeld(tab, async () => {
    const look = await tab.until(tab.patience.history, offered);
    const found = await tab.ask("hasSendButton");
    await write(tab, "");
    if (found) return null;
    const limit = timedLimit(look, null, "all", "no");
    return limit ?? { kind: "down", sent: "no", stale: true, text: await tab.blame("send", "matches nothing") };
  });
}
