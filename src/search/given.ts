// What `--from` changes in the search: the chat is told of it and adapts it if need be.

import type { Move } from "../journal/events.ts";
import { baselineAttempt, baselineName, scoredBaseline } from "../journal/origin.ts";
import type { Attempt, RunState } from "../journal/state.ts";
import { fenced } from "../markdown.ts";
import { gain } from "../problem/metrics/catalog.ts";
import { figure } from "../text.ts";
import { writtenCode } from "../validate/library.ts";
import type { Mode, SearchContext } from "./context.ts";

const MOST_REPAIRS = 3;

function isUnadapted({ from, written, queue }: RunState): boolean {
  return from?.adapt !== undefined && written.length + queue.length === 0;
}

/** In script mode every failed script is repaired in any case. */
function brokenBaseline(state: RunState): Attempt | undefined {
  const baseline = state.task.mode === "verified" ? baselineAttempt(state) : undefined;
  if (baseline?.outcome?.status !== "failed" && baseline?.outcome?.status !== "timeout") return undefined;
  return state.turns.filter(({ move, reply }) => move.kind === "repair" && reply).length < MOST_REPAIRS
    ? baseline
    : undefined;
}

/** Whether the next message is about the baseline, and needs no plan. */
export function needsBaseline(state: RunState): boolean {
  return isUnadapted(state) || brokenBaseline(state) !== undefined;
}

/** Where the last message asked for the baseline alone: the move that its reply makes. */
export function baselineMove(state: RunState): Move | undefined {
  const move = state.turns.at(-1)?.move;
  return isUnadapted(state) || move?.kind === "repair" ? move : undefined;
}

/** Asks for the user's code in the form of an attempt, or for the repair of that. */
export function baselineRequest(
  { journal: { state }, prompts }: SearchContext,
  fresh: boolean,
): { move: Move; text: string } | undefined {
  if (state.from?.adapt && isUnadapted(state)) {
    const facts = { script: fenced(state.from.adapt, "python"), verified: state.task.mode === "verified" };
    return { move: { kind: "draft" }, text: prompts.render("from-adapt", facts) };
  }
  const broken = brokenBaseline(state);
  if (!broken) return undefined;
  const script = fresh || broken.source === "given" ? fenced(writtenCode(broken.script), "python") : "";
  return {
    move: { kind: "repair", parent: broken.id },
    text: prompts.render("from-repair", { parent: broken.id, script }),
  };
}

/** For a fresh conversation. It names no file, as no other prompt does. */
export function originInWords({ journal: { state }, prompts }: SearchContext): string[] {
  const { from } = state;
  if (!from) return [];
  const scored = scoredBaseline(state);
  const text = prompts.render("from", {
    earlier: from.kind === "run",
    baseline: baselineAttempt(state)?.id ?? 0,
    score: scored ? figure(scored.outcome.score) : "",
    ideas: (from.ideas ?? []).map((idea) => `- ${idea}`).join("\n"),
  });
  return text ? [text] : [];
}

/** Adds to the finish that the baseline has no score, or its gain where scripts score themselves. */
export function withOrigin(mode: Mode): Mode {
  return {
    ...mode,
    async finish(machine, state, ...rest) {
      const delivery = await mode.finish(machine, state, ...rest);
      const { from, task, best } = state;
      const scored = scoredBaseline(state);
      if (!from || !best || (scored && task.mode === "verified")) return delivery;
      if (scored) {
        const [baseline, model] = [scored.outcome.score, best.outcome.score];
        const difference = gain(task, model, baseline);
        const verdict = difference > 0 ? "gain" : "tie";
        const unpaired = { noise: 0, rows: 0, on: "self-reported" } as const;
        return { ...delivery, baseline: { attempt: scored.id, baseline, model, difference, verdict, ...unpaired } };
      }
      const { id, outcome } = baselineAttempt(state) ?? {};
      const why = outcome && "reason" in outcome ? `Attempt ${id}: ${outcome.reason}` : "It never ran.";
      const warning = `The baseline, ${baselineName(from)}, got no score, so the gain over it is unknown. ${why}`;
      return { ...delivery, warnings: [...delivery.warnings, warning] };
    },
  };
}
