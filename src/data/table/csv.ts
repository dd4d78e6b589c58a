export function csvLine(cells: readonly string[]): string {
  const line = cells
    .map((cell) => (/[",\r\n]|^\s|\s$/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell))
    .join(",");
  return `${line || '""'}\n`;
}
