import { manyClasses, twoClasses } from "./classes.ts";
import type { TaskKind } from "./kinds.ts";
import { number } from "./number.ts";
import type { Output } from "./output.ts";

export const OUTPUTS: Record<TaskKind, Output> = { binary: twoClasses, multiclass: manyClasses, regression: number };
