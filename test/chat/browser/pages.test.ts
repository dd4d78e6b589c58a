// Pages of every make, driven from three selectors. They share one browser, which is attached to over CDP.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { waitFor } from "../../support/basics.ts";
import { LONG_CODE, LONG_PROMPT, LONG_REPLY } from "../../support/pages/talk.ts";
import { held, numbering, openChat, script, signal } from "./fixtures.ts";
import { sharedBrowser } from "./shared-browser.ts";

const { setUp, personsTab } = sharedBrowser();
const reply = (text) => ({ kind: "reply", text });

describe("each turn gets its own reply, and each prompt arrives once", () => {
  test.each([
    ["a late greeting and a late busy sign", { greeting: true, lateBusy: 700 }],
    ["a busy sign too brief to poll", { busy: "flash" }],
    ["unmounted turns", { virtual: 2 }],
    ["a prompt unmounted by its reply", { virtual: 1 }],
    ["an address that comes late, with no prompt in view", { virtual: 1, tempUrl: true }],
    ["several nodes to a turn", { split: true }],
    ["prompts that are not shown", { hidePrompts: true }],
    ["the newest turn first", { reversed: true }],
    ["a shadow root", { shadow: true }],
    ["a rich editor that sends by button", { editor: "rich", sendBy: "button" }],
    ["a bare editable element that sends by button", { editor: "bare", sendBy: "button" }],
    ["sending by Ctrl+Enter", { sendBy: "chord" }],
    ["a send that does nothing at first", { deaf: 2 }],
    ["a prompt kept in the box until it is answered", { slowAck: 1500 }],
    ["no address for conversations", { noUrl: true }],
    ["unrendered Markdown", { code: "raw", copy: "none" }],
    ["a selector that matches prompts too", {}, { reply: ".message" }],
    ["a selector that matches the whole thread", {}, { reply: "#thread" }],
    ["a selector that matches nested nodes", {}, { reply: ".answer, .answer *", busy: 'button:has-text("stop")' }],
    ["a busy sign that lingers", { busy: "linger" }, { done: ".complete" }],
  ])("with %s", async (_, quirks, selectors = {}) => {
    const { page, say, state, notices } = await setUp({ quirks, selectors, patience: { submit: 600 } });
    expect(await say()).toMatchObject(reply(script(1)));
    expect(await say()).toMatchObject(reply(script(2)));
    expect(page.received).toEqual(state.history.map(({ prompt }) => prompt));
    expect(page.loads).toEqual(["/"]);
    expect(notices).toEqual([]);
  });

  test("when the replies are the same, and quote the prompt's first line", async () => {
    const replies = (prompt, number) => (number < 3 ? script("same") : `On ${prompt}\n\n${script(3)}`);
    const { say } = await setUp({ quirks: { virtual: 3 }, replies });
    expect(await say()).toMatchObject(reply(script("same")));
    expect(await say()).toMatchObject(reply(script("same")));
    expect((await say()).text).toMatch(/^On nightfit message 3/);
  });

  test("when a page with no busy sign rests between two ideas", async () => {
    const first = "```python\n# idea: a\nx = 1\n# end\n```\n\n";
    const text = first + first.replace("x = 1", "x = 2").trimEnd();
    const quirks = { busy: "never", gap: [first.length, 1000] };
    const { chat, compose } = await setUp({ quirks, replies: [text], patience: { unsure: 1800 } });
    expect(await chat.send({ ...compose(), several: true }, { signal, onHandle() {} })).toMatchObject(reply(text));
  });

  test("when the click that sends times out", async () => {
    const { page, say } = await setUp({
      quirks: { jam: 2500 },
      selectors: { send: ".go" },
      patience: { submit: 1000 },
    });
    expect(await say()).toMatchObject(reply(script(1)));
    expect(page.received).toHaveLength(1);
  });

  test("when the person opens another conversation during a reply", async () => {
    const { reply: slow, release } = held("Here it is.", script("ours").slice(11));
    const { page, say, compose, state, chat } = await setUp({ replies: [script("theirs"), slow] });
    await say();
    const theirs = state.handle;
    Object.assign(state, { handle: null, history: [] });
    const [message, handles] = [compose(), []];
    const sending = { signal, onHandle: (handle) => handles.push(handle) };
    const saying = chat.send(message, sending);
    const ours = await waitFor(() => handles[0]);
    await (await personsTab(page.url)).goto(theirs);
    expect(await saying).toMatchObject({ kind: "down", sent: "yes" });
    expect(handles).toEqual([ours]);
    release();
    const conversation = { handle: ours, history: [] };
    expect(await chat.recover({ ...message, conversation }, sending)).toMatchObject(reply(script("ours")));
  });

  test("an older reply is never taken for a missing one", async () => {
    const { page, say } = await setUp({
      quirks: { virtual: 3 },
      selectors: { done: ".complete" },
      patience: { reply: 1000 },
    });
    await say();
    page.misbehave({ silent: true }, { once: true });
    expect(await say()).toMatchObject({ kind: "lost", sent: "yes" });
  });
});

describe("text survives", () => {
  test.each(["textarea", "bare"])("a 20 kB prompt in a %s composer, and 600 lines back", async (editor) => {
    const { page, say, state } = await setUp({ quirks: { editor }, replies: [LONG_REPLY] });
    expect(await say(LONG_PROMPT)).toMatchObject(reply(LONG_REPLY));
    expect(state.message.text.length).toBeGreaterThan(20_000);
    expect(page.received).toEqual([state.message.text]);
  });

  test.each([
    ["the DOM", { copy: "none" }],
    ["lines that end in <br>", { copy: "none", code: "br" }],
    ["a side panel", { copy: "none", code: "panel" }, { card: ".card", panel: "#panel" }],
  ])("from %s, with the last fence left open", async (_, quirks, selectors = {}) => {
    const { page, say } = await setUp({ quirks, selectors, replies: [LONG_REPLY] });
    const { text, cut } = await say();
    expect(text.slice(text.indexOf("def f0"))).toBe(`${LONG_CODE}\n`);
    expect(cut).toBeUndefined();
    expect(page.loads).toEqual(["/"]);
  });

  test("prose after a block closes its fence", async () => {
    const text = "```python\nx = 1\n```\n\nThat is all.";
    const { say } = await setUp({ quirks: { copy: "none" }, replies: [text] });
    expect((await say()).text).toContain(text);
  });

  test("an editor that shows a part and cannot copy gives a cut reply", async () => {
    const { say } = await setUp({
      quirks: { copy: "none", code: "editor" },
      replies: [`${LONG_REPLY}\n\nThat is all.`],
    });
    expect(await say()).toMatchObject({ cut: true, text: expect.not.stringMatching(/```\s*(That|$)/) });
  });

  test.each(["writeText", "write", "exec"])("copying by %s leaves the person's clipboard alone", async (copy) => {
    const { chat, page, say } = await setUp({ quirks: { copy } });
    await chat.check(signal);
    const tab = await personsTab(page.url);
    await tab.context().grantPermissions(["clipboard-read", "clipboard-write"]);
    await tab.evaluate(() => navigator.clipboard.writeText("mine"));
    expect(await say()).toMatchObject(reply(script(1)));
    expect(await tab.evaluate(() => navigator.clipboard.readText())).toBe("mine");
    await tab.getByText("Copy code").click();
    await waitFor(async () => (await tab.evaluate(() => navigator.clipboard.readText())).endsWith("# end"));
  });
});

describe("no part of a reply is taken for the whole", () => {
  test.each([
    ["a preamble", { gap: [11, 1000] }],
    ["one letter", { gap: [1, 1000], busy: "never" }],
  ])("after %s and a pause", async (_, quirks) => {
    const { say } = await setUp({ quirks });
    expect(await say()).toMatchObject(reply(script(1)));
  });

  test.each([
    ["stop button", undefined],
    ["spinner", "spinner"],
  ])("in a stall, on a page with a %s", async (_, busy) => {
    const [head, tail] = [LONG_REPLY.slice(0, 300), LONG_REPLY.slice(300)];
    async function* stalling() {
      yield head;
      await sleep(2500);
      yield tail;
    }
    const { say } = await setUp({ quirks: { busy }, replies: () => stalling() });
    expect(await say()).toMatchObject(reply(LONG_REPLY));
  });

  test("a reply that never ends is given up", async () => {
    const { say } = await setUp({ replies: [held("```python\nx =", "").reply], patience: { stall: 1000 } });
    expect(await say()).toMatchObject({ kind: "lost", sent: "yes", text: expect.stringContaining("stalled") });
  });
});

describe("banners", () => {
  test("a limit gives its time, and the same message goes once it is over", async () => {
    const { page, say, again } = await setUp({});
    await say();
    page.misbehave({ limit: "You’ve hit your limit for messages. Limits will reset in 3 hours." }, { once: true });
    const answer = await say();
    expect(answer).toMatchObject({ kind: "limit", sent: "no" });
    expect((answer.until - Date.now()) / 3_600_000).toBeCloseTo(3, 1);
    expect(await again()).toMatchObject(reply(script(2)));
    expect(page.received).toHaveLength(2);
  });

  test("a modal that hides the composer is a limit, not a broken selector", async () => {
    const { say } = await setUp({ quirks: { limitModal: "Too many requests. Please wait a few minutes." } });
    expect(await say()).toMatchObject({ kind: "limit", sent: "no", until: null });
  });

  test.each([
    ["refused with 429", { limit: "Limite atteinte. Revenez plus tard." }, "Too many requests"],
    ["in a dialog", { limitModal: "利用上限に達しました。しばらくお待ちください。" }, "利用上限"],
  ])("a limit in unknown words and with no time, %s, is a limit", async (_, quirks, words) => {
    const { say } = await setUp({ quirks });
    expect(await say()).toMatchObject({ kind: "limit", sent: "no", until: null, text: expect.stringContaining(words) });
  });

  test("limit words in a reply or a prompt are not a limit", async () => {
    const words = "You've hit your limit. Too many requests, so verify you are human.\n\nError: something went wrong.";
    const { say } = await setUp({ replies: () => `${words}\n\n\`\`\`python\nx = 1\n\`\`\`` });
    expect(await say(words)).toEqual(reply(expect.stringContaining(words)));
    expect(await say(words)).toMatchObject({ kind: "reply" });
  });

  test("a switch to a weaker model is told once, and the chat goes on", async () => {
    const weaker =
      "You’ve hit the Free plan limit. Responses will use another model until your limit resets after 3:54 PM";
    const { say } = await setUp({ quirks: { weaker } });
    expect(await say()).toMatchObject({ ...reply(script(1)), notice: expect.stringContaining("another model") });
    expect(await say()).toEqual(reply(script(2)));
  });

  test.each([
    [{ tooLong: true }, "no"],
    [{ error: true }, "yes"],
    [{ error: "busy" }, "yes"],
  ])("%j loses the conversation, and a fresh one works", async (fault, sent) => {
    const { page, say, state } = await setUp({ patience: { submit: 1000 } });
    await say();
    page.misbehave(fault, { once: true });
    expect(await say()).toMatchObject({ kind: "lost", sent, text: expect.stringContaining("The page says") });
    expect(await say()).toMatchObject(reply(script(2)));
    expect(new Set(state.handles).size).toBe(2);
  });

  test("a page that has grown huge is worn", async () => {
    const { say } = await setUp({ quirks: { bloat: 101_000 } });
    expect(await say()).toMatchObject({ kind: "reply", worn: true });
  });
});

describe("walls", () => {
  test("the page is left alone while the person signs in, and then the conversation goes on", async () => {
    const { page, say, again, model } = await setUp({ patience: { submit: 500 } });
    await say();
    page.misbehave({ wall: true });
    expect(await say()).toMatchObject({ kind: "blocked", sent: "no" });
    const tab = await personsTab(page.url);
    await tab.locator("input").pressSequentially("secret");
    expect(await again()).toMatchObject({ kind: "blocked", sent: "no" });
    expect(await tab.locator("input").inputValue()).toBe("secret");
    await tab.getByText("Sign in").click();
    await tab.locator(".composer").waitFor();
    expect(await again()).toMatchObject(reply(script(2)));
    expect(model.requests[1].messages).toHaveLength(3);
  });

  test("a challenge passes the check, blocks, and is over once cleared", async () => {
    const { chat, page, say, again } = await setUp({ quirks: { challenge: true }, patience: { submit: 500 } });
    expect((await chat.check(signal)).at(-1)).toMatch(/pass a check/);
    expect(await say()).toMatchObject({ kind: "blocked", sent: "no" });
    expect(page.loads).toEqual(["/"]);
    page.behave();
    await waitFor(async () => (await again()).kind === "reply");
    expect(page.received).toHaveLength(1);
  });
});

describe("picking up after an interruption", () => {
  test.each([{}, { virtual: 1 }])("finds a reply that went on without the tab, with %j", async (quirks) => {
    const slow = held("Here it is.", script(2).slice(11));
    const { chat, config, page, model, say, recover } = await setUp({ quirks, replies: [script(1), slow.reply] });
    await say();
    const stop = new AbortController();
    const saying = say("More.", stop.signal);
    await waitFor(() => model.prompts.length === 2);
    stop.abort();
    await expect(saying).rejects.toThrow();
    await chat.close();
    const recovering = recover(openChat(config).chat);
    await waitFor(() => page.loads.length === 2);
    slow.release();
    expect(await recovering).toMatchObject(reply(script(2)));
    expect(page.received).toHaveLength(2);
  });

  test("knows a message that never arrived, and then sends it in the same conversation", async () => {
    const { config, model, say, compose, recover, again } = await setUp({ quirks: { tempUrl: true } });
    await say();
    compose();
    const { chat } = openChat(config);
    expect(await recover(chat)).toMatchObject({ sent: "no" });
    expect(await again(chat)).toMatchObject(reply(script(2)));
    expect(model.requests.map(({ messages }) => messages.length)).toEqual([1, 3]);
  });

  test("a temporary address is never a handle", async () => {
    const { say, state } = await setUp({ quirks: { tempUrl: true, lateBusy: 500 } });
    await say();
    expect(state.handles).toEqual([expect.stringMatching(/\/c\/[\da-f-]+$/)]);
  });

  test("a prompt whose reply failed is lost, and known to be sent", async () => {
    const { config, page, say, state, recover } = await setUp({});
    await say();
    const before = { handle: state.handle, history: [...state.history] };
    page.misbehave({ error: true });
    await say();
    Object.assign(state, before);
    expect(await recover(openChat(config).chat)).toMatchObject({ kind: "lost", sent: "yes" });
  });

  test.each([{ noUrl: true }, { forget: true }])(
    "a conversation that cannot be reopened is lost: %j",
    async (quirks) => {
      const { config, page, say, state, compose, recover, again } = await setUp({ quirks });
      await say();
      const before = { handle: state.handle, history: [...state.history] };
      const { chat } = openChat(config, { history: 500, submit: 500 });
      compose();
      expect(await recover(chat)).toMatchObject({ kind: "lost", sent: "unknown" });
      Object.assign(state, before);
      expect(await again(chat)).toMatchObject({ kind: "lost", sent: "no" });
      expect(page.received).toHaveLength(1);
    },
  );

  test("a crashed tab is replaced", async () => {
    const { page, model, say } = await setUp({ replies: [held("Wait", "").reply, script(2)] });
    const saying = say();
    await waitFor(() => model.prompts.length === 1);
    await (await personsTab(page.url)).goto("chrome://crash").catch(() => {});
    expect((await saying).sent).not.toBe("no");
    expect(await say()).toMatchObject(reply(script(2)));
  });
});

describe("a selector that stops matching", () => {
  const patience = { changed: 200, history: 500, submit: 700 };

  test.each(["composer", "send", "reply", "busy"])("%s is repaired, and each script is read", async (name) => {
    const selectors = { [name]: ".gone" };
    const { chat, page, say, notices } = await setUp({ selectors, patience, replies: numbering() });
    await chat.check(signal);
    for (const number of [1, 2]) expect(await say()).toMatchObject(reply(script(number)));
    expect(notices).toEqual([expect.stringContaining("has changed")]);
    expect(page.received).toHaveLength(3);
  });

  test("is named, with a screenshot and the HTML, where the repair fails", async () => {
    const { chat, folder } = await setUp({ selectors: { composer: ".gone" }, quirks: { error: true }, patience });
    const text = await chat.check(signal).catch((error) => error.message);
    expect(text).toContain("The composer selector `.gone`");
    expect(text).toContain(join(folder, "chat-composer.png"));
    expect(readFileSync(join(folder, "chat-composer.png"), "latin1")).toMatch(/^.PNG/);
    expect(readFileSync(join(folder, "chat-composer.html"), "utf8")).toContain("Unruly");
  });

  test.each([
    [{}, { reply: "div[" }, /reply selector .* is not CSS/],
    [{ editor: "line" }, {}, /holds only one line/],
  ])("the check refuses %j %j", async (quirks, selectors, message) => {
    const { chat } = await setUp({ quirks, selectors });
    await expect(chat.check(signal)).rejects.toThrow(message);
  });
});
