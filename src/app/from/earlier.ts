// `--from RUN`: what an earlier run gives a new one.
import { basename } from "node:path";
import { median, sum } from "../../arrays.ts";
import { sharedFeatures } from "../../candidates/feature-trials.ts";
import { carried, carriedCode } from "../../candidates/imports.ts";
import { UserFault } from "../../faults.ts";
import { requirementName } from "../../host/requirements.ts";
import type { Origin, Proposal, Task } from "../../journal/events.ts";
import { readJournal } from "../../journal/read.ts";
import { type Attempt, getAttempt, isScored, type RunState, type Scored } from "../../journal/state.ts";
import { shortPath } from "../../paths.ts";
import { gain } from "../../problem/metrics/catalog.ts";
import { figure, oneLine } from "../../text.ts";
import { readRecord } from "../../validate/records.ts";

/** `time`: the share of what they are allowed that its scripts should need, going by what they took. */
const MOST = { modules: 8, time: 0.6, ideas: 24 };

export interface EarlierRun {
  folder: string;
  state: RunState & { best: Scored };
}

export function readEarlierRun(folder: string): EarlierRun {
  const state = readJournal(folder)?.state;
  if (state?.best) return { folder, state: { ...state, best: state.best } };
  throw new UserFault(
    `--from ${shortPath(folder)} has no attempt with a score, so nothing to start from. Leave --from out.`,
  );
}

/** Its scripts are allowed `seconds` in all. `growth`: the new rows for each earlier one. */
export function runOrigin(
  earlier: EarlierRun,
  task: Task,
  { hasChat, seconds, growth }: { hasChat: boolean; seconds: number; growth: number },
): Origin {
  const { folder, state } = earlier;
  const sawCells = state.from?.sawCells || (state.task.share !== "schema" && state.turns.length > 0);
  const origin = { kind: "run", name: basename(folder), path: folder, id: state.id, sawCells } as const;
  const named = `--from ${shortPath(folder)}`;
  if (hasChat && task.share === "schema" && sawCells) {
    throw new UserFault(
      `${named} has scripts and ideas from a chat that was shown cell values. They may hold some, which --share schema rules out.\n` +
        "Add --chat none, or give --from one of its scripts that you have read.",
    );
  }
  if (task.mode === "script" && state.task.mode === "verified") {
    throw new UserFault(`${named} is a verified run, whose modules print no score. Leave out --mode script.`);
  }
  const ideas = ideasOf(earlier);
  if (task.mode !== state.task.mode) {
    if (hasChat) return { ...origin, ideas, modules: [], adapt: state.best.script };
    throw new UserFault(
      `${named} ran in script mode, and only a chat can make a module of its script. Name one with --chat.`,
    );
  }
  let left = MOST.time * seconds;
  const chosen = bestAttempts(earlier).filter(({ outcome }, rank) => {
    if (rank > 0 && growth * outcome.seconds > left) return false;
    left -= growth * outcome.seconds;
    return true;
  });
  // Each has to earn its place in the shared set again, on the new rows.
  const features = sharedFeatures(state).map(({ idea, attempt, install }) =>
    given(idea, { script: carriedCode(state, getAttempt(state, attempt)), install }),
  );
  const modules = [...chosen.map((attempt) => asModule(earlier, attempt)), ...features];
  const took = chosen.map(({ outcome }) => 1 + outcome.seconds);
  const needs = modules.map((_, rank) => took[rank] ?? median(took));
  return {
    ...origin,
    ideas,
    modules: modules.map((work, rank) => ({ ...work, seconds: (seconds * needs[rank]) / sum(needs) })),
  };
}

/** The best, and then the blend's members by their weight. */
function bestAttempts({ folder, state }: EarlierRun): Scored[] {
  const { task, best, delivery, lastScored = best } = state;
  const members =
    task.mode === "script" ? [] : (delivery?.blend?.members ?? readRecord({ folder }, lastScored.id).blend);
  const blended = members.toSorted((a, b) => b.weight - a.weight).map(({ attempt }) => getAttempt(state, attempt));
  return [...new Set([best, ...blended.filter(isScored)])].slice(0, MOST.modules);
}

function asModule({ state }: EarlierRun, attempt: Scored): Proposal {
  const { id, idea, script } = attempt;
  // A script may count on what an earlier one had installed.
  const installed = state.attempts.flatMap((other) => (other.id < id && isScored(other) && other.install) || []);
  const imported = installed.filter((name) => script.includes(requirementName(name).replaceAll("-", "_")));
  const own = state.task.mode === "verified" ? carried(state, attempt) : { script, install: attempt.install };
  return given(idea, { ...own, install: [...new Set([...(own.install ?? []), ...imported])] });
}

function given(idea: string, work: Pick<Proposal, "script" | "given" | "install">): Proposal {
  return {
    source: "given",
    move: { kind: "draft" },
    idea: `Earlier: ${idea.replace(/^(Earlier: |Tuned: )+/, "")}`,
    ...work,
  };
}

/** The chat's best ideas and its latest, and then what the runs before it passed on. */
function ideasOf({ state }: EarlierRun): string[] {
  const tried = state.written.filter(
    ({ source, outcome }) => source === "chat" && outcome && outcome.status !== "stopped",
  );
  const ranked = tried.filter(isScored).sort((a, b) => gain(state.task, b.outcome.score, a.outcome.score));
  const told = new Set<Attempt>([...ranked.slice(0, MOST.ideas / 2), ...tried.toReversed()]);
  const line = ({ idea, outcome }: Attempt): string => {
    if (outcome?.status !== "scored") return `${oneLine(idea, 120)} → ${outcome?.status}`;
    const verdict = outcome.validation?.versusParent?.verdict;
    return `${oneLine(idea, 120)} → ${state.task.metric} ${figure(outcome.score)}${verdict ? ` (a ${verdict})` : ""}`;
  };
  return [...[...told].map(line), ...(state.from?.ideas ?? [])].slice(0, MOST.ideas);
}
