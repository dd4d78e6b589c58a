// What `--from` changes in the search: the chat is told of it and adapts it if need be.
import { baselineAttempt, baselineName, scoredBaseline } from "../journal/origin.ts";
import type { RunState } from "../journal/state.ts";
import { fenced } from "../markdown.ts";
import { gain } from "../problem/metrics/catalog.ts";
import { figure } from "../text.ts";
import type { Mode, SearchContext } from "./context.ts";

/** Whether the chat has yet to adapt the user's code. */
export function awaitsAdaptation({ from, written, queue }: RunState): boolean {
  return from?.adapt !== undefined && written.length + queue.length === 0;
}

export function adaptRequest({ journal: { state }, prompts }: SearchContext): string | undefined {
  if (!state.from?.adapt || !awaitsAdaptation(state)) return undefined;
  const script = fenced(state.from.adapt, "python");
  return prompts.render("from-adapt", { script, verified: state.task.mode === "verified" });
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
