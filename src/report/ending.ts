// The terminal's last lines.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { RunState } from "../journal/state.ts";
import { shortPath } from "../paths.ts";
import { counted, oneLine } from "../text.ts";
import { type Line, result, type Tone } from "./lines.ts";
import { againstBaseline, againstGuess, chatAdded, featuresAdded, verdict, whyEnded } from "./shared/answers.ts";
import { nextSteps } from "./shared/next-steps.ts";
import { nightTroubles, otherWarnings } from "./shared/troubles.ts";

const MOST_TROUBLES = 10;

const told = (text: string | false | undefined, tone: Tone = "plain"): Line[] => (text ? [{ text, tone }] : []);

/** How the night went. A notification says the same. */
export function outcomeLines(state: RunState): Line[] {
  const [chat, features] = [chatAdded(state), featuresAdded(state)];
  const [opening, troubles] = [verdict(state), nightTroubles(state)];
  const [hidden, warnings] = [troubles.length - MOST_TROUBLES, otherWarnings(state).length];
  return [
    opening,
    ...result(state).flatMap((text) => told(!opening.text.includes(text) && text)),
    ...told(againstGuess(state)?.text),
    ...told(againstBaseline(state)),
    ...told(chat && `From the chat: ${chat}`),
    ...told(features && `Shared features: ${features}`),
    ...told(state.stop === "stalled" && whyEnded(state)),
    ...told(troubles.length > 0 && "What went wrong:", "warning"),
    ...troubles.slice(0, MOST_TROUBLES).flatMap(({ text, serious }) => told(`  ${text}`, serious ? "bad" : "warning")),
    ...told(hidden > 0 && `  And ${hidden} more, in report.html.`, "warning"),
    ...told(warnings > 0 && `${counted(warnings, "warning")}: see report.html.`, "warning"),
    ...state.questions.slice(-3).flatMap(({ text }) => told(`The chat asked: ${oneLine(text, 400)}`, "warning")),
  ];
}

/** Where the results are, and what to do with them. A run that has not finished is told that by its fault. */
export function handoverLines(folder: string, state: RunState): string[] {
  const written = ["report.html", "notebook.ipynb", "summary.json"].filter((name) => existsSync(join(folder, name)));
  return [
    `Results: ${shortPath(folder)} (${[...written, ...(state.delivery?.files ?? [])].join(", ")})`,
    ...(state.delivery ? nextSteps(folder, state) : []).flatMap(({ text, command }) => [text, `  ${command}`]),
  ];
}
