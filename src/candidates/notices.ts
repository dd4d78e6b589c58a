import type { Job } from "../host/host.ts";
import type { RunAttempt } from "../validate/runner.ts";
import { PIXELS } from "./embeddings.ts";
import { isRepaid } from "./installs.ts";

const NOTICE = /^Notice: (.{1,400})/gm;
const TOO_SHORT =
  "Pretrained embeddings are left out while the run looks too short to repay installing timm and torch. " +
  "Give it --time 10m or more and no low --iterations, or install them in the host's `python`.";

/** Passes on to the person what a built-in candidate had to do without: the GPU, the model hub, or a package. */
export function withNotices(run: RunAttempt): RunAttempt {
  return async (attempt, state, context) => {
    if (attempt.source !== "builtin") return run(attempt, state, context);
    const notices = new Set<string>();
    const execute = async (job: Job) => {
      const result = await context.execute(job);
      for (const [, text] of result.output.matchAll(NOTICE)) notices.add(text);
      return result;
    };
    const outcome = await run(attempt, state, { ...context, execute });
    const floor = attempt.id === 1 && attempt.idea.endsWith(PIXELS);
    if (floor && !isRepaid(state, { needs: "timm" })) notices.add(TOO_SHORT);
    return notices.size > 0 ? { ...outcome, warnings: [...(outcome.warnings ?? []), ...notices] } : outcome;
  };
}
