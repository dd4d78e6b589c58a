import { readlinkSync } from "node:fs";
import { join } from "node:path";
import { afterEach } from "vitest";
import { createBrowserChat } from "../../../src/chat/browser/chat.ts";
import { browserChatSchema } from "../../../src/chat/browser/config.ts";
import { scratch } from "../../support/basics.ts";
import { startModel } from "../../support/model.ts";
import { startHosted } from "../../support/pages/hosted.ts";
import { talk } from "../../support/pages/talk.ts";
import { startUnruly } from "../../support/pages/unruly.ts";

export const signal = new AbortController().signal;
export const script = (mark) => `Here it is.\n\n\`\`\`python\nif True:\n\tprint("${mark}")\n# end\n\`\`\``;

const endings = [];
export const later = (end) => endings.push(end);
afterEach(async () => {
  for (const end of endings.splice(0).reverse()) await end();
});

export function openChat(settings, patience = {}, folder = scratch()) {
  process.env.NIGHTFIT_HOME = folder;
  const notices = [];
  const config = browserChatSchema.parse({
    kind: "browser",
    headless: true,
    profile: join(folder, "profile"),
    ...settings,
  });
  const progress = { doing() {}, notice: (text) => notices.push(text) };
  const chat = createBrowserChat("mine", config, { progress, evidence: folder, patience });
  later(() => chat.close());
  return { chat, config, notices, folder, ...talk(chat) };
}

/** The unruly page, a scripted model behind it, and a chat on it. */
export async function unrulyChat({
  quirks = {},
  replies = (_, n) => script(n),
  selectors = {},
  patience = {},
  ...rest
} = {}) {
  const model = await startModel(replies);
  const page = await startUnruly(model.url);
  later(model.stop);
  later(page.stop);
  page.misbehave(quirks);
  return {
    model,
    page,
    ...openChat({ url: page.url, selectors: { ...page.selectors, ...selectors }, ...rest }, patience),
  };
}

/** Numbers its scripts, and does not count test messages. */
export function numbering() {
  let number = 0;
  return (prompt) => script(prompt.startsWith("nightfit check") ? "check" : ++number);
}

/** A page with a hosted site's structure, a scripted model behind it, and a chat with that site's profile. */
export async function hostedChat({ make = {}, replies = numbering(), patience = {}, ...rest } = {}) {
  const model = await startModel(replies);
  const page = await startHosted(model.url, make);
  later(model.stop);
  later(page.stop);
  return { model, page, ...openChat({ ...page.chat, ...rest }, patience) };
}

/** The process that holds a profile. */
export const browserPid = (profile) => Number(readlinkSync(join(profile, "SingletonLock")).split("-").at(-1));

/** A reply that stops after `head` until `release` is called. */
export function held(head, tail) {
  let release = () => {};
  const released = new Promise((resolve) => {
    release = resolve;
  });
  async function* pieces() {
    yield head;
    await released;
    yield tail;
  }
  return { reply: pieces(), release };
}
