import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { replaceFile } from "../../files.ts";
import { stored } from "../../paths.ts";
import { type BrowserChatConfig, resolveProfile } from "./config.ts";
import type { Selectors } from "./sites.ts";

/** The file is named after what was repaired, so that a newer profile or a change in config.yaml outranks it. */
function fileFor(config: BrowserChatConfig): string {
  const { url, selectors } = resolveProfile(config);
  const hash = createHash("sha256")
    .update(JSON.stringify([url, Object.entries(selectors).sort()]))
    .digest("hex");
  return stored("selectors", `${new URL(url).hostname.replace(/[^\w.-]/g, "")}-${hash.slice(0, 12)}.json`);
}

/** The selectors that were last found for this chat's page, else its own. */
export function keptSelectors(config: BrowserChatConfig): Selectors {
  const own = resolveProfile(config).selectors;
  try {
    const { composer, reply, busy } = own;
    return { composer, reply, busy, ...JSON.parse(readFileSync(fileFor(config), "utf8")) };
  } catch {
    return own;
  }
}

/** Keeps selectors for later runs, and returns the file. */
export function keepSelectors(config: BrowserChatConfig, selectors: Selectors): string {
  const file = fileFor(config);
  replaceFile(file, `${JSON.stringify(selectors, null, 2)}\n`);
  return file;
}
