// Run by scripts/real-pages.sh with the names of the sites to try.
import assert from "node:assert/strict";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createBrowserChat } from "../../../src/chat/browser/chat.ts";
import { startModel } from "../model.ts";
import { ROOT } from "../plain.ts";
import { startLlamaCpp, startOpenWebUi } from "./real-servers.ts";
import { LONG_PROMPT, LONG_REPLY, talk } from "./talk.ts";

const SERVERS = { "open-webui": startOpenWebUi, "llama-cpp": startLlamaCpp };
const SHORT = "Here it is.\n\n```python\nprint(1)\n# end\n```";
const CUT = "```python\nmodel = Forest(\n    trees=";

async function trySite(site) {
  const folder = join(ROOT, ".cache/real-pages", site);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  let lastToken = 0;
  async function* stalling() {
    yield SHORT.slice(0, 28);
    await sleep(30_000);
    yield SHORT.slice(28);
    lastToken = performance.now();
  }
  const failure = (status, message) => ({ status, body: { error: { message } } });
  const model = await startModel([
    ...[LONG_REPLY, stalling(), CUT, SHORT],
    ...[failure(500, "The model fell over"), failure(429, "Rate limit exceeded. Try again in 20 minutes."), SHORT],
  ]);
  const page = await SERVERS[site](model.url, folder);
  const config = { kind: "browser", site, url: page.url, headless: true, profile: join(folder, "profile") };
  const chat = createBrowserChat(site, config, { progress: { doing() {}, notice: assert.fail }, evidence: folder });
  const { say, state, recover } = talk(chat);
  const passed = (what) => console.log(`${site}: ${what}`);
  const text = (answer) => (answer.kind === "reply" ? answer.text.trim() : answer);
  try {
    passed((await chat.check(new AbortController().signal)).join("; "));
    assert.equal(text(await say(LONG_PROMPT)), LONG_REPLY);
    assert.deepEqual(model.prompts, [state.message.text]);
    passed("a 20 kB prompt arrived exactly, and 600 lines came back exactly");
    assert.equal(text(await say()), SHORT);
    passed(
      `a 30 s stall was waited out; the reply was taken ${Math.round(performance.now() - lastToken)} ms after its end`,
    );
    assert.equal(text(await say()), CUT);
    passed("a reply that was cut off kept its fence open");

    await chat.close();
    state.history.pop();
    assert.equal(text(await recover()), CUT);
    assert.equal(text(await say()), SHORT);
    assert.equal(model.requests.at(-1).messages.filter(({ role }) => role === "user").length, 4);
    passed("a new browser found the last reply and went on in the same conversation");

    const [failed, limited] = [await say(), await say()];
    assert.deepEqual([failed.kind, limited.kind, limited.until > Date.now()], ["lost", "limit", true]);
    assert.equal(text(await say()), SHORT);
    assert.equal(model.prompts.length, 7);
    passed(`setbacks: "${failed.text}", "${limited.text}"`);
  } finally {
    await chat.close();
    await page.stop();
    model.stop();
  }
}

for (const site of process.argv.slice(2)) await trySite(site);
