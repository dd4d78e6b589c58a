import { setMaxListeners } from "node:events";
import { errorMessage } from "../faults.ts";
import type { RunState } from "../journal/state.ts";
import { LEFT_OUT, type Progress } from "../progress.ts";
import { Uploader } from "./artifacts.ts";
import { Client } from "./client.ts";
import { fetchedStore, fetchStore, readLocation, updateLocation } from "./dashboard.ts";
import { nightLink, saveView } from "./link.ts";
import { HEARTBEAT_MS, Mirror } from "./mirror.ts";
import { locator, type Target } from "./server.ts";

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 30_000;
/** Failures in a row after which `close` gives up. */
const LAST_TRIES = 4;

export interface TrackerOptions {
  target: Target;
  experiment: string;
  /** The run's folder. */
  folder: string;
  state(): RunState;
  progress: Progress;
  onLink(url: string): void;
}

export interface Tracker {
  /** Says that the state may have changed. Never blocks or throws. */
  changed(): void;
  /**
   * Writes what is left, until the signal aborts or the server is plainly down. `missing` counts the ended attempts
   * that are not known to be whole in MLflow, and is 1 where only the finish is not.
   */
  close(signal: AbortSignal): Promise<{ missing: number }>;
  /** After `close`: copies a store that lives on the host into the run's folder. Never throws. */
  fetchStore(signal: AbortSignal): Promise<void>;
  /** After `close`: lines on where the model is, or why it is not. */
  results(): string[];
}

/** Keeps MLflow equal to the run's state, in the background. */
export function startTracker(options: TrackerOptions): Tracker {
  const { experiment, folder, state, progress } = options;
  // Once the host is stopped, its store lives on in the run's folder.
  const fetched =
    "host" in options.target && state().released.has(options.target.host.name) ? fetchedStore(folder) : undefined;
  const target: Target = fetched ? { auto: true, fetched } : options.target;
  const stop = new AbortController();
  const { signal } = stop;
  setMaxListeners(0, signal);
  const locate = locator(target, progress);
  const uploader = new Uploader(progress);
  /** The newest mirror, which still knows what arrived after it has failed. */
  let mirror: Mirror | undefined;
  let link: string | undefined;
  let failures = 0;
  let warned = false;
  let dirty = false;
  let closing = false;
  let wake = () => {};

  const pause = (ms: number) =>
    new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, ms);
      wake = () => {
        clearTimeout(timer);
        resolve();
      };
    });

  /** Returns once all is written after `close`, and throws at the first failure. */
  async function follow(): Promise<void> {
    const server = await locate(signal);
    // A resumed run stays in its workspace, whether or not this shell names it.
    const earlier = readLocation(folder);
    if (earlier.url === server.url) server.workspace ??= earlier.workspace;
    const client = new Client(server, signal);
    mirror = await Mirror.open({ client, uploader, folder }, experiment, state());
    let sortedBy: string | undefined;
    while (true) {
      // A script's first score may settle the metric.
      if (sortedBy !== state().task.metric) {
        sortedBy = state().task.metric;
        const { experiment: id } = mirror;
        const view = await saveView(client, id, state());
        updateLocation(folder, {
          view,
          ...(!fetched && { url: server.url, workspace: server.workspace, experiment: id }),
        });
        const now = nightLink(server, id, state(), view);
        if (link !== now) options.onLink(now);
        link = now;
      }
      const last = closing;
      dirty = false;
      const whole = await mirror.step(state(), last);
      if (warned) progress.notice("MLflow answers again, and is catching up.", { kind: "mlflow", over: true });
      warned = false;
      failures = 0;
      if (whole && last) return;
      if (whole && !dirty && !closing) await pause(HEARTBEAT_MS);
    }
  }

  async function work(): Promise<void> {
    while (!signal.aborted) {
      try {
        return await follow();
      } catch (error) {
        if (signal.aborted) return;
        // One failure is often no more than a stale connection.
        if (++failures > 1 && !warned) {
          warned = true;
          const text = `MLflow is unavailable, and the run goes on without it for now: ${errorMessage(error)}`;
          progress.notice(text, { kind: "mlflow" });
        }
        if (closing && failures >= LAST_TRIES) return;
        await pause(closing ? FIRST_PAUSE_MS : Math.min(FIRST_PAUSE_MS * 2 ** (failures - 1), LONGEST_PAUSE_MS));
      }
    }
  }

  // Only a throw from `progress` can get here, and that leaves nobody to tell.
  const working = work().catch(() => {});

  return {
    changed() {
      dirty = true;
      if (failures === 0) wake();
    },

    async close(deadline) {
      closing = true;
      failures = 0;
      const abort = () => stop.abort();
      deadline.addEventListener("abort", abort);
      if (deadline.aborted) abort();
      wake();
      await working;
      deadline.removeEventListener("abort", abort);
      const { attempts, delivery, finishes } = state();
      const unsent = attempts.slice(mirror?.attempts ?? 0).filter((attempt) => attempt.outcome).length;
      return { missing: unsent || (delivery && mirror?.delivered !== finishes ? 1 : 0) };
    },

    async fetchStore(deadline) {
      if (!("host" in target) || !mirror) return;
      progress.doing(`Bringing MLflow's store home from ${target.host.name}`);
      try {
        const client = new Client(await locate(deadline), deadline);
        await fetchStore({ host: target.host, client, experiment: mirror.experiment, folder }, state(), deadline);
      } catch (error) {
        const fix = "`nightfit resume --mlflow auto` rebuilds the dashboard here";
        progress.notice(`MLflow's store did not come home whole: ${errorMessage(error)}. ${fix}.`, LEFT_OUT);
      }
    },

    results: () => mirror?.results ?? [],
  };
}
