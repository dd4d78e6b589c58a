import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import Handlebars from "handlebars";
import { z } from "zod";
import { errorMessage, Unreachable, UserFault } from "../../faults.ts";
import { replaceFile } from "../../files.ts";
import { shipped, stored } from "../../paths.ts";
import { jsonIn, oneLine, printable } from "../../text.ts";
import type { Answer, Chat, Message, Reply, Sending, Setback } from "../chat.ts";
import { Call } from "./call.ts";
import { claudeCode } from "./claude-code.ts";
import { codex } from "./codex.ts";
import type { CommandChatConfig } from "./config.ts";
import type { Outcome } from "./program.ts";

/** Neither command prints anything while its model thinks. */
const STALL_SECONDS = 1800;
const NOTES_EXPIRE_MS = 30 * 86_400_000;
const HOUR = 3_600_000;

const SIGNED_OUT = /authenticate|unauthorized|not logged in|(sign|log) ?in again|\/login|(refresh|access) token/i;
const NEEDS_PERSON = /credit|spend(ing)?[ _](limit|cap)|billing|quota|upgrade to|unknown option|unexpected argument/i;
const REFUSED = /too long|context[ _](length|window)|invalid prompt|flagged/i;

/** What the command's own copy of a conversation holds. `exchanges` is null while a message is in it unanswered. */
const sessionNote = z.object({
  exchanges: z.number().nullable(),
  totals: z.object({ input: z.number(), cached: z.number(), output: z.number() }),
});

/** A chat through a maker's own command, under the user's sign-in. */
export function createCommandChat(
  name: string,
  config: CommandChatConfig,
  { needsPrice }: { needsPrice: boolean },
): Chat {
  const home = stored("commands", config.kind);
  const notes = stored("commands", "messages");
  const driver = (config.kind === "codex" ? codex : claudeCode)(config, home);
  const seconds = config.stallSeconds ?? STALL_SECONDS;
  /** The last answered call, kept until its answer is surely in the journal. */
  let answered: Call | undefined;
  let paidUntil = 0;

  const noteFile = (session: string): string => join(notes, `${encodeURIComponent(session)}.json`);
  const readNote = (session: string) =>
    sessionNote.safeParse(existsSync(noteFile(session)) && jsonIn(readFileSync(noteFile(session), "utf8"))).data;
  const writeNote = (session: string, note: z.infer<typeof sessionNote>) =>
    replaceFile(noteFile(session), JSON.stringify(note));

  function prepare(signal: AbortSignal) {
    for (const folder of [home, notes]) mkdirSync(folder, { recursive: true, mode: 0o700 });
    return driver.prepare(signal);
  }

  async function check(signal: AbortSignal): Promise<string[]> {
    if (needsPrice && config.extraUsage && config.kind === "codex") {
      throw new UserFault(
        `--spend cannot count Codex's credits. Remove \`extraUsage\` from chat "${name}", or --spend.`,
      );
    }
    const { signIn } = await prepare(signal);
    for (const file of readdirSync(notes).map((entry) => join(notes, entry))) {
      const changed = statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
      if (Date.now() - changed > NOTES_EXPIRE_MS) rmSync(file, { recursive: true, force: true });
    }
    return [signIn];
  }

  /**
   * A command keeps a message that failed, and its copy may be gone or have gone on in a copy of the run. So it is
   * resumed only where it holds just the journal's history. Otherwise a new one is told that history.
   */
  function continuing({ text, conversation }: Message): { session?: string; prompt: string } {
    if (!conversation?.history.length) return { prompt: text };
    const { handle, history } = conversation;
    const note = handle ? readNote(handle) : undefined;
    if (handle && note?.exchanges === history.length) {
      writeNote(handle, { ...note, exchanges: null });
      return { session: handle, prompt: text };
    }
    const replay = Handlebars.compile(readFileSync(shipped("prompts/replay.md"), "utf8"), { noEscape: true });
    return { prompt: replay({ history, text }) };
  }

  async function send(message: Message, sending: Sending): Promise<Answer> {
    const { signal } = sending;
    const usedUp = `Chat "${name}" has used up its plan, and waits for the reset. \`extraUsage: true\` would pay to go on.`;
    if (paidUntil > Date.now()) return { kind: "limit", until: paidUntil, sent: "no", text: usedUp };
    try {
      answered?.remove();
      const { program } = await prepare(signal);
      const exhausted = await driver.exhausted?.(program, signal);
      if (exhausted && !config.extraUsage) return { kind: "limit", ...exhausted, sent: "no", text: usedUp };
      signal.throwIfAborted();
      const call = new Call(notes, message);
      const { session, prompt } = continuing(message);
      await call.run(program, driver.args(session), prompt, seconds, signal);
      answered = call;
      const { events, complaint } = call;
      const read = driver.read(events);
      if (events.length > 0 && !read) {
        return {
          kind: "lost",
          sent: "unknown",
          text: `Chat "${name}" gave no reply that could be read. ${oneLine(printable(complaint), 300)}`,
        };
      }
      const outcome = read ?? { error: complaint || "it ended without a word" };
      if ("error" in outcome) return setback(outcome, message);
      const onCredits = exhausted && { paidUntil: exhausted.until, usage: { ...outcome.usage, usd: null } };
      return reply({ ...outcome, ...onCredits }, message, sending);
    } catch (error) {
      signal.throwIfAborted();
      const kind = error instanceof UserFault && !(error instanceof Unreachable) ? "blocked" : "down";
      return { kind, sent: "no", text: `Chat "${name}": ${errorMessage(error)}` };
    }
  }

  async function recover(message: Message, sending: Sending): Promise<Answer> {
    const call = new Call(notes, message);
    await call.outlast(() => driver.read(call.events) !== undefined, seconds, sending.signal);
    const outcome = driver.read(call.events);
    answered = call;
    if (!outcome) return { kind: "lost", sent: "unknown", text: `Chat "${name}" was stopped before it had answered.` };
    return "error" in outcome ? setback(outcome, message) : reply(outcome, message, sending);
  }

  function reply(
    outcome: Extract<Outcome, { session: string }>,
    { conversation }: Message,
    { onHandle }: Sending,
  ): Reply {
    const { session, usage: reported, paidUntil: until, ...said } = outcome;
    const before = driver.cumulative ? readNote(session)?.totals : undefined;
    const usage = { ...reported };
    for (const key of ["input", "cached", "output"] as const)
      usage[key] = Math.max(0, usage[key] - (before?.[key] ?? 0));
    writeNote(session, { exchanges: (conversation?.history.length ?? 0) + 1, totals: reported });
    onHandle(session);
    if (until === undefined) return { kind: "reply", ...said, usage };
    if (!config.extraUsage) paidUntil = until ?? Date.now() + 5 * HOUR;
    const next = config.extraUsage ? "It goes on at that price." : "No more is sent until the reset.";
    return {
      kind: "reply",
      ...said,
      usage,
      notice: `Chat "${name}" is past its plan's limit, and a reply was billed as extra usage. ${next}`,
    };
  }

  /** Each is `sent: "no"`: whatever came of the message, the next try starts from the journal's history. */
  function setback({ error, status, limit }: Extract<Outcome, { error: string }>, { conversation }: Message): Setback {
    const says = (what: string, fix?: string) =>
      ({
        sent: "no",
        text: `Chat "${name}" ${what}: ${oneLine(printable(error), 300)}${fix ? `\n${fix}` : ""}`,
      }) as const;
    if (limit) return { kind: "limit", ...limit, ...says("is at its plan's limit") };
    if (status === 401 || status === 403 || SIGNED_OUT.test(error)) {
      return { kind: "blocked", badKey: true, ...says("was refused", driver.signInAdvice) };
    }
    const refused = status === 400 || status === 413 || REFUSED.test(error);
    if (refused && conversation?.history.length) return { kind: "lost", ...says("refused this conversation") };
    if (refused || status === 402 || status === 404 || NEEDS_PERSON.test(error)) {
      return {
        kind: "blocked",
        ...says("refused the request", "Check the plan, the model and the command's version."),
      };
    }
    return status === 429
      ? { kind: "limit", until: null, ...says("asks to wait") }
      : { kind: "down", ...says("is unavailable") };
  }

  return { name, takesTools: false, takesImages: false, check, send, recover, close: async () => answered?.remove() };
}
