import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { scratch } from "../../support/basics.ts";
import { startModel } from "../../support/model.ts";
import { project, scoring } from "../../support/nightfit.ts";
import { startGradio } from "../../support/pages/gradio.ts";
import { startRenamer } from "../../support/pages/renamer.ts";
import { later, openChat, script } from "./fixtures.ts";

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
