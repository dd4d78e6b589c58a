/** Wraps text in a fence that nothing inside it can close. */
export function fenced(text: string, language = "text"): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${text.replace(/\n$/, "")}\n${fence}`;
}

/** A name as inline code, which nothing inside it can end. */
export function inlineCode(text: string): string {
  const line = text.replace(/[\p{Cc}\u2028\u2029]+/gu, " ");
  const ticks = "`".repeat((line.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0) + 1);
  return ticks.length > 1 ? `${ticks} ${line} ${ticks}` : `\`${line}\``;
}

/** Text on one line that stays text in Markdown, with as few backslashes as that allows. */
export function escaped(text: string): string {
  return text.replace(/[\s\p{Cc}]+/gu, " ").replace(/[\\`*[\]<|$~]|(?<![^\W_])_|_(?![^\W_])|&(?=\S)|^[#>+-]/g, "\\$&");
}
