// A run's state and folder, built by hand, and a proxy that misbehaves on request.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { begin } from "../../src/journal/fold.ts";
import { attemptFiles } from "../../src/run-folder.ts";
import { startTracker } from "../../src/tracking/tracker.ts";
import { header } from "../support/events.ts";

export function makeNight(folder, task = {}) {
  const state = begin({
    ...header({ id: `o'night ${randomUUID()}`, name: "titanic", seed: 7 }),
    task: { mode: "script", goal: "Predict Survived", metric: "f1", data: null, share: "samples", ...task },
    wiring: { config: null, chats: ["api"], hosts: ["local"], mlflow: "auto" },
    at: 1_700_000_000_000,
  });
  const night = {
    state,
    experiment: `night & day ${randomUUID()}`,
    notices: [],
    links: [],
    /** A score of null fails. */
    add(score, { files = {}, ...work } = {}) {
      const id = state.attempts.length + 1;
      const startedAt = state.startedAt + id * 1000.5;
      const facts = score === null ? { status: "failed", reason: "It crashed." } : { status: "scored", score };
      const outcome = { seconds: 0.5, output: "", ...facts };
      mkdirSync(attemptFiles(folder, id).folder, { recursive: true });
      for (const [name, content] of Object.entries({ "script.py": `print(${id})`, ...files })) {
        writeFileSync(join(attemptFiles(folder, id).folder, name), content);
      }
      const basics = { source: "builtin", move: { kind: "draft" }, idea: `idea ${id}`, script: "", reruns: 0 };
      state.attempts.push({
        id,
        place: { host: "local", slot: 0 },
        startedAt,
        endedAt: startedAt + 500,
        outcome,
        ...basics,
        ...work,
      });
    },
    finish(sealed = null) {
      writeFileSync(join(folder, "summary.json"), JSON.stringify({ attempts: state.attempts.length }));
      writeFileSync(join(folder, "submission.csv"), "id,y\n1,0\n");
      mkdirSync(join(folder, "model"), { recursive: true });
      writeFileSync(join(folder, "model/script.py"), "best");
      state.finishes++;
      state.stop = "iterations";
      state.delivery = { sealed, blend: null, files: ["submission.csv", "model"], warnings: [] };
    },
    track(target) {
      const progress = { doing() {}, notice: (text) => night.notices.push(text) };
      const onLink = (url) => night.links.push(url);
      return startTracker({ target, experiment: night.experiment, folder, state: () => state, progress, onLink });
    },
  };
  return night;
}

/** `proxy.rule(call, forward)` gives the answer { status, body }, or nothing to cut the connection. */
export async function startProxy(target) {
  const proxy = { calls: [], rule: (_call, forward) => forward() };
  async function relay(request, response) {
    const body = await buffer(request);
    const { method, url, headers } = request;
    const call = { method, url, headers, body: body.toString() };
    proxy.calls.push(call);
    const answer = await proxy.rule(call, async () => {
      const init = { method, headers: { "content-type": headers["content-type"] ?? "" } };
      const upstream = await fetch(target + url, method === "GET" ? {} : { ...init, body });
      return { status: upstream.status, body: await upstream.text() };
    });
    if (answer) response.writeHead(answer.status).end(answer.body);
    else response.destroy();
  }
  const server = createServer((request, response) => relay(request, response).catch(() => response.destroy()));
  await once(server.listen(0, "127.0.0.1"), "listening");
  return Object.assign(proxy, {
    url: `http://127.0.0.1:${server.address().port}`,
    async stop() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  });
}
