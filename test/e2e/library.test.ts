import { join } from "node:path";
import { PassThrough } from "node:stream";
import { expect, test } from "vitest";
import { run } from "../../src/index.ts";
import { prepared } from "../host/support.ts";
import { PYTHON, scratch } from "../support/basics.ts";
import { scoring } from "../support/nightfit.ts";

test("a program's own chat and host run a night that its signal ends, and the process is left as it was", async () => {
  const host = await prepared({ kind: "local", workdir: scratch(), python: PYTHON });
  const ending = new AbortController();
  const shown = [];
  let sent = 0;
  const chat = {
    name: "own",
    check: async () => [],
    async send() {
      if (++sent === 3) ending.abort();
      return { kind: "reply", text: scoring(sent / 10, sent > 2 ? "import time; time.sleep(300)" : "") };
    },
    close: async () => void shown.push("closed"),
  };
  const listeners = () => ["SIGINT", "SIGTERM", "unhandledRejection"].map((name) => process.listenerCount(name));
  const before = listeners();
  const output = new PassThrough().on("data", (text) => shown.push(String(text)));
  const out = join(scratch(), "run");

  const result = await run({ goal: "Predict y", chat, host, out, output, mlflow: "off", signal: ending.signal });
  expect(result).toMatchObject({ folder: out, stop: "interrupted", finished: true, best: { attempt: 2, score: 0.2 } });
  expect(result.attempts[0].host).toBe("box");
  expect(shown.join("")).toMatch(/Best attempt: #2[\s\S]*closed|closed[\s\S]*Best attempt: #2/);
  expect(listeners()).toEqual(before);
});
