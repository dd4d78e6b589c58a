// The kinds of value that flags and config keys share.
import parseDuration from "parse-duration";
import { z } from "zod";
import { UserFault } from "../faults.ts";

const DURATION = /^(\d+(\.\d+)? ?(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?) ?)+$/i;
const NEEDS_UNIT = "must be a duration with a unit, such as 90s, 20m or 8h";
/** Node's timers overflow past 24 days. */
const LONGEST = 20 * 86_400_000;

export const duration = z
  .string(NEEDS_UNIT)
  .regex(DURATION, NEEDS_UNIT)
  .transform((text) => parseDuration(text.toLowerCase()) ?? 0)
  .pipe(z.number().positive("must be longer than 0").max(LONGEST, "must be 20 days at the most"));

function numeric(rule: string, holds: (value: number) => boolean) {
  return z
    .union([z.number(), z.string().trim().min(1, rule).transform(Number)], rule)
    .refine((value) => Number.isFinite(value) && holds(value), rule);
}

export const count = numeric("must be a whole number from 1 up", (value) => Number.isInteger(value) && value >= 1);

export const seed = numeric(
  "must be a whole number from 0 to 2147483647",
  (value) => Number.isInteger(value) && value >= 0 && value < 2 ** 31,
);

export const budgetKeys = {
  time: duration.optional(),
  iterations: count.optional(),
  messages: count.optional(),
  spend: numeric("must be an amount of US dollars above 0", (value) => value > 0).optional(),
  until: numeric("must be a number", () => true).optional(),
  attemptTime: duration.optional(),
  patience: duration.optional(),
};

const onOff = z.union([z.boolean(), z.enum(["on", "off"]).transform((word) => word === "on")], "must be on or off");

/** The settings of a task that config.yaml can hold too. */
export const taskKeys = {
  builtin: onOff.optional(),
  share: z.enum(["samples", "schema"], "must be samples or schema").optional(),
  sealed: numeric("must be a share from 0 to 0.5", (value) => value >= 0 && value <= 0.5).optional(),
};

/** The flags that settle what a file leaves open. */
export const readKeys = {
  sheet: z.string().optional(),
  encoding: z.string().optional(),
  separator: z.string().optional(),
  header: z.boolean().optional(),
  decimal: z
    .string()
    .transform((mark) => ({ ".": "point", ",": "comma" })[mark] ?? mark.toLowerCase())
    .pipe(z.enum(["point", "comma"], "must be point or comma"))
    .optional(),
  dateOrder: z
    .string()
    .toLowerCase()
    .pipe(z.enum(["dmy", "mdy", "ymd"], "must be dmy, mdy or ymd"))
    .optional(),
};

export const webAddress = z.url({ protocol: /^https?$/ });

/** A page's or an API's address as a person types it. It is written to config.yaml, so it holds no password. */
export const pageAddress = z
  .string()
  .transform((text) => (/^[\w.-]+:\d+(\/|$)/.test(text) ? `http://${text}` : text))
  .pipe(z.url({ protocol: /^https?$/, normalize: true, error: "must be an address such as http://127.0.0.1:8080" }))
  .refine((url) => !/^\w+:\/\/[^/]*@/.test(url), "must not hold a user name or a password");

export const mlflowWord = z.union([z.enum(["auto", "off"]), webAddress], "must be auto, off or an http(s) address");

/** Checks the flags that commander collected. */
export function readFlags<Schema extends z.ZodType>(schema: Schema, flags: Record<string, unknown>): z.infer<Schema> {
  const parsed = schema.safeParse(flags);
  if (parsed.success) return parsed.data;
  const [{ path, message }] = parsed.error.issues as [z.core.$ZodIssue];
  const key = String(path[0]);
  const flag = key.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
  throw new UserFault(`--${flag} ${message}, not "${String(flags[key]).replace(/\/\/.*@/, "//")}".`);
}
