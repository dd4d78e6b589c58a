import type { Message, Setback } from "../chat.ts";
import { type Banner, clockTime, readBanner } from "./banners.ts";
import type { Look } from "./inpage/probe.ts";
import type { NetworkWatch } from "./network.ts";

/** A setback, with what the driver can do about it. */
export type PageSetback = Setback & {
  /** A selector has stopped matching, which a repair may mend. */
  stale?: true;
  /** The page asks for a sign-in or a check. */
  wall?: true;
  /** The page did not load at all. */
  unloaded?: true;
};

/** More new letters than this are a reply, not a banner. */
const LONGEST_BANNER = 300;

const letters = (text: string) => text.replace(/\P{L}+/gu, "");

/** Whether words on the page are those of the conversation's own messages. */
function isQuoted(words: string, look: Look, message: Message | null): boolean {
  const history = message?.conversation?.history ?? [];
  // A bare "Error" is in many a prompt, but seldom as all that a line says.
  return [message?.text ?? "", ...history.map(({ prompt }) => prompt), ...look.said].some((prompt) =>
    words.length > 12
      ? letters(prompt).includes(letters(words))
      : prompt.split(/[\n*_`|]/).some((piece) => letters(piece) === letters(words)),
  );
}

/** What the page itself says in a look, leaving out what the conversation's own messages say. */
export function readBanners(look: Look, message: Message | null, which: "all" | "fresh", seen?: Date): Banner[] {
  return look.notes.flatMap(({ words, text, named, fresh }): Banner | [] => {
    if ((which === "fresh" && !fresh) || (!named && isQuoted(words, look, message))) return [];
    const known = readBanner(text, seen);
    if (known || !named || /connection interrupted/i.test(text)) return known ?? [];
    const until = clockTime(text, seen);
    return { text: text.trim().slice(0, 400), ...(until ? { kind: "limit", until } : { kind: "error" }) };
  });
}

export function wallAt(url: string, sent: Setback["sent"]): PageSetback {
  return { kind: "blocked", wall: true, sent, text: `${new URL(url).host} asks you to sign in or to pass a check.` };
}

/** The setback that the page shows, if any. A wall outranks a limit, and that an error. */
export function classifySetback(look: Look, banners: Banner[], sent: Setback["sent"]): PageSetback | null {
  const first = (...kinds: Banner["kind"][]) => banners.find(({ kind }) => kinds.includes(kind));
  if (look.walled || first("challenge", "signedOut")) return wallAt(look.url, sent);
  const banner = first("limit") ?? first("full", "error");
  if (!banner) return null;
  const text = `The page says: ${banner.text}`;
  if (banner.kind === "limit") return { kind: "limit", sent, text, until: banner.until };
  if (banner.kind === "full") return { kind: "lost", sent, text };
  return sent === "no" ? { kind: "down", sent, text } : { kind: "lost", sent, text, outage: true };
}

/** What the page sets apart as an alert or a dialog, in whatever language, as a sentence. Empty where it has none. */
export function alertIn(look: Look, message: Message | null, which: "all" | "fresh"): string {
  const alert = noticesIn(look, message, which).findLast(({ alert }) => alert);
  return alert ? `The page says: ${alert.text}` : "";
}

const noticesIn = (look: Look, message: Message | null, which: "all" | "fresh") =>
  look.notices.filter(({ text, fresh }) => (fresh || which === "all") && !isQuoted(text, look, message));

/** Where a page takes or answers no message, a notice that names a time to come is a limit, whatever its words. */
export function timedLimit(look: Look, message: Message | null, which: "all" | "fresh", sent: Setback["sent"]) {
  for (const { text } of noticesIn(look, message, which)) {
    const until = clockTime(text, which === "fresh" ? new Date(look.begunAt) : undefined);
    if (until) return { kind: "limit", sent, until, text: `The page says: ${text}` } satisfies Setback;
  }
  return null;
}

/** What has befallen a message since it was handed to the page: by the page's words, else by its structure. */
export function turnSetback(
  look: Look,
  message: Message,
  network: NetworkWatch | undefined,
  sent: Setback["sent"],
): PageSetback | null {
  const shown = classifySetback(look, readBanners(look, message, "fresh"), sent);
  if (look.hasCode || look.extraText.code) return shown;
  const timed = look.extraText.letters < LONGEST_BANNER ? timedLimit(look, message, "fresh", sent) : null;
  const refusal = network?.refusal();
  if (!refusal) return shown ?? timed;
  if (refusal.status !== 429) return shown?.kind === "limit" ? { ...shown, sent: "no" } : wallAt(look.url, "no");
  const limit = shown?.kind === "limit" ? shown : timed;
  const text = limit?.text ?? (alertIn(look, message, "fresh") || 'The page was answered "Too many requests".');
  return { kind: "limit", sent: "no", text, until: refusal.until ?? limit?.until ?? null };
}
