// A loopback server that speaks the three wire formats and misbehaves on request.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";

const ENDS = {
  openai: { whole: "stop", capped: "length", refused: "content_filter" },
  anthropic: { whole: "end_turn", capped: "max_tokens", refused: "refusal", full: "model_context_window_exceeded" },
};

function openaiEvents({ pieces, end, usage, model }) {
  const chunk = (delta, finish_reason = null) => ({ model, choices: [{ index: 0, delta, finish_reason }] });
  const counts = usage && {
    prompt_tokens: usage.input,
    completion_tokens: usage.output,
    prompt_tokens_details: { cached_tokens: usage.cached, cache_write_tokens: usage.written },
  };
  return {
    // Azure opens with a chunk that has no choices.
    body: [{ model: "", choices: [] }, ...pieces.map((piece) => chunk(piece.refusal ? piece : { content: piece }))],
    tail: [chunk({}, ENDS.openai[end]), ...(counts ? [{ model, choices: [], usage: counts }] : []), "[DONE]"],
  };
}

function responsesEvents({ pieces, end, usage, model, items = [] }) {
  const counts = usage && {
    input_tokens: usage.input,
    output_tokens: usage.output,
    total_tokens: usage.input + usage.output,
    input_tokens_details: { cached_tokens: usage.cached, cache_write_tokens: usage.written },
  };
  const reason = { capped: "max_output_tokens", refused: "content_filter" }[end];
  const response = { id: "r", model, usage: counts, incomplete_details: reason ? { reason } : null };
  const message = { type: "message", id: "m", role: "assistant", content: [] };
  const done = (item, output_index) => ({ type: "response.output_item.done", output_index, item });
  return {
    body: [
      { type: "response.created", response: { id: "r", model } },
      { type: "response.output_item.added", output_index: 0, item: message },
      ...pieces.map((piece) => ({
        type: piece.refusal ? "response.refusal.delta" : "response.output_text.delta",
        item_id: piece.id ?? "m",
        delta: piece.refusal ?? piece.text ?? piece,
      })),
    ],
    tail: [
      ...[{ ...message, content: [{ type: "output_text", text: pieces.join("") }] }, ...items].map(done),
      { type: reason ? "response.incomplete" : "response.completed", response },
    ],
  };
}

function anthropicEvents({ pieces, end, usage, model }) {
  const opening = usage && {
    input_tokens: usage.input - usage.cached - (usage.written ?? 0),
    cache_read_input_tokens: usage.cached,
    cache_creation_input_tokens: usage.written,
    output_tokens: 1,
  };
  const delta = (body) => ({ type: "content_block_delta", index: 1, delta: body });
  return {
    body: [
      { type: "message_start", message: { id: randomUUID(), role: "assistant", content: [], model, usage: opening } },
      { type: "content_block_start", index: 0, content_block: { type: "thinking", thinking: "", signature: "s" } },
      { ...delta({ type: "thinking_delta", thinking: "Let me think." }), index: 0 },
      { type: "content_block_stop", index: 0 },
      { type: "content_block_start", index: 1, content_block: { type: "text", text: "" } },
      ...pieces.map((piece) => delta({ type: "text_delta", text: piece })),
    ],
    tail: [
      { type: "content_block_stop", index: 1 },
      {
        type: "message_delta",
        delta: { stop_reason: ENDS.anthropic[end] },
        usage: usage && { output_tokens: usage.output },
      },
      { type: "message_stop" },
    ],
  };
}

/**
 * Set `next` to a reply { pieces, end, usage, model, fault }, where `fault` is "drop", "eof", "stall" or an error
 * for mid-stream, or to a refusal { status, headers, error }. `models` is the answer to a GET. Either may be a
 * function of the request. `socket` is one that listens already.
 */
export async function startWire(socket) {
  const wire = { requests: [], next: {}, models: {} };

  async function answer(request, response) {
    const sent = await text(request);
    const seen = { method: request.method, url: request.url, headers: request.headers, body: sent && JSON.parse(sent) };
    wire.requests.push(seen);
    const given = request.method === "GET" ? wire.models : wire.next;
    const plan = {
      ...(request.method === "GET" && { status: 200 }),
      ...(given instanceof Function ? await given(seen) : given),
    };
    if (plan.status) {
      response.writeHead(plan.status, { "content-type": "application/json", ...plan.headers });
      return response.end(
        JSON.stringify(plan.error ? { type: "error", error: plan.error } : (plan.body ?? { data: [] })),
      );
    }
    if (plan.fault === "silent") return;
    const anthropic = request.url.includes("/messages");
    const responses = request.url.endsWith("/responses");
    const usage = { input: 1000, cached: 600, output: 50 };
    const reply = { pieces: ["Hello"], end: "whole", model: "tiny", usage, ...plan };
    const { body, tail } = (anthropic ? anthropicEvents : responses ? responsesEvents : openaiEvents)(reply);
    const frame = (event) =>
      `${anthropic || responses ? `event: ${event.type}\n` : ""}data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`;
    response.writeHead(200, { "content-type": "text/event-stream", ...plan.headers });
    await new Promise((resolve) => response.write(body.map(frame).join(""), resolve));
    if (plan.fault === "drop") response.socket.end();
    else if (plan.fault === "eof") response.end();
    else if (plan.fault?.message && responses)
      response.end(frame({ type: "response.failed", response: { error: plan.fault } }));
    else if (plan.fault?.message) response.end(frame({ type: "error", error: plan.fault }));
    else if (plan.fault !== "stall") response.end(tail.map(frame).join(""));
  }

  const server = createServer((request, response) => answer(request, response).catch((e) => response.destroy(e)));
  await once(socket ? server.listen(socket) : server.listen(0, "127.0.0.1"), "listening");
  return Object.assign(wire, {
    url: `http://127.0.0.1:${server.address().port}`,
    connections: promisify(server.getConnections.bind(server)),
    async stop() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  });
}
