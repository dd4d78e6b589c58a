import { rmSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, test } from "vitest";
import { waitFor } from "../../support/basics.ts";
import { subscriber, token, turnsIn } from "./support.ts";

const { signal } = new AbortController();

let user: Awaited<ReturnType<typeof subscriber>>;
beforeEach(async () => {
  user = await subscriber();
});

describe.each(["claude-code", "codex"])("%s", (kind) => {
  test("goes on where the command has lost its copy of the conversation", async () => {
    const { send } = user.open(kind);
    await send("first");
    for (const path of [".claude/projects", "nightfit/commands/codex"])
      rmSync(join(user.home, path), { recursive: true, force: true });
    expect(await send("second")).toMatchObject({ kind: "down", sent: "no" });
    await send("second");
    expect(turnsIn(user.posts().at(-1))).toEqual([["user", expect.stringMatching(/first.*Hello.*second/s)]]);
  });

  test("a refused request starts a fresh conversation, and calls the person if it was fresh", async () => {
    const { send } = user.open(kind);
    const refusal = { status: 400, error: { type: "invalid_request_error", message: "No such setting." } };
    expect(await send("first", refusal)).toMatchObject({ kind: "blocked", text: expect.stringContaining("No such") });
    await send("first");
    expect(await send("second", refusal)).toMatchObject({ kind: "lost" });
  });

  test("an abort ends the command, and leaves nothing to recover", async () => {
    const { chat, send } = user.open(kind);
    const controller = new AbortController();
    const answer = send("first", { fault: "stall" }, { signal: controller.signal });
    await waitFor(() => user.posts().length);
    controller.abort(new Error("time is up"));
    await expect(answer).rejects.toThrow("time is up");
    await waitFor(async () => (await user.wire.connections()) === 0, "the command to end");
    expect(await chat.recover({ text: "first", conversation: null }, { signal })).toMatchObject({ kind: "lost" });
  });
});

test("claude-code's reply is cut where the command had to ask for the rest, and a revoked sign-in calls the person", async () => {
  const { send } = user.open("claude-code");
  const inTwo = () => (user.posts().length === 1 ? { end: "capped" } : {});
  expect(await send("first", inTwo)).toMatchObject({ kind: "reply", cut: true });
  const revoked = { status: 401, error: { type: "authentication_error", message: "Revoked." } };
  expect(await send("second", revoked)).toMatchObject({ kind: "blocked", text: expect.stringContaining("auth login") });
});

test("a token that codex renews reaches the user's own sign-in", async () => {
  const renewal = {
    status: 200,
    body: { id_token: token("renewed"), access_token: token("renewed"), refresh_token: "renewed" },
  };
  const next = ({ url, headers }) => {
    if (url === "/token") return renewal;
    return headers.authorization.endsWith("renewed") ? {} : { status: 401, error: { message: "Expired." } };
  };
  expect(await user.open("codex").send("first", next)).toMatchObject({ kind: "reply" });
  expect(JSON.parse(user.read(".codex/auth.json")).tokens.refresh_token).toBe("renewed");
});
