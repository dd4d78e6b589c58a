import type { Dropped, Entry } from "../journal/events.ts";
import type { RunState } from "../journal/state.ts";
import { lookFiles } from "../run-folder.ts";
import { counted, oneLine, printable } from "../text.ts";
import { duration, type Line } from "./lines.ts";

/** The rest of a look's output is in its folder. */
const MOST_LINES = 12;

const LEFT_OUT: Record<Dropped["why"], string> = {
  repeat: "repeats an attempt",
  twice: "is in the reply twice",
  cut: "was cut off",
  fragment: "is only part of a script",
  over: "is one too many",
  loose: "is no whole script",
  early: "comes before the baseline",
};

/** What the person is told of a reply's question and of what was left out of it, and of a look. */
export function replyLines(entry: Entry, state: RunState): Line[] {
  const plain = (text: string): Line => ({ text, tone: "plain" });
  if (entry.type === "looked") {
    const { ok, output, seconds } = entry.sight;
    const lines = printable(output).trimEnd().split("\n");
    const more = `… ${counted(lines.length - MOST_LINES, "more line")} in ${lookFiles("", entry.look).output}`;
    const shown = [...lines.slice(0, MOST_LINES), ...(lines.length > MOST_LINES ? [more] : [])];
    const idea = oneLine(state.looks[entry.look - 1].idea, 80);
    return [
      {
        text: `Look ${entry.look} ${ok ? "took" : "failed after"} ${duration(1000 * seconds)}  ${idea}`,
        tone: ok ? "plain" : "bad",
      },
      ...shown.map((line) => plain(`  | ${line}`)),
    ];
  }
  if (entry.type !== "replied") return [];
  const dropped = entry.reading.kind === "ideas" ? entry.reading.dropped : [];
  const lines = dropped.map(({ idea, why }) =>
    plain(`Reply ${entry.turn}: "${oneLine(idea, 60)}" ${LEFT_OUT[why]}, and is left out.`),
  );
  if (!entry.question) return lines;
  const answer = 'The search goes on. To answer: nightfit say "…"';
  return [...lines, { text: `The chat asks: ${entry.question}`, tone: "warning" }, plain(answer)];
}
