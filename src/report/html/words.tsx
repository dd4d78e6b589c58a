import type { VNode } from "preact";
import { figure, grouped, oneLine, printable } from "../../text.ts";

/** A class's or a column's name, whole. */
export const named = (text: string): string => oneLine(printable(text), Infinity);

export const share = (value: number): string => `${Math.round(100 * value)}%`;

/** A class, or a value of the target. */
export function worded(value: string | number): string {
  if (typeof value === "string") return named(value);
  return Number.isInteger(value) ? grouped(value) : figure(value);
}

/** Text in which commands and flags stand between backticks. */
export function Coded({ text }: { text: string }): VNode {
  return <>{text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</>;
}
