import type { RunState } from "../../journal/state.ts";

export async function writeReport(_folder: string, _state: RunState): Promise<void> {}
