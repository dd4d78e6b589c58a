// Which attempts the night would have lacked without the chat, or without added columns.
import { baselineAttempt } from "../journal/origin.ts";
import { type Attempt, parentIds, type RunState } from "../journal/state.ts";

/** The chat's attempts and all that was made from them. Its adaptation of the user's own script is the user's. */
export function owedToChat(state: RunState): Set<number> {
  const baseline = baselineAttempt(state);
  return descendants(state, (attempt) => attempt.source === "chat" && attempt !== baseline);
}

export function owedToFeatures(state: RunState): Set<number> {
  return descendants(state, () => false);
}

function descendants({ attempts }: RunState, isRoot: (attempt: Attempt) => boolean): Set<number> {
  const found = new Set<number>();
  for (const attempt of attempts) {
    if (isRoot(attempt) || parentIds(attempt.move).some((id) => found.has(id))) found.add(attempt.id);
  }
  return found;
}
