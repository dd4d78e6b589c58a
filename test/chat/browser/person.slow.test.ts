// A person watches the browser, and scrolls and types in it.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { waitFor } from "../../support/basics.ts";
import { held, script, signal } from "./fixtures.ts";
import { overlayOf, sharedBrowser } from "./shared-browser.ts";

const { setUp, personsTab } = sharedBrowser();

test("the overlay shows text as text under a strict policy, outlasts a reload, and is nothing to the driver", async () => {
  const { chat, page, say, notices } = await setUp({ quirks: { strict: true }, selectors: { send: ".go" } });
  chat.show(["Before there is a browser"]);
  await chat.check(signal);
  const tab = await personsTab(page.url);
  const html = await tab.content();
  chat.show(['<img src=x> "; } body { display: none } \\', "Too many requests. Verify you are human", "best 0.81"]);
  await waitFor(async () => (await overlayOf(tab)).includes("best 0.81"));
  expect(await overlayOf(tab)).toContain('<img src=x> \\"; } body { display: none } \\\\\\a Too many');
  expect(await tab.content()).toBe(html);

  await tab.reload();
  await waitFor(async () => (await overlayOf(tab)).includes("best 0.81"));
  // The button lies under the overlay, which changes all the while.
  await tab.locator(".go").evaluate((button) => {
    button.style.cssText = "position: fixed; top: 70px; right: 30px";
  });
  const ticking = setInterval(() => chat.show(["Something went wrong", `${Date.now()}`]), 20);
  const answer = await say().finally(() => clearInterval(ticking));
  expect(answer).toEqual({ kind: "reply", text: script(1) });
  expect(notices).toEqual([]);
});

test.each(["textarea", "rich"])(
  "a draft in a %s is set aside and put back, and no key reaches a prompt",
  async (editor) => {
    const { chat, page, say, state } = await setUp({ quirks: { editor }, patience: { typing: 200 } });
    await chat.check(signal);
    const tab = await personsTab(page.url);
    const draft = () => tab.locator(".composer").evaluate((box) => box.value || box.textContent);
    await tab.locator(".composer").pressSequentially("half a thought ");
    expect(await say()).toMatchObject({ text: script(1) });
    expect(await draft()).toMatch(/^half a thought\s$/);

    let typing = true;
    const typist = (async () => {
      while (typing) await tab.keyboard.press("x");
    })();
    expect(await say()).toMatchObject({ text: script(2) });
    typing = false;
    await typist;
    expect(page.received).toEqual(state.history.map(({ prompt }) => prompt));
    expect(await draft()).toMatch(/^half a thought\sx+$/);
  },
);

test("in mid-reply their draft is not sent, and its hiding the stop button cuts nothing short", async () => {
  const slow = held(script(1).slice(0, 32), script(1).slice(32));
  const { page, say, notices } = await setUp({ quirks: { busy: "yields" }, replies: [slow.reply] });
  const saying = say();
  const tab = await personsTab(page.url);
  for (const part of [".assistant pre", ".stop"]) await tab.locator(part).waitFor();
  await sleep(300);
  await tab.locator(".composer").pressSequentially("wait\n");
  await tab.locator(".go").click();
  await sleep(1000);
  slow.release();
  expect(await saying).toMatchObject({ text: script(1) });
  expect(page.received).toHaveLength(1);
  expect(await tab.locator(".composer").inputValue()).toBe("wait");
  expect(notices).toEqual([]);
});

test("a message of theirs between turns is neither a banner nor the next reply", async () => {
  const { page, say } = await setUp({});
  await say();
  await (await personsTab(page.url)).locator(".composer").pressSequentially("Why am I rate limited?\n");
  expect(await say()).toMatchObject({ text: script(3) });
  expect(page.received[1]).toBe("Why am I rate limited?");
});

test("scrolling back to an older turn never makes that the reply", async () => {
  const slow = held("Here it is.", script(3).slice(11));
  const { page, model, say } = await setUp({ quirks: { windowed: true }, replies: [script(1), script(2), slow.reply] });
  await say();
  await say();
  const tab = await personsTab(page.url);
  const saying = say();
  await waitFor(() => model.prompts.length === 3);
  await tab.getByText("nightfit message 3").waitFor();
  // They hold the scroll bar at the top while the reply ends.
  await tab.locator("#thread").evaluate((pane) => {
    const top = () => {
      pane.scrollTop = 0;
    };
    pane.addEventListener("scroll", top);
    window.letGo = () => pane.removeEventListener("scroll", top);
    top();
  });
  await tab.getByText('print("1")').waitFor();
  slow.release();
  await sleep(1200);
  await tab.evaluate(() => window.letGo());
  expect(await saying).toMatchObject({ text: script(3) });
});
