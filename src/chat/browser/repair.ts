import { errorMessage, UserFault } from "../../faults.ts";
import type { Progress } from "../../progress.ts";
import { halt, type Setback } from "../chat.ts";
import type { BrowserChatConfig } from "./config.ts";
import { saveSelectors } from "./config.ts";
import { learnIn, SetbackError } from "./learn.ts";
import type { PageSetback } from "./setback.ts";
import { isUnknown, NOTHING, type Selectors } from "./sites.ts";
import type { Tab } from "./tab.ts";

/** Finds a page's selectors anew when one has stopped matching. It spends one test message for each reply read. */
export class Repairer {
  private spent = false;
  private limit: Setback | null = null;
  private readonly doubted = new Set<string>();
  private doubt: string | null = null;

  constructor(
    private readonly name: string,
    private readonly config: BrowserChatConfig,
    private readonly progress: Progress,
  ) {}

  /** A reply has been read, or the person has been called. */
  renew(): void {
    this.spent = false;
  }

  /** Notes a selector that the chat works without, but more slowly. Each is repaired once, unless it was a guess. */
  async suspect(tab: Tab, name: "send" | "busy", problem: string): Promise<void> {
    const selector = tab.site.selectors[name] ?? NOTHING;
    if (this.doubted.has(name + selector) || selector.endsWith(NOTHING)) return;
    this.doubted.add(name + selector);
    this.doubt = await tab.blame(name, problem);
  }

  /** Repairs such a selector, and says whether it did. A failure costs only speed, so nobody is called. */
  async clearDoubt(tab: Tab): Promise<boolean> {
    const { doubt } = this;
    if (doubt === null) return false;
    const failure = await this.repair(tab, doubt);
    if (failure) this.progress.notice(doubt, { kind: "left-out" });
    [this.doubt, this.spent] = [null, false];
    return !failure;
  }

  /** Null once the tab has new selectors. `fault` says what was wrong with the old ones. */
  async repair(tab: Tab, fault: string): Promise<PageSetback | null> {
    if (this.limit?.kind === "limit" && (this.limit.until ?? 0) > Date.now()) return this.limit;
    const failed = (why: string): PageSetback => {
      const advice = `\`nightfit login ${this.name} --pick\` lets you click on the page's parts.`;
      const text = [fault, `The page could not be worked out: ${why.split("\n", 1)[0]}`, advice].join("\n").trim();
      // Trying again costs nothing as long as no message gets through.
      return this.spent ? halt("unread", text) : { kind: "blocked", sent: "no", text };
    };
    if (this.spent) return failed("the selectors that the test message gave do not work either.");
    try {
      const selectors = await this.search(tab);
      this.progress.notice(`${this.news(tab, selectors)} ${this.keep(selectors)}`);
      [tab.site.selectors, this.doubt] = [selectors, null];
      tab.site.trustedUntil = performance.now() + tab.patience.page;
      return null;
    } catch (error) {
      if (!(error instanceof UserFault)) throw error;
      const setback = error instanceof SetbackError ? error.setback : null;
      if (!setback || !(setback.kind === "limit" || setback.wall || setback.unloaded)) return failed(error.message);
      [this.spent, this.limit] = [false, setback];
      return { ...setback, sent: "no" };
    }
  }

  /** In a tab of its own, since the first may hold a reply that is yet to be read, and has no address to return to. */
  private async search(tab: Tab): Promise<Selectors> {
    const page = await tab.within(tab.page.context().newPage());
    try {
      const progress = { doing() {}, notice: (text: string) => this.progress.notice(text) };
      const onSent = (): void => {
        this.spent = true;
      };
      const options = {
        progress,
        onSent,
        evidence: tab.evidence,
        patience: tab.patience,
        pick: false,
        stopAtWall: true,
      };
      const { selectors, reply } = await learnIn(page, tab.site, options, false, tab.signal);
      // Nobody is there to see that what was read is a banner, and not the reply.
      if (!reply.includes("```")) throw new UserFault(`the test message got no code, only "${reply.slice(0, 200)}".`);
      return selectors;
    } finally {
      await tab.within(page.close()).catch(() => {});
    }
  }

  private news({ site }: Tab, selectors: Selectors): string {
    const found = (["composer", "reply", "busy"] as const).map((key) => `${key} \`${selectors[key]}\``).join(", ");
    const why = isUnknown(site.selectors) ? "had no selectors" : "has changed";
    return `The page of the chat ${this.name} ${why}. One test message found ${found}.`;
  }

  private keep(selectors: Selectors): string {
    try {
      return `They are kept for later runs in ${saveSelectors(this.config, selectors)}.`;
    } catch (error) {
      return `They could not be kept for later runs: ${errorMessage(error)}`;
    }
  }
}
