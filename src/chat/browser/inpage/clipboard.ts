export type Copier = ReturnType<typeof clipboardHook>;

/** Catches what a copy button writes, so that it never reaches the person's clipboard. Their own copying still works. */
export function clipboardHook() {
  let catcher: ((text: string | Promise<string>) => void) | null = null;
  let touchedAt = 0;
  let waiting = false;

  // The catcher outlasts its click, since a page may copy late. Only a real key or click takes it away.
  for (const type of ["pointerdown", "keydown"]) {
    const touched = (event: Event) => {
      if (!event.isTrusted) return;
      if (!waiting) catcher = null;
      touchedAt = Date.now();
    };
    addEventListener(type, touched, true);
  }

  if (navigator.clipboard) {
    const { writeText, write } = Clipboard.prototype;
    Clipboard.prototype.writeText = async function (text) {
      return catcher ? catcher(text) : writeText.call(this, text);
    };
    Clipboard.prototype.write = async function (items) {
      if (!catcher) return write.call(this, items);
      const plain = items.find((item) => item.types.includes("text/plain"));
      return catcher(plain ? plain.getType("text/plain").then((blob) => blob.text()) : "");
    };
  }

  const { execCommand } = Document.prototype;
  Document.prototype.execCommand = function (command, ...rest) {
    if (!catcher || command.toLowerCase() !== "copy") return execCommand.call(this, command, ...rest);
    const selection = getSelection();
    const clipboardData = new DataTransfer();
    const field = document.activeElement;
    const target = field instanceof HTMLTextAreaElement ? field : (selection?.anchorNode ?? document);
    target.dispatchEvent(new ClipboardEvent("copy", { clipboardData, bubbles: true, cancelable: true }));
    const typed =
      target instanceof HTMLTextAreaElement && target.value.slice(target.selectionStart, target.selectionEnd);
    catcher(clipboardData.getData("text/plain") || typed || String(selection));
    return true;
  };

  return {
    /** Clicks the button and returns what it copied, if anything. */
    async copy(button: Element): Promise<string> {
      waiting = true;
      const text = await new Promise<string>((resolve) => {
        catcher = resolve;
        button.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true, composed: true }));
        setTimeout(() => resolve(""), 500);
      }).catch(() => "");
      waiting = false;
      return text;
    },
    /** Keys and clicks inside a frame, where challenges live, cannot be seen from here; its focus can. */
    touchedAt: () => (document.activeElement instanceof HTMLIFrameElement ? Date.now() : touchedAt),
  };
}
