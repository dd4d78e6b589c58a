import { spawn } from "node:child_process";
import { once } from "node:events";
import { chromium } from "playwright";
import { afterAll, beforeAll } from "vitest";
import { findBrowser } from "../../../src/chat/browser/launch.ts";
import { scratch, waitFor } from "../../support/basics.ts";
import { hostedChat, later, unrulyChat } from "./fixtures.ts";

const FLAGS = [
  "--headless",
  "--no-sandbox",
  "--disable-background-networking",
  "--disable-component-update",
  "--no-first-run",
  // On a busy machine, a tab that is not in front would get no time at all.
  "--disable-renderer-backgrounding",
  "--disable-background-timer-throttling",
];

/** One browser for a file's tests, which attach to it over CDP. */
export function sharedBrowser() {
  let browser = null;
  let cdp = "";
  beforeAll(async () => {
    const flags = [...FLAGS, "--remote-debugging-port=0", `--user-data-dir=${scratch()}`, "about:blank"];
    browser = spawn(await findBrowser({}), flags, { stdio: ["ignore", "ignore", "pipe"] });
    let output = "";
    browser.stderr.on("data", (chunk) => {
      output += chunk;
    });
    cdp = await waitFor(() => /ws:\/\/\S+(?=\s)/.exec(output)?.[0]);
  });
  afterAll(async () => {
    browser.kill();
    await once(browser, "close");
  });

  return {
    setUp: (settings) => unrulyChat({ cdp, ...settings }),
    hosted: (settings) => hostedChat({ cdp, ...settings }),
    /** The chat's tab, as the person at the browser has it. */
    async personsTab(url) {
      const connection = await chromium.connectOverCDP(cdp);
      later(() => connection.close());
      const tabs = () => connection.contexts()[0].pages();
      return waitFor(() => tabs().find((tab) => tab.url().startsWith(url)));
    },
  };
}

/** The overlay's text. */
export const overlayOf = (tab) =>
  tab.evaluate(() => getComputedStyle(document.documentElement, "::after").content).catch(() => "");
