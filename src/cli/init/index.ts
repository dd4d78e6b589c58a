import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { cancel, intro, outro } from "@clack/prompts";
import { parse } from "yaml";
import { type Config, loadConfig } from "../../config/config.ts";
import { backUp, changed, configText, refuseJson, saveConfig, withSchema } from "../../config/edit.ts";
import { UserFault } from "../../faults.ts";
import { shortPath } from "../../paths.ts";
import { printable } from "../../text.ts";
import { Asker, Cancelled } from "./asker.ts";
import { askHost } from "./host.ts";
import { askChat, askRest } from "./questions.ts";

const FIRST_RUN = "nightfit run train.csv --target COLUMN --time 2m";
const LINE = "--host with an ssh line";
const NEEDS = {
  url: "--chat with an API or a page",
  model: "--chat with an API",
  workdir: LINE,
  python: LINE,
  stop: LINE,
  price: LINE,
};

const say = (text: string): void => void process.stdout.write(`${printable(text)}\n`);

/** Writes a config from the answers, or changes the one that is there and keeps a copy of it. Then tries it. */
export async function init(flags: Record<string, unknown>): Promise<number> {
  const file = resolve(String(flags.config ?? "config.yaml"));
  refuseJson(file);
  const asker = new Asker(flags, process.stdin.isTTY && process.stdout.isTTY && !flags.yes);
  const { config, text } = startingPoint(file);
  const answers = await questions(asker, config, text, flags);
  if (!answers) return 130;
  const { changes, page, signIn } = answers;

  const result = changes.length > 0 ? changed(withSchema(file, text), changes) : text;
  const exists = existsSync(file);
  const same = exists && result === configText(file) && !page;
  const copy = exists && !same ? ` The earlier one is kept as ${shortPath(backUp(file))}.` : "";
  if (!same) saveConfig(file, result);
  (asker.interactive ? outro : say)(same ? `${shortPath(file)} stays as it is.` : `Wrote ${shortPath(file)}.${copy}`);

  if (page ?? signIn) {
    const { login } = await import("../login.ts");
    await login(page ?? signIn, { config: file, headless: flags.headless, use: true });
  }
  const { doctor } = await import("../doctor.ts");
  const code = flags.doctor ? await doctor({ config: file, message: flags.message }) : 0;
  const own = flags.config === undefined ? "" : ` --config ${shortPath(file)}`;
  say(code === 0 ? `\nNext: ${FIRST_RUN}${own}` : `\nMend what failed, then try again with: nightfit doctor${own}`);
  return code;
}

/** A config that cannot be read is replaced. Its copy is kept like any other's. */
function startingPoint(file: string): { config: Config; text: string } {
  try {
    if (existsSync(file)) return { config: loadConfig(file), text: configText(file) };
  } catch (error) {
    if (!(error instanceof UserFault)) throw error;
    say(`${error.message}\nStarting from a blank config.`);
  }
  return { config: loadConfig(null), text: withSchema(file) };
}

async function questions(asker: Asker, config: Config, text: string, flags: Record<string, unknown>) {
  if (asker.interactive) intro("nightfit init");
  try {
    const chat = await askChat(asker, config, flags.headless === true);
    const host = await askHost(asker, config, flags.doctor === true);
    const rest = await askRest(asker, config, parse(text, { merge: true })?.budget?.time ?? "8h");
    asker.refuseUnasked(NEEDS);
    return { ...chat, changes: [...chat.changes, ...host, ...rest] };
  } catch (error) {
    if (!(error instanceof Cancelled)) throw error;
    cancel("Nothing was written.");
    return undefined;
  }
}
