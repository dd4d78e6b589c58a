import { expect, test } from "vitest";
import { parse } from "yaml";
import { scratch, waitFor } from "../../support/basics.ts";
import { project, reply, scoring } from "../../support/nightfit.ts";
import { subscriber, turnsIn } from "./support.ts";

test.each([
  ["claude-code", "claude-sonnet-5-6"],
  ["codex", "gpt-6.2-sol"],
])("a night on %s, with no config, is killed in mid-reply and loses no message", async (chat, model) => {
  const { wire, posts } = await subscriber();
  const { goal, start, summary } = project(scratch());
  let resumed = false;
  wire.next = async () => {
    const number = posts().length;
    if (number === 1) await waitFor(() => resumed, "the resume");
    return { pieces: [scoring(number / 10)] };
  };
  const night = goal("--chat", chat, "--model", model, "--iterations", "2", "--spend", "1");
  await waitFor(() => posts().length, "the first message");
  await night.kill();

  const again = start("resume", "run");
  await waitFor(() => /resum/i.test(again.seen.stdout), "the run to go on");
  resumed = true;
  const { code, all } = await again.done;
  expect(code, all).toBe(0);
  expect(summary()).toMatchObject({ messages: 2, usd: 0, best: { attempt: 2, score: 0.2 } });
  expect(posts().map(({ body }) => body.model)).toEqual([model, model]);
  expect(turnsIn(posts()[1]).map(([role]) => role)).toEqual(["user", "assistant", "user"]);
});

test("init writes a command chat and tries it, and a second plan answers `ask` while the first is at its limit", async () => {
  const { wire, posts } = await subscriber();
  const { nightfit, read } = project(scratch());
  wire.next = { pieces: [reply('print("ready")')] };
  const init = await nightfit("init", "--yes", "--chat", "codex", "--model", "gpt-6.2-sol");
  expect(init.all).toMatch(/ok +chat codex: .*signed in with ChatGPT.*ok +a message to codex/s);
  expect(parse(read("config.yaml"))).toMatchObject({ chat: "codex", chats: { codex: { model: "gpt-6.2-sol" } } });

  const reset = Math.floor(Date.now() / 1000) + 3600;
  const headers = { "anthropic-ratelimit-unified-status": "rejected", "anthropic-ratelimit-unified-reset": reset };
  const limit = { status: 429, headers, error: { type: "rate_limit_error", message: "No." } };
  wire.next = ({ url }) => (url.includes("messages") ? limit : { pieces: ["42."] });
  const { stdout, stderr } = await nightfit("ask", "What is 6 times 7?", "--chat", "claude-code,codex");
  expect(stdout, stderr).toBe("42.\n");
  expect(stderr).toContain("limit");
  expect(posts().at(-2).url).toContain("messages");
});
