import type { Page } from "playwright";
import { UserFault } from "../../faults.ts";
import type { Progress } from "../../progress.ts";
import { testMessage } from "../chat.ts";
import { readBanner } from "./banners.ts";
import { type BrowserChatConfig, resolveProfile } from "./config.ts";
import { type Before, EDITABLE, finderScript, type Part, type SelectorFinder } from "./inpage/find-selectors.ts";
import { probeScript } from "./inpage/probe.ts";
import { launchFailure, openWindow } from "./launch.ts";
import { visit } from "./navigate.ts";
import { NetworkWatch } from "./network.ts";
import { overlayOn } from "./overlay.ts";
import { awaitReply } from "./reply.ts";
import { type PageSetback, turnSetback } from "./setback.ts";
import { NOTHING, type Selectors, type SiteProfile } from "./sites.ts";
import { submit, withInputHeld, write } from "./submit.ts";
import { PATIENCE, type Patience, Tab } from "./tab.ts";

export interface LearnOptions {
  progress: Progress;
  evidence: string;
  /** The person clicks on each part, in place of its being found. */
  pick: boolean;
  /** A login wall is the caller's to deal with, and throws a SetbackError. */
  stopAtWall: boolean;
  patience?: Partial<Patience>;
  /** Called once the test message has left the page. */
  onSent?(): void;
}

export interface Learnt {
  /** Those that the search found. */
  found: Selectors;
  /** They, and those of the page's other selectors that still hold. */
  selectors: Selectors;
  /** The test message's reply, as the driver reads it with these selectors. */
  reply: string;
}

/** The page's own state kept the test message from being answered. */
export class SetbackError extends UserFault {
  constructor(
    readonly setback: PageSetback,
    advice = "",
  ) {
    super(`${setback.text}\n${advice}`.trim());
  }
}

const LONGEST_TURN = 10 * 60_000;
const BY_HAND = "At a desktop, run this with --pick to click on it, or set `selectors` as docs/chats.md says.";
const CLICKS: Record<Part, string> = {
  composer: "Click in the box where you write a message. Sign in first, if the page asks.",
  send: "Click on the button that sends the message.",
  busy: "While it answers, click on the Stop button, or whatever shows that it is busy.",
  reply: "Click on the text of the reply.",
};

/** Opens the chat's browser, and finds its page's selectors with one test message. */
export async function learn(name: string, config: BrowserChatConfig, options: LearnOptions): Promise<Learnt> {
  const { signal } = new AbortController();
  const site = resolveProfile(config);
  options.progress.doing(`Opening ${site.url}`);
  const { page, close } = await openWindow(name, config, signal);
  try {
    return await learnIn(page, site, options, !config.headless || Boolean(config.cdp), signal);
  } catch (error) {
    if (error instanceof UserFault) throw error;
    throw new UserFault(
      `The browser ${page.isClosed() ? "was closed" : `failed: ${launchFailure(error)}`}. Nothing was saved.`,
    );
  } finally {
    await close().catch(() => {});
  }
}

/** `seen`: a person is at the browser, and can be asked for what is not found. */
export async function learnIn(
  page: Page,
  known: SiteProfile,
  options: LearnOptions,
  seen: boolean,
  signal: AbortSignal,
): Promise<Learnt> {
  const selectors = { ...known.selectors, composer: EDITABLE, reply: NOTHING, busy: NOTHING };
  await page.addInitScript(finderScript() + probeScript(selectors));
  const site = { ...known, post: undefined, selectors };
  const tab = new Tab(page, site, { ...PATIENCE, ...options.patience }, signal, options.evidence);
  return new Learner(tab, options, seen).run();
}

/** Takes an unknown page through one turn, and names its parts by what changes. */
class Learner {
  private readonly message = testMessage("login");
  private readonly overlay: (lines: string[]) => void;

  constructor(
    private readonly tab: Tab,
    private readonly options: LearnOptions,
    /** A person can see the browser, and so can be asked for what is not found. */
    private readonly seen: boolean,
  ) {
    this.overlay = overlayOn(tab.page);
  }

  async run(): Promise<Learnt> {
    const { message, options } = this;
    const atFirst = await this.composer();
    this.use({ composer: atFirst[0] });
    const before = await this.idlePage();
    await this.finder("watch", message.text, before);
    await NetworkWatch.during(this.tab, message.text, async (network) => {
      await this.send(network);
      await this.awaitEnd(before, network);
    });

    if (options.pick || (this.seen && !(await this.finder("found")).reply)) await this.pick("reply");
    const { reply, busy, guess, send } = await this.finder("found");
    if (!reply) throw new UserFault(`No reply to the test message could be found.\n${BY_HAND}`);
    if (!busy)
      options.progress.notice(
        "Nothing showed that the page was busy, so `busy` is a guess. Replies may be slow to be taken.",
      );
    // A conversation may have another composer than the opening page has.
    const atLast = await this.finder("composer");
    const composer = atFirst.find((css) => atLast.includes(css)) ?? [atFirst[0], ...atLast.slice(0, 1)].join(", ");
    const found = { composer, reply, busy: busy ?? guess, ...(send && { send }) };
    this.use(found);
    return { found, reply: await this.readBack(busy !== null), selectors: this.tab.site.selectors };
  }

  private finder<K extends keyof SelectorFinder>(
    method: K,
    ...args: Parameters<SelectorFinder[K]>
  ): Promise<ReturnType<SelectorFinder[K]>> {
    return this.tab.call("nightfitFinder", method, args);
  }

  private use(selectors: Partial<Selectors>): void {
    Object.assign(this.tab.site.selectors, selectors);
  }

  private tell(text: string): void {
    this.options.progress.doing(text);
    if (this.seen) this.overlay([text]);
  }

  private async pick(part: Part): Promise<void> {
    this.tell(CLICKS[part]);
    while (!(await this.finder("pick", part))) await this.tab.pause(100);
  }

  private async composer(): Promise<string[]> {
    const { tab, options, seen } = this;
    const setback = await visit(tab, tab.site.url, null);
    if (setback?.wall && options.stopAtWall)
      throw new SetbackError(setback, "Run this at a desktop, or over `ssh -X`, without --headless.");
    if (setback && !setback.wall) {
      if (setback.unloaded || setback.kind === "limit" || setback.kind === "lost") throw new SetbackError(setback);
      await this.refuseUnfit();
    }
    if (options.pick || (setback && seen)) await this.pick("composer");
    await this.calm();
    if (await tab.ask("press", "newChat")) await this.calm();
    const found = await this.finder("composer");
    if (found.length === 0) throw new UserFault(`No box for a message could be found at ${tab.site.url}.\n${BY_HAND}`);
    return found;
  }

  private async refuseUnfit(): Promise<void> {
    for (const frame of this.tab.page.frames().slice(1)) {
      if (!frame.url().startsWith("http") || (await frame.locator(EDITABLE).count()) === 0) continue;
      throw new UserFault(
        `The chat is in a frame, which nightfit cannot drive.\nGive the frame's own address: ${frame.url()}`,
      );
    }
    if (this.seen || !(await this.finder("hasLine"))) return;
    throw new UserFault(
      "The page's box holds only one line, and prompts have many.\nUse a page with a textarea, or its API.",
    );
  }

  /** Lets the page finish drawing itself and greeting. */
  private async calm(): Promise<void> {
    for (let last = "", tries = 0; tries < 8; tries++) {
      const now = (await this.finder("before")).texts.join().replace(/\d/g, "");
      if (now === last && tries > 0) return;
      last = now;
      await this.tab.pause(500);
    }
  }

  /** What shows with an empty composer or a full one is no sign of being busy. */
  private async idlePage(): Promise<Before> {
    const empty = await this.finder("before");
    await withInputHeld(this.tab, () => write(this.tab, this.message.text));
    await this.tab.pause(200);
    if (!(await this.tab.ask("hasSendButton"))) this.use({ send: undefined });
    return { texts: empty.texts, signs: [...empty.signs, ...(await this.finder("before")).signs] };
  }

  private async send(network: NetworkWatch): Promise<void> {
    const { tab, message } = this;
    this.tell("Sending a test message");
    // With no selector for the reply, a page that does not show its prompts gives no sign of having taken one.
    const hasty = tab.with({ reply: 0 });
    const way = await withInputHeld(tab, () => submit(hasty, message, network, null, () => {}));
    if (typeof way === "string" || way.sent !== "no") this.options.onSent?.();
    // A person who is to click on the parts needs the page to take their clicks.
    if (this.seen) await tab.ask("end");
    if (typeof way === "string" || (way.kind === "lost" && way.sent === "unknown" && !way.outage)) return;
    if (!way.text.includes("did not send")) throw new SetbackError(way);
    if (!this.seen) throw new UserFault(`No key or button that sends the message could be found.\n${BY_HAND}`);
    await withInputHeld(tab, () => write(tab, message.text));
    await this.pick("send");
  }

  /** No selector is known yet to say that the reply is over, so it is over when it has rested for long enough. */
  private async awaitEnd(before: Before, network: NetworkWatch): Promise<void> {
    const { tab, message, options } = this;
    const { unsure, reply, submit } = tab.patience;
    this.tell(options.pick ? CLICKS.busy : "Waiting for the reply");
    for (const deadline = performance.now() + LONGEST_TURN; performance.now() < deadline; await tab.pause(150)) {
      if (options.pick && (await this.finder("pick", "busy"))) this.tell("Waiting for the reply");
      const { letters, busy, worked, ended, quietFor } = await this.finder("watch", message.text, before);
      // A name and a time may be all that a reply shows for a long while.
      const scant = letters < 30;
      if (!ended && letters < 200 && quietFor > submit) {
        const setback = turnSetback(await tab.ask("look"), message, network, "yes");
        if (setback) throw new SetbackError(setback, "Check that the page answers you, then run this again.");
      }
      const whileBusy = ended ? submit : scant ? 3 * reply : unsure;
      const whileIdle = ended ? 1000 : worked && letters > 0 ? submit : scant ? reply : unsure / 4;
      if (quietFor > (busy ? whileBusy : whileIdle)) return;
    }
    throw new UserFault("The reply to the test message does not end.\nCheck the page's model, then run this again.");
  }

  /** The proof: the driver itself reads the reply, with the selectors that were found. */
  private async readBack(wasBusy: boolean): Promise<string> {
    const { tab, message } = this;
    this.tell("Reading the reply");
    await tab.ask("begin", message.text, true, wasBusy);
    if (!(await tab.ask("look")).done) this.use({ done: undefined });
    const hasty = tab.with({ unsure: 500, reply: 2000, stall: 2000 });
    const answer = await awaitReply(hasty, message, { traits: { busyCoversCode: false, proven: true } });
    if (answer.kind !== "reply") throw new UserFault(answer.text);
    const banner = answer.text.length < 200 && !answer.text.includes("```") && readBanner(answer.text);
    if (banner) throw new UserFault(`The page says: ${banner.text}\nCheck that it answers you, then run this again.`);
    return answer.text;
  }
}
