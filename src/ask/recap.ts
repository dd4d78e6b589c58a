import { fenced } from "../markdown.ts";
import { excerpt } from "../validate/failure.ts";
import type { AskContext } from "./context.ts";
import type { Action, Shown } from "./events.ts";
import type { Item, Step } from "./state.ts";

const RECAP_CHARACTERS = 24_000;
/** The share of a recap that is kept for questions, plans and answers, which outlast the cells between them. */
const WORDS_CHARACTERS = 8000;
const MOST_NAMES = 60;

export function stepImages({ result }: Step): string[] {
  return result?.outputs.flatMap((shown) => (shown.kind === "display" && shown.image) || []) ?? [];
}

export function stepText(outputs: Shown[]): string {
  return outputs.map(({ text }) => text.replace(/\n$/, "")).join("\n");
}

export function stepSource(action: Action): string {
  return action.kind === "cell" ? fenced(action.code, "python") : fenced(`${action.name} ${action.input}`);
}

export function resultInWords({ prompts }: AskContext, { id, result }: Step, length = 6000): string {
  const { status = "skipped", outputs = [], saved = [] } = result ?? {};
  const text = stepText(outputs).trim();
  const half = (from: number, to?: number): string => text.slice(from, to).toWellFormed();
  const shown = text.length <= length ? text : `${half(0, length / 2)}\n[…]\n${half(-length / 2)}`;
  return prompts.render("ask-result", {
    step: id,
    output: shown && fenced(shown),
    saved: saved.slice(0, 20).join(", "),
    failed: status === "error" || status === "refused",
    timeout: status === "timeout",
    interrupted: status === "interrupted",
    skipped: status === "skipped",
  });
}

/** An item as it is told to a conversation that had no part in it. */
export function inWords(context: AskContext, item: Item): string {
  const { render } = context.prompts;
  switch (item.kind) {
    case "question":
      return render("ask-question", { question: item.text });
    case "plan":
      return render("ask-plan", { plan: excerpt(item.text).toWellFormed() });
    case "note":
    case "answer":
      return excerpt(item.text).toWellFormed();
    case "step":
      return `${stepSource(item.action)}\n\n${resultInWords(context, item, item.turn === context.journal.state.steps.at(-1)?.turn ? 6000 : 1000)}`;
    case "lost": {
      const { loss, names } = item;
      const lost = names.slice(0, MOST_NAMES).join(", ");
      return render("ask-lost", {
        died: loss === "died",
        memory: loss === "memory",
        hung: loss === "hung",
        names: lost,
      });
    }
    case "cut":
      return "";
  }
}

/** The latest of these items in bounded space. The last question is always there, and whole. */
export function recap(context: AskContext, items: Item[]): string {
  const question = items.findLast(({ kind }) => kind === "question");
  const room = { words: WORDS_CHARACTERS, work: RECAP_CHARACTERS - WORDS_CHARACTERS };
  const texts: string[] = [];
  let shortened = false;
  for (const item of items.toReversed()) {
    const share = ["question", "plan", "answer"].includes(item.kind) ? "words" : "work";
    if (room[share] <= 0 && item !== question) {
      shortened = true;
      continue;
    }
    const text = inWords(context, item);
    if (item !== question) room[share] -= text.length;
    if (text) texts.unshift(text);
  }
  const names = context.journal.state.kernel.names.slice(0, MOST_NAMES).join(", ");
  return texts.length > 0 ? context.prompts.render("ask-recap", { story: texts.join("\n\n"), shortened, names }) : "";
}
