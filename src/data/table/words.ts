/** A name or a cell on one line, in quotes, cut to a length that fits a message. */
export function quoted(text: string, length = 60): string {
  return JSON.stringify(text.length > length ? `${text.slice(0, length)}…` : text);
}

export function listed(items: readonly string[], most = 8): string {
  return items.slice(0, most).join(", ") + (items.length > most ? ` and ${items.length - most} more` : "");
}

export function named(names: readonly string[], most = 8): string {
  const all = names.map((name) => quoted(name));
  return listed(all, most);
}

export function rounded(value: number): string {
  return String(Number.isInteger(value) ? value : Number(value.toPrecision(5)));
}

/** Each distinct value with its count, the commonest first. Nulls are left out. */
export function tally<T>(values: Iterable<T | null>): [T, number][] {
  const counts = new Map<T, number>();
  for (const value of values) if (value !== null) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1]);
}
