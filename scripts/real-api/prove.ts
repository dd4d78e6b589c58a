// Usage: prove.ts LLAMA_SERVER MODEL.gguf
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createApiChat } from "../../src/chat/api/chat.ts";
import { sparePort } from "../../src/tracking/port.ts";
import { waitFor } from "../../test/support/plain.ts";

const [program, model] = process.argv.slice(2);
const { signal } = new AbortController();
const QUESTION = "What is the capital of France? Answer in one word.";
const STORY = "Write a very long story about a lighthouse.";
process.env.GOOD_KEY = "good-key";
process.env.BAD_KEY = "bad-key";

async function prove(kind) {
  const port = await sparePort();
  const origin = `http://127.0.0.1:${port}`;
  const flags = `--host 127.0.0.1 --port ${port} -c 1024 -np 1 -t 1 --offline --api-key ${process.env.GOOD_KEY}`;
  const server = spawn(program, ["-m", model, ...flags.split(" ")], { stdio: "ignore" });
  const exited = once(server, "exit");
  const chats = [];
  const open = (more) => {
    const baseUrl = kind === "anthropic" ? origin : `${origin}/v1`;
    const format = kind === "responses" ? { kind: "openai", api: kind } : { kind };
    const usual = { maxTokens: 40, keyEnv: "GOOD_KEY", price: { input: 1, output: 2 }, extra: { temperature: 0 } };
    chats.push(createApiChat(kind, { ...format, model: "smollm2", baseUrl, ...usual, ...more }, { needsPrice: true }));
    return chats.at(-1);
  };
  async function ask(what, text, { history, ...config } = {}) {
    const answer = await open(config).send(
      { text, conversation: history ? { handle: null, history } : null },
      { signal },
    );
    console.log(`${kind}, ${what}: ${JSON.stringify(answer)}`);
    return answer;
  }
  const get = (path) => fetch(origin + path, { headers: { authorization: `Bearer ${process.env.GOOD_KEY}` } });

  try {
    await waitFor(
      () =>
        get("/health").then(
          (response) => response.ok,
          () => false,
        ),
      "llama-server to start",
    );
    console.log(`${kind}, check: ${(await open().check(signal)).join("; ")}`);

    const first = await ask("a reply", QUESTION);
    assert.match(first.text, /Paris/);
    assert.ok(!first.cut && !first.notice && first.usage.output > 0 && first.usage.usd > 0);

    const history = [{ prompt: QUESTION, reply: first.text }];
    const second = await ask("the cache", "And of Italy?", { history });
    assert.ok(second.usage.cached >= first.usage.input && second.usage.input > second.usage.cached);

    assert.equal((await ask("the token cap", STORY, { maxTokens: 5 })).cut, true);
    assert.equal((await ask("an overflow", "many words ".repeat(1000), { history })).kind, "lost");
    assert.equal((await ask("a bad key", QUESTION, { keyEnv: "BAD_KEY" })).kind, "blocked");
    await assert.rejects(open({ keyEnv: "BAD_KEY" }).check(signal), /Set BAD_KEY/);

    const dropped = ask("a killed server", STORY, { maxTokens: 900, extra: { ignore_eos: true } });
    const isWriting = ([slot]) => slot.is_processing && [slot.next_token].flat()[0].n_decoded > 5;
    await waitFor(async () => isWriting(await (await get("/slots")).json()), "the story to begin");
    server.kill("SIGKILL");
    const { kind: outcome, sent } = await dropped;
    assert.deepEqual([outcome, sent], ["down", "yes"]);
  } finally {
    server.kill("SIGKILL");
    await Promise.all([exited, ...chats.map((chat) => chat.close())]);
  }
}

await prove("openai");
await prove("responses");
await prove("anthropic");
console.log("All three wire formats hold.");
