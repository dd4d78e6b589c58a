import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { createApiChat } from "../../../src/chat/api/chat.ts";
import { UserFault } from "../../../src/faults.ts";
import { waitFor } from "../../support/basics.ts";
import { startWire } from "./wire.ts";

const KEY = "sk-planted-0123456789";
const KEY_ENV = { openai: "OPENAI_API_KEY", azure: "AZURE_OPENAI_API_KEY", anthropic: "ANTHROPIC_API_KEY" };
const price = { input: 2, cached: 0.5, output: 10 };
const history = [{ prompt: "first", reply: "one" }];
const { signal } = new AbortController();

let wire: Awaited<ReturnType<typeof startWire>>;
let chats: ReturnType<typeof createApiChat>[];
beforeEach(async () => {
  wire = await startWire();
  chats = [];
  for (const variable of Object.values(KEY_ENV)) vi.stubEnv(variable, KEY);
  for (const variable of ["OPENAI_BASE_URL", "AZURE_OPENAI_ENDPOINT", "ANTHROPIC_BASE_URL"])
    vi.stubEnv(variable, wire.url);
  for (const variable of ["ANTHROPIC_AUTH_TOKEN", "OPENAI_API_VERSION"]) vi.stubEnv(variable, undefined);
});
afterEach(async () => {
  vi.unstubAllEnvs();
  await Promise.all(chats.map((chat) => chat.close()));
  await wire.stop();
});

function open(kind, config = {}, needsPrice = false) {
  const format = kind === "responses" ? { kind: "openai", api: kind } : { kind };
  const chat = createApiChat("api", { ...format, model: "tiny", baseUrl: wire.url, ...config }, { needsPrice });
  chats.push(chat);
  return chat;
}

function ask(chat, next = {}, past = history, sending = { signal }) {
  wire.next = next;
  return chat.send({ text: "second", conversation: past && { handle: null, history: past } }, sending);
}

describe.each(["openai", "responses", "azure", "anthropic"])("%s", (kind) => {
  test("gives the whole reply with its tokens and cost", async () => {
    const pieces = ["```python\n\t年齢", " = 1 🌙\n", "```"];
    expect(await ask(open(kind, { price }), { pieces })).toEqual({
      kind: "reply",
      text: pieces.join(""),
      usage: { input: 1000, cached: 600, output: 50, usd: (400 * 2 + 600 * 0.5 + 50 * 10) / 1e6 },
    });
    expect(JSON.stringify(wire.requests[0].headers)).toContain(KEY);
  });

  test("starts each request with the one before, and sends no blank turn", async () => {
    const chat = open(kind, { extra: { temperature: 0.2 } });
    await ask(chat);
    await ask(chat, {}, [...history, { prompt: "second", reply: "" }]);
    const [before, after] = wire.requests.map(({ body }) =>
      (body.messages ?? body.input).map(({ role, content }) => [role, content[0].text ?? content]),
    );
    expect(before).toEqual([
      ["user", "first"],
      ["assistant", "one"],
      ["user", "second"],
    ]);
    expect(after).toEqual([...before, ["assistant", "(no reply)"], ["user", "second"]]);
    expect(wire.requests[0].body).toMatchObject({ model: "tiny", stream: true, temperature: 0.2 });
  });

  test("marks a reply that hit the token cap", async () => {
    expect(await ask(open(kind), { end: "capped" })).toMatchObject({ kind: "reply", text: "Hello", cut: true });
  });

  test("a refusal in mid-script is cut, and ends the conversation", async () => {
    const answer = await ask(open(kind), { pieces: ["```python\nimport"], end: "refused" });
    expect(answer).toMatchObject({ kind: "reply", cut: true, worn: true, notice: expect.stringContaining("refused") });
  });

  test("estimates usage that is not reported, and says so once", async () => {
    const chat = open(kind, { price });
    const first = await ask(chat, { usage: undefined });
    expect(first.notice).toContain("estimated");
    for (const key of ["input", "output", "usd"]) expect(first.usage[key]).toBeGreaterThan(0);
    expect((await ask(chat, { usage: undefined })).notice).toBeUndefined();
  });

  test("an unknown price is null, and refused where the budget needs it", async () => {
    expect((await ask(open(kind))).usage.usd).toBeNull();
    await expect(open(kind, {}, true).check(signal)).rejects.toThrow(/price of "tiny"/);
    await expect(open(kind, { price }, true).check(signal)).resolves.toContain("the price of tiny is known");
  });

  test.each(["drop", "eof", { type: "overloaded_error", message: "Overloaded" }])(
    "a stream that ends in %j gives no reply, and its cost joins the next",
    async (fault) => {
      const chat = open(kind, { price });
      expect(await ask(chat, { fault })).toMatchObject({ kind: "down", sent: "yes" });
      const [next, later] = [await ask(chat), await ask(chat)];
      expect(next.usage.usd).toBeGreaterThan(later.usage.usd);
    },
  );

  test.each(["stall", "silent"])("gives up on a %s stream", async (fault) => {
    const answer = await ask(open(kind, { stallSeconds: 0.3 }), { fault });
    expect(answer).toMatchObject({ kind: "down", text: expect.stringContaining("nothing came for 0.3 s") });
    expect(answer.sent).not.toBe("no");
  });

  test("rejects when the signal aborts in mid-reply", async () => {
    const controller = new AbortController();
    const answer = ask(open(kind), { fault: "stall" }, history, controller);
    await waitFor(() => wire.requests.length);
    controller.abort(new Error("time is up"));
    await expect(answer).rejects.toThrow("time is up");
  });

  test.each([
    [{ "retry-after": "120" }, "Slow down.", 120_000],
    [{ "retry-after-ms": "1500", "retry-after": "2" }, "Slow down.", 1500],
    [{}, "Rate limit reached. Please try again in 6m3.5s. Visit the docs.", 363_500],
    [{}, "Exceeded the rate limit. Please retry after 20 seconds.", 20_000],
  ])("429 with %j and %j gives its wait, unretried", async (headers, message, wait) => {
    const before = Date.now();
    const answer = await ask(open(kind), { status: 429, headers, error: { message } });
    expect(answer).toMatchObject({ kind: "limit", sent: "no" });
    expect(answer.until).toBeGreaterThanOrEqual(before + wait);
    expect(answer.until).toBeLessThanOrEqual(Date.now() + wait);
    expect(wire.requests).toHaveLength(1);
  });

  test.each([
    [429, { message: "Slow down." }, { kind: "limit", until: null }],
    [429, { type: "insufficient_quota", message: "You exceeded your current quota." }, { kind: "blocked" }],
    [429, { type: "rate_limit_error", message: "You have reached your API usage limits." }, { kind: "blocked" }],
    [400, { message: "Your credit balance is too low." }, { kind: "blocked" }],
    ...["contract_spend_limit_reached", "enforced_spend_limit_reached", "linked_organization_billing_unavailable"].map(
      (error_code) => [429, { type: "rate_limit_error", message: "No.", details: { error_code } }, { kind: "blocked" }],
    ),
    ...["project_spend_limit_exceeded", "organization_usage_limit_exceeded", "credit_balance_exhausted"].map((code) => [
      429,
      { code, message: "No." },
      { kind: "blocked" },
    ]),
    [402, { message: "Pay up." }, { kind: "blocked" }],
    [401, { message: `Incorrect API key provided: ${KEY}` }, { kind: "blocked" }],
    [404, { message: "No such model." }, { kind: "blocked" }],
    [529, { type: "overloaded_error", message: "Overloaded" }, { kind: "down" }],
    [503, { message: "Loading model" }, { kind: "down" }],
    [400, { message: "prompt is too long: 210000 tokens > 200000 maximum" }, { kind: "lost" }],
    [500, { message: "Context size has been exceeded." }, { kind: "lost" }],
    [429, { message: "Request too large for gpt-4o on tokens per min (TPM)" }, { kind: "lost" }],
    [400, { message: "An overflow in words that nobody has seen." }, { kind: "lost" }],
  ])("%i %j is %j", async (status, error, expected) => {
    const answer = await ask(open(kind), { status, error });
    expect(answer).toMatchObject({ ...expected, sent: "no" });
    expect(answer.text).not.toContain(KEY);
    expect(wire.requests).toHaveLength(1);
  });

  test("calls the person where even a fresh conversation does not fit", async () => {
    const error = { message: "This model's maximum context length is 512 tokens." };
    const answer = await ask(open(kind), { status: 400, error }, null);
    expect(answer).toMatchObject({ kind: "blocked", text: expect.stringContaining("larger context") });
  });

  test("check sends no message, and names the variable of a bad key", async () => {
    const chat = open(kind);
    await chat.check(signal);
    wire.models = { status: 401, error: { message: `Bad key ${KEY}` } };
    const fault = await chat.check(signal).catch((error) => error);
    expect(fault).toBeInstanceOf(UserFault);
    expect(fault.message).toContain(KEY_ENV[kind] ?? KEY_ENV.openai);
    expect(fault.message).not.toContain(KEY);
    expect(wire.requests.map((request) => request.method)).toEqual(["GET", "GET"]);
  });

  test.each([404, 429, 503])("check lets a server pass that gives %i for its models", async (status) => {
    wire.models = { status, error: { message: "Not now." } };
    expect((await open(kind).check(signal))[0]).toContain("untried");
  });

  test("a stopped server fails the check, and is known not to have the message", async () => {
    const chat = open(kind);
    await wire.stop();
    await expect(chat.check(signal)).rejects.toThrow(/cannot reach .*ECONNREFUSED/);
    expect(await ask(chat)).toMatchObject({ kind: "down", sent: "no" });
  });

  test("cannot tell what became of an interrupted message", async () => {
    const answer = await open(kind).recover({ text: "x", conversation: null }, { signal });
    expect(answer).toMatchObject({ kind: "lost", sent: "unknown" });
  });

  test("keyEnv names another key, or none", async () => {
    vi.stubEnv("OTHER_KEY", "other-secret");
    await ask(open(kind, { keyEnv: "OTHER_KEY" }));
    await ask(open(kind, { keyEnv: false }));
    expect(JSON.stringify(wire.requests[0].headers)).toContain("other-secret");
    expect(JSON.stringify(wire.requests)).not.toContain(KEY);
    expect(() => open(kind, { keyEnv: "UNSET_KEY" })).toThrow(/Set UNSET_KEY/);
  });
});

test.each(["openai", "anthropic"])("a compatible %s server needs no key", async (kind) => {
  vi.stubEnv(KEY_ENV[kind], undefined);
  expect(await ask(open(kind))).toMatchObject({ kind: "reply" });
});

test.each([
  [404, "This model is only supported in v1/responses and not in v1/chat/completions."],
  [404, "This is not a chat model and thus not supported in the v1/chat/completions endpoint."],
  [400, "Function tools with reasoning_effort are not supported for it. Please use /v1/responses instead."],
])(
  "a model that is refused with %i %j moves to Responses, and keeps its tools and settings",
  async (status, message) => {
    const chat = open("openai", { maxTokens: 99, extra: { reasoning_effort: "high" } });
    wire.next = ({ url }) => (url.endsWith("/responses") ? {} : { status, error: { message } });
    const tools = [{ name: "run", description: "Runs.", schema: { type: "object" } }];
    const send = () => chat.send({ text: "Hi", conversation: null, tools }, { signal });
    expect([await send(), await send()]).toMatchObject([{ text: "Hello" }, { text: "Hello" }]);
    expect(wire.requests.map(({ url }) => url)).toEqual(["/chat/completions", "/responses", "/responses"]);
    expect(wire.requests[1].body).toEqual({
      ...{ model: "tiny", stream: true, store: false, max_output_tokens: 99, reasoning: { effort: "high" } },
      input: [{ type: "message", role: "user", content: "Hi" }],
      tools: [{ type: "function", name: "run", description: "Runs.", parameters: { type: "object" }, strict: false }],
    });
  },
);

test("Azure moves to Responses at its v1 address, unless `api` forbids it", async () => {
  const error = { code: "OperationNotSupported", message: "The chatCompletion operation does not work with it." };
  const next = ({ url }) => (url === "/openai/v1/responses" ? {} : { status: 400, error });
  expect(await ask(open("azure"), next)).toMatchObject({ text: "Hello" });
  expect(await ask(open("azure", { api: "chat" }), next, null)).toMatchObject({ kind: "blocked" });
});

test("Responses gives its calls, takes them back with results and charts, and parts its messages", async () => {
  const chat = open("responses");
  const call = { type: "function_call", call_id: "c1", name: "run", arguments: '{"code":"1"}' };
  const first = await ask(chat, { pieces: ["Look.", { id: "n", text: "```python" }], items: [{ ...call, id: "fc" }] });
  expect(first).toMatchObject({
    text: "Look.\n\n```python",
    calls: [{ id: "c1", name: "run", input: '{"code":"1"}' }],
  });

  const conversation = { handle: null, history: [{ prompt: "Add", reply: "", calls: first.calls }] };
  const attached = { results: [{ id: "c1", text: "2" }], images: [{ type: "image/png", data: "AAAA" }] };
  await chat.send({ text: "Go on", conversation, ...attached }, { signal });
  const chart = { type: "input_image", image_url: "data:image/png;base64,AAAA", detail: "auto" };
  expect(wire.requests[1].body.input).toEqual([
    { type: "message", role: "user", content: "Add" },
    call,
    { type: "function_call_output", call_id: "c1", output: "2" },
    { type: "message", role: "user", content: [chart, { type: "input_text", text: "Go on" }] },
  ]);
});

test("a response that is called completed is still cut where it used every token", async () => {
  expect(await ask(open("responses", { maxTokens: 50 }))).toMatchObject({ kind: "reply", cut: true });
});

test.each([
  [{ code: "insufficient_quota", message: "No." }, "blocked"],
  [{ code: "context_length_exceeded", message: "No." }, "lost"],
  [{ code: "rate_limit_exceeded", message: "Please try again in 2s." }, "limit"],
])("a response that fails with %j is %s", async (fault, kind) => {
  expect(await ask(open("responses"), { pieces: [], fault })).toMatchObject({ kind });
});

test.each([
  ["anthropic", "claude-opus-5-6", 1000, 100 * 4 + 600 * 0.2 + 300 * 8 + 50 * 20],
  ["anthropic", "claude-sonnet-5-6", 1000, 100 * 2 + 600 * 0.1 + 300 * 4 + 50 * 10],
  ["anthropic", "claude-fable-5-2", 1000, 100 * 8 + 600 * 0.2 + 300 * 16 + 50 * 40],
  ["responses", "gpt-6.3-astra", 1000, 100 * 8 + 600 * 0.4 + 300 * 10 + 50 * 40],
  ["openai", "openai/gpt-6.2-sol", 300_900, 300_000 * 4 + 600 * 0.2 + 300 * 5 + 50 * 15],
])("%s prices %s", async (kind, model, input, microDollars) => {
  const answer = await ask(open(kind, { model }), { model, usage: { input, cached: 600, written: 300, output: 50 } });
  expect(answer.usage.usd).toBeCloseTo(microDollars / 1e6, 9);
});

test("a faster tier is not counted at the standard price", async () => {
  const chat = open("openai", { model: "gpt-6.2-sol", extra: { service_tier: "priority" } }, true);
  await expect(chat.check(signal)).rejects.toThrow(/--spend needs the price/);
});

test("OpenAI's refusal field becomes the reply", async () => {
  const answer = await ask(open("openai", { maxTokens: 99 }), { pieces: [{ refusal: "I cannot." }] });
  expect(answer).toMatchObject({ text: "I cannot.", cut: false, worn: true });
  expect(wire.requests[0].body).toMatchObject({ max_tokens: 99, stream_options: { include_usage: true } });
});

test("Azure is addressed by its endpoint, deployment and version, and priced by the model that answers", async () => {
  vi.stubEnv("AZURE_OPENAI_ENDPOINT", `${wire.url}/`);
  const chat = open("azure", { baseUrl: undefined, maxTokens: 99 });
  expect((await ask(chat, { model: "gpt-4o-2024-08-06" })).usage.usd).toBeCloseTo((1000 + 750 + 500) / 1e6, 9);
  expect(wire.requests[0]).toMatchObject({
    url: "/openai/deployments/tiny/chat/completions?api-version=2024-10-21",
    headers: { "api-key": KEY },
    body: { max_completion_tokens: 99 },
  });
});

test.each([
  [undefined, { type: "ephemeral", ttl: "1h" }, 2],
  ["5m", { type: "ephemeral", ttl: "5m" }, 1.25],
])("Anthropic with cache %s marks the last turn, and a write costs its price", async (cache, mark, factor) => {
  const usage = { input: 1000, cached: 600, written: 300, output: 50 };
  const cost = (100 * 3 + 600 * 0.3 + 300 * 3 * factor + 50 * 15) / 1e6;
  const listed = await ask(open("anthropic", { cache, model: "claude-sonnet-4-6" }), { usage });
  const given = await ask(open("anthropic", { cache, price: { input: 3, cached: 0.3, output: 15 } }), { usage });
  expect(listed.usage.usd).toBeCloseTo(cost, 9);
  expect(given.usage.usd).toBeCloseTo(cost, 9);
  const marks = wire.requests[0].body.messages.map(({ content }) => content[0].cache_control);
  expect(marks).toEqual([undefined, undefined, mark]);
});

test("Anthropic's full context cuts the reply and ends the conversation", async () => {
  expect(await ask(open("anthropic"), { end: "full" })).toMatchObject({ cut: true, worn: true });
});

test("Anthropic takes a bearer token too", async () => {
  vi.stubEnv("ANTHROPIC_API_KEY", undefined);
  vi.stubEnv("ANTHROPIC_AUTH_TOKEN", "token");
  await ask(open("anthropic"));
  expect(wire.requests[0].headers.authorization).toBe("Bearer token");
});

test("a reply without end is cut", async () => {
  const answer = await ask(open("openai"), { pieces: Array(11).fill("x".repeat(100_000)), fault: "stall" });
  expect(answer).toMatchObject({ kind: "reply", cut: true, worn: true });
});
