import { expect, test } from "vitest";
import { browserChatSchema } from "../../../src/chat/browser/config.ts";
import { openWindow } from "../../../src/chat/browser/launch.ts";
import { scratch } from "../../support/basics.ts";
import { later, signal } from "./fixtures.ts";

test("the browser does not hide that it is driven", async () => {
  const settings = { kind: "browser", url: "http://127.0.0.1:1", headless: true, profile: scratch() };
  const { page, close } = await openWindow("mine", browserChatSchema.parse(settings), signal);
  later(close);
  expect(await page.evaluate(() => [navigator.webdriver, navigator.userAgent])).toEqual([
    true,
    expect.stringContaining("Headless"),
  ]);
});
