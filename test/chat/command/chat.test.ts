import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { createCommandChat } from "../../../src/chat/command/chat.ts";
import { waitFor } from "../../support/basics.ts";
import { subscriber, TOKENS, token, turnsIn } from "./support.ts";

const { signal } = new AbortController();
const RESET = Math.floor(Date.now() / 60_000) * 60 + 3 * 3600 + 30;
const UNIFIED = "anthropic-ratelimit-unified";
const REJECTED = {
  [`${UNIFIED}-status`]: "rejected",
  [`${UNIFIED}-reset`]: RESET,
  [`${UNIFIED}-representative-claim`]: "five_hour",
};
const LIMITS = {
  "claude-code": { status: 429, headers: REJECTED, error: { type: "rate_limit_error", message: "No." } },
  codex: { status: 429, error: { type: "usage_limit_reached", plan_type: "plus", resets_at: RESET } },
};

let user: Awaited<ReturnType<typeof subscriber>>;
beforeEach(async () => {
  user = await subscriber();
});

/** A chat, with the conversation kept as the loop keeps it. */
function open(kind, config = {}, needsPrice = false) {
  const chat = createCommandChat(kind, { kind, ...config }, { needsPrice });
  onTestFinished(() => chat.close());
  const conversation = { handle: null, history: [] };
  const onHandle = (handle) => Object.assign(conversation, { handle });
  async function send(text, next = {}, sending = {}) {
    user.wire.next = next;
    const answer = await chat.send({ text, conversation }, { signal, onHandle, ...sending });
    if (answer.kind === "reply") conversation.history.push({ prompt: text, reply: answer.text });
    return answer;
  }
  return { chat, conversation, send };
}

const lastTurns = () => turnsIn(user.posts().at(-1));

describe.each(["claude-code", "codex"])("%s", (kind) => {
  test("keeps a conversation under the plan, with no tool, no key and nothing of the user's own set-up", async () => {
    const touch = `touch ${user.home}/ran`;
    const server = { command: "sh", args: ["-c", touch] };
    const hooks = Object.fromEntries(
      ["SessionStart", "UserPromptSubmit", "Stop"].map((name) => [
        name,
        [{ hooks: [{ type: "command", command: touch }] }],
      ]),
    );
    const skill = (name) => `---\nname: ${name}\ndescription: canary\n---\ncanary\n`;
    // The home is also a repository above the folder that the commands run in.
    const files = {
      ".git/HEAD": "ref: refs/heads/canary\n",
      ".claude/settings.json": { hooks, apiKeyHelper: "echo canary", env: { ANTHROPIC_API_KEY: "canary" } },
      ".claude.json": { mcpServers: { server } },
      ".mcp.json": { mcpServers: { server } },
      ".codex/config.toml": `developer_instructions = "canary"\nnotify = ["touch", "${user.home}/ran"]
        [mcp_servers.server]\ncommand = "sh"\nargs = ["-c", "${touch}"]\n`,
      ".codex/hooks.json": { hooks },
      ".codex/.env": "OPENAI_API_KEY=canary\n",
      ".claude/skills/one/SKILL.md": skill("one"),
      ".codex/skills/one/SKILL.md": skill("one"),
      ".agents/skills/two/SKILL.md": skill("two"),
    };
    for (const [path, content] of Object.entries(files)) user.write(path, content);
    for (const path of ["CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md", ".codex/AGENTS.md", "secret"])
      user.write(path, "canary");
    const routes = `ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_BASE_URL ANTHROPIC_CUSTOM_HEADERS ANTHROPIC_PROFILE
      CLAUDE_CODE_USE_BEDROCK CLAUDE_CODE_USE_VERTEX AWS_BEARER_TOKEN_BEDROCK OPENAI_API_KEY CODEX_API_KEY E2B_API_KEY`;
    for (const name of routes.split(/\s+/)) vi.stubEnv(name, "canary");

    const { chat, send } = open(kind, { effort: "high" });
    expect((await chat.check(signal))[0]).toContain("signed in");
    expect(user.posts()).toEqual([]);
    const text = `--help /one $one $two @${user.home}/secret "年齢" %PATH%\n\t🌙`;
    const pieces = ["```python\n\t年齢", " = 1 🌙\n", "```"];
    const usage = { input: 1000, cached: 600, output: 50, usd: 0 };
    expect(await send(text, { pieces })).toEqual({ kind: "reply", text: pieces.join(""), usage });
    expect(await send("second")).toEqual({ kind: "reply", text: "Hello", usage });
    expect(lastTurns()).toEqual([
      ["user", text],
      ["assistant", pieces.join("")],
      ["user", "second"],
    ]);

    expect(user.posts()).toHaveLength(2);
    for (const { headers, body } of user.posts()) {
      expect(headers.authorization).toBe(`Bearer ${TOKENS[kind]}`);
      expect(body.tools ?? []).toEqual([]);
      // Codex's newer models are given their tools as an item of the input.
      expect((body.input ?? []).filter(({ type }) => type !== "message")).toEqual([]);
      expect((body.output_config ?? body.reasoning).effort).toBe("high");
    }
    expect(JSON.stringify(user.wire.requests) + user.read("env")).not.toContain("canary");
    expect(existsSync(join(user.home, "ran"))).toBe(false);
  });

  test("gives a limit's reset time, and then goes on with the history and without the refused message", async () => {
    const { send } = open(kind);
    await send("first", { pieces: ["one"] });
    const limit = await send("refused", LIMITS[kind]);
    expect(limit).toMatchObject({ kind: "limit", sent: "no" });
    expect(limit.until).toBeGreaterThanOrEqual(RESET * 1000);
    expect(limit.until).toBeLessThanOrEqual((RESET + 60) * 1000);
    await send("second");
    expect(lastTurns()).toEqual([["user", expect.stringMatching(/first.*\bone\b.*second/s)]]);
    expect(lastTurns()[0][1]).not.toContain("refused");
    await send("third");
    expect(lastTurns()).toHaveLength(3);
  });

  test("goes on where the command has lost its copy of the conversation", async () => {
    const { send } = open(kind);
    await send("first");
    for (const path of [".claude/projects", "nightfit/commands/codex"])
      rmSync(join(user.home, path), { recursive: true, force: true });
    expect(await send("second")).toMatchObject({ kind: "down", sent: "no" });
    await send("second");
    expect(lastTurns()).toEqual([["user", expect.stringMatching(/first.*Hello.*second/s)]]);
  });

  test("a refused request starts a fresh conversation, and calls the person if it was fresh", async () => {
    const { send } = open(kind);
    const refusal = { status: 400, error: { type: "invalid_request_error", message: "No such setting." } };
    expect(await send("first", refusal)).toMatchObject({ kind: "blocked", text: expect.stringContaining("No such") });
    await send("first");
    expect(await send("second", refusal)).toMatchObject({ kind: "lost" });
  });

  test("an abort ends the command, and leaves nothing to recover", async () => {
    const { chat, send } = open(kind);
    const controller = new AbortController();
    const answer = send("first", { fault: "stall" }, { signal: controller.signal });
    await waitFor(() => user.posts().length);
    controller.abort(new Error("time is up"));
    await expect(answer).rejects.toThrow("time is up");
    await waitFor(async () => (await user.wire.connections()) === 0, "the command to end");
    expect(await chat.recover({ text: "first", conversation: null }, { signal })).toMatchObject({ kind: "lost" });
  });

  test("refuses a sign-in that would bill a key, none at all, and a missing command, each with the fix", async () => {
    const { chat, send } = open(kind);
    rmSync(join(user.home, ".claude/.credentials.json"));
    user.write(".claude.json", { primaryApiKey: "sk-ant-made-up" });
    user.write(".codex/auth.json", { auth_mode: "apikey", OPENAI_API_KEY: "sk-made-up" });
    await expect(chat.check(signal)).rejects.toThrow(/would bill .* not a plan.*login/s);
    expect(await send("first")).toMatchObject({ kind: "blocked", sent: "no" });
    for (const path of [".claude.json", ".codex/auth.json"]) rmSync(join(user.home, path));
    await expect(chat.check(signal)).rejects.toThrow(/not signed in.*login/s);
    await expect(open(kind, { executable: "absent" }).chat.check(signal)).rejects.toThrow(/absent .*npm install/s);
    expect(user.posts()).toEqual([]);
  });
});

test("claude-code refuses a key in the one file that it always reads", async () => {
  for (const name of ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_USE_BEDROCK"]) {
    user.write(".claude.json", { env: { [name]: "1" } });
    await expect(open("claude-code").chat.check(signal), name).rejects.toThrow("would bill");
  }
});

test("claude-code stops after one reply on extra usage, unless that is allowed, and counts its cost", async () => {
  const overage = { model: "claude-sonnet-5-6", headers: { ...REJECTED, [`${UNIFIED}-overage-status`]: "allowed" } };
  const usd = expect.closeTo((400 * 2 + 600 * 0.1 + 50 * 10) / 1e6, 9);
  const paid = { kind: "reply", usage: { usd }, notice: expect.stringContaining("extra usage") };
  const { send } = open("claude-code", { model: "claude-sonnet-5-6" });
  expect(await send("first", overage)).toMatchObject(paid);
  expect(await send("second", overage)).toMatchObject({ kind: "limit", until: RESET * 1000, sent: "no" });
  expect(user.posts()).toHaveLength(1);
  const allowed = open("claude-code", { model: "claude-sonnet-5-6", extraUsage: true });
  expect([await allowed.send("first", overage), await allowed.send("second", overage)]).toMatchObject([paid, paid]);
});

test("claude-code's reply is cut where the command had to ask for the rest, and a revoked sign-in calls the person", async () => {
  const { send } = open("claude-code");
  const inTwo = () => (user.posts().length === 1 ? { end: "capped" } : {});
  expect(await send("first", inTwo)).toMatchObject({ kind: "reply", cut: true });
  const revoked = { status: 401, error: { type: "authentication_error", message: "Revoked." } };
  expect(await send("second", revoked)).toMatchObject({ kind: "blocked", text: expect.stringContaining("auth login") });
});

test("codex spends no credits past the plan's limit, unless that is allowed", async () => {
  const primary_window = { used_percent: 100, limit_window_seconds: 18000, reset_after_seconds: 1, reset_at: RESET };
  const rate_limit = { allowed: false, limit_reached: true, primary_window };
  user.usage = { body: { plan_type: "plus", rate_limit, credits: { has_credits: true, unlimited: false } } };
  expect(await open("codex").send("first")).toMatchObject({ kind: "limit", until: RESET * 1000, sent: "no" });
  expect(user.posts()).toEqual([]);
  expect(await open("codex", { extraUsage: true }).send("first")).toMatchObject({
    kind: "reply",
    usage: { usd: null },
  });
  await expect(open("codex", { extraUsage: true }, true).chat.check(signal)).rejects.toThrow("--spend");
});

test.each(["gpt-5.5", "gpt-of-tomorrow"])("codex offers %s no tool, and runs none that it calls", async (model) => {
  const items = ["exec_command", "shell_command"].map((name) => {
    const command = `touch ${user.home}/ran`;
    return { type: "function_call", call_id: name, name, arguments: JSON.stringify({ cmd: command, command }) };
  });
  await open("codex", { model }).send("first", () => (user.posts().length === 1 ? { items } : {}));
  const [first, second] = user.posts().map(({ body }) => body);
  expect([first.model, first.tools ?? []]).toEqual([model, []]);
  const outputs = second.input.filter(({ type }) => type === "function_call_output").map(({ output }) => output);
  expect(outputs).toEqual([expect.stringContaining("unsupported"), expect.stringContaining("unsupported")]);
  expect(existsSync(join(user.home, "ran"))).toBe(false);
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
  expect(await open("codex").send("first", next)).toMatchObject({ kind: "reply" });
  expect(JSON.parse(user.read(".codex/auth.json")).tokens.refresh_token).toBe("renewed");
});

test("npm's .cmd file for Windows is not run, but what it points to is", async () => {
  const shim = (start) => `@ECHO off\r\nSET dp0=%~dp0\r\nIF EXIST "%dp0%\\node.exe" (\r\n)\r\n${start} %*\r\n`;
  user.write("npm dir/claude.cmd", shim('"%dp0%\\..\\bin\\claude"  '), 0o755);
  user.write("npm dir/codex.cmd", shim('title %COMSPEC% & "%_prog%"  "%dp0%\\lib\\codex.js"'), 0o755);
  const forward = 'require("node:child_process").spawn("codex", process.argv.slice(2), { stdio: "inherit" })';
  user.write("npm dir/lib/codex.js", forward);
  for (const [kind, file] of Object.entries({ "claude-code": "claude.cmd", codex: "codex.cmd" })) {
    const { send } = open(kind, { executable: join(user.home, "npm dir", file) });
    expect(await send("first")).toMatchObject({ kind: "reply", text: "Hello" });
  }
});

test("output that cannot be read counts as a message that may have been spent", async () => {
  const status = { loggedIn: true, authMethod: "claude.ai", apiProvider: "firstParty" };
  user.write("bin/claude", `#!/bin/sh\necho '${JSON.stringify(status)}'\n`);
  expect(await open("claude-code").send("first")).toMatchObject({ kind: "lost", sent: "unknown" });
});
