/** What `--task` takes and runs store. Apart from ./index.ts, so that the command line's help loads none of that. */
export const TASK_KINDS = ["binary", "multiclass", "regression"] as const;

export type TaskKind = (typeof TASK_KINDS)[number];
