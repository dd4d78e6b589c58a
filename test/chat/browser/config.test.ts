import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { browserChatSchema, HOSTED_SITES, resolveProfile, termsNotice } from "../../../src/chat/browser/config.ts";
import { lastingAddress } from "../../../src/chat/browser/navigate.ts";
import { SITES } from "../../../src/chat/browser/sites.ts";
import { shipped } from "../../../src/paths.ts";

const parse = (settings) => browserChatSchema.safeParse({ kind: "browser", ...settings });

test("a site is enough, is headed, and lets any selector be overridden", () => {
  const { data } = parse({ site: "open-webui", url: "http://127.0.0.1:3000", selectors: { busy: ".mine" } });
  expect(data.headless).toBe(false);
  expect(resolveProfile(data)).toMatchObject({
    url: "http://127.0.0.1:3000/",
    selectors: { busy: ".mine", composer: "#chat-input" },
  });
});

test("another page needs only an address", () => {
  expect(parse({ selectors: { composer: "textarea" } }).error.issues[0].message).toMatch(/give the page's url/);
  expect(parse({ url: "http://127.0.0.1" }).success).toBe(true);
});

test.each([{ site: "nope" }, { site: "claude", url: "localhost:80" }, { site: "claude", selectors: { stop: "a" } }])(
  "refuses %j",
  (settings) => expect(parse(settings).success).toBe(false),
);

test("only hosted sites come with a notice on their terms", () => {
  expect(HOSTED_SITES).toEqual(["claude", "chatgpt", "gemini"]);
  expect(termsNotice({ site: "claude" })).toMatch(/claude\.ai restrict automated use/);
  expect(termsNotice({ url: SITES.chatgpt.url })).toMatch(/chatgpt\.com/);
  expect(termsNotice({ site: "llama-cpp" })).toBeNull();
});

test("ChatGPT's temporary address is not a handle", () => {
  expect(lastingAddress(SITES.chatgpt, `${SITES.chatgpt.url}c/WEB:12`)).toBeNull();
  expect(lastingAddress(SITES.chatgpt, `${SITES.chatgpt.url}c/12`)).toMatch(/c\/12$/);
});

test("the manual names every site, setting and selector", () => {
  const manual = readFileSync(shipped("docs/chats.md"), "utf8");
  const { kind: _, selectors, ...settings } = browserChatSchema.shape;
  for (const name of Object.keys({ ...SITES, ...settings, ...selectors.unwrap().shape })) {
    expect(manual).toContain(`\`${name}\``);
  }
});
