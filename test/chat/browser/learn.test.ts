import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { learn } from "../../../src/chat/browser/learn.ts";
import { quiet, waitFor } from "../../support/basics.ts";
import { held, openChat, script } from "./fixtures.ts";
import { overlayOf, sharedBrowser } from "./shared-browser.ts";

const { setUp, personsTab } = sharedBrowser();

async function* streaming(text) {
  for (const piece of text.match(/.{1,20}/gs)) yield await sleep(40, piece);
}
const replies = (_, number) => streaming(script(number));
const lesson = (evidence, more) => ({
  progress: quiet,
  evidence,
  stopAtWall: true,
  patience: { submit: 700 },
  ...more,
});

test.each([
  [
    "plain names",
    { greeting: true, split: true, editor: "rich", shadow: true },
    { composer: ".composer", reply: ".assistant", busy: ".stop" },
  ],
  [
    "utility classes",
    { skin: "utility", clutter: true },
    { composer: '[name="text"]', busy: 'form button:has-text("Stop")' },
  ],
  [
    "hashed classes",
    { skin: "modules", hidePrompts: true, sendBy: "button" },
    { composer: '[class*="Box_input__"]', reply: '[class*="Chat_bot__"]' },
  ],
  ["one class for both sides", { skin: "twins", virtual: 3, busy: "flash" }, { reply: ".bubble:not(.mine)" }],
  ["no names and no busy sign", { skin: "nameless", busy: "never" }, { composer: "textarea" }],
])("one message finds the selectors of a page with %s, and they carry the next", async (_, quirks, expected) => {
  const { config, page, folder } = await setUp({ quirks, replies });
  const { selectors, reply } = await learn("mine", config, lesson(folder));
  expect(selectors).toMatchObject(expected);
  expect(reply).toContain('print("1")');
  expect(page.received).toHaveLength(1);
  const { say } = openChat({ ...config, selectors }, { submit: 700 });
  expect(await say()).toMatchObject({ text: script(2) });
});

test("the person can click on the three, and those clicks do nothing else", async () => {
  const slow = held("Here it is.", script(1).slice(11));
  const { config, page, folder } = await setUp({ quirks: { clutter: true }, replies: [slow.reply] });
  const learning = learn("mine", config, lesson(folder, { pick: true }));
  const tab = await personsTab(page.url);
  const click = async (asked, target) => {
    await waitFor(async () => (await overlayOf(tab)).includes(asked));
    await waitFor(async () => {
      await tab.locator(target).click();
      return !(await sleep(300).then(() => overlayOf(tab))).includes(asked);
    });
  };
  await waitFor(async () => (await overlayOf(tab)).includes("Click in the box"));
  await tab.locator("form textarea").click();
  await click("Stop button", ".stop");
  slow.release();
  await click("text of the reply", 'button:has-text("Run code")');
  expect((await learning).found).toEqual({ composer: '[name="text"]', reply: ".assistant", busy: ".stop" });
  expect(page.loads).toEqual(["/"]);
});

test.each([
  ["a login wall", { wall: true }, /asks you to sign in/],
  ["an error in place of a reply", { error: true }, /The page says: .*Something went wrong/],
  ["a limit", { limit: "Too many requests" }, /The page says: Too many requests/],
])("%s is not learnt", async (_, quirks, fault) => {
  const { config, folder } = await setUp({ quirks });
  await expect(learn("mine", config, lesson(folder, { patience: { submit: 300 } }))).rejects.toThrow(fault);
});
