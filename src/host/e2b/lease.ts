import type { Sandbox, SandboxError } from "@e2b/code-interpreter";
import prettyMs from "pretty-ms";
import { errorMessage, UserFault } from "../../faults.ts";
import type { Progress } from "../../progress.ts";
import type { E2bHostConfig } from "../config.ts";
import { LinkDown } from "../transport.ts";

/** Until a run has begun there is nothing to resume, so a check that is broken off leaves a sandbox only this long. */
const UNHELD_MS = 60_000;
const REQUEST_MS = 20_000;

const sdk = async () => (await import("@e2b/code-interpreter")).Sandbox;

export function linkDown(error: unknown): LinkDown {
  const cause = errorMessage(error).replace(/\.?\s*$/, ".");
  const refusal = (fix: string) => new LinkDown(`E2B refused: ${cause}`, fix, true);
  const { name, statusCode = 0 } = error as SandboxError;
  if (name === "AuthenticationError") return refusal("Check E2B_API_KEY.");
  if (statusCode >= 400 && statusCode <= 404) return refusal("Check the host's `template`, and your plan.");
  return new LinkDown(`Cannot reach E2B: ${cause}`, "Check the network, and how many sandboxes your plan allows.");
}

/** A run's one sandbox. E2B ends it unless its timeout is renewed, and it is known by the run's id in its metadata. */
export class Lease {
  /** The sandbox that was reached last. */
  id?: string;
  private finding?: Promise<Sandbox>;
  private renewal?: NodeJS.Timeout;
  private held = false;
  private ended = false;

  constructor(
    private config: E2bHostConfig,
    private run: string,
    private progress: Progress,
  ) {}

  private get timeoutMs(): number {
    return Math.min(this.config.timeoutMinutes * 60_000, this.held ? Infinity : UNHELD_MS);
  }

  /** Whether this may have a sandbox running that it has not tried to end for good. */
  get used(): boolean {
    return this.finding !== undefined && !this.ended;
  }

  /** What happens to a sandbox that is left running. */
  get fate(): string {
    return `E2B ends it within ${prettyMs(this.timeoutMs, { verbose: true })}`;
  }

  private async listed(): Promise<string[]> {
    const pages = (await sdk()).list({ query: { metadata: { nightfit: this.run } }, requestTimeoutMs: REQUEST_MS });
    return (await pages.nextItems()).map(({ sandboxId }) => sandboxId);
  }

  /** One at a time, and never given up halfway: a sandbox that is being made must be known before it can be ended. */
  async sandbox(): Promise<Sandbox> {
    if (this.ended) throw new Error("The E2B sandbox has been ended.");
    if (!process.env.E2B_API_KEY) {
      throw new UserFault("An E2B host needs an API key.\nSet E2B_API_KEY in the environment or in .env.");
    }
    const find = () => this.find();
    this.finding = this.finding?.then(find, find) ?? find();
    return this.finding.catch((error) => {
      throw linkDown(error);
    });
  }

  private async find(): Promise<Sandbox> {
    const sandbox = (await this.again()) ?? (await this.create());
    this.id = sandbox.sandboxId;
    this.renewal ??= setInterval(() => this.renew(), Math.min(this.timeoutMs, UNHELD_MS) / 4).unref();
    return sandbox;
  }

  private async again(): Promise<Sandbox | undefined> {
    const [id] = this.id ? [this.id] : await this.listed();
    if (!id) return undefined;
    if (!this.id) this.held = true; // An earlier controller left it.
    try {
      const sandbox = await (await sdk()).connect(id, { timeoutMs: this.timeoutMs });
      if (!this.id) this.progress.notice(`Going on in the E2B sandbox ${id}.`);
      return sandbox;
    } catch (error) {
      if ((error as Error).name !== "SandboxNotFoundError") throw error;
      this.progress.notice(`The E2B sandbox ${id} has ended. Starting another.`);
      this.id = undefined;
      return undefined;
    }
  }

  private async create(): Promise<Sandbox> {
    this.progress.doing("Starting an E2B sandbox");
    return (await sdk()).create({
      template: this.config.template,
      metadata: { nightfit: this.run },
      timeoutMs: this.timeoutMs,
      lifecycle: { onTimeout: "kill" },
      // Else whoever knows its id can reach any port that a script opens.
      network: { allowPublicTraffic: false },
    });
  }

  /** A failure needs no answer: the next renewal may get through, and a sandbox that has ended breaks the link. */
  private async renew(): Promise<void> {
    const { id, timeoutMs } = this;
    if (id) await (await sdk()).setTimeout(id, timeoutMs, { requestTimeoutMs: REQUEST_MS }).catch(() => {});
  }

  /** Gives the sandbox its whole timeout from now on. */
  async hold(): Promise<void> {
    if (this.held) return;
    this.held = true;
    await this.renew();
  }

  /** Leaves the sandbox to its timeout. */
  leave(): void {
    clearInterval(this.renewal);
    this.renewal = undefined;
  }

  /** Ends the run's sandboxes, one whose creation was never answered included. `forGood` rules out a new one. */
  async end(forGood: boolean): Promise<void> {
    this.ended ||= forGood;
    await this.finding?.catch(() => {});
    this.leave();
    const kill = async (id: string) => (await sdk()).kill(id, { requestTimeoutMs: REQUEST_MS });
    if (this.id) await kill(this.id);
    this.id = undefined;
    await Promise.all((await this.listed()).map(kill));
    this.finding = undefined;
  }
}
