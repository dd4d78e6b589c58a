// The shipped profiles of the hosted sites, on pages with their structure.
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { LONG_PROMPT, LONG_REPLY } from "../../support/pages/talk.ts";
import { openChat, script, signal } from "./fixtures.ts";
import { sharedBrowser } from "./shared-browser.ts";

const { hosted } = sharedBrowser();
const SITES = ["claude", "chatgpt", "gemini"];
const HOUR = 3600;
const hoursTo = ({ until }) => (until - Date.now()) / 1000 / HOUR;

describe.each(SITES)("%s", (site) => {
  test.each(["current", "earlier"])("carries a conversation in its %s markup, and meets a limit", async (markup) => {
    const { page, say, state, notices, model } = await hosted({ make: { site, markup } });
    expect(await say(LONG_PROMPT.slice(0, 4500).trim())).toEqual({ kind: "reply", text: script(1) });
    expect(await say()).toEqual({ kind: "reply", text: script(2) });
    expect(page.received).toEqual(state.history.map(({ prompt }) => prompt));
    expect(model.requests[1].messages).toHaveLength(3);
    expect(state.handles).toEqual([expect.stringMatching(/[\da-f-]{36}$/)]);
    page.limit(2 * HOUR);
    const answer = await say();
    expect(answer).toMatchObject({ kind: "limit", sent: "no", text: expect.stringContaining("hit your limit") });
    expect(hoursTo(answer)).toBeCloseTo(2, 1);
    expect(notices).toEqual([]);
  });

  test("in German, is read, and its login wall is known both at a message and on loading", async () => {
    const { page, say, again, notices } = await hosted({ make: { site, language: "de" }, patience: { submit: 1000 } });
    expect((await say()).text).toContain('if True:\n\tprint("1")\n# end');
    page.set({ signedOut: true });
    const wall = { kind: "blocked", sent: "no", text: expect.stringContaining("sign in") };
    expect(await say()).toMatchObject(wall);
    expect(await again()).toMatchObject(wall);
    expect(page.received).toHaveLength(1);
    expect(notices).toEqual([]);
  });
});

test("a page with no profile whose typed newline sends gets whole prompts", async () => {
  const { page, say, state } = await hosted({ make: { site: "chatgpt" }, site: undefined, replies: () => LONG_REPLY });
  expect(await say(LONG_PROMPT)).toMatchObject({ kind: "reply", text: LONG_REPLY });
  expect(page.received).toEqual([expect.stringMatching(/^nightfit check .*comment/s), state.message.text]);
});

test("a tool-use limit is continued, and the script after it is the reply", async () => {
  const { page, say } = await hosted();
  page.set({ toolLimit: true });
  expect((await say()).text).toContain(script(1));
  expect(page.received.slice(1)).toEqual(["Continue"]);
});

describe("a limit in another language", () => {
  test.each([
    ["the refused request", "claude", false],
    ["its time of day alone", "gemini", true],
  ])("is known by %s, and again after loading", async (_, site, mute) => {
    const { page, say, again } = await hosted({ make: { site, language: "de" }, patience: { submit: 600 } });
    page.set({ mute });
    page.limit(3 * HOUR);
    for (const answer of [await say(), await again()]) {
      expect(answer).toMatchObject({ kind: "limit", text: expect.stringContaining("Kontingent") });
      expect(hoursTo(answer)).toBeCloseTo(3, 1);
    }
    expect(page.received).toEqual([]);
  });
});

describe("extra usage", () => {
  test.each([
    ["the banner", "en", true],
    ["the reply's stream, in another language", "de", false],
  ])("is known by %s, and waited out", async (_, language, mute) => {
    const { page, say, again } = await hosted({ make: { language } });
    page.set({ mute });
    await say();
    page.limit(2 * HOUR, { paid: true });
    expect(await say()).toMatchObject({ kind: "reply", text: expect.stringContaining('print("2")') });
    for (const answer of [await say(), await again()]) {
      expect(answer).toMatchObject({ kind: "limit", sent: "no", text: expect.stringContaining("extraUsage") });
      expect(hoursTo(answer)).toBeCloseTo(2, 1);
    }
    expect(page.paidFor()).toBe(1);
  });

  test("that shows at the start costs nothing, and the chat goes on after the reset", async () => {
    const { chat, page, say, again } = await hosted();
    page.limit(HOUR, { paid: true });
    await chat.check(signal);
    expect(await say()).toMatchObject({ kind: "limit", sent: "no" });
    page.limit(0);
    await sleep(1000);
    expect(await again()).toMatchObject({ text: script(1) });
    expect(page.paidFor()).toBe(0);
  });

  test("is paid for where the setting allows it, which is said once", async () => {
    const { page, say } = await hosted({ extraUsage: true });
    page.limit(HOUR, { paid: true });
    expect(await say()).toMatchObject({ text: script(1), notice: expect.stringContaining("at a price") });
    expect(await say()).toEqual({ kind: "reply", text: script(2) });
  });
});

describe("with every class, id and data attribute renamed", () => {
  const patience = { changed: 300, history: 1000 };
  const kinds = (page) => page.received.map((prompt) => prompt.split(" ")[1]);

  test.each(SITES)("before a run, %s is repaired once, and for later runs", async (site) => {
    const { chat, config, folder, page, say, notices } = await hosted({ make: { site }, patience });
    page.rename({ digits: site !== "claude" });
    await chat.check(signal);
    expect(await say()).toMatchObject({ text: script(1) });
    expect(await say()).toMatchObject({ text: script(2) });
    expect(notices).toEqual([expect.stringMatching(/has changed\. One test message found .* kept for later runs/)]);
    const later = openChat(config, { ...patience, changed: 5000 }, folder);
    expect(await later.say()).toMatchObject({ text: script(3) });
    expect(later.notices).toEqual([]);
    expect(kinds(page)).toEqual(["check", "message", "message", "message"]);
  });

  test.each(SITES)("in mid-reply, %s loses no script and keeps its conversation", async (site) => {
    let number = 0;
    async function* renaming(text) {
      yield text.slice(0, 30);
      page.rename({ digits: site === "claude" });
      await sleep(400);
      yield text.slice(30);
    }
    const replies = (prompt) => {
      if (prompt.startsWith("nightfit check")) return script("check");
      return ++number === 2 ? renaming(script(2)) : script(number);
    };
    const { page, say, model } = await hosted({ make: { site }, replies, patience });
    // The prompt quotes a script that differs from the reply's by one digit.
    for (const number of [1, 2, 3]) expect(await say(script(0))).toMatchObject({ text: script(number) });
    expect(kinds(page)).toEqual(["message", "message", "check", "message"]);
    expect(model.requests.at(-1).messages).toHaveLength(5);
  });

  test("a limit that meets the repair is waited out, and the reply is read after it", async () => {
    async function* renaming() {
      page.rename();
      await sleep(400);
      yield script(1);
      page.limit(HOUR);
    }
    const replies = (_, number) => (number === 1 ? renaming() : script("check"));
    const { page, config, folder, say, state } = await hosted({ replies, patience });
    expect(await say()).toMatchObject({ kind: "down", sent: "yes", text: expect.stringContaining("limit") });
    page.limit(-1);
    const message = { ...state.message, conversation: { handle: state.handles[0], history: [] } };
    const { chat } = openChat(config, patience, folder);
    expect(await chat.recover(message, { signal, onHandle() {} })).toMatchObject({ text: script(1) });
    expect(kinds(page)).toEqual(["message", "check"]);
  });

  test("a repair that fails spends one message, and halts the chat", async () => {
    const { page, say } = await hosted({ replies: () => "Dein Kontingent ist aufgebraucht, leider.", patience });
    page.rename();
    expect(await say()).toMatchObject({
      ...{ kind: "blocked", sent: "no", halted: "unread" },
      text: expect.stringMatching(/composer selector .* matches nothing.*Kontingent.*--pick/s),
    });
    expect(kinds(page)).toEqual(["check"]);
  });
});
