import { existsSync, readdirSync, statSync } from "node:fs";
import { extname, join, relative } from "node:path";
import { structuredPatch } from "diff";
import prettyBytes from "pretty-bytes";
import { readFrom } from "../../files.ts";
import type { Comparison } from "../../journal/events.ts";
import { type Attempt, isScored, type RunState, usageFor } from "../../journal/state.ts";
import { margin } from "../../problem/comparison.ts";
import { attemptFiles } from "../../run-folder.ts";
import { counted, figure, printable } from "../../text.ts";
import { duration, whyUnscored } from "../lines.ts";
import { dollars } from "../shared/costs.ts";
import { attemptRow, signed } from "../shared/describe.ts";
import type { AttemptView, Line } from "./api.ts";
import { isGoing, runStatus } from "./runs.ts";

const OUTPUT_TAIL = 2 ** 16;
const MOST_EDITS = 2000;

export const PICTURES: Partial<Record<string, string>> = {
  ".png": "image/png",
  ".jpg": "image/jpeg",
  ".jpeg": "image/jpeg",
  ".svg": "image/svg+xml",
};

export function attemptView(folder: string, state: RunState, attempt: Attempt): AttemptView {
  const { move, outcome, script } = attempt;
  const parent = "parent" in move ? state.attempts[move.parent - 1] : undefined;
  const validation = isScored(attempt) ? attempt.outcome.validation : undefined;
  const others = [validation?.versusParent, validation?.versusBest].flatMap((other) => other ?? []);
  const reply = state.turns[(attempt.turn ?? 0) - 1]?.reply?.text;
  // A tuned attempt's params are known only once it has ended.
  const params = formatParams(attempt)
    ? changes(parent ? formatParams(parent) : formatParams(attempt), formatParams(attempt), 99)
    : [];
  return {
    ...attemptRow(attempt, isGoing(runStatus(folder, state))),
    facts: attemptFacts(state, attempt),
    reason: outcome && outcome.status !== "scored" ? printable(whyUnscored(outcome)) : undefined,
    comparisons: others.slice(0, others[0]?.attempt === others[1]?.attempt ? 1 : 2).map(describeComparison),
    params: params.length > 0 ? params : marked("same", formatParams(attempt)),
    changes: parent && changes(printable(parent.script), printable(script), 3),
    script: printable(script),
    reply: reply && printable(reply),
    ...readOutputTail(folder, attempt),
    charts: chartFiles(folder, attempt.id),
  };
}

/** The pictures in an attempt's folder, by their paths in it. Nothing else of a script's is served, nor any link. */
export function chartFiles(folder: string, id: number): string[] {
  const own = attemptFiles(folder, id).folder;
  const walk = (path: string): string[] =>
    readdirSync(path, { withFileTypes: true }).flatMap((entry) => {
      if (entry.isDirectory()) return walk(join(path, entry.name));
      return entry.isFile() && PICTURES[extname(entry.name).toLowerCase()] ? relative(own, join(path, entry.name)) : [];
    });
  return existsSync(own) ? walk(own).sort() : [];
}

function describeComparison(comparison: Comparison): AttemptView["comparisons"][number] {
  const { attempt, difference, verdict } = comparison;
  const words = { gain: "Better than", tie: "A tie with", loss: "Worse than" }[verdict];
  return { verdict, text: `${words} #${attempt}: ${signed(difference)} ±${figure(margin(comparison))}` };
}

function attemptFacts(state: RunState, attempt: Attempt): string[] {
  const { move, outcome, place, install = [] } = attempt;
  const usage = usageFor(state, attempt);
  const facts = [
    "parent" in move && `from #${move.parent}${"other" in move ? ` and #${move.other}` : ""}`,
    outcome?.seconds ? `${duration(1000 * outcome.seconds)} on ${place.host}` : `on ${place.host}`,
    outcome?.peakMemory && `${prettyBytes(outcome.peakMemory)} of memory`,
    outcome?.gpu && `GPU ${Math.round(100 * outcome.gpu.busy)}% busy with ${prettyBytes(outcome.gpu.memory)}`,
    usage && counted(usage.input + usage.output, "token"),
    usage?.usd && dollars(usage.usd),
    install.length > 0 && `needs ${install.join(", ")}`,
  ];
  return facts.filter((fact) => typeof fact === "string");
}

function formatParams({ params, outcome }: Attempt): string {
  const lines = Object.entries({ ...params, ...outcome?.params }).map(
    ([key, value]) => `${key} = ${JSON.stringify(value)}\n`,
  );
  return printable(lines.sort().join(""));
}

function marked(kind: Line["kind"], text: string): Line[] {
  return (text.match(/.*\n|.+/g) ?? []).map((line) => ({ kind, text: line.trimEnd() }));
}

function changes(before: string, after: string, context: number): Line[] {
  const patch = structuredPatch("", "", before, after, "", "", { context, maxEditLength: MOST_EDITS });
  if (!patch) return [...marked("removed", before), ...marked("added", after)];
  return patch.hunks.flatMap(({ newStart, lines }): Line[] => [
    ...(newStart > 1 ? [{ kind: "gap", text: `line ${newStart}` } as const] : []),
    ...lines
      .filter((line) => !line.startsWith("\\"))
      .map(
        (line): Line => ({
          kind: line[0] === "+" ? "added" : line[0] === "-" ? "removed" : "same",
          text: line.slice(1),
        }),
      ),
  ]);
}

function readOutputTail(folder: string, { id, outcome }: Attempt): Pick<AttemptView, "output" | "cut"> {
  const file = attemptFiles(folder, id).output;
  const size = statSync(file, { throwIfNoEntry: false })?.size ?? 0;
  // A failed install leaves its words only in the journal.
  if (size === 0) return { output: printable(outcome?.output ?? ""), cut: false };
  const cut = size > OUTPUT_TAIL;
  const text = printable(readFrom(file, Math.max(0, size - OUTPUT_TAIL)).toString());
  return { output: cut ? text.replace(/^.*\n(?=.)/, "") : text, cut };
}
