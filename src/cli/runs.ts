import { basename } from "node:path";
import stringWidth from "string-width";
import { allRuns } from "../app/folders.ts";
import { journalKind } from "../journal/read.ts";
import { elapsed, messagesSent, type RunState, spent } from "../journal/state.ts";
import { shortPath } from "../paths.ts";
import { duration, STOPS } from "../report/lines.ts";
import { follower, isGoing, runStatus } from "../report/live/runs.ts";
import { nightTroubles } from "../report/shared/troubles.ts";
import { counted, figure, oneLine, printable } from "../text.ts";

const HEAD = ["Run", "Data", "Metric", "Sealed score", "Cost", "End"];

export function runs(): number {
  const currentState = follower();
  const rows = allRuns()
    .filter((folder) => journalKind(folder) !== "ask")
    .map((folder) => {
      try {
        return [basename(folder), ...cells(folder, currentState(folder))];
      } catch {
        return [basename(folder), "-", "-", "-", "-", `Unreadable: \`nightfit resume ${shortPath(folder)}\` says why`];
      }
    });
  const lines = rows.length > 0 ? aligned([HEAD, ...rows]) : ["runs/ holds no run. Start one with `nightfit run`."];
  process.stdout.write(`${lines.join("\n")}\n`);
  return 0;
}

function cells(folder: string, state: RunState): string[] {
  const usd = spent(state);
  const messages = messagesSent(state);
  const cost = [
    duration(elapsed(state)),
    messages > 0 ? counted(messages, "message") : [],
    usd > 0 ? `$${usd.toFixed(2)}` : [],
  ];
  return [
    dataInWords(state),
    state.task.metricOpen ? "-" : state.task.metric,
    scoreInWords(state),
    cost.flat().join(", "),
    endInWords(folder, state),
  ];
}

function dataInWords({ task }: RunState): string {
  if (task.mode === "script") return oneLine(task.goal, 40);
  const more = task.targets ? ` +${task.targets.length - 1}` : "";
  return `${basename(task.contest?.folder ?? task.data)} → ${oneLine(task.target, 24)}${more}`;
}

/** Any other score says what it is. */
function scoreInWords({ task, delivery, best }: RunState): string {
  if (delivery?.sealed) {
    const { score, low, high, reused } = delivery.sealed;
    return `${figure(score)} (${figure(low)} to ${figure(high)})${reused ? " reused" : ""}`;
  }
  return best
    ? `none; ${figure(best.outcome.score)} ${task.mode === "script" ? "self-reported" : "in validation"}`
    : "none";
}

function endInWords(folder: string, state: RunState): string {
  const status = runStatus(folder, state);
  const serious = nightTroubles(state).filter((trouble) => trouble.serious || (trouble.ongoing && isGoing(status)));
  const how =
    status === "Stopped"
      ? "Killed before its finish"
      : state.delivery && state.stop
        ? `${status}: ${STOPS[state.stop]}`
        : status;
  return [how, ...new Set(serious.map(({ label }) => label))].join(". ");
}

function aligned(rows: string[][]): string[] {
  const plain = rows.map((row) => row.map((cell) => printable(cell).replace(/\s/g, " ")));
  const widths = HEAD.map((_, column) => Math.max(...plain.map((row) => stringWidth(row[column]))));
  return plain.map((row) =>
    row
      .map((cell, column) => cell + " ".repeat(widths[column] - stringWidth(cell)))
      .join("  ")
      .trimEnd(),
  );
}
