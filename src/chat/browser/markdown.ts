import TurndownService from "turndown";
import { fenced } from "../../markdown.ts";
import type { Block, Rendered } from "./inpage/reading.ts";

const FENCE = /^[ \t>]*(?:[-*] |\d+\. )?(?:```|~~~)/m;
const BLOCK = "\uE000";

/** What is left of a text however a page treats its spaces and marks. */
const gist = (text: string) => text.replace(/[^\p{L}\p{N}]+/gu, "");

/** Enough of a block to know it by. An editor leaves gaps between the lines that it shows, so there it is one line. */
function sample({ code, partial }: Block): string {
  const lines = code.split("\n").map(gist);
  return partial ? lines.reduce((a, b) => (b.length > a.length ? b : a)) : lines.slice(0, 8).join("");
}

/** The reply's own Markdown, if it is among the texts that its copy buttons gave. */
export function copiedMessage({ html, blocks, source }: Rendered, copies: string[]): string | null {
  if (source !== null) return source;
  const unique = [...new Set(copies)];
  if (blocks.length === 0) {
    const shown = gist(prose(html));
    // Code that a page has folded away is in the copy alone.
    const matching = unique.filter((copy) => FENCE.test(copy) || shown.includes(gist(copy).slice(0, 20)));
    return matching.join("\n\n") || null;
  }
  const fences = (copy: string, block: Block) => {
    const start = copy.search(FENCE);
    return start >= 0 && gist(copy.slice(start)).includes(sample(block));
  };
  const whole = unique.findLast((copy) => blocks.every((block) => fences(copy, block)));
  if (whole) return whole;
  // A turn of several messages has a button for each.
  const parts = unique.filter((copy) => blocks.some((block) => fences(copy, block)));
  return blocks.every((block) => parts.some((copy) => fences(copy, block))) ? parts.join("\n\n") : null;
}

/** Markdown from the rendered reply, with each block's code as its copy button gave it. */
export function rebuilt({ html, blocks, closed }: Rendered, copies: string[]): { text: string; partial: boolean } {
  const unused = [...copies];
  const [first, ...rest] = prose(html).split(BLOCK);
  const parts = [first.trim()];
  let partial = false;
  for (const [index, block] of blocks.entries()) {
    const fits = (copy: string) =>
      block.partial ? gist(copy).includes(sample(block)) : gist(copy) === gist(block.code);
    const found = unused.findIndex(fits);
    const fence = fenced(found < 0 ? block.code : unused.splice(found, 1)[0], block.language);
    // Rendered, a block that was cut off looks like any other.
    const gaps = block.partial && found < 0;
    const open = gaps || (index === blocks.length - 1 && !closed);
    parts.push(...(open ? [fence.replace(/`+$/, "")] : [fence, rest[index]?.trim()]));
    partial ||= gaps;
    if (open) break;
  }
  return { text: parts.filter(Boolean).join("\n\n"), partial };
}

function prose(html: string): string {
  const turndown = new TurndownService({ headingStyle: "atx", bulletListMarker: "-" });
  // Backslashes would spoil package names, and nothing renders this text as a page.
  turndown.escape = (text) => text;
  return turndown.turndown(html.replaceAll(BLOCK, "").replaceAll("<pre></pre>", `<p>${BLOCK}</p>`));
}
