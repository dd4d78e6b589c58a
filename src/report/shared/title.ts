import { basename } from "node:path";
import { listed } from "../../data/table/words.ts";
import type { RunState } from "../../journal/state.ts";
import { oneLine, printable } from "../../text.ts";

const WHEN = { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" } as const;

/** What tells this night from the others, as in "titanic-2 · Survived · 31 Dec, 23:05". */
export function nightTitle({ name, task, startedIn, startedAt }: RunState): string {
  const folder = startedIn ? basename(startedIn).replace(/^\d{4}-\d\d-\d\d-/, "") : name;
  const parts = [
    folder.includes(name) ? folder : `${name} (${folder})`,
    task.mode === "verified" ? listed(task.targets ?? [task.target], 2) : task.goal,
    new Date(startedAt).toLocaleString("en-GB", WHEN),
  ];
  return parts
    .map((part) => oneLine(printable(part), 70))
    .filter(Boolean)
    .join(" · ");
}
