import { z } from "zod";
import type { Config } from "../../config/config.ts";
import type { Change } from "../../config/edit.ts";
import { atHome, isSshLine, readSshLine, workdirFor } from "../../config/ssh-line.ts";
import { UserFault } from "../../faults.ts";
import type { SshHostConfig } from "../../host/config.ts";
import { createHost } from "../../host/create.ts";
import type { Billing } from "../../host/host.ts";
import { printable } from "../../text.ts";
import type { Asker } from "./asker.ts";
import { checked, entry } from "./questions.ts";

type Provider = Billing["provider"];

const ANSWER_WITHIN = 120_000;
const dollars = z.string().regex(/^\$?\d*\.?\d+$/, "must be dollars an hour, such as 0.69");

/** Null too for a host that cannot be reached, which the doctor then explains. */
async function providerAt({ address, key, knownHosts }: Omit<SshHostConfig, "kind">): Promise<Provider> {
  const notice = (text: string): void => void process.stdout.write(`${printable(text)}\n`);
  const files = { key: key && atHome(key), knownHosts: knownHosts && atHome(knownHosts) };
  const options = { run: "init", hidden: [], progress: { doing() {}, notice } };
  const host = createHost(address, { kind: "ssh", address, ...files }, options);
  notice(`Looking at ${address}`);
  try {
    return (await host.billing?.(AbortSignal.timeout(ANSWER_WITHIN)))?.provider ?? null;
  } catch {
    return null;
  } finally {
    await host.close();
  }
}

async function askBill(asker: Asker, provider: Provider, old?: SshHostConfig): Promise<Parameters<typeof entry>[2]> {
  const stop = await asker.text("stop", {
    message: provider
      ? `It is rented from ${provider.name}. Which command stops it when the night is over? (or none)`
      : "Which command, run there, ends its bill when the night is over?",
    usual: old?.stop ?? provider?.stop ?? "",
    example: "Enter for none. On RunPod: runpodctl stop pod $RUNPOD_POD_ID",
  });
  const price = await asker.text("price", {
    message: "What does it cost an hour, in dollars?",
    usual: String(old?.pricePerHour ?? ""),
    example: "Enter to leave it out. --spend needs it for a rented host",
    read: checked("price", dollars),
  });
  return {
    stop: [stop === "none" ? undefined : stop || undefined, "run on the host once the results are home"],
    pricePerHour: [price ? Number(price.replace("$", "")) : undefined],
  };
}

/** With `connect`, an SSH host is asked who rents it out. */
export async function askHost(asker: Asker, config: Config, connect: boolean): Promise<Change[]> {
  const now = [config.host].flat().join(",");
  const named = (name: string): boolean => name === "local" || Object.hasOwn(config.hosts, name);
  // Any other word is an alias from ~/.ssh/config.
  const parseHostAnswer = (answer: string) => readSshLine(isSshLine(answer) ? answer : `ssh ${answer}`);
  const answer = await asker.text("host", {
    message: "Where do the scripts run? local, e2b, or paste your host's ssh line",
    usual: now,
    read(typed) {
      if (typed === "slurm" && !named(typed))
        throw new UserFault("Give the login node's ssh line, then see docs/slurm.md.");
      if (typed !== now && !typed.split(",").every(named)) parseHostAnswer(typed);
      return typed;
    },
  });
  const kept = Object.hasOwn(config.hosts, answer) ? config.hosts[answer] : undefined;
  if (kept?.kind === "ssh") {
    const provider = connect && kept.stop === undefined ? await providerAt(kept) : null;
    const bill = provider || kept.stop ? entry(["hosts", answer], false, await askBill(asker, provider, kept)) : [];
    return answer === now ? bill : [[["host"], answer], ...bill];
  }
  if (answer === now) return [];
  if (answer.includes(",") && answer.split(",").every(named)) return [[["host"], answer.split(",")]];
  if (answer === "e2b" && !named(answer)) {
    return [
      [["host"], answer],
      [["hosts", answer, "kind"], answer, "the key goes in .env as E2B_API_KEY"],
    ];
  }
  if (named(answer)) return [[["host"], answer]];

  const { address, key, knownHosts } = parseHostAnswer(answer);
  const old = config.hosts.pod?.kind === "ssh" ? config.hosts.pod : undefined;
  const provider = connect ? await providerAt({ address, key, knownHosts: knownHosts ?? old?.knownHosts }) : null;
  const workdir = await asker.text("workdir", {
    message: "Which folder there may nightfit use?",
    usual: old?.workdir ?? (provider ? "/workspace/nightfit" : workdirFor(address)) ?? "~/.nightfit",
  });
  const python = await asker.text("python", {
    message: "Which Python there has the packages to build on?",
    usual: old?.python ?? "",
    example: "Enter for the one with a working torch",
  });
  const changes = entry(["hosts", "pod"], !old, {
    kind: ["ssh"],
    address: [address, "when it changes, paste the new line to `nightfit init`"],
    key: [key],
    ...(knownHosts && { knownHosts: [knownHosts] }),
    workdir: [workdir],
    python: [python || undefined, "its packages are used and never changed"],
    ...(await askBill(asker, provider, old)),
  });
  return [[["host"], "pod"], ...changes];
}
