import type { Page } from "playwright";
import { oneLine, printable } from "../../text.ts";

const MOST_LINES = 8;
const LONGEST = 90;

const LOOKS = `
  all: initial; display: block; position: fixed; top: 56px; right: 16px; z-index: 2147483647; pointer-events: none;
  max-width: min(420px, 60vw); padding: 8px 12px; border-left: 3px solid #8ab4f8; border-radius: 6px;
  background: rgb(20 24 36 / 0.96); color: #e8eaed; box-shadow: 0 2px 8px rgb(0 0 0 / 0.3);
  font: 12px/1.5 system-ui, sans-serif; white-space: pre-wrap; overflow-wrap: anywhere;`;

/**
 * Runs in the page. The overlay is a pseudo-element, so it adds no node that a selector, a search for banners or a
 * watch for changes could find. Content security policies do not apply to a constructed style sheet.
 */
function paint(css: string): void {
  const holder = window as { nightfitSheet?: CSSStyleSheet };
  holder.nightfitSheet ??= new CSSStyleSheet();
  holder.nightfitSheet.replaceSync(css);
  if (!document.adoptedStyleSheets.includes(holder.nightfitSheet))
    document.adoptedStyleSheets.push(holder.nightfitSheet);
}

function sheetFor(lines: string[]): string {
  const latest = lines.length > MOST_LINES ? [lines[0], ...lines.slice(1 - MOST_LINES)] : lines;
  const text = ["nightfit", ...latest.map((line) => oneLine(printable(line), LONGEST))].join("\n");
  const escaped = text.replace(/["\\\n]/g, (sign) => `\\${sign.charCodeAt(0).toString(16)} `);
  return `:root::after { ${LOOKS.replaceAll(";", " !important;")} content: "${escaped}" !important }`;
}

/** Returns what shows lines in a corner of the page, and of every page that the tab goes on to. It never waits. */
export function overlayOn(page: Page): (lines: string[]) => void {
  let css = "";
  let painting = false;
  const repaint = async (): Promise<void> => {
    // Calls to a frozen page would pile up.
    if (painting || !css) return;
    painting = true;
    const painted = css;
    await page.evaluate(paint, painted).catch(() => {});
    painting = false;
    if (css !== painted) await repaint();
  };
  page.on("domcontentloaded", repaint);
  return (lines) => {
    css = sheetFor(lines);
    void repaint();
  };
}
