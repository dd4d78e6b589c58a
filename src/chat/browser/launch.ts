import { spawn } from "node:child_process";
import { once } from "node:events";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { BrowserContext, Page } from "playwright";
import which from "which";
import { errorMessage, UserFault } from "../../faults.ts";
import { stored } from "../../paths.ts";
import type { Progress } from "../../progress.ts";
import { type BrowserChatConfig, resolveProfile } from "./config.ts";
import { freeProfile, ownProfile, ProfileInUse } from "./profile.ts";

/** A tab of nightfit's own, and the way to give back all that was started for it. */
export interface Window {
  page: Page;
  close(): Promise<void>;
}

const BROWSERS = [
  ...["google-chrome", "google-chrome-stable", "chromium", "chromium-browser", "microsoft-edge"],
  ...["Google Chrome", "Chromium", "Microsoft Edge"].flatMap((app) =>
    ["", homedir()].map((home) => `${home}/Applications/${app}.app/Contents/MacOS/${app}`),
  ),
];
const WINDOWS_BROWSERS = ["Google/Chrome/Application/chrome.exe", "Microsoft/Edge/Application/msedge.exe"];
const EVERYDAY_PROFILES = [
  ".config/google-chrome",
  "Library/Application Support/Google/Chrome",
  "AppData/Local/Google/Chrome/User Data",
];

/** Playwright's messages go on with a log of many lines. */
export const launchFailure = (error: unknown) =>
  errorMessage(error)
    .split("\n", 1)[0]
    .replace(/^\w+\.\w+: /, "");

export async function findBrowser({ executable }: BrowserChatConfig): Promise<string> {
  const { PROGRAMFILES, "PROGRAMFILES(X86)": older, LOCALAPPDATA } = process.env;
  const windows = WINDOWS_BROWSERS.flatMap((path) =>
    [PROGRAMFILES, older, LOCALAPPDATA].flatMap((folder) => (folder ? join(folder, path) : [])),
  );
  const { chromium } = await import("playwright");
  for (const candidate of executable ? [executable] : [...BROWSERS, ...windows, chromium.executablePath()]) {
    const found = await which(candidate, { nothrow: true });
    if (found) return found;
  }
  throw new UserFault(
    executable
      ? `There is no browser at ${executable}.\nCorrect \`executable:\`, or leave it out to use Chrome, Chromium or Edge.`
      : "Found no Chrome, Chromium or Edge.\nInstall one (`npx playwright install chromium`), or set `executable:`.",
  );
}

export function profileFolder(name: string, config: BrowserChatConfig): string {
  const profile = config.profile ?? stored("profiles", encodeURIComponent(name));
  // Macs and Windows take a path in any case.
  if (EVERYDAY_PROFILES.some((path) => resolve(profile).toLowerCase() === join(homedir(), path).toLowerCase())) {
    throw new UserFault(
      `Chrome refuses to be driven on its everyday profile, ${profile}.\nLeave \`profile:\` out, and run \`nightfit login ${name}\`.`,
    );
  }
  return profile;
}

export const hasDisplay = () =>
  process.platform !== "linux" || Boolean(process.env.DISPLAY || process.env.WAYLAND_DISPLAY);

export function openWindow(name: string, config: BrowserChatConfig, signal: AbortSignal): Promise<Window> {
  return config.cdp ? attach(config.cdp) : launch(name, config, signal);
}

async function attach(address: string): Promise<Window> {
  const { chromium } = await import("playwright");
  const browser = await chromium.connectOverCDP(address).catch(() => {
    throw new UserFault(
      `No browser answers at ${new URL(address).host}.\nStart one with --remote-debugging-port and its own --user-data-dir, or remove \`cdp:\`.`,
    );
  });
  const page = await browser.contexts()[0].newPage();
  return {
    page,
    async close() {
      await page.close().catch(() => {});
      // For an attached browser this only disconnects.
      await browser.close();
    },
  };
}

async function launch(name: string, config: BrowserChatConfig, signal: AbortSignal): Promise<Window> {
  const noDisplay = new UserFault(
    `There is no display for the browser of the chat "${name}".\nSet \`headless: true\` for it in config.yaml, or run under xvfb-run.`,
  );
  const executablePath = await findBrowser(config);
  if (!config.headless && !hasDisplay()) throw noDisplay;
  const profile = profileFolder(name, config);
  await freeProfile(profile, signal);
  const { chromium } = await import("playwright");
  const start = (chromiumSandbox: boolean): Promise<BrowserContext> =>
    chromium.launchPersistentContext(profile, {
      executablePath,
      chromiumSandbox,
      headless: config.headless,
      viewport: config.headless ? { width: 1280, height: 900 } : null,
      args: ["--disable-background-networking", "--hide-crash-restore-bubble"],
      acceptDownloads: false,
      timeout: 90_000,
      // The run decides what a signal means, and still has work to do after one.
      handleSIGINT: false,
      handleSIGTERM: false,
      handleSIGHUP: false,
    });
  const context = await start(process.getuid?.() !== 0)
    // Many containers cannot give Chromium its sandbox.
    .catch((error) =>
      /sandboxing failed|usable sandbox|namespace/i.test(errorMessage(error)) ? start(false) : Promise.reject(error),
    )
    .catch((error) => {
      if (/already in use|ProcessSingleton|existing browser session/.test(errorMessage(error)))
        throw new ProfileInUse(profile);
      if (/X ?server|\$DISPLAY/i.test(errorMessage(error))) throw noDisplay;
      throw new UserFault(
        `${executablePath} did not start: ${launchFailure(error)}\nSet \`executable:\` to a browser that does.`,
      );
    });
  const disown = await ownProfile(profile);
  return {
    page: context.pages()[0] ?? (await context.newPage()),
    close: () => context.close().finally(disown),
  };
}

/**
 * Opens the chat's profile for the person, until they close the browser. Nothing drives this browser, since some
 * sites refuse a sign-in in one that is driven.
 */
export async function signIn(name: string, config: BrowserChatConfig, progress: Progress): Promise<void> {
  const { url } = resolveProfile(config);
  if (config.cdp) return progress.notice(`The chat "${name}" uses your own browser: sign in to ${url} there.`);
  const executable = await findBrowser(config);
  if (!hasDisplay()) {
    throw new UserFault(
      "There is no display to sign in on.\nRun this at a desktop or over `ssh -X`; runs can then use `headless: true`.",
    );
  }
  const profile = profileFolder(name, config);
  // A headless run that waits for this sign-in takes the profile now and then, to see whether it has happened.
  await freeProfile(profile, undefined, 20_000);
  const flags = [
    `--user-data-dir=${profile}`,
    // As in a run, which could not read the cookies otherwise.
    ...["--password-store=basic", "--use-mock-keychain"],
    ...["--no-first-run", "--no-default-browser-check", "--disable-background-networking"],
    // On Windows it would go on running, and hold the profile, after its last window.
    "--disable-background-mode",
    ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
  ];
  const how = process.platform === "darwin" ? " with ⌘Q: closing its window is not enough" : "";
  progress.notice(`Sign in to ${url} in the browser that opens, then quit that browser${how}.`);
  const [code] = await once(spawn(executable, [...flags, url], { stdio: "ignore" }), "exit");
  if (code !== 0) {
    throw new UserFault(`${executable} ended with an error.\nCheck that it opens by itself, or set \`executable:\`.`);
  }
  progress.notice(`The sign-in is kept in ${profile}. \`nightfit doctor\` tries it.`);
}
