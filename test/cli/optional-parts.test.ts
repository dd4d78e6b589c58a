import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { run } from "../../src/index.ts";
import { prepared } from "../host/support.ts";
import { PYTHON, scratch } from "../support/basics.ts";
import { scoring } from "../support/nightfit.ts";
import { talking } from "../support/talk.ts";

test("with no sandbox, the doctor fails only where a chat is in use", async () => {
  const bin = scratch();
  writeFileSync(join(bin, "bwrap"), "#!/bin/sh\nexit 1\n", { mode: 0o755 });
  const { nightfit } = await talking([], { chat: "none" }, { PATH: `${bin}:${process.env.PATH}` });
  expect(await nightfit("doctor")).toMatchObject({ code: 0, all: expect.stringMatching(/ok +a file round trip/) });
  expect(await nightfit("doctor", "--chat", "api", "--no-message")).toMatchObject({
    code: 2,
    all: expect.stringContaining("sandbox: false"),
  });
});

test("with MLflow off, a run says nothing of it, even while it is slow to close", async () => {
  const host = await prepared({ kind: "local", workdir: scratch(), python: PYTHON });
  const chat = {
    name: "own",
    check: async () => [],
    send: async () => ({ kind: "reply", text: scoring(0.5) }),
    // Piped output names a step once it has taken a second.
    close: () => sleep(1500),
  };
  const shown = [];
  const output = new PassThrough().on("data", (text) => shown.push(String(text)));
  await run({ goal: "Predict y", chat, host, out: join(scratch(), "run"), output, mlflow: "off", iterations: 1 });
  expect(shown.join("")).toContain("Best attempt: #1");
  expect(shown.join("")).not.toContain("MLflow");
});
