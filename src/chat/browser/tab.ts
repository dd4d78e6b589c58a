import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Page } from "playwright";
import { unlessAborted } from "../../abort.ts";
import type { Look, Probe } from "./inpage/probe.ts";
import type { Selectors, SiteProfile } from "./sites.ts";

/** How long to wait, in milliseconds, for things that may never happen. */
export const PATIENCE = {
  /** For a page to load and show its composer. */
  page: 30_000,
  /** For a page to answer at all. */
  frozen: 120_000,
  /** For a loaded page to show a conversation. */
  history: 8000,
  /** For the composer's selector to match, on a page that shows some other box. */
  changed: 5000,
  /** For a key or a click to do anything. */
  submit: 4000,
  /** For a sent prompt to get a reply, while the page is not busy. */
  reply: 60_000,
  /** For more text, on a page that gives no sign of whether there is more. */
  unsure: 40_000,
  /** For more text, while the page is busy. */
  stall: 10 * 60_000,
  /** For a reply that keeps growing. */
  turn: 60 * 60_000,
  /** For a person to start on a login wall, before it is loaded again. */
  person: 60_000,
  /** For a person to stop typing in the composer, before their draft is set aside. */
  typing: 10_000,
};
export type Patience = typeof PATIENCE;

type Probed = Window & { nightfitProbe: Probe };

/** The chat page for the length of one task: every wait here ends with that task's signal. */
export class Tab {
  constructor(
    readonly page: Page,
    readonly site: SiteProfile,
    readonly patience: Patience,
    readonly signal: AbortSignal,
    readonly evidence: string,
  ) {}

  /** A frozen page never answers. */
  within<T>(promise: Promise<T>): Promise<T> {
    let timer: NodeJS.Timeout;
    const frozen = new Promise<never>((_, reject) => {
      timer = setTimeout(() => reject(new Error("the page has stopped responding")), this.patience.frozen);
    });
    return unlessAborted(Promise.race([promise, frozen]), this.signal).finally(() => clearTimeout(timer));
  }

  with(patience: Partial<Patience>): Tab {
    return new Tab(this.page, this.site, { ...this.patience, ...patience }, this.signal, this.evidence);
  }

  ask<K extends keyof Probe>(method: K, ...args: Parameters<Probe[K]>): Promise<Awaited<ReturnType<Probe[K]>>> {
    return this.call("nightfitProbe", method, args);
  }

  /** Calls a tool of nightfit's in the page, again if the page was navigating. The selectors may be newer than the page. */
  async call<T>(tool: string, method: string, args: unknown[]): Promise<T> {
    for (let tries = 1; ; tries++) {
      this.signal.throwIfAborted();
      const call = this.page.evaluate(
        ([tool, method, args, selectors]) => {
          (window as unknown as Probed).nightfitProbe.use(selectors);
          return Reflect.get(window, tool)[method](...args);
        },
        [tool, method, args, this.site.selectors] as const,
      );
      try {
        return await this.within(call);
      } catch (error) {
        if (tries === 5 || !/context was destroyed|navigat/i.test(String(error))) throw error;
        await this.pause();
      }
    }
  }

  pause(time = 60): Promise<void> {
    return sleep(time, undefined, { signal: this.signal });
  }

  /** Looks until the test passes or the time is up, and returns the last look. */
  async until(time: number, test: (look: Look) => unknown): Promise<Look> {
    const deadline = performance.now() + time;
    for (;;) {
      const late = performance.now() > deadline;
      const look = await this.ask("look");
      if ((await test(look)) || late) return look;
      await this.pause();
    }
  }

  /** Returns the HTTP status. */
  async load(url: string): Promise<number> {
    // A change of the fragment alone would keep the old document.
    if (url.includes("#")) await this.within(this.page.goto("about:blank"));
    const response = await this.within(this.page.goto(url, { waitUntil: "domcontentloaded", timeout: PATIENCE.page }));
    return response?.status() ?? 200;
  }

  /** A click that throws may still have landed, so only the page can say what came of it. */
  async clickSend(): Promise<void> {
    const button = await this.within(
      this.page.evaluateHandle(() => (window as unknown as Probed).nightfitProbe.reachSendButton()),
    );
    await this.within(
      Promise.resolve(button.asElement()?.click({ timeout: this.patience.submit * 2 })).catch(() => {}),
    );
    await button.dispose().catch(() => {});
  }

  /** Says that a selector failed, and saves the page. Only the latest is kept, as this may go on all night. */
  async blame(name: keyof Selectors, problem: string): Promise<string> {
    const stem = join(this.evidence, `chat-${name}`);
    const save = async () => {
      await mkdir(this.evidence, { recursive: true });
      await writeFile(`${stem}.html`, await this.page.content());
      await this.page.screenshot({ path: `${stem}.png` });
      return ` See ${stem}.png and ${stem}.html.`;
    };
    const saved = await this.within(save()).catch(() => "");
    const selector = `The ${name} selector \`${this.site.selectors[name]}\``;
    return `${selector} ${problem} at ${this.site.url}.${saved}`;
  }
}
