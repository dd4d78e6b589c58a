import { casual } from "chrono-node";

export type Banner = { text: string } & (
  | { kind: "limit" | "paid"; until: number | null }
  | { kind: "weaker" | "challenge" | "signedOut" | "full" | "cut" | "error" }
);

/** The first that matches wins: extra usage, a switch of model and a full conversation all speak of limits too. */
const WORDINGS: [Banner["kind"], RegExp][] = [
  ["challenge", /verify(ing)? (that )?you are (a )?human|are you a robot|not a robot|checking your browser/i],
  ["signedOut", /session (has )?expired|(been|are) (signed|logged) out|(sign|log) in to continue|enter api key/i],
  [
    "paid",
    /(now|you're|you are) using (your )?(extra usage|usage credits)|continuing with (extra usage|usage credits)/i,
  ],
  ["weaker", /will use (an)?other models?|switched to (an? )?\S+( \S+)? model/i],
  ["cut", /max(imum)? length for a message/i],
  ["full", /(max(imum)? length|length limit) for this (conversation|chat)|(conversation|chat) is too long/i],
  [
    "full",
    /exceeds? the (available )?context|context (length|size|window) (\w+ ){0,2}exceeded|maximum context length/i,
  ],
  [
    "limit",
    /\byou('ve| have)? (hit|reached|exceeded) .{0,50}\b(limit|cap|quota)\b|out of ((free )?messages|extra usage|usage credits)/i,
  ],
  ["limit", /too many requests|\b(limit|quota) (\w+ ){0,2}(reached|exceeded)|limits? (will )?resets?|rate.limited/i],
  ["error", /something went wrong|timed out|failed to (fetch|send|generate)|overloaded/i],
  ["error", /\bError\b|([Nn]etwork|[Ss]erver|[Cc]onnection) error|error (has )?occurred/],
];

/** Words that are worth a closer look, as the page's scan takes them. */
export const BANNER_WORDS = WORDINGS.map(([, wording]) => wording.source).join("|");

/** What a piece of the page's own text means, if anything. `seen` is when the page showed it. */
export function readBanner(shown: string, seen = new Date()): Banner | null {
  const text = shown.replace(/[‘’]/g, "'").replace(/\s+/g, " ").trim().slice(0, 400);
  const kind = WORDINGS.find(([, wording]) => wording.test(text))?.[0];
  if (!kind) return null;
  return kind === "limit" || kind === "paid" ? { kind, text, until: resetTime(text, seen) } : { kind, text };
}

const MINUTE = 60_000;
const DAY = 24 * 60 * MINUTE;
/** A banner may outlast its time by a little, and that must not read as tomorrow. */
const LATELY = 15 * MINUTE;

/** A time of day as most languages write it: 17:30, 5:30, 17 h 30, 17時30分, 17.30 Uhr, klo 17.30. */
export const CLOCK =
  /(?<![\d:.])([01]?\d|2[0-3])(?::| ?[h時时点시] ?|\.(?=\d\d Uhr)|(?<=(?:klo?\.?|pukul) \d\d?)\.)([0-5]\d)(?![\d:])/;

/**
 * When a clock next shows the time in a text of any language. Without the word for "PM", 5:30 may be either of two,
 * and the earlier is taken, since a try that comes early is only refused. Null for a time stamp of `since` or later.
 */
export function clockTime(text: string, since = new Date(), now = new Date()): number | null {
  const [, hours, minutes] = (CLOCK.exec(text) ?? []).map(Number);
  if (hours === undefined) return null;
  const choices = hours >= 1 && hours <= 12 ? [hours % 12, (hours % 12) + 12] : [hours];
  const time = [-1, 0, 1]
    .flatMap((days) => choices.map((hour) => new Date(now).setHours(24 * days + hour, minutes, 0, 0)))
    .find((time) => time > since.getTime() - LATELY);
  return time !== undefined && time > now.getTime() ? time : null;
}

/** Banners name no time zone or year: the browser's are this computer's. */
function resetTime(text: string, seen: Date): number | null {
  // Without a word that introduces it, "40 messages per 3 hours" or "upgrade now" would pass for a time.
  const tail = /\b(until|resets?|again|back|available|wait|retry)\b(.*)/i.exec(text)?.[2];
  if (!tail || /^\W*(for |in )?a few/i.test(tail)) return null;
  const lately = new Date(seen.getTime() - LATELY);
  const wording = tail.replace(/^ (for |after )?(?=\d+ ?(sec|min|hour))/i, " in ").replace(/\b(right )?now\b/gi, "");
  const [found] = casual.parse(wording, seen, { forwardDate: true });
  if (!found) return null;
  const [earlier] = casual.parse(wording, lately, { forwardDate: true });
  const time = found.date().getTime();
  if (earlier && time - earlier.date().getTime() > DAY / 2) return null;
  return time > seen.getTime() && time - seen.getTime() < 32 * DAY ? time : null;
}
