import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { z } from "zod";
import { replaceFile } from "../../files.ts";
import { stored } from "../../paths.ts";
import { NOTHING, type Selectors, SITES, type SiteName, type SiteProfile } from "./sites.ts";

const SITE_NAMES = Object.keys(SITES) as SiteName[];

const selector = z.string().trim().min(1).optional();
const selectors = {
  composer: selector,
  reply: selector,
  busy: selector,
  send: selector,
  done: selector,
  copy: selector,
  code: selector,
  ignore: selector,
  cut: selector,
  banner: selector,
  wall: selector,
  dismiss: selector,
  newChat: selector,
  card: selector,
  panel: selector,
} satisfies Record<keyof Selectors, unknown>;

export const browserChatSchema = z
  .strictObject({
    kind: z.literal("browser"),
    site: z.enum(SITE_NAMES).optional(),
    url: z.url({ protocol: /^https?$/, error: "expected an address such as http://127.0.0.1:8080" }).optional(),
    headless: z.boolean().default(false),
    profile: z.string().min(1).optional(),
    executable: z.string().min(1).optional(),
    cdp: z.url({ protocol: /^(http|ws)s?$/, error: "expected an address such as http://127.0.0.1:9222" }).optional(),
    extraUsage: z.boolean().optional(),
    selectors: z.strictObject(selectors).optional(),
  })
  .superRefine((config, context) => {
    if (config.site || config.url) return;
    const message = `give the page's url, or a site (${SITE_NAMES.join(", ")})`;
    context.addIssue({ code: "custom", message });
  });

export type BrowserChatConfig = z.infer<typeof browserChatSchema>;

export const HOSTED_SITES = SITE_NAMES.filter((name) => "hosted" in SITES[name]);

/** What to tell a person, once, who chooses a hosted site. Null for any other page. */
export function termsNotice({ site, url }: Pick<BrowserChatConfig, "site" | "url">): string | null {
  const address = url ?? (site && SITES[site].url);
  const host = address && new URL(address).hostname;
  if (!HOSTED_SITES.some((name) => new URL(SITES[name].url).hostname === host)) return null;
  return (
    `The terms of ${host} restrict automated use, and your account could be suspended. nightfit does not hide ` +
    "automation or get around limits. A self-hosted page or an API has no such risk: see docs/chats.md."
  );
}

/** The shipped profile with the user's settings on top. */
export function resolveProfile(config: BrowserChatConfig): SiteProfile {
  const shipped: SiteProfile | undefined = config.site && SITES[config.site];
  // The schema has made sure that one of the two gives the address.
  return {
    ...shipped,
    url: new URL(config.url ?? shipped?.url ?? "").href,
    selectors: { composer: NOTHING, reply: NOTHING, busy: NOTHING, ...shipped?.selectors, ...config.selectors },
  };
}

/** The file is named after what was repaired, so that a newer profile or a change in config.yaml outranks it. */
function selectorsFile(config: BrowserChatConfig): string {
  const { url, selectors } = resolveProfile(config);
  const hash = createHash("sha256")
    .update(JSON.stringify([url, Object.entries(selectors).sort()]))
    .digest("hex");
  return stored("selectors", `${new URL(url).hostname.replace(/[^\w.-]/g, "")}-${hash.slice(0, 12)}.json`);
}

/** The selectors that were last found for this chat's page, else its own. */
export function savedSelectors(config: BrowserChatConfig): Selectors {
  const own = resolveProfile(config).selectors;
  try {
    const { composer, reply, busy } = own;
    return { composer, reply, busy, ...JSON.parse(readFileSync(selectorsFile(config), "utf8")) };
  } catch {
    return own;
  }
}

/** Saves selectors for later runs, and returns the file. */
export function saveSelectors(config: BrowserChatConfig, selectors: Selectors): string {
  const file = selectorsFile(config);
  replaceFile(file, `${JSON.stringify(selectors, null, 2)}\n`);
  return file;
}
