import { setTimeout as sleep } from "node:timers/promises";
import { unlessAborted } from "../abort.ts";
import { Unreachable, UserFault } from "../faults.ts";
import type { Progress } from "../progress.ts";
import { Agent, Offline, type Reply, type Settings } from "./agent.ts";
import { LinkDown, type Transport } from "./transport.ts";

/** Keeps an agent running on a host, and repeats work that a broken link cut short. */
export class Session {
  private agent?: Agent;
  private opening?: Promise<Agent>;
  private reached = false;
  awaySince?: number;
  private life = new AbortController();

  constructor(
    private transport: Transport,
    private settings: Settings,
    private progress: Progress,
  ) {}

  /** The agent, if one is connected now. */
  get current(): Agent | undefined {
    return this.agent?.alive ? this.agent : undefined;
  }

  private async open(signal: AbortSignal): Promise<Agent> {
    const link = await this.transport(signal);
    try {
      this.agent = await Agent.start(link, this.settings, signal);
    } catch (error) {
      link.close();
      throw error;
    }
    const { name } = this.settings;
    if (this.awaySince)
      this.progress.notice(`Connected to ${name} again.`, { kind: "host-away", of: name, over: true });
    this.awaySince = undefined;
    this.reached = true;
    return this.agent;
  }

  /** Runs `work` until it gets through, so it has to be safe to repeat. */
  async persist<T>(work: (agent: Agent) => Promise<T>, signal: AbortSignal, patient = false): Promise<T> {
    const { name } = this.settings;
    const life = this.life.signal;
    let offline = 0;
    const index = { kind: "packages", of: name } as const;
    const done = (result: T): T => {
      if (offline) this.progress.notice(`${name} reaches its package index again.`, { ...index, over: true });
      return result;
    };
    for (let failures = 0; ; failures++) {
      signal.throwIfAborted();
      life.throwIfAborted();
      try {
        if (this.current) return done(await work(this.current));
        this.opening ??= this.open(life).finally(() => {
          this.opening = undefined;
        });
        const agent = await unlessAborted(this.opening, signal);
        if (!offline) failures = Math.min(failures, 2);
        return done(await work(agent));
      } catch (error) {
        life.throwIfAborted();
        if (error instanceof Offline) {
          if (!offline++) this.progress.notice(`${name} cannot reach its package index. Waiting for it.`, index);
        } else if (!(error instanceof LinkDown)) throw error;
        // A login that once worked is waited for too: a rebooting host may let nobody in for a while.
        else if (!this.reached && (error.refused || !patient))
          throw new (error.refused ? UserFault : Unreachable)(`${error.message}\n${error.fix}`);
        else if (!this.awaySince) {
          this.awaySince = Date.now();
          this.progress.notice(`Waiting for ${name}. ${error.message}`, { kind: "host-away", of: name });
        }
      }
      await sleep(Math.min(100 * 2 ** failures, offline ? 30_000 : 5000), undefined, { signal }).catch(() => {});
    }
  }

  call<T>(op: string, args: object, signal: AbortSignal): Promise<Reply<T>> {
    return this.persist((agent) => agent.call<T>(op, args, signal), signal);
  }

  /** Whether a new connection gets an answer, even a refusal. */
  async answers(signal: AbortSignal): Promise<boolean> {
    try {
      (await this.transport(signal)).close();
      return true;
    } catch (error) {
      signal.throwIfAborted();
      return !(error instanceof LinkDown) || error.refused;
    }
  }

  /** Ends the calls under way. A later call connects again. */
  async close(): Promise<void> {
    this.life.abort(new Error(`The connection to ${this.settings.name} was closed.`));
    this.life = new AbortController();
    await this.opening?.catch(() => {});
    await this.current?.close();
  }
}
