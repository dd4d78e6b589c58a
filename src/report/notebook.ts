import type { RunState } from "../journal/state.ts";

export async function writeNotebook(_folder: string, _state: RunState): Promise<void> {}
