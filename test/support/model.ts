import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const textOf = ({ content }) => (Array.isArray(content) ? content.map((part) => part.text ?? "").join("") : content);

/**
 * A scripted model behind an OpenAI-compatible address on loopback. `script` is a list of replies, or a function of
 * (prompt, number, request body). A reply is a string, an async iterable of pieces, or { status, headers, body }.
 */
export async function startModel(script) {
  const prompts = [];
  const requests = [];

  async function complete(request, response) {
    const body = await json(request);
    requests.push(body);
    const prompt = textOf(body.messages.at(-1));
    const number = prompts.push(prompt);
    const reply = await (Array.isArray(script) ? (script[number - 1] ?? "No more.") : script(prompt, number, body));
    if (reply.status) {
      response.writeHead(reply.status, { "content-type": "application/json", ...reply.headers });
      return response.end(JSON.stringify(reply.body ?? {}));
    }
    response.writeHead(200, { "content-type": "text/event-stream" });
    const send = (delta, finish_reason = null) => {
      const choices = [{ index: 0, delta, finish_reason }];
      const chunk = { id: `c${number}`, object: "chat.completion.chunk", created: 1, model: "scripted", choices };
      response.write(`data: ${JSON.stringify(chunk)}\n\n`);
    };
    send({ role: "assistant", content: "" });
    const pieces = typeof reply === "string" ? (reply.match(/.{1,400}/gsu) ?? []) : reply;
    for await (const content of pieces) send({ content });
    send({}, "stop");
    response.end("data: [DONE]\n\n");
  }

  const server = createServer((request, response) => {
    if (request.url.endsWith("/chat/completions")) {
      complete(request, response).catch((error) => response.destroy(error));
    } else {
      response.writeHead(200, { "content-type": "application/json" });
      response.end(JSON.stringify({ object: "list", data: [{ id: "scripted", object: "model" }] }));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    prompts,
    requests,
    stop() {
      server.closeAllConnections();
      server.close();
    },
  };
}
