import { expect, test } from "vitest";
import { parse } from "yaml";
import { scratch } from "../../support/basics.ts";
import { startModel } from "../../support/model.ts";
import { project } from "../../support/nightfit.ts";
import { startGradio } from "../../support/pages/gradio.ts";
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
