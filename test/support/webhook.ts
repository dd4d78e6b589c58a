import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** An address for `notify:` that keeps what it is sent. */
export async function startWebhook() {
  const calls = [];
  const server = createServer(async (request, response) => {
    calls.push({ ...(await json(request)), template: request.headers["x-message"] });
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { calls, url: `http://127.0.0.1:${server.address().port}/hook`, stop: () => void server.close() };
}
