import type { Message, Setback } from "../chat.ts";
import type { NetworkWatch } from "./network.ts";
import { readBanners } from "./setback.ts";
import type { Tab } from "./tab.ts";

/** The length of a plan's session, for a reset whose time is not told. */
const SESSION = 5 * 3_600_000;
const WAITING = "nightfit waits for the reset. `extraUsage: true` in the chat's settings pays for more.";

/** Keeps a chat within its plan, where the site would go on at a price. */
export class PlanLimit {
  private usedUp: { text: string; until: number } | null = null;

  constructor(private readonly pays: boolean) {}

  /** Notes what came with a reply. Returns what to tell a person who pays. */
  async afterReply(tab: Tab, message: Message, network?: NetworkWatch): Promise<string | undefined> {
    const told = network && (await tab.within(network.usedUp()));
    const shown = await banner(tab, message);
    if (this.pays) return told?.paid || shown ? "The chat is now using extra usage, at a price." : undefined;
    if (!network || (!told && !shown)) return undefined;
    const text = shown?.text ?? "The plan's allowance is used up.";
    this.usedUp = { text, until: told?.until ?? shown?.until ?? Date.now() + SESSION };
    return undefined;
  }

  /** Why no message may go now, if none may. `repliedAt` is when the page in the tab last replied. */
  async limit(tab: Tab, message: Message | null, repliedAt?: Date): Promise<Setback | null> {
    if (this.pays) return null;
    const known = this.usedUp && this.usedUp.until > Date.now() ? this.usedUp : null;
    const shown = known ?? (await banner(tab, message, repliedAt));
    // A banner that came with a reply may be gone once the page is loaded again, which would prove nothing.
    const until = shown?.until ?? (repliedAt ? repliedAt.getTime() + SESSION : null);
    if (!shown || (until !== null && until <= Date.now())) return null;
    return { kind: "limit", sent: "no", until, text: `${shown.text.replace(/\.?$/, ".")} ${WAITING}` };
  }
}

async function banner(tab: Tab, message: Message | null, seen?: Date) {
  const found = readBanners(await tab.ask("look"), message, "all", seen).find(({ kind }) => kind === "paid");
  return found && "until" in found ? { text: `The page says: ${found.text}`, until: found.until } : null;
}
