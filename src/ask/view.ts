import { messagesSent, spent, totalUsage } from "../conversation/budget.ts";
import { describeSetback, type Line } from "../report/lines.ts";
import { counted, oneLine } from "../text.ts";
import type { Entry, Stop } from "./events.ts";
import { stepImages, stepText } from "./recap.ts";
import type { State, Step } from "./state.ts";

const MOST_CODE_LINES = 40;

const STOPS: Record<Stop, string> = {
  steps: "the steps for this question are used (--steps)",
  iterations: "the cells are used (--iterations)",
  messages: "the messages are used (--messages)",
  spend: "the money is used (--spend)",
  time: "the time is used (--time)",
  interrupted: "it was interrupted",
};

const plain = (text: string): Line[] => (text ? [{ text, tone: "plain" }] : []);

/** What the person is told of an event. The answer is not among it: that goes to stdout. */
export function linesFor(entry: Entry, state: State): Line[] {
  switch (entry.type) {
    case "replied":
      if (entry.reading.kind === "plan") return plain(`Plan:\n${entry.text.trim()}`);
      if (entry.reading.kind === "cut") return plain(`Reply ${state.turns.length} was cut off, so nothing was run.`);
      return entry.reading.kind === "actions" ? plain(entry.reading.note) : [];
    case "setback": {
      const chat = state.turns.at(-1)?.chat ?? "";
      if (state.outages.get(chat)?.repeated) return [];
      const next =
        entry.setback.kind === "limit" ? ` Next try at ${new Date(entry.retryAt).toLocaleTimeString()}.` : "";
      return [{ text: describeSetback(chat, entry.setback) + next, tone: "warning" }];
    }
    case "started": {
      const { action } = state.steps[entry.step - 1] as Step;
      const lines = action.kind === "cell" ? action.code.split("\n") : [`${action.name} ${oneLine(action.input, 200)}`];
      const shown = lines.length > MOST_CODE_LINES ? [...lines.slice(0, MOST_CODE_LINES), "…"] : lines;
      return plain(`Step ${entry.step}:\n${shown.map((line) => `    ${line}`).join("\n")}`);
    }
    case "ended":
      return endLines(state.steps[entry.step - 1] as Step);
    case "stopped":
      return [{ text: `There is no answer yet: ${STOPS[entry.stop]}.`, tone: "warning" }];
    default:
      return [];
  }
}

function endLines(step: Step): Line[] {
  const { status, outputs = [], saved = [], lost } = step.result ?? {};
  const error = outputs.find((shown) => shown.kind === "error");
  const cause = error ? `${error.name}: ${error.value}` : status === "ok" ? "" : stepText(outputs);
  const files = [...saved, ...stepImages(step)].join(", ");
  const facts = [
    status === "ok" ? "done" : status,
    oneLine(cause, 200),
    oneLine(files, 200),
    lost && "the kernel restarts",
  ];
  return [{ text: `Step ${step.id}: ${facts.filter(Boolean).join("; ")}`, tone: status === "ok" ? "good" : "bad" }];
}

export function used(state: State): string {
  const usage = totalUsage(state.turns);
  const tokens = usage ? usage.input + usage.output : 0;
  const usd = spent(state);
  const counts = [counted(state.iterations, "cell"), counted(messagesSent(state), "message")];
  return [...counts, tokens > 0 && counted(tokens, "token"), usd > 0 && `$${usd.toFixed(2)}`]
    .filter(Boolean)
    .join(", ");
}
