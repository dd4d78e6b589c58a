export type Dom = ReturnType<typeof domTools>;

/** Finding and reading elements, through open shadow roots too. */
export function domTools() {
  const roots: (Document | ShadowRoot)[] = [document];

  /** Finds the shadow roots anew, and counts the page's elements. */
  function rescan(): number {
    roots.length = 1;
    let count = 0;
    for (const root of roots) {
      const walker = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT);
      for (; walker.nextNode(); count++) {
        const { shadowRoot } = walker.currentNode as Element;
        if (shadowRoot) roots.push(shadowRoot);
      }
    }
    return count;
  }

  /** From the document down to the node. */
  function path(node: Node): Node[] {
    const nodes: Node[] = [];
    for (let at: Node | null = node; at; at = at instanceof ShadowRoot ? at.host : at.parentNode) nodes.push(at);
    return nodes.reverse();
  }

  const holds = (outer: Node, inner: Node) => (roots.length > 1 ? path(inner).includes(outer) : outer.contains(inner));

  /** How many ancestors two nodes share. */
  function kinship(a: Node, b: Node): number {
    const theirs = path(b);
    return path(a).filter((node, depth) => node === theirs[depth]).length;
  }

  /** Whether `b` starts after `a` starts. */
  function precedes(a: Node, b: Node): boolean {
    if (roots.length === 1) return Boolean(a.compareDocumentPosition(b) & Node.DOCUMENT_POSITION_FOLLOWING);
    const depth = kinship(a, b);
    const [left, right] = [path(a)[depth], path(b)[depth]];
    if (!left || !right) return Boolean(right);
    return Boolean(left.compareDocumentPosition(right) & Node.DOCUMENT_POSITION_FOLLOWING);
  }

  function all(selector: string | undefined): Element[] {
    if (!selector) return [];
    const parts = selector.includes(":has-text(") ? selector.match(/("[^"]*"|'[^']*'|\([^)]*\)|[^,])+/g) : null;
    const found = (parts ?? [selector]).flatMap((part) => {
      const [, css = part, , words] = /^(.*):has-text\((["'])(.*)\2\)\s*$/.exec(part) ?? [];
      const matches = roots.flatMap((root) => [...root.querySelectorAll(css)]);
      return words
        ? matches.filter((match) => match.textContent?.toLowerCase().includes(words.toLowerCase()))
        : matches;
    });
    return parts || roots.length > 1 ? [...new Set(found)].sort((a, b) => (precedes(a, b) ? -1 : 1)) : found;
  }

  function outermost(elements: Element[]): Element[] {
    const outer: Element[] = [];
    for (const element of elements) {
      const last = outer.at(-1);
      if (!last || !holds(last, element)) outer.push(element);
    }
    return outer;
  }

  function shown(element: Element): boolean {
    if (element.checkVisibility({ visibilityProperty: true })) return true;
    return getComputedStyle(element).display === "contents" && (!element.parentElement || shown(element.parentElement));
  }

  const enabled = (element: Element) => !element.matches(':disabled, [aria-disabled="true"]');

  function children(node: Node): Node[] {
    if (node instanceof HTMLSlotElement) return node.assignedNodes({ flatten: true });
    return [...((node instanceof Element && node.shadowRoot) || node).childNodes];
  }

  function text(node: Node): string {
    if (roots.length === 1 || node instanceof Text) return node.textContent ?? "";
    return node instanceof HTMLStyleElement ? "" : children(node).map(text).join("");
  }

  const NOT_TEXT = "button, style, script, svg, .cm-gutters, .linenumber, .line-number, .lineno, .hljs-ln-numbers";

  /** Text with its spaces kept, whether its lines are ended by newlines, by `<br>` or by being blocks. */
  function lines(node: Node): string {
    let result = "";
    let afterBlock = false;
    for (const child of children(node)) {
      if (child instanceof Text) {
        if (!(afterBlock && child.data === "\n")) result += child.data;
        afterBlock &&= child.data === "";
      } else if (child instanceof HTMLBRElement) {
        result += "\n";
      } else if (child instanceof Element && !child.matches(NOT_TEXT)) {
        const { display } = getComputedStyle(child);
        if (display === "none") continue;
        afterBlock = /^(block|flex|grid|list-item|table-row)$/.test(display);
        if (afterBlock && result && !result.endsWith("\n")) result += "\n";
        const inner = lines(child);
        result += afterBlock && !inner.endsWith("\n") ? `${inner}\n` : inner;
      }
    }
    return result;
  }

  /** The visible text nodes that pass a test. */
  function search(test: (data: string) => boolean): Text[] {
    const found: Text[] = [];
    for (const root of roots) {
      const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
      while (walker.nextNode()) {
        const node = walker.currentNode as Text;
        if (test(node.data) && (!node.parentElement || shown(node.parentElement))) found.push(node);
      }
    }
    return found;
  }

  /** Letters alone, which survive the rendering of Markdown. */
  const letters = (from: string) => from.replace(/\P{L}+/gu, "");

  const label = (button: Element) =>
    (button.getAttribute("aria-label") || button.getAttribute("title") || text(button)).trim();

  return {
    ...{ roots, rescan, path, holds, kinship, precedes, all, outermost },
    ...{ shown, enabled, children, text, lines, search, letters, label },
  };
}
