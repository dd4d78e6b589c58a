// Which attempts the night would have lacked without the chat, or without the shared features.
import { namesIn, sharedFeatures } from "../candidates/feature-trials.ts";
import { baselineAttempt } from "../journal/origin.ts";
import { type Attempt, parentIds, type RunState } from "../journal/state.ts";

/** The chat's attempts, and all that use its code. Its adaptation of the user's own script is the user's. */
export function owedToChat(state: RunState): Set<number> {
  const baseline = baselineAttempt(state);
  const isChats = (attempt: Attempt): boolean => attempt.source === "chat" && attempt !== baseline;
  const features = new Set(state.attempts.filter(isChats).flatMap((attempt) => [...namesIn(attempt)]));
  for (const attempt of state.attempts.filter(({ source }) => source === "given")) {
    for (const name of namesIn(attempt)) features.delete(name);
  }
  return descendants(state, (attempt) => isChats(attempt) || uses(attempt, features));
}

export function owedToFeatures(state: RunState): Set<number> {
  const features = new Set(sharedFeatures(state).map(({ name }) => name));
  return descendants(state, (attempt) => uses(attempt, features));
}

function uses(attempt: Attempt, features: Set<string>): boolean {
  return [...namesIn(attempt)].some((name) => features.has(name));
}

function descendants({ attempts }: RunState, isRoot: (attempt: Attempt) => boolean): Set<number> {
  const found = new Set<number>();
  for (const attempt of attempts) {
    if (isRoot(attempt) || parentIds(attempt.move).some((id) => found.has(id))) found.add(attempt.id);
  }
  return found;
}
