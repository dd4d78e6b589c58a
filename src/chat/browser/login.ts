import { spawn } from "node:child_process";
import { once } from "node:events";
import { UserFault } from "../../faults.ts";
import type { Progress } from "../../progress.ts";
import { type BrowserChatConfig, resolveProfile } from "./config.ts";
import { findBrowser, hasDisplay, profileFolder } from "./launch.ts";
import { freeProfile } from "./profile.ts";

/**
 * Opens the chat's profile for the person, until they close the browser. Nothing drives this browser, since some
 * sites refuse a sign-in in one that is driven.
 */
export async function login(name: string, config: BrowserChatConfig, progress: Progress): Promise<void> {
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
