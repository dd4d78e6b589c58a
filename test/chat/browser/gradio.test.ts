import { expect, test } from "vitest";
import { startModel } from "../../support/model.ts";
import { startGradio } from "../../support/pages/gradio.ts";
import { LONG_PROMPT, LONG_REPLY } from "../../support/pages/talk.ts";
import { later, openChat, script, signal } from "./fixtures.ts";

test("a real Gradio page works from three selectors", async () => {
  const cut = "```python\nmodel = Forest(\n    trees=";
  const model = await startModel([LONG_REPLY, cut, { status: 500 }, script(4)]);
  later(model.stop);
  const { url, selectors, stop } = await startGradio(model.url);
  later(stop);
  const { chat, say, state, notices } = openChat({ url, selectors });
  await chat.check(signal);

  // Gradio's server expands tabs before the page sees them.
  const spaced = (text) => text.replace(/[\t ]+/g, " ");
  expect(spaced((await say(LONG_PROMPT)).text)).toBe(spaced(LONG_REPLY));
  expect(model.prompts).toEqual([state.message.text]);
  expect(await say()).toMatchObject({ kind: "reply", text: cut });
  expect(await say()).toMatchObject({ kind: "lost", sent: "yes", text: expect.stringContaining("Error") });
  expect(spaced((await say()).text)).toBe(spaced(script(4)));
  expect(model.requests.map(({ messages }) => messages.length)).toEqual([1, 3, 5, 1]);
  expect(notices).toEqual([]);
});
