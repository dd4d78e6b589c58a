// The parent run's description: what happened in the night and what to do next, in the report's words.
import { readInsights } from "../deliver/insights.ts";
import type { RunState } from "../journal/state.ts";
import { escaped, inlineCode } from "../markdown.ts";
import { shortPath } from "../paths.ts";
import { describeSplit, runSplit } from "../problem/split-choice.ts";
import { result } from "../report/lines.ts";
import { againstBaseline, againstGuess, chatAdded, eachTarget, verdict, whyEnded } from "../report/shared/answers.ts";
import { nextSteps } from "../report/shared/next-steps.ts";
import { nightTroubles, otherWarnings } from "../report/shared/troubles.ts";
import { oneLine } from "../text.ts";
import type { Status } from "./client.ts";
import { clip, metricKey } from "./records.ts";

/** Older servers take no longer tag. */
const MOST_CHARACTERS = 5000;
const MOST_TROUBLES = 5;

const bullets = (texts: (string | false | undefined)[]): string =>
  texts.flatMap((text) => (text ? `- ${escaped(oneLine(text, 400))}` : [])).join("\n");

export function describeNight(folder: string, state: RunState, status: Status): string {
  const where = `The night's folder is ${escaped(folder)}.`;
  if (status === "RUNNING") return `The night is still running. \`nightfit ui\` shows it live. ${where}`;
  const { task, best, delivery } = state;
  const troubles = nightTroubles(state);
  const [hidden, warnings] = [troubles.length - MOST_TROUBLES, otherWarnings(state).length];
  const chat = chatAdded(state);
  // Inline code wraps on a phone, and has no backslashes in the table of runs, which shows Markdown as it is.
  const steps = nextSteps(folder, state).flatMap(({ text, command }) => [text, inlineCode(command)]);
  const failed = best ? undefined : state.attempts.findLast(({ outcome }) => outcome?.status === "failed")?.outcome;
  const cause = failed && "reason" in failed ? ` The last failure: ${inlineCode(oneLine(failed.reason, 400))}` : "";
  const [headline, ...others] = best ? result(state).toReversed() : result(state).slice(0, 1);
  const key = metricKey(state);
  const from = shortPath(folder) === folder ? "" : ` The commands start from ${escaped(process.cwd())}.`;
  const parts = [
    escaped(verdict(state).text) + cause,
    bullets([
      headline,
      delivery?.blend ? eachTarget(readInsights(folder)) : undefined,
      againstGuess(state)?.text,
      ...others,
      delivery?.blend
        ? `Under Metrics, ${key} is the model's validation score, and best_${key} the best single attempt's.`
        : undefined,
      againstBaseline(state),
      task.positive !== undefined && `The positive class is “${task.positive}”.`,
      task.mode === "verified" && describeSplit(runSplit(task)),
      chat && `From the chat: ${chat}`,
      whyEnded(state),
      ...state.questions.slice(-1).map(({ text }) => `The chat asked: ${text}`),
    ]),
    troubles.length > 0 && "**What went wrong**",
    bullets([...troubles.slice(0, MOST_TROUBLES).map(({ text }) => text), hidden > 0 && `And ${hidden} more.`]),
    "**What to do next**",
    ...steps,
    `report.html, under Artifacts, has the rest${warnings > 0 ? ", with the warnings on the data" : ""}. ${where}${from}`,
  ];
  return clip(parts.filter(Boolean).join("\n\n"), MOST_CHARACTERS);
}
