import { existsSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { request } from "undici";
import { afterAll, beforeAll, expect, test } from "vitest";
import { scratch } from "../support/basics.ts";
import { attemptEvents } from "../support/events.ts";
import { project } from "../support/nightfit.ts";
import { startUi, writeJournal } from "./support.ts";

const user = project(scratch());
let ui: Awaited<ReturnType<typeof startUi>>;
beforeAll(async () => {
  writeJournal(join(user.folder, "runs/one"), attemptEvents(1, 0.5));
  writeJournal(join(user.folder, "elsewhere"), attemptEvents(1, 0.5));
  mkdirSync(join(user.folder, "runs/one/attempts/001/plots"), { recursive: true });
  ui = await startUi(user, "one", "--no-open", "--no-mlflow");
});
afterAll(() => ui.kill());

async function ask(path, options = {}) {
  const { statusCode, headers, body } = await request(new URL(path, ui.url), options);
  return { status: statusCode, headers, text: await body.text() };
}

const steer = (body, headers = { origin: new URL(ui.url).origin }) =>
  ask("steer?run=runs/one", { method: "POST", body, headers });

test("it answers only on loopback, to its token, its own host and its own page", async () => {
  expect(ui.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/[\w-]{24}\/$/);
  for (const path of ["", "nights", "night?run=runs/one", "report.html?run=runs/one", "code/preact"]) {
    expect((await ask(path)).status, path).toBe(200);
    expect((await ask(`/${path}`)).status, path).toBe(403);
    expect((await ask(`/${"x".repeat(24)}/${path}`)).status, path).toBe(403);
  }
  expect((await ask("", { headers: { host: "localhost:8000" } })).status).toBe(200);
  for (const headers of [{ host: "localhost.test" }, { origin: "http://localhost.test" }, { origin: "null" }]) {
    expect((await ask("nights", { headers })).status).toBe(403);
  }
  const hint = JSON.stringify({ kind: "hint", text: "try less" });
  for (const headers of [{}, { origin: "http://127.0.0.1:1" }]) expect((await steer(hint, headers)).status).toBe(403);
  expect(existsSync(join(user.folder, "runs/one/inbox"))).toBe(false);

  expect((await steer(hint)).status).toBe(204);
  expect(await steer('{"kind":"pause"}')).toMatchObject({ status: 400, text: "This run is not running." });
  expect((await steer("{")).status).toBe(400);
  expect((await steer(JSON.stringify({ kind: "hint", text: "x".repeat(70_000) }))).status).toBe(413);
  expect(readdirSync(join(user.folder, "runs/one/inbox"))).toHaveLength(1);
});

test("of a run's files it serves only an attempt's pictures and the end of its output", async () => {
  const own = "runs/one/attempts/001";
  user.write(`${own}/plots/a b.PNG`, "picture");
  user.write(`${own}/page.html`, "<p>page</p>");
  user.write(`${own}/output.txt`, `first\n${"0123456789\n".repeat(20_000)}last\n`);
  symlinkSync(join(user.folder, "config.yaml"), join(user.folder, own, "link.png"));
  const { charts, output, cut } = JSON.parse((await ask("attempt?run=runs/one&attempt=1")).text);
  expect([charts, cut]).toEqual([["plots/a b.PNG"], true]);
  expect(output).toMatch(/^(0123456789\n){5000,6000}last\n$/);

  const chart = (name) => ask(`chart?run=runs/one&attempt=1&name=${encodeURIComponent(name)}`);
  expect(await chart(charts[0])).toMatchObject({
    text: "picture",
    headers: { "content-type": "image/png", "x-content-type-options": "nosniff" },
  });
  for (const name of ["page.html", "link.png", "../../journal.jsonl"]) expect((await chart(name)).status).toBe(404);
  for (const path of ["code/..%2Fcli%2Fmain.js", "code/shared/none.js"]) expect((await ask(path)).status).toBe(404);
  for (const path of ["night?run=elsewhere", "night", "attempt?run=runs/one&attempt=2", "attempt?run=runs/one"]) {
    expect((await ask(path)).status, path).toBe(400);
  }
});

test("bad input is refused with its cause", async () => {
  writeJournal(join(user.folder, "talk"), [], { type: "ask" });
  writeJournal(join(user.folder, "broken"), [{ type: "ended", attempt: 7 }]);
  const cases = [
    [["none"], "none holds no run"],
    [["talk"], "talk holds a conversation"],
    [["broken"], "is damaged at line 2"],
    [["--port", "70000"], '--port must be a whole number from 0 to 65535, not "70000"'],
    [["--port", new URL(ui.url).port], "is in use. Choose another with --port"],
  ];
  for (const [args, words] of cases) {
    expect(await user.nightfit("ui", "--no-open", ...args)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(words),
    });
  }
});
