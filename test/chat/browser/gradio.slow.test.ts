import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { scratch } from "../../support/basics.ts";
import { startModel } from "../../support/model.ts";
import { project, scoring } from "../../support/nightfit.ts";
import { startGradio } from "../../support/pages/gradio.ts";
import { startRenamer } from "../../support/pages/renamer.ts";
import { LONG_PROMPT, LONG_REPLY } from "../../support/pages/talk.ts";
import { later, openChat, script, signal } from "./fixtures.ts";

test("`login URL` finds the three selectors of a real Gradio page, and it works from them", async () => {
  const cut = "```python\nmodel = Forest(\n    trees=";
  const model = await startModel([script(0), LONG_REPLY, cut, { status: 500 }, script(4)]);
  later(model.stop);
  const { url, stop } = await startGradio(model.url);
  later(stop);
  const { nightfit, write, read } = project(scratch());
  write("config.yaml", "# My notes\nchat: none # for now\n");
  expect(await nightfit("login", url, "--headless")).toMatchObject({ code: 0, stderr: "" });
  expect(read("config.yaml")).toMatch(/^# My notes\nchat: page # for now\n/);
  const { page } = parse(read("config.yaml")).chats;
  expect(page.selectors).toEqual({
    composer: '[data-testid="textbox"]',
    reply: '[data-testid="bot"]',
    busy: '[data-testid="stop-button"]',
  });
  const { chat, say, state, notices } = openChat(page);
  await chat.check(signal);

  // Gradio's server expands tabs before the page sees them.
  const spaced = (text) => text.replace(/[\t ]+/g, " ");
  expect(spaced((await say(LONG_PROMPT)).text)).toBe(spaced(LONG_REPLY));
  expect(model.prompts.slice(1)).toEqual([state.message.text]);
  expect(await say()).toMatchObject({ kind: "reply", text: cut });
  expect(await say()).toMatchObject({ kind: "lost", sent: "yes", text: expect.stringContaining("Error") });
  expect(spaced((await say()).text)).toBe(spaced(script(4)));
  expect(model.requests.map(({ messages }) => messages.length)).toEqual([1, 1, 3, 5, 1]);
  expect(notices).toEqual([]);
});

test("a night on Gradio goes on when all is renamed in mid-reply, and a chat that starts after that works too", async () => {
  async function* slowly(text, midway) {
    yield text.slice(0, 25);
    midway?.();
    yield await sleep(600, text.slice(25));
  }
  let number = 0;
  const model = await startModel((prompt) => {
    if (prompt.startsWith("nightfit check")) return slowly(script("check"));
    return slowly(scoring(++number / 10), number === 2 ? page.rename : undefined);
  });
  later(model.stop);
  const gradio = await startGradio(model.url);
  later(gradio.stop);
  const page = await startRenamer(gradio.url);
  later(page.stop);

  const chats = { page: { kind: "browser", url: page.url, selectors: gradio.selectors, headless: true } };
  const { goal, summary } = project(scratch(), { chat: "page", chats });
  const { code, all } = await goal("--iterations", "3").done;
  expect(code, all).toBe(0);
  expect(all.match(/The page of the chat page has changed/g), all).toHaveLength(1);
  expect(summary()).toMatchObject({ messages: 3, attempts: [{ score: 0.1 }, { score: 0.2 }, { score: 0.3 }] });
  // Gradio has no address for a conversation, so this one was kept in its tab.
  expect(model.requests.map(({ messages }) => messages.length)).toEqual([1, 3, 1, 5]);

  page.rename({ digits: true });
  const { say, notices } = openChat(chats.page, { changed: 500 });
  for (const score of [0.4, 0.5]) expect((await say()).text, notices.join()).toBe(scoring(score).trim());
  expect(notices).toEqual([expect.stringContaining("has changed")]);
});
