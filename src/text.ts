import stripAnsi from "strip-ansi";

/** Text that cannot steer a terminal: no escape sequence, and no control character but tab and line feed. */
export function printable(text: string): string {
  return stripAnsi(text).replace(/(?![\t\n])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "");
}

export function oneLine(text: string, length: number): string {
  const line = text.replace(/\s+/g, " ").trim();
  return line.length <= length ? line : `${line.slice(0, length - 1).toWellFormed()}…`;
}

/** With a comma between thousands. */
export function grouped(value: number, decimals = 0): string {
  return value.toFixed(decimals).replace(/^-?\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
}

export function figure(value: number): string {
  const size = Math.abs(value);
  if (size >= 10) return grouped(value, size >= 100 ? 1 : 2);
  return size > 0 && size < 0.001 ? value.toPrecision(2) : value.toFixed(4);
}

export function counted(count: number, noun: string): string {
  return `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
