import { randomBytes } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import prettyBytes from "pretty-bytes";
import { z } from "zod";
import { allChats, createChats } from "../app/chats.ts";
import { checkStop, closeHosts, createHosts, type WiredHost } from "../app/hosts.ts";
import { resolveWiring, trackingTarget, wiringFlags } from "../app/wiring.ts";
import type { Chat } from "../chat/chat.ts";
import { readReply } from "../chat/reply/read.ts";
import { loadConfig } from "../config/config.ts";
import { loadEnvironment } from "../config/environment.ts";
import { privatePaths } from "../config/lookup.ts";
import { readFlags } from "../config/values.ts";
import { errorMessage, UserFault } from "../faults.ts";
import { type Host, type HostInfo, runToEnd } from "../host/host.ts";
import { shipped, stored } from "../paths.ts";
import type { Progress } from "../progress.ts";
import { Terminal } from "../report/terminal.ts";
import { oneLine } from "../text.ts";
import { checkMlflow } from "../tracking/check.ts";
import { locator } from "../tracking/server.ts";

const PATIENCE = 10 * 60_000;
const LOW_DISK = 2 * 2 ** 30;

const size = (bytes: number): string => prettyBytes(bytes, { binary: true });

export async function doctor(given: Record<string, unknown>): Promise<number> {
  const flags = readFlags(wiringFlags.extend({ message: z.boolean() }), given);
  const config = loadConfig(flags.config);
  const progress = new Terminal(process.stdout, loadEnvironment(config, flags.mlflow));
  const wiring = resolveWiring(flags, config);
  const id = `doctor-${randomBytes(4).toString("hex")}`;
  let failed = false;

  async function check(what: string, attempt: (signal: AbortSignal) => Promise<string>): Promise<boolean> {
    progress.doing(`Trying ${what}`);
    const signal = AbortSignal.timeout(PATIENCE);
    try {
      progress.line(`ok    ${what}: ${await attempt(signal)}`, "good");
      return true;
    } catch (error) {
      const cause = signal.aborted
        ? "No answer in ten minutes. Check that it is up, or on Slurm that its queue moves."
        : errorMessage(error);
      progress.line(`FAIL  ${what}: ${cause.replaceAll("\n", "\n      ")}`, "bad");
      failed = true;
      return false;
    }
  }

  for (const { chat } of allChats(await createChats(wiring, config, { progress, evidence: stored("evidence") }))) {
    const { name } = chat;
    const open = await check(`chat ${name}`, async (signal) => (await chat.check(signal)).join(", "));
    if (open && flags.message) await check(`a message to ${name}`, (signal) => exchange(chat, id, signal));
    await chat.close();
  }

  async function checkHost(wired: WiredHost): Promise<boolean> {
    const { host } = wired;
    let info: HostInfo | undefined;
    const reached = await check(`host ${host.name}`, (signal) => host.connect(signal).then(() => "connected"));
    if (reached) {
      await check("the bill", (signal) => bill(wired, progress, signal));
      await check("Python", async (signal) => {
        info = await host.prepare([], signal);
        for (const warning of info.warnings) progress.notice(warning);
        return `${info.python}, ${info.cores} cores, ${size(info.memory)} of memory`;
      });
    }
    if (info) {
      const ready = info;
      await check("a file round trip", (signal) => roundTrip(host, signal));
      await check("GPU", async () => gpu(ready));
      await check("disk space", async () => {
        if (ready.diskFree >= LOW_DISK)
          return `${size(ready.diskFree)} free${wired.provider ? ", unless its volume's quota is less" : ""}`;
        throw new UserFault(`Only ${size(ready.diskFree)} is free. Free some, or set \`workdir\` to a larger disk.`);
      });
      await host.remove(["."], AbortSignal.timeout(PATIENCE)).catch(() => {});
    }
    return reached;
  }

  const hosts = createHosts(wiring, config, {
    run: id,
    hidden: privatePaths(config, wiring.hosts),
    progress,
    trusted: wiring.chats.length === 0,
  });
  const reached: boolean[] = [];
  for (const wired of hosts) reached.push(await checkHost(wired));

  if (wiring.mlflow !== "off" && (wiring.mlflow !== "host" || reached[0])) {
    await check("MLflow", async (signal) => {
      const server = await locator(trackingTarget(wiring.mlflow, hosts[0].host), progress)(signal);
      return `wrote a run to ${await checkMlflow(server, config.experiment, signal)}`;
    });
  }
  await closeHosts({ hosts });
  progress.close();
  return failed ? 2 : 0;
}

/** The only way to try the selectors of a reply is to get one. */
async function exchange(chat: Chat, id: string, signal: AbortSignal): Promise<string> {
  const text = `nightfit check ${id}\n\n${readFileSync(shipped("prompts/doctor.md"), "utf8").trim()}`;
  const answer = await chat.send({ text, conversation: null }, { signal, onHandle() {} });
  if (answer.kind !== "reply") throw new UserFault(answer.text);
  if (readReply(answer.text).kind === "script") return "sent, answered, and its code was read";
  throw new UserFault(
    `No code could be read in the reply "${oneLine(answer.text, 80)}". Check the model and, for a page, \`selectors.reply\`.`,
  );
}

async function bill(wired: WiredHost, progress: Progress, signal: AbortSignal): Promise<string> {
  const stop = await checkStop(wired, progress, signal);
  if (stop?.doubt) {
    progress.notice(`The provider refused to look this host up, and may refuse to stop it too: ${stop.doubt}`);
  }
  if (stop) return `\`${stop.command}\` passes the checks that stop nothing`;
  if (wired.stops) return "it ends with the run";
  return wired.provider ? "it goes on until you stop the host" : "the host is not seen to be rented, and has no `stop`";
}

async function runOn(host: Host, script: string, signal: AbortSignal): Promise<void> {
  const { code, output } = await runToEnd(host, script, [], signal);
  if (code !== 0)
    throw new UserFault(`${output.trim().split("\n").at(-1)}\nCheck the host's \`python\` and its packages.`);
}

async function roundTrip(host: Host, signal: AbortSignal): Promise<string> {
  const folder = mkdtempSync(join(tmpdir(), "nightfit-"));
  const bytes = randomBytes(2 ** 18);
  try {
    writeFileSync(join(folder, "probe"), bytes);
    await host.put(join(folder, "probe"), "probe", signal);
  } finally {
    rmSync(folder, { recursive: true });
  }
  await runOn(host, "import shutil\nshutil.copy('../../probe', '../../copy')\n", signal);
  if ((await host.read("copy", bytes.length, signal))?.equals(bytes)) return "sent, copied by a job, and read back";
  throw new UserFault("The file came back changed. Check the disk under the host's `workdir`.");
}

function gpu({ gpus, cuda = {} }: HostInfo): string {
  if (gpus.length === 0) return "nvidia-smi shows none, so scripts will use the CPU";
  const cards = gpus.map(({ name, memory }) => `${name} (${size(memory)})`).join(", ");
  if (cuda.torch === false)
    throw new UserFault(
      `torch cannot use ${cards}.\nRemove the host's \`python\`, or name one whose torch suits the driver.`,
    );
  const able = Object.keys(cuda).filter((name) => cuda[name]);
  return able.length > 0
    ? `${cards}, and ${able.join(", ")} can use it`
    : `${cards}, which no installed package uses yet`;
}
