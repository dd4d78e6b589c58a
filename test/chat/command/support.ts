// The makers' real commands, which can start only inside a network namespace that has nothing but loopback.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { quote } from "shell-quote";
import { onTestFinished, vi } from "vitest";
import { createCommandChat } from "../../../src/chat/command/chat.ts";
import { ROOT, scratch } from "../../support/basics.ts";
import { startWire } from "../api/wire.ts";

const BIN = join(ROOT, ".cache/commands/node_modules/.bin");
/** Listens inside the namespace, hands the socket to the test, and keeps the namespace until the test is over. */
const HOLDER = `const server = net.createServer().listen(0, "127.0.0.1", () => process.send("", server, () => server.close()));
process.on("disconnect", () => process.exit());`;

const claims = {
  exp: 4102444800,
  "https://api.openai.com/auth": { chatgpt_plan_type: "plus", chatgpt_account_id: "a", chatgpt_user_id: "u" },
};
export const token = (name) => `e30.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.${name}`;
export const TOKENS = { "claude-code": "sk-ant-oat01-made-up", codex: token("made-up") };

const SIGN_INS = {
  ".claude/.credentials.json": {
    claudeAiOauth: {
      ...{ accessToken: TOKENS["claude-code"], refreshToken: "made-up", expiresAt: 4102444800000 },
      ...{ scopes: ["user:inference", "user:profile"], subscriptionType: "max" },
    },
  },
  ".codex/auth.json": {
    auth_mode: "chatgpt",
    tokens: { id_token: TOKENS.codex, access_token: TOKENS.codex, refresh_token: "made-up", account_id: "a" },
    last_refresh: new Date().toISOString(),
  },
};

/** A user who is signed in to both plans with made-up tokens, in a home and an environment of their own. */
export async function subscriber() {
  const home = scratch();
  const write = (path, content, mode?) => {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), typeof content === "string" ? content : JSON.stringify(content), { mode });
  };
  for (const [path, content] of Object.entries(SIGN_INS)) write(path, content);
  for (const name of Object.keys(process.env)) if (!name.startsWith("VITEST")) vi.stubEnv(name, undefined);
  vi.stubEnv("HOME", home);
  vi.stubEnv("NIGHTFIT_HOME", join(home, "nightfit"));
  vi.stubEnv("PATH", `${home}/bin:${dirname(process.execPath)}:/usr/bin:/bin:/usr/sbin:/sbin`);

  const holder = spawn("unshare", ["-rn", "sh", "-c", 'ip link set lo up && exec node -e "$0"', HOLDER], {
    stdio: ["ignore", "inherit", "inherit", "ipc"],
  });
  const failed = once(holder, "exit").then(() => Promise.reject(new Error("There is no network namespace.")));
  const [, socket] = await Promise.race([once(holder, "message"), failed]);
  const wire = await startWire(socket);
  onTestFinished(async () => {
    holder.kill();
    vi.unstubAllEnvs();
    await wire.stop();
  });

  const inside = `env >> ${quote([`${home}/env`])}\nexec nsenter -t ${holder.pid} -U -n --preserve-credentials env`;
  const claude = `ANTHROPIC_BASE_URL=${wire.url} ${quote([`${BIN}/claude`])} "$@"`;
  const urls = `-c openai_base_url=${wire.url}/v1 -c chatgpt_base_url=${wire.url}/backend`;
  const codex = `CODEX_REFRESH_TOKEN_URL_OVERRIDE=${wire.url}/token ${quote([`${BIN}/codex`])} $first ${urls} "$@"`;
  write("bin/claude", `#!/bin/sh\n${inside} ${claude}\n`, 0o755);
  write("bin/codex", `#!/bin/sh\nfirst=$1\nshift\n${inside} ${codex}\n`, 0o755);

  /** A chat, with the conversation kept as the loop keeps it. */
  function open(kind, config = {}, needsPrice = false) {
    const chat = createCommandChat(kind, { kind, ...config }, { needsPrice });
    onTestFinished(() => chat.close());
    const conversation = { handle: null, history: [] };
    const onHandle = (handle) => Object.assign(conversation, { handle });
    async function send(text, next = {}, sending = {}) {
      wire.next = next;
      const answer = await chat.send(
        { text, conversation },
        { signal: new AbortController().signal, onHandle, ...sending },
      );
      if (answer.kind === "reply") conversation.history.push({ prompt: text, reply: answer.text });
      return answer;
    }
    return { chat, conversation, send };
  }

  const user = {
    open,
    home,
    wire,
    write,
    read: (path) => readFileSync(join(home, path), "utf8"),
    /** The requests to the model. */
    posts: () => wire.requests.filter(({ method, url }) => method === "POST" && /messages|responses/.test(url)),
    /** What ChatGPT says of the plan's limits. */
    usage: { status: 404 },
  };
  // 426 is how a server says that it takes no WebSocket.
  wire.models = ({ url, headers }) => (url.endsWith("/usage") ? user.usage : { status: headers.upgrade ? 426 : 404 });
  return user;
}

/** A request's turns, as [role, text], without what the command adds under roles of its own. */
export function turnsIn({ body }) {
  return (body.messages ?? body.input)
    .filter(({ role }) => role === "user" || role === "assistant")
    .map(({ role, content }) => [role, content.map?.(({ text }) => text ?? "").join("") ?? content]);
}
