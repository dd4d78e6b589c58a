import type { z } from "zod";
import { UserFault } from "../faults.ts";

/** Checks the flags that commander collected. */
export function readFlags<Schema extends z.ZodType>(schema: Schema, flags: Record<string, unknown>): z.infer<Schema> {
  const parsed = schema.safeParse(flags);
  if (parsed.success) return parsed.data;
  const [{ path, message }] = parsed.error.issues as [z.core.$ZodIssue];
  const key = String(path[0]);
  const flag = key.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
  throw new UserFault(`--${flag} ${message}, not "${String(flags[key]).replace(/\/\/.*@/, "//")}".`);
}
