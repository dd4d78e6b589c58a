import { shortPath } from "../paths.ts";
import { Doubt } from "../problem/contest/doubt.ts";
import { printable } from "../text.ts";

/** Asks a person at a terminal what a folder left open, and gives the answer as a flag. Otherwise throws `error`. */
export async function settle(error: unknown, given: Record<string, unknown>): Promise<Record<string, string>> {
  const present = process.stdin.isTTY && process.stdout.isTTY && !given.json;
  if (!present || !(error instanceof Doubt) || error.choices.length === 0) throw error;
  const { select } = await import("@clack/prompts");
  const label = (value: string) => printable(["target", "metric"].includes(error.flag) ? value : shortPath(value));
  const answer = await select({
    message: `${printable(error.question)}\nWhich --${error.flag}?`,
    options: [...error.choices.map((value) => ({ value, label: label(value) })), { value: "", label: "none of these" }],
  });
  if (typeof answer !== "string" || !answer) throw error;
  return { [error.flag]: answer };
}
