import type { Page } from "playwright";
import { UserFault } from "../../faults.ts";
import { type BrowserChatConfig, resolveProfile } from "./config.ts";
import { probeScript } from "./inpage/probe.ts";
import { EDITABLE, scoutScript } from "./inpage/scout.ts";
import { launchFailure, openWindow } from "./launch.ts";
import { Learner, type Learnt, type Lesson } from "./learner.ts";
import { NOTHING, type SiteProfile } from "./sites.ts";
import { PATIENCE, Tab } from "./tab.ts";

/** Opens the chat's browser, and finds its page's selectors with one test message. */
export async function learn(name: string, config: BrowserChatConfig, lesson: Lesson): Promise<Learnt> {
  const { signal } = new AbortController();
  const site = resolveProfile(config);
  lesson.progress.doing(`Opening ${site.url}`);
  const { page, close } = await openWindow(name, config, signal);
  try {
    return await learnIn(page, site, lesson, !config.headless || Boolean(config.cdp), signal);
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
  lesson: Lesson,
  seen: boolean,
  signal: AbortSignal,
): Promise<Learnt> {
  const selectors = { ...known.selectors, composer: EDITABLE, reply: NOTHING, busy: NOTHING };
  await page.addInitScript(scoutScript() + probeScript(selectors));
  const site = { ...known, post: undefined, selectors };
  const tab = new Tab(page, site, { ...PATIENCE, ...lesson.patience }, signal, lesson.evidence);
  return new Learner(tab, lesson, seen).run();
}
