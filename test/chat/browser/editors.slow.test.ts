// Long texts in the editors that are slowest to take and to show them.
import { expect, test } from "vitest";
import { LONG_CODE, LONG_PROMPT, LONG_REPLY } from "../../support/pages/talk.ts";
import { sharedBrowser } from "./shared-browser.ts";

const { setUp } = sharedBrowser();

test("a 20 kB prompt in a rich composer, and 600 lines back", async () => {
  const { page, say, state } = await setUp({ quirks: { editor: "rich" }, replies: [LONG_REPLY] });
  expect(await say(LONG_PROMPT)).toMatchObject({ kind: "reply", text: LONG_REPLY });
  expect(page.received).toEqual([state.message.text]);
});

test("code comes from the block's button, where an editor shows only a part", async () => {
  const { page, say } = await setUp({ quirks: { copy: "blocks", code: "editor" }, replies: [LONG_REPLY] });
  const { text, cut } = await say();
  expect(text.slice(text.indexOf("def f0"))).toBe(`${LONG_CODE}\n`);
  expect(cut).toBeUndefined();
  expect(page.loads).toEqual(["/"]);
});
