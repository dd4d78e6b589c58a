import { join } from "node:path";
import { Unreachable } from "../faults.ts";
import { createHost } from "../host/create.ts";
import type { Budget, Task, Wiring } from "../journal/events.ts";
import type { Night, PacedChat } from "../loop/night.ts";
import { loadPrompts } from "../loop/prompts.ts";
import type { Terminal } from "../report/terminal.ts";
import type { Redact } from "../secrets.ts";
import type { Dataset } from "../task/table/index.ts";
import type { Config } from "./config.ts";
import { chatConfig, createChat, hostConfig, privatePaths } from "./parts.ts";

export interface Plan {
  id: string;
  seed: number;
  folder: string;
  task: Task;
  dataset: Dataset | undefined;
  budget: Budget;
  wiring: Wiring;
}

/** A night's parts, but for its journal. */
export type Parts = Omit<Night, "journal" | "progress"> & { progress: Terminal; warnings: string[] };

/** Builds the parts that a run names. Nothing is connected or started yet. */
export async function wire(plan: Plan, config: Config, progress: Terminal, redact: Redact): Promise<Parts> {
  const { id, seed, folder, task, dataset, budget, wiring } = plan;
  const prompts = loadPrompts(join(config.folder, "prompts"));
  const settings = hostConfig(config, wiring.host);
  const hidden = [...privatePaths(config), folder, ...localFiles(task)];
  const host = createHost(wiring.host, settings, { run: id, hidden, progress });

  // A chat that both plans and codes is one browser.
  const chats = new Map<string, PacedChat>();
  for (const name of new Set([...wiring.chats, wiring.planner ?? []].flat())) {
    const chat = chatConfig(config, name);
    const model = wiring.chats.includes(name) ? wiring.model : undefined;
    const options = { progress, evidence: join(folder, "evidence"), model, needsPrice: budget.spend !== undefined };
    chats.set(name, { chat: await createChat(name, chat, options), messagesPerHour: chat.messagesPerHour });
  }

  const mode =
    task.mode === "script"
      ? { ...(await import("../modes/script/mode.ts")).createScriptMode({ task, folder, host }), warnings: [] }
      : (await import("../modes/verified/mode.ts")).createVerifiedMode({
          task,
          dataset: dataset as Dataset,
          seed,
          folder,
          host,
          progress,
        });
  return {
    ...{ folder, host, mode, prompts, progress, redact, install: config.install, pricePerHour: settings.pricePerHour },
    coders: wiring.chats.flatMap((name) => chats.get(name) ?? []),
    planner: chats.get(wiring.planner ?? ""),
    warnings: [...(dataset?.warnings ?? []), ...mode.warnings],
  };
}

function localFiles(task: Task): string[] {
  if (task.mode === "verified") return [task.data, task.test ?? [], task.sample ?? []].flat();
  return task.data && "local" in task.data ? [task.data.local] : [];
}

function chatsOf({ coders, planner }: Parts): PacedChat[] {
  return [...new Set([...coders, planner ?? []].flat())];
}

/**
 * Makes the chats' cheap checks. One that does not answer is waited for where the night can do without it for now:
 * another coder does answer, or the run has already shown that the address is right.
 */
export async function checkChats(parts: Parts, proven: boolean, signal: AbortSignal): Promise<void> {
  const chats = chatsOf(parts);
  const results = await Promise.allSettled(chats.map(({ chat }) => chat.check(signal)));
  const covered = parts.coders.some((coder) => results[chats.indexOf(coder)]?.status === "fulfilled");
  for (const [index, result] of results.entries()) {
    if (result.status === "fulfilled") continue;
    const spare = covered && parts.coders.includes(chats[index] as PacedChat);
    if (!(result.reason instanceof Unreachable && (spare || proven))) throw result.reason;
    parts.progress.notice(result.reason.message);
  }
}

export async function closeChats(parts: Parts): Promise<void> {
  await Promise.allSettled(chatsOf(parts).map(({ chat }) => chat.close()));
}
