import type { Message, Setback } from "../chat.ts";
import { type Banner, readBanner } from "./banners.ts";
import type { Look } from "./inpage/probe.ts";

const letters = (text: string) => text.replace(/\P{L}+/gu, "");

/** What the page itself says in a look, leaving out what the conversation's own messages say. */
export function bannersOf(look: Look, message: Message | null, which: "all" | "fresh", seen?: Date): Banner[] {
  const history = message?.conversation?.history ?? [];
  const said = [message?.text ?? "", ...history.map(({ prompt }) => prompt), ...look.said];
  return look.notes.flatMap(({ words, text, named, fresh }) => {
    if (which === "fresh" && !fresh) return [];
    // A bare "Error" is in many a prompt, but seldom as all that a line says.
    const quoted = (prompt: string) =>
      words.length > 12
        ? letters(prompt).includes(letters(words))
        : prompt.split(/[\n*_`|]/).some((piece) => letters(piece) === letters(words));
    if (!named && said.some(quoted)) return [];
    const waiting = /connection interrupted/i.test(text);
    return readBanner(text, seen) ?? (named && !waiting ? { kind: "error", text: text.trim().slice(0, 400) } : []);
  });
}

/** The setback that the page shows, if any. A wall outranks a limit, and that an error. */
export function setbackOf(look: Look, banners: Banner[], sent: Setback["sent"]): Setback | null {
  const first = (...kinds: Banner["kind"][]) => banners.find(({ kind }) => kinds.includes(kind));
  if (look.walled || first("challenge", "signedOut")) {
    return { kind: "blocked", sent, text: `${new URL(look.url).host} asks you to sign in or to pass a check.` };
  }
  const banner = first("limit") ?? first("full", "error");
  if (!banner) return null;
  const text = `The page says: ${banner.text}`;
  if (banner.kind === "limit") return { kind: "limit", sent, text, until: banner.until };
  return { kind: banner.kind === "error" && sent === "no" ? "down" : "lost", sent, text };
}
