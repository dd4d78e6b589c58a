import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { scratch, waitFor } from "../support/basics.ts";
import { startModel } from "../support/model.ts";
import { apiChat, project, scoring } from "../support/nightfit.ts";
import { startUnruly } from "../support/pages/unruly.ts";
import { talking } from "../support/talk.ts";
import { startWebhook } from "../support/webhook.ts";

const never = () => new Promise(() => {});
const tooMany = (seconds) => ({
  status: 429,
  headers: { "retry-after": `${seconds}` },
  body: { error: { message: "Rate limit reached" } },
});

async function throughPage(script, config = {}) {
  const model = await startModel(script);
  const page = await startUnruly(model.url);
  onTestFinished(() => Promise.all([model.stop(), page.stop()]));
  const chats = { page: { kind: "browser", url: page.url, selectors: page.selectors, headless: true } };
  return { model, page, ...project(scratch(), { chat: "page", chats, ...config }) };
}

test("after a kill in mid-reply the conversation is reopened, and no message is sent again", async () => {
  let release = () => {};
  const held = new Promise((resolve) => {
    release = resolve;
  });
  async function* stalling() {
    yield "```python\nprint('F1_SCORE: 0.1')\n";
    await held;
    yield "print('F1_SCORE: 0.7')\n# end\n```";
  }
  const { model, goal, start, until, summary } = await throughPage([scoring(0.5), stalling(), scoring(0.6)]);
  const run = goal("--iterations", "3");
  await waitFor(() => model.prompts.length === 2);
  await run.kill();
  const resumed = start("resume", "run");
  await until("resumed");
  release();
  expect((await resumed.done).code).toBe(0);
  expect(summary()).toMatchObject({ messages: 3, attempts: [{ score: 0.5 }, { score: 0.7 }, { score: 0.6 }] });
  expect(model.requests.map(({ messages }) => messages.length)).toEqual([1, 3, 5]);
});

test("a login wall calls the person once and the run goes on when it is cleared; a full conversation is replaced", async () => {
  const hook = await startWebhook();
  onTestFinished(hook.stop);
  const { model, page, goal, until, events, summary } = await throughPage(
    (_, number) => {
      if (number === 2) page.misbehave({ tooLong: true });
      return scoring(number / 10);
    },
    { notify: hook.url },
  );
  const run = goal("--iterations", "3");
  await waitFor(() => model.prompts.length === 1);
  page.misbehave({ wall: true });
  await until("setback", 2);
  page.misbehave({ wall: false });
  expect((await run.done).code).toBe(0);
  expect(hook.calls).toMatchObject([
    { text: expect.stringContaining("needs you"), template: "{{.content}}" },
    { content: expect.stringContaining("Best attempt: #3") },
  ]);
  expect(events("setback").map(({ setback }) => setback.kind)).toContain("lost");
  expect(model.prompts[2]).toMatch(/Predict y[\s\S]*F1_SCORE: 0.2/);
  expect(model.prompts.join()).not.toMatch(/sign in|too long/i);
  expect(summary().attempts).toHaveLength(3);
});

test("where the chat cannot show whether a message arrived, it is asked once more and counted", async () => {
  const { model, goal, nightfit, summary } = await talking((_, number) =>
    number === 2 ? never() : scoring(number / 10),
  );
  const run = goal("--iterations", "2");
  await waitFor(() => model.prompts.length === 2);
  await run.kill();
  await nightfit("resume", "run");
  expect(summary()).toMatchObject({ messages: 3, attempts: [{ score: 0.1 }, { score: 0.3 }] });
  expect(model.requests[2].messages).toHaveLength(3);
});

test("a 429 is waited out for as long as it says, and costs no iteration", async () => {
  const times = [];
  const { goal, summary } = await talking((_, number) =>
    times.push(Date.now()) && number === 1 ? tooMany(3) : scoring(0.5),
  );
  await goal("--iterations", "1").done;
  expect(times[1] - times[0]).toBeGreaterThanOrEqual(3000);
  expect(summary()).toMatchObject({ messages: 1, attempts: [{ score: 0.5 }] });
});

test("the next chat takes over during a limit, and the first comes back after it", async () => {
  let limitEnds = 0;
  const spare = await startModel(async () => {
    await waitFor(() => Date.now() > limitEnds + 2000);
    return scoring(0.2);
  });
  onTestFinished(() => spare.stop());
  const first = (_, number) => {
    if (number !== 2) return scoring(number / 10);
    limitEnds = Date.now() + 4000;
    return tooMany(4);
  };
  const { model, goal, events } = await talking(first, { chat: ["api", "spare"], chats: { spare: apiChat(spare) } });
  await goal("--iterations", "3").done;
  expect(events("asked").map(({ chat }) => chat)).toEqual(["api", "api", "spare", "api"]);
  expect(spare.prompts[0]).toMatch(/Predict y[\s\S]*F1_SCORE: 0.1/);
  expect(model.prompts[2]).toContain("Attempt 2 reported");
});

test("a first chat that is down at the start does not keep the second from the night", async () => {
  const gone = await startModel([]);
  gone.stop();
  const { goal, statuses } = await talking([scoring(0.5)], { chat: ["gone", "api"], chats: { gone: apiChat(gone) } });
  expect((await goal("--iterations", "1").done).code).toBe(0);
  expect(statuses()).toEqual(["scored"]);
});

test.each([
  ["a reply that never ends", never],
  ["a limit that outlasts the night", () => tooMany(9000)],
])("the deadline covers %s, and a notify command hears of the end", async (_, script) => {
  const notify = { command: 'printf %s "$NIGHTFIT_MESSAGE" > told.txt' };
  const { goal, summary, read } = await talking(script, { notify });
  expect((await goal("--time", "6s").done).code).toBe(1);
  expect(summary()).toMatchObject({ stop: "time", finished: true });
  expect(read("told.txt")).toContain("No attempt got a score");
});

test("budget options extend a finished run, and a resume without them changes nothing", async () => {
  const { model, folder, goal, nightfit, summary } = await talking((_, number) => scoring(number / 10));
  await goal("--iterations", "1").done;
  expect((await nightfit("resume", join(folder, "run"))).stdout).toContain("It is finished");
  await nightfit("resume", "run", "--iterations", "2");
  expect(summary()).toMatchObject({ stop: "iterations", messages: 3, best: { attempt: 3 } });
  expect(model.requests[2].messages).toHaveLength(5);
});

test("a bad key exits 2, even where only the first message shows it", async () => {
  const { goal } = await talking(() => ({ status: 401, body: { error: { message: "No such key" } } }));
  expect(await goal().done).toMatchObject({ code: 2, stderr: expect.stringContaining("OPENAI_API_KEY") });
});

test("tokens count towards --spend, and no message is sent that it would not cover", async () => {
  const model = await startModel((_, number) => scoring(number / 100));
  onTestFinished(() => model.stop());
  const { goal, summary } = project(scratch(), {
    chat: "api",
    chats: { api: apiChat(model, { price: { input: 100, output: 100 } }) },
  });
  await goal("--spend", "0.5").done;
  expect(summary().stop).toBe("spend");
  expect(summary().usd).toBeGreaterThan(0.2);
  expect(summary().usd).toBeLessThanOrEqual(0.5);
});
