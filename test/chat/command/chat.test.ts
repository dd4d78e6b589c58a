import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, test, vi } from "vitest";
import { subscriber, TOKENS, turnsIn } from "./support.ts";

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

    const { chat, send } = user.open(kind, { effort: "high" });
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
    const { send } = user.open(kind);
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

  test("refuses a sign-in that would bill a key, none at all, and a missing command, each with the fix", async () => {
    const { chat, send } = user.open(kind);
    rmSync(join(user.home, ".claude/.credentials.json"));
    user.write(".claude.json", { primaryApiKey: "sk-ant-made-up" });
    user.write(".codex/auth.json", { auth_mode: "apikey", OPENAI_API_KEY: "sk-made-up" });
    await expect(chat.check(signal)).rejects.toThrow(/would bill .* not a plan.*login/s);
    expect(await send("first")).toMatchObject({ kind: "blocked", sent: "no" });
    for (const path of [".claude.json", ".codex/auth.json"]) rmSync(join(user.home, path));
    await expect(chat.check(signal)).rejects.toThrow(/not signed in.*login/s);
    await expect(user.open(kind, { executable: "absent" }).chat.check(signal)).rejects.toThrow(/absent .*npm install/s);
    expect(user.posts()).toEqual([]);
  });
});

test("claude-code refuses a key in the one file that it always reads", async () => {
  for (const name of ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_USE_BEDROCK"]) {
    user.write(".claude.json", { env: { [name]: "1" } });
    await expect(user.open("claude-code").chat.check(signal), name).rejects.toThrow("would bill");
  }
});

test("claude-code stops after one reply on extra usage, unless that is allowed, and counts its cost", async () => {
  const overage = { model: "claude-sonnet-5-6", headers: { ...REJECTED, [`${UNIFIED}-overage-status`]: "allowed" } };
  const usd = expect.closeTo((400 * 2 + 600 * 0.1 + 50 * 10) / 1e6, 9);
  const paid = { kind: "reply", usage: { usd }, notice: expect.stringContaining("extra usage") };
  const { send } = user.open("claude-code", { model: "claude-sonnet-5-6" });
  expect(await send("first", overage)).toMatchObject(paid);
  expect(await send("second", overage)).toMatchObject({ kind: "limit", until: RESET * 1000, sent: "no" });
  expect(user.posts()).toHaveLength(1);
  const allowed = user.open("claude-code", { model: "claude-sonnet-5-6", extraUsage: true });
  expect([await allowed.send("first", overage), await allowed.send("second", overage)]).toMatchObject([paid, paid]);
});

test("codex spends no credits past the plan's limit, unless that is allowed", async () => {
  const primary_window = { used_percent: 100, limit_window_seconds: 18000, reset_after_seconds: 1, reset_at: RESET };
  const rate_limit = { allowed: false, limit_reached: true, primary_window };
  user.usage = { body: { plan_type: "plus", rate_limit, credits: { has_credits: true, unlimited: false } } };
  expect(await user.open("codex").send("first")).toMatchObject({ kind: "limit", until: RESET * 1000, sent: "no" });
  expect(user.posts()).toEqual([]);
  expect(await user.open("codex", { extraUsage: true }).send("first")).toMatchObject({
    kind: "reply",
    usage: { usd: null },
  });
  await expect(user.open("codex", { extraUsage: true }, true).chat.check(signal)).rejects.toThrow("--spend");
});

test.each(["gpt-5.5", "gpt-of-tomorrow"])("codex offers %s no tool, and runs none that it calls", async (model) => {
  const items = ["exec_command", "shell_command"].map((name) => {
    const command = `touch ${user.home}/ran`;
    return { type: "function_call", call_id: name, name, arguments: JSON.stringify({ cmd: command, command }) };
  });
  await user.open("codex", { model }).send("first", () => (user.posts().length === 1 ? { items } : {}));
  const [first, second] = user.posts().map(({ body }) => body);
  expect([first.model, first.tools ?? []]).toEqual([model, []]);
  const outputs = second.input.filter(({ type }) => type === "function_call_output").map(({ output }) => output);
  expect(outputs).toEqual([expect.stringContaining("unsupported"), expect.stringContaining("unsupported")]);
  expect(existsSync(join(user.home, "ran"))).toBe(false);
});

test("npm's .cmd file for Windows is not run, but what it points to is", async () => {
  const shim = (start) => `@ECHO off\r\nSET dp0=%~dp0\r\nIF EXIST "%dp0%\\node.exe" (\r\n)\r\n${start} %*\r\n`;
  user.write("npm dir/claude.cmd", shim('"%dp0%\\..\\bin\\claude"  '), 0o755);
  user.write("npm dir/codex.cmd", shim('title %COMSPEC% & "%_prog%"  "%dp0%\\lib\\codex.js"'), 0o755);
  const forward = 'require("node:child_process").spawn("codex", process.argv.slice(2), { stdio: "inherit" })';
  user.write("npm dir/lib/codex.js", forward);
  for (const [kind, file] of Object.entries({ "claude-code": "claude.cmd", codex: "codex.cmd" })) {
    const { send } = user.open(kind, { executable: join(user.home, "npm dir", file) });
    expect(await send("first")).toMatchObject({ kind: "reply", text: "Hello" });
  }
});

test("output that cannot be read counts as a message that may have been spent", async () => {
  const status = { loggedIn: true, authMethod: "claude.ai", apiProvider: "firstParty" };
  user.write("bin/claude", `#!/bin/sh\necho '${JSON.stringify(status)}'\n`);
  expect(await user.open("claude-code").send("first")).toMatchObject({ kind: "lost", sent: "unknown" });
});
