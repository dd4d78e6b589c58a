import type { CDPSession } from "playwright";
import type { Tab } from "./tab.ts";

/** How much of a response's end is kept, which is where a limit is told. */
const TAIL = 8000;

interface Carrier {
  status?: number;
  retryAfter?: string;
  streams?: boolean;
  body: string;
}

const gist = (text: string) => text.replace(/%[\da-f]{2}|[^a-z\d]/gi, "");

/** Watches the page's own requests that carry a prompt. What they are answered means the same in every language. */
export class NetworkWatch {
  /** The prompt has left the page, which a slow one may not show until it is answered. */
  carried = false;
  private readonly carriers = new Map<string, Carrier>();
  private readonly reading: Promise<unknown>[] = [];

  /** Runs a task while the tab's requests are watched. */
  static async during<T>(tab: Tab, prompt: string, task: (network: NetworkWatch) => Promise<T>): Promise<T> {
    const session = await tab.within(tab.page.context().newCDPSession(tab.page));
    try {
      const network = new NetworkWatch(session, gist(prompt.split("\n", 1)[0]), new URL(tab.site.url).origin);
      await tab.within(session.send("Network.enable"));
      return await task(network);
    } finally {
      void session.detach().catch(() => {});
    }
  }

  private constructor(session: CDPSession, line: string, origin: string) {
    session.on("Network.requestWillBeSent", ({ requestId, request: { url, hasPostData, postData } }) => {
      const unreadable = hasPostData === true && postData === undefined;
      const quotes = gist(url + postData).includes(line);
      this.carried ||= quotes || unreadable;
      if (quotes || (unreadable && url.startsWith(origin))) this.carriers.set(requestId, { body: "" });
    });
    session.on("Network.webSocketFrameSent", ({ response: { opcode, payloadData } }) => {
      this.carried ||= gist(opcode === 1 ? payloadData : atob(payloadData)).includes(line);
    });
    session.on("Network.responseReceived", ({ requestId, response: { status, headers, mimeType } }) => {
      const carrier = this.carriers.get(requestId);
      if (!carrier) return;
      const retryAfter = headers["retry-after"] ?? headers["Retry-After"];
      Object.assign(carrier, { status, retryAfter, streams: status < 300 && mimeType === "text/event-stream" });
      // A page may drop a stream at its last event, and the browser then keeps none of it.
      const body = session.send("Network.streamResourceContent", { requestId }).then(
        ({ bufferedData }) => atob(bufferedData),
        async () => {
          const { body, base64Encoded } = await session.send("Network.getResponseBody", { requestId });
          return base64Encoded ? atob(body) : body;
        },
      );
      const keep = (start: string) => Object.assign(carrier, { body: (start + carrier.body).slice(-TAIL) });
      this.reading.push(body.then(keep, () => {}));
    });
    session.on("Network.loadingFailed", ({ requestId }) => {
      if (!this.carriers.get(requestId)?.status) this.carriers.delete(requestId);
    });
    session.on("Network.dataReceived", ({ requestId, data }) => {
      const carrier = this.carriers.get(requestId);
      if (carrier && data) carrier.body = (carrier.body + atob(data)).slice(-TAIL);
    });
  }

  /** Forgets what has passed so far, such as a draft that the page has saved. */
  reset(): void {
    this.carried = false;
    this.carriers.clear();
  }

  /** A page may send the prompt again for a title, so a refusal counts only where no other request may yet bring a reply. */
  refusal(): { status: number; until: number | null } | null {
    const carriers = [...this.carriers.values()];
    const refused = carriers.find(({ status = 0 }) => [401, 403, 429].includes(status));
    if (!refused?.status || carriers.some(({ status, streams }) => streams || !status)) return null;
    const wait = Number(refused.retryAfter) * 1000;
    return { status: refused.status, until: resetIn(refused.body) ?? (wait > 0 ? Date.now() + wait : null) };
  }

  /** Whether the reply's stream says that the plan's allowance is used up, as claude.ai's does, and until when. */
  async usedUp(): Promise<{ paid: boolean; until: number | null } | null> {
    await Promise.all(this.reading);
    // In the model's own words, the quotes would be escaped.
    const [, report] = [...this.carriers.values()].flatMap(({ body }) => /"message_limit": ?({.*)/.exec(body) ?? []);
    if (!report) return null;
    const paid = /"overageInUse": ?true/.test(report);
    const until = resetIn(report);
    return paid || (until && /^{[^{]*"type": ?"exceeded_limit"/.test(report)) ? { paid, until } : null;
  }
}

function resetIn(body: string): number | null {
  const time = Number(/"resetsAt\\?": ?(\d{10})\b/.exec(body)?.[1]) * 1000;
  return time > Date.now() ? time : null;
}
