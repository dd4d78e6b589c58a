import { UserFault } from "../../faults.ts";
import type { BrowserChatConfig } from "./config.ts";
import { probeScript } from "./inpage/probe.ts";
import { EDITABLE, scoutScript } from "./inpage/scout.ts";
import { causeOf, openWindow } from "./launch.ts";
import { Learner, type Learnt, type Lesson } from "./learner.ts";
import { PATIENCE, Tab } from "./tab.ts";

const NOTHING = ":not(*)";

/** Finds a page's selectors with one test message. */
export async function learn(
  name: string,
  config: BrowserChatConfig & { url: string },
  lesson: Lesson,
): Promise<Learnt> {
  const { signal } = new AbortController();
  lesson.progress.doing(`Opening ${config.url}`);
  const { page, close } = await openWindow(name, config, signal);
  try {
    const { dismiss, wall } = config.selectors ?? {};
    const site = { url: config.url, selectors: { composer: EDITABLE, reply: NOTHING, busy: NOTHING, dismiss, wall } };
    await page.addInitScript(scoutScript() + probeScript(site.selectors));
    const tab = new Tab(page, site, { ...PATIENCE, ...lesson.patience }, signal, lesson.evidence);
    return await new Learner(tab, lesson, !config.headless || Boolean(config.cdp)).run();
  } catch (error) {
    if (error instanceof UserFault) throw error;
    throw new UserFault(
      `The browser ${page.isClosed() ? "was closed" : `failed: ${causeOf(error)}`}. Nothing was saved.`,
    );
  } finally {
    await close().catch(() => {});
  }
}
