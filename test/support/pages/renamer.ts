import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request as forward } from "node:http";
import { text } from "node:stream/consumers";

/**
 * Serves the page at `url` from an address of its own. After `rename()`, every class, id, test id and other data
 * attribute has a new name, in open tabs as in new ones. `rename({ digits: true })` makes names that look like hashes.
 */
export async function startRenamer(url) {
  const script = readFileSync(new URL("renamer-client.js", import.meta.url), "utf8");
  let naming = { round: 0 };
  const waiting = new Set();
  const server = createServer((request, response) => {
    if (request.url === `/naming/${naming.round}`) return waiting.add(response);
    if (request.url.startsWith("/naming/")) return response.end(JSON.stringify(naming));
    const headers = { ...request.headers, "accept-encoding": "identity" };
    const onward = forward(new URL(request.url, url), { method: request.method, headers }, async (answer) => {
      answer.on("error", () => response.destroy());
      if (!answer.headers["content-type"]?.startsWith("text/html")) {
        return answer.pipe(response.writeHead(answer.statusCode, answer.headers));
      }
      const { "content-length": _, ...rest } = answer.headers;
      const injected = `<script>{ const naming = ${JSON.stringify(naming)};\n${script} }</script>`;
      const html = await text(answer).catch(() => "");
      response.writeHead(answer.statusCode, rest).end(html.replace(/<head>/, (head) => head + injected));
    });
    request.pipe(onward).on("error", () => response.destroy());
    response.on("close", () => onward.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: new URL(new URL(url).pathname, `http://127.0.0.1:${server.address().port}`).href,
    rename({ digits = false } = {}) {
      naming = { round: naming.round + 1, digits };
      for (const response of waiting) response.end(JSON.stringify(naming));
      waiting.clear();
    },
    stop() {
      server.closeAllConnections();
      server.close();
    },
  };
}
