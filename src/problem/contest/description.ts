import { firstBytes } from "../../data/table/text-file.ts";
import { oneLine, printable } from "../../text.ts";

/** A saved web page is mostly not its text. */
const MOST_BYTES = 2_000_000;
const MOST_CHARACTERS = 40_000;

export async function readDescription(files: string[]): Promise<string> {
  const texts = files.map(async (file) => {
    const text = new TextDecoder().decode(await firstBytes(file, MOST_BYTES));
    if (!/\.html?$/i.test(file)) return text;
    const turndown = new (await import("turndown")).default({ headingStyle: "atx" });
    turndown.escape = (plain) => plain;
    turndown.addRule("pictures", { filter: "img", replacement: () => "" });
    return turndown.remove(["script", "style", "nav"]).turndown(text);
  });
  return printable((await Promise.all(texts)).join("\n\n"))
    .trim()
    .slice(0, MOST_CHARACTERS)
    .toWellFormed();
}

export function sentences(text: string): string[] {
  const plain = text.replace(/\]\([^)\s]*\)|[[*]/g, "");
  return plain.split(/(?<=[.!?])\s+|\n\s*\n|\n(?=\s*[#-])|(?<=^#.{0,200})\n/m).map((one) => oneLine(one, 1000));
}
