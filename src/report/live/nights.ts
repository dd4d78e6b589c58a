import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { journalFile } from "../../journal/read.ts";
import type { RunState } from "../../journal/state.ts";
import { figure } from "../../text.ts";
import { shortPath } from "../lines.ts";
import { buildSummary } from "../summary.ts";
import type { Listed } from "./api.ts";
import { isGoing, runStatus } from "./follow.ts";

type Summary = ReturnType<typeof buildSummary>;

/** Gives a run's line in the list of nights. That of a run at rest is kept until its journal changes. */
export function lister(currentState: (folder: string) => RunState): (folder: string) => Listed {
  const kept = new Map<string, Listed>();

  function read(folder: string, changed: number): Pick<Listed, "status" | "result" | "attempts"> {
    try {
      const summary = finalSummary(folder, changed);
      if (summary) return { status: "Finished", ...inBrief(summary) };
      const state = currentState(folder);
      return { status: runStatus(folder, state), ...inBrief(buildSummary(state)) };
    } catch {
      return { status: "Unreadable", result: "", attempts: 0 };
    }
  }

  return (folder) => {
    const changed = statSync(journalFile(folder)).mtimeMs;
    const earlier = kept.get(folder);
    if (earlier?.changed === changed) return earlier;
    const listed = { run: shortPath(folder), changed, ...read(folder, changed) };
    if (listed.status === "Unreadable" || !isGoing(listed.status)) kept.set(folder, listed);
    return listed;
  };
}

/** summary.json is far shorter than the journal, and as good where nothing has happened since it was written. */
function finalSummary(folder: string, changed: number): Summary | undefined {
  const file = join(folder, "summary.json");
  if ((statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0) < changed) return undefined;
  const summary: Summary = JSON.parse(readFileSync(file, "utf8"));
  return summary.finished ? summary : undefined;
}

function inBrief({ metric, verified, best, sealed, attempts }: Summary): Pick<Listed, "result" | "attempts"> {
  const score = (sealed ?? best)?.score;
  const how = sealed ? "sealed" : verified ? "cross-validated" : "self-reported";
  return { result: score === undefined ? "no score" : `${metric} ${figure(score)} ${how}`, attempts: attempts.length };
}
