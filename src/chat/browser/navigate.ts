import { UserFault } from "../../faults.ts";
import type { Message, Setback } from "../chat.ts";
import type { Look } from "./inpage/probe.ts";
import { causeOf } from "./launch.ts";
import type { Site } from "./sites.ts";
import { alone, write } from "./submit.ts";
import type { Tab } from "./tab.ts";
import { bannersOf, setbackOf } from "./trouble.ts";

/** The address, if it seems to be a conversation's for good. Whether it is shows when it is reopened. */
export function lastingAddress(site: Site, url: string): string | null {
  if (site.conversation) return site.conversation.test(url) ? url : null;
  const passing = /[/=](WEB(:|%3A)|(temp|tmp|draft|local|pending)[-_:]|new\/?$)/i;
  return url === site.url || !url.startsWith("http") || passing.test(url) ? null : url;
}

/** Loads an address and waits for its composer. */
export async function visit(tab: Tab, url: string, message: Message | null): Promise<Setback | null> {
  const down = (cause: string): Setback => {
    return {
      kind: "down",
      sent: "no",
      text: `Cannot load ${url}: ${cause}.\nStart the chat page, or correct \`url:\`.`,
    };
  };
  let status: number;
  try {
    status = await tab.load(url);
  } catch (error) {
    const cause = /net::\w+|Timeout \w+ exceeded/.exec(causeOf(error))?.[0];
    if (!cause) throw error;
    return down(cause);
  }
  // Some servers answer 404 for every inner address of a page, and then show it all the same.
  const time = status < 400 ? tab.patience.page : tab.patience.submit;
  const look = await tab.until(time, (next) => next.composer !== "missing" || standing(next, message));
  if (look.composer !== "missing" || standing(look, message)) return obstacle(tab, message);
  // The address counts only now, since some pages pass through theirs while they sign in by themselves.
  const atLogin = /[/.](log-?in|sign[-_]?in|auth|oauth2?|sso|accounts)\b/i.test(look.url);
  if (atLogin || status === 401 || status === 403) return setbackOf({ ...look, walled: true }, [], "no");
  if (status === 429) return { kind: "limit", sent: "no", until: null, text: `${url} answers "Too many requests".` };
  if (status < 500 && url !== tab.site.url) return { kind: "lost", sent: "no", text: `${url} is gone.` };
  if (status >= 400) return down(`HTTP ${status}`);
  return { kind: "down", sent: "no", text: await tab.blame("composer", "matches nothing") };
}

/** What keeps a message from being sent. An old error does not, nor a limit whose time has passed. */
function standing(look: Look, message: Message | null, seen?: Date): Setback | null {
  const banners = bannersOf(look, message, "all", seen).filter((banner) => {
    if (banner.kind === "limit") return banner.until === null || banner.until > Date.now();
    return banner.kind !== "error";
  });
  return setbackOf(look, banners, "no");
}

/** Pages show a login form or a challenge for a moment while they load, so a wall must last to count. */
async function obstacle(tab: Tab, message: Message | null, seen?: Date): Promise<Setback | null> {
  const passable = async (look: Look) => {
    if (await tab.ask("press", "dismiss")) return false;
    const setback = standing(look, message, seen);
    return setback ? setback.kind !== "blocked" : look.composer !== "missing";
  };
  return standing(await tab.until(tab.patience.submit, passable), message, seen);
}

/** Waits until the page can take a message. `seen` is when its banners may have appeared. */
export async function settle(tab: Tab, message: Message | null, seen?: Date): Promise<Setback | null> {
  const ready = (look: Look) => look.composer === "ready" && (!look.busy || look.lingers);
  const look = await tab.until(tab.patience.page, async (next) => {
    if (await tab.ask("press", "dismiss")) return false;
    return ready(next) || next.composer === "oneLine" || standing(next, message, seen);
  });
  const setback = standing(look, message, seen) && (await obstacle(tab, message, seen));
  if (setback) return setback;
  const now = ready(look) ? look : await tab.ask("look");
  if (ready(now)) return null;
  if (message?.conversation) return { kind: "lost", sent: "no", text: "The conversation takes no more messages." };
  const problems = { missing: "matches nothing", locked: "cannot be written in", oneLine: "holds only one line" };
  const text = await (now.composer === "ready"
    ? tab.blame("busy", "matches while nothing is being written")
    : tab.blame("composer", problems[now.composer]));
  return { kind: "down", sent: "no", text };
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

/** Tries the selectors that show without a message, and names them. */
export async function checkSelectors(tab: Tab): Promise<string[]> {
  const setback = await settle(tab, null);
  if (setback?.kind === "down") throw new UserFault(setback.text);
  if (setback) return [setback.text];
  const { composer, send, busy } = tab.site.selectors;
  const tried = [`composer: ${composer}`, `busy: ${busy} is absent while idle`];
  if (!send) return tried;
  // Many pages show the button only once there is something to send.
  const offered = async () => (await write(tab, "nightfit")) && tab.ask("hasSendButton");
  await alone(tab, async () => {
    await tab.until(tab.patience.history, offered);
    if (!(await tab.ask("hasSendButton"))) throw new UserFault(await tab.blame("send", "matches nothing"));
    await write(tab, "");
  });
  return [...tried, `send: ${send}`];
}
