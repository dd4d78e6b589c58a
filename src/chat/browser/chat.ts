import { randomUUID } from "node:crypto";
import { unlessAborted } from "../../abort.ts";
import { Unreachable, UserFault } from "../../faults.ts";
import type { Progress } from "../../progress.ts";
import { type Answer, type Chat, isHalted, type Message, type Reply, type Sending, type Setback } from "../chat.ts";
import { type BrowserChatConfig, resolveProfile, savedSelectors } from "./config.ts";
import { Draft } from "./draft.ts";
import { type Look, probeScript } from "./inpage/probe.ts";
import { launchFailure, openWindow, type Window } from "./launch.ts";
import { lastingAddress, seek, settle, trySelectors, visit } from "./navigate.ts";
import { NetworkWatch } from "./network.ts";
import { overlayOn } from "./overlay.ts";
import { PlanLimit } from "./plan-limit.ts";
import { ProfileInUse } from "./profile.ts";
import { Repairer } from "./repair.ts";
import { awaitReply, type PageTraits } from "./reply.ts";
import { classifySetback, type PageSetback, readBanners, wallAt } from "./setback.ts";
import type { SiteProfile } from "./sites.ts";
import { submit, type Way, withInputHeld } from "./submit.ts";
import { PATIENCE, type Patience, Tab } from "./tab.ts";

export interface BrowserChatOptions {
  progress: Progress;
  /** The folder for a screenshot and the HTML of a page on which a selector failed. */
  evidence: string;
  patience?: Partial<Patience>;
}

/** What the tab shows, as far as the last task knows. */
type Showing =
  | { kind: "unknown" }
  | { kind: "blank" }
  | { kind: "conversation"; handle: string; url: string; at: Date }
  | { kind: "wall"; since: number; url: string };

export function createBrowserChat(name: string, config: BrowserChatConfig, options: BrowserChatOptions): Chat {
  return new BrowserChat(name, config, options);
}

class BrowserChat implements Chat {
  private readonly site: SiteProfile;
  private traits: PageTraits = { busyCoversCode: false };
  private readonly repairer: Repairer;
  private readonly planLimit: PlanLimit;
  private readonly draft = new Draft();
  private overlay: ((lines: string[]) => void) | undefined;
  private window: Promise<Window> | null = null;
  private showing: Showing = { kind: "unknown" };
  private way: Way | null = null;
  private notice: string | undefined;

  constructor(
    readonly name: string,
    private readonly config: BrowserChatConfig,
    private readonly options: BrowserChatOptions,
  ) {
    this.site = resolveProfile(config);
    this.repairer = new Repairer(name, config, options.progress);
    this.planLimit = new PlanLimit(config.extraUsage ?? false);
  }

  /** Nobody can sign in to a browser that they cannot see. */
  private get unseen(): boolean {
    return this.config.headless && !this.config.cdp;
  }

  private get signInAdvice(): string {
    return this.unseen ? `Run \`nightfit login ${this.name}\`.` : "Do that in the browser's window.";
  }

  async check(signal: AbortSignal): Promise<string[]> {
    const { url } = this.site;
    try {
      const tab = await this.tab(signal);
      const tried = [this.config.cdp ? "attached to the browser" : "started the browser", `loaded ${url}`];
      const setback = await this.withRepair(tab, null, async () => (await visit(tab, url, null)) ?? trySelectors(tab));
      if (!setback) {
        const { composer, busy, send } = this.site.selectors;
        this.showing = { kind: "blank" };
        const selectors = [`composer: ${composer}`, `busy: ${busy} is absent while idle`, send ? `send: ${send}` : []];
        return [...tried, "no login wall", ...selectors.flat()];
      }
      if (setback.kind === "limit") return [...tried, setback.text];
      if (!setback.wall) throw new Unreachable(setback.text);
      if (this.unseen) throw new UserFault(`${setback.text}\n${this.signInAdvice}`);
      this.showing = { kind: "wall", since: Date.now(), url: tab.page.url() };
      return [...tried, `${setback.text} ${this.signInAdvice}`];
    } catch (error) {
      signal.throwIfAborted();
      await this.close();
      if (error instanceof UserFault) throw error;
      throw new UserFault(`The browser failed on ${url}: ${launchFailure(error)}\nCheck that the page opens in it.`);
    }
  }

  send(message: Message, sending: Sending): Promise<Answer> {
    return this.attempt(message, sending, "no", async (tab, mayHaveSent) => {
      await this.draft.makeWay(tab, message);
      const repliedAt = this.showing.kind === "conversation" ? this.showing.at : undefined;
      const setback =
        (repliedAt && (await this.planLimit.limit(tab, message, repliedAt))) ??
        (await this.prepare(tab, message)) ??
        (await this.planLimit.limit(tab, message, this.showing.kind === "conversation" ? repliedAt : undefined));
      if (setback) return setback;
      if (await this.repairer.clearDoubt(tab)) this.way = null;
      const from = tab.page.url();
      return NetworkWatch.during(tab, message.text, async (network) => {
        const way = await withInputHeld(tab, async () => {
          await this.draft.setAside(tab);
          return submit(tab, message, network, this.way, () => mayHaveSent("unknown"));
        });
        if (typeof way !== "string") return way;
        mayHaveSent("yes");
        this.way = way;
        if (this.site.selectors.send && way === "Enter")
          await this.repairer.suspect(tab, "send", "did not send, but Enter did,");
        return this.finish(tab, message, sending, network, from);
      });
    });
  }

  recover(message: Message, sending: Sending): Promise<Answer> {
    return this.attempt(message, sending, "unknown", async (tab, mayHaveSent) => {
      const { handle = null, history = [] } = message.conversation ?? {};
      const setback = await this.wall(tab, message);
      if (setback) return { ...setback, sent: "unknown" };
      // Loading anew would lose a conversation that has no address.
      if ((await tab.ask("shows", message.text)) !== "whole") {
        const failed = await visit(tab, this.parseAddress(handle), message);
        if (failed && failed.kind !== "limit" && failed.kind !== "lost") return { ...failed, sent: "unknown" };
      }
      const previous = history.at(-1)?.prompt;
      const found = await seek(tab, previous ? [message.text, previous] : [message.text]);
      if (found === previous) return { kind: "down", sent: "no", text: "The message never reached the page." };
      if (!found) return { kind: "lost", sent: "unknown", text: "The page cannot show whether the message arrived." };
      mayHaveSent("yes");
      await tab.ask("begin", message.text, true);
      return this.finish(tab, message, sending);
    });
  }

  show(lines: string[]): void {
    this.overlay?.(this.draft.isSetAside ? [...lines, "Your draft comes back after the reply."] : lines);
  }

  async close(): Promise<void> {
    const { window } = this;
    this.window = null;
    this.showing = { kind: "unknown" };
    await window?.then((open) => open.close()).catch(() => {});
  }

  /** Runs a task on the tab, and turns whatever befalls the browser into a setback. */
  private async attempt(
    message: Message,
    sending: Sending,
    sent: Setback["sent"],
    task: (tab: Tab, mayHaveSent: (sent: Setback["sent"]) => void) => Promise<Reply | PageSetback>,
  ): Promise<Answer> {
    const { signal } = sending;
    const mayHaveSent = (now: Setback["sent"]): void => {
      sent = now;
      this.showing = { kind: "unknown" };
    };
    try {
      const tab = await this.tab(signal);
      const answer = await this.withRepair(tab, message, async () => {
        if (sent !== "yes") return task(tab, mayHaveSent);
        // The reply that the old selectors missed is still in the tab.
        await tab.ask("begin", message.text, true, true);
        return this.finish(tab, message, sending);
      });
      if (answer.kind === "reply") return answer;
      await tab.ask("end").catch(() => {});
      const { stale: _, unloaded: __, wall, ...setback } = answer;
      const halted = isHalted(setback);
      if (halted) this.repairer.renew();
      // `nightfit login` needs the profile.
      if (halted || (wall && this.unseen)) await this.close();
      else if (!wall) this.showing = { kind: "unknown" };
      else if (this.showing.kind !== "wall") this.showing = { kind: "wall", since: Date.now(), url: tab.page.url() };
      return wall ? { ...setback, text: `${setback.text} ${this.signInAdvice}` } : setback;
    } catch (error) {
      signal.throwIfAborted();
      await unlessAborted(this.close(), signal);
      if (error instanceof ProfileInUse) return { kind: "blocked", sent, text: error.message };
      if (error instanceof UserFault) return { kind: "down", sent, text: error.message };
      return { kind: sent === "yes" ? "lost" : "down", sent, text: `The browser failed: ${launchFailure(error)}` };
    }
  }

  /** Runs a task, and again after a repair where it met a selector that has stopped matching. */
  private async withRepair<T extends Reply | null>(
    tab: Tab,
    message: Message | null,
    task: () => Promise<T | PageSetback>,
  ): Promise<T | PageSetback> {
    for (;;) {
      const answer = await task();
      if (!answer || answer.kind === "reply" || !answer.stale) return answer;
      const { sent } = answer;
      const failure = (await this.planLimit.limit(tab, message)) ?? (await this.repairer.repair(tab, answer.text));
      // A message that may have arrived is looked for again, once the repair can be made.
      if (failure?.kind === "limit" && sent !== "no") return { kind: "down", sent, text: failure.text };
      if (failure) return { ...failure, sent };
      [this.way, this.traits] = [null, { busyCoversCode: false, proven: true }];
    }
  }

  /** The open tab, or a new one if there is none or it has died. */
  private async tab(signal: AbortSignal): Promise<Tab> {
    signal.throwIfAborted();
    const { evidence, patience, progress } = this.options;
    const open = async () => {
      progress.doing(`Opening ${this.name} in the browser`);
      this.site.selectors = savedSelectors(this.config);
      const window = await openWindow(this.name, this.config, signal);
      await window.page.addInitScript(probeScript(this.site.selectors)).catch(() => {});
      if (!this.unseen) this.overlay = overlayOn(window.page);
      await window.page.goto("about:blank").catch(() => {});
      return window;
    };
    for (let fresh = !this.window; ; fresh = true) {
      this.window ??= open();
      try {
        const { page } = await unlessAborted(this.window, signal);
        const tab = new Tab(page, this.site, { ...PATIENCE, ...patience }, signal, evidence);
        const [invalid] = await tab.ask("invalid");
        if (invalid) {
          const selector = `The ${invalid} selector \`${this.site.selectors[invalid]}\``;
          throw new UserFault(`${selector} is not CSS.\nCorrect \`selectors.${invalid}\` in config.yaml.`);
        }
        // An attached browser slows its background tabs down.
        if (this.config.cdp && this.showing.kind !== "wall") await tab.within(page.bringToFront());
        return tab;
      } catch (error) {
        if (fresh || signal.aborted) throw error;
        await this.close();
      }
    }
  }

  /** While a wall stands, the tab is left alone unless it is clear that nobody is at it. */
  private async wall(tab: Tab, message: Message): Promise<PageSetback | null> {
    if (this.showing.kind !== "wall") return null;
    const { since, url } = this.showing;
    const look = await tab.ask("look");
    const setback = classifySetback(look, readBanners(look, message, "all"), "no");
    const elsewhere =
      (look.composer === "missing" && !look.hasBox) || new URL(look.url).origin !== new URL(this.site.url).origin;
    const started = look.touchedAt > since || look.url !== url;
    const idle = Date.now() - Math.max(since, look.touchedAt);
    if ((setback?.kind === "blocked" || elsewhere) && idle < tab.patience.person * (started ? 15 : 1)) {
      return wallAt(this.site.url, "no");
    }
    this.showing = { kind: "unknown" };
    return null;
  }

  private parseAddress(handle: string | null): string {
    return handle?.startsWith("http") ? handle : this.site.url;
  }

  /** Brings the tab to the message's conversation, ready for it. */
  private async prepare(tab: Tab, message: Message): Promise<PageSetback | null> {
    const wall = await this.wall(tab, message);
    if (wall) return wall;
    const { showing } = this;
    const { conversation } = message;
    if (!conversation) {
      const failed = showing.kind === "blank" ? null : await visit(tab, this.site.url, message);
      const setback = failed ?? (await settle(tab, message));
      if (setback || !(await tab.ask("press", "newChat"))) return setback;
      return settle(tab, message);
    }
    const previous = conversation.history.at(-1)?.prompt;
    if (showing.kind === "conversation" && showing.handle === conversation.handle) {
      const stayed = showing.url === tab.page.url() && (await tab.ask("look")).used;
      if (stayed || (previous && (await tab.ask("shows", previous)) === "whole"))
        return settle(tab, message, showing.at);
    }
    const gone: Setback = { kind: "lost", sent: "no", text: "The page no longer has the conversation." };
    if (!conversation.handle) return gone;
    const setback = await visit(tab, this.parseAddress(conversation.handle), message);
    if (setback) return setback;
    return previous && !(await seek(tab, [previous])) ? gone : settle(tab, message);
  }

  /** Waits for the reply, and reports the conversation's handle as soon as there is one. It was sent at `from`. */
  private async finish(
    tab: Tab,
    message: Message,
    sending: Sending,
    network?: NetworkWatch,
    from = tab.page.url(),
  ): Promise<Reply | PageSetback> {
    let handle = message.conversation?.handle ?? null;
    let worked = !network;
    const report = (next: string | null) => {
      if (!next || next === handle) return;
      handle = next;
      sending.onHandle(next);
    };
    // A new conversation gets its address some time after its first message.
    let home = message.conversation ? lastingAddress(this.site, from) : null;
    const onLook = (look: Look) => {
      worked ||= look.worked || look.drafting;
      if (!look.promptShown && look.size === 0) return;
      report(lastingAddress(this.site, look.url));
      if (look.url !== from) home ??= lastingAddress(this.site, look.url);
    };
    const elsewhere = ({ url, promptShown }: Look) => {
      // A page may add a title or a setting to the address.
      if (!home || promptShown || (url.startsWith(home) && /^($|[/?&#])/.test(url.slice(home.length)))) return false;
      // The address can change before the turns do, and will then have been reported.
      report(home);
      return true;
    };
    const mayContinue = async () => {
      await this.planLimit.afterReply(tab, message, network);
      return !(await this.planLimit.limit(tab, message));
    };
    const answer = await awaitReply(tab, message, { traits: this.traits, network, onLook, elsewhere, mayContinue });
    const paying = await this.planLimit.afterReply(tab, message, network);
    if (answer.kind !== "reply") return answer;
    this.repairer.renew();
    await tab.ask("end");
    await this.draft.putBack(tab).catch(() => {});
    const url = tab.page.url();
    const last = lastingAddress(this.site, url) ?? handle ?? `page:${randomUUID()}`;
    report(last);
    this.showing = { kind: "conversation", handle: last, url, at: new Date() };
    if (!worked) await this.repairer.suspect(tab, "busy", "never matched, so replies are slow to be taken,");
    const { notice = paying, ...reply } = answer;
    const repeated = notice === this.notice;
    this.notice = notice;
    return repeated ? reply : { ...reply, notice };
  }
}
