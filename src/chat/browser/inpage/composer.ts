import type { Selectors } from "../sites.ts";
import type { Dom } from "./dom.ts";

export type Composer = ReturnType<typeof composerTools>;

/** The box that a prompt is written in, and its button. */
export function composerTools(dom: Dom, selectors: Selectors) {
  const EDITABLE = 'textarea, input, [contenteditable]:not([contenteditable="false"])';
  const bare = new WeakSet<Element>();

  function box(): HTMLElement | undefined {
    const boxes = dom
      .all(selectors.composer)
      .map((match) => (match.matches(EDITABLE) ? match : (match.querySelector(EDITABLE) ?? match)))
      // Pages keep unseen twins of the box to measure its height, and editors for code.
      .filter((match) => dom.shown(match) && !match.closest('pre, .cm-editor, textarea[aria-hidden="true"]'));
    return (boxes.findLast(writable) ?? boxes.at(-1)) as HTMLElement | undefined;
  }

  const isField = (element: unknown) => element instanceof HTMLTextAreaElement || element instanceof HTMLInputElement;

  function writable(element: Element): boolean {
    return isField(element) ? !element.disabled && !element.readOnly : (element as HTMLElement).isContentEditable;
  }

  function state(): "missing" | "locked" | "oneLine" | "ready" {
    const element = box();
    if (!element) return "missing";
    if (element instanceof HTMLInputElement) return "oneLine";
    return writable(element) ? "ready" : "locked";
  }

  const hasBox = () =>
    dom
      .all(EDITABLE)
      .some(
        (it) =>
          !it.matches('input, [id*="pending"], [aria-hidden="true"], .cm-editor *') && dom.shown(it) && writable(it),
      );

  function draft(): string {
    const element = box();
    if (!element) return "";
    return isField(element) ? element.value : dom.lines(element);
  }

  /**
   * Fills a plain box, which is many times faster than typing into it, and returns true.
   * A rich editor has to be typed into: its content is selected for that.
   */
  function fill(text: string): boolean {
    const element = box();
    if (!element) return true;
    element.focus();
    if (element instanceof HTMLTextAreaElement) {
      // React ignores a value that is set through the element's own property.
      Object.getOwnPropertyDescriptor(HTMLTextAreaElement.prototype, "value")?.set?.call(element, text);
    } else if (bare.has(element) || !element.querySelector(":not(br)")) {
      // Typed into, a bare editable element would turn indents into no-break spaces and lines into blocks.
      bare.add(element);
      element.style.whiteSpace = "pre-wrap";
      element.textContent = text;
      getSelection()?.collapse(element, element.childNodes.length);
    } else {
      getSelection()?.selectAllChildren(element);
      return false;
    }
    element.dispatchEvent(new InputEvent("input", { bubbles: true, composed: true, inputType: "insertText" }));
    element.dispatchEvent(new Event("change", { bubbles: true }));
    return true;
  }

  /**
   * Pastes over the selection of a rich editor, where a typed newline may send the message. Returns false, and does
   * nothing, where the editor is not ProseMirror, unless it `must`.
   */
  async function paste(text: string, must: boolean): Promise<boolean> {
    const element = box();
    if (!element || !(must || "pmViewDesc" in element)) return false;
    // The editor hears of the selection later than this task.
    document.dispatchEvent(new Event("selectionchange"));
    // Pages turn a long paste into a file, and ProseMirror drops a break at the end of one.
    for (const piece of text.match(/.{0,899}[^\n]/gsu) ?? []) {
      const lines = piece.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll("\n", "<br>");
      const clipboardData = new DataTransfer();
      clipboardData.setData("text/plain", piece);
      // Marked as the editor's own, it keeps its spaces, and no Markdown is read in it.
      clipboardData.setData("text/html", `<p data-pm-slice="1 1 []" style="white-space: pre-wrap">${lines}</p>`);
      element.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
      await new Promise((resolve) => setTimeout(resolve));
    }
    return true;
  }

  /** The profile's send button, else the one near the box that can only be that. */
  function sendButton(): Element | undefined {
    const usable = (button: Element) => dom.shown(button) && dom.enabled(button);
    if (selectors.send) return dom.all(selectors.send).findLast(usable);
    const element = box();
    if (!element) return undefined;
    const hints = (button: Element) =>
      [dom.label(button), ...["id", "class", "data-testid", "value"].map((key) => button.getAttribute(key))].join(" ");
    const other =
      /stop|cancel|clear|delete|attach|upload|voice|feedback|new|\brun code|copy|retry|(log|sign) ?(in|out)/i;
    const replies = dom.all(selectors.reply);
    const buttons = dom
      .all('button, [role="button"], input[type="submit"]')
      .filter((button) => usable(button) && !other.test(dom.label(button)))
      .filter((button) => !replies.some((reply) => dom.holds(reply, button)));
    const distance = (button: Element) => dom.path(element).length - dom.kinship(button, element);
    const near = buttons.filter((button) => distance(button) <= 8).sort((a, b) => distance(a) - distance(b));
    const nearest = near.filter((button) => distance(button) <= 3 && distance(button) === distance(near[0]));
    return (
      near.find((button) => /send|submit/i.test(hints(button))) ??
      near.find(
        (button) => button.matches('[type="submit"]') && dom.holds(button.closest("form") ?? button, element),
      ) ??
      (nearest.length === 1 ? nearest[0] : undefined)
    );
  }

  return { box, hasBox, state, draft, fill, paste, sendButton };
}
