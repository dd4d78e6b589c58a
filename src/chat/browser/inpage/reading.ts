import type { Selectors } from "../sites.ts";
import type { Copier } from "./clipboard.ts";
import type { Dom } from "./dom.ts";
import type { Turn, Turns } from "./turn.ts";

export interface Block {
  code: string;
  language: string;
  /** An editor that holds only the lines in view. */
  partial: boolean;
}

export interface Rendered {
  /** The prose, with an empty `<pre>` where each block stands. */
  html: string;
  blocks: Block[];
  /** Prose follows the last block, so its fence was closed. */
  closed: boolean;
  /** The Markdown itself, where the page shows it unrendered. */
  source: string | null;
}

export type Reader = ReturnType<typeof readingTools>;

/** Reads a turn from the DOM and from its copy buttons. */
export function readingTools(dom: Dom, turns: Turns, copier: Copier, selectors: Selectors) {
  const CONTROLS = 'button, [role="button"], svg, style, script, textarea, select, time, .sr-only, think';
  const FURNITURE =
    "footer, small, [class*=footer], [class*=meta], [class*=action], [class*=time], [class*=disclaimer]";
  const PROSE = "p, li, h1, h2, h3, h4, h5, h6, td, blockquote";
  const MARKDOWN_TAGS = /^(p|div|br|hr|ul|ol|li|h[1-6]|blockquote|strong|b|em|i|code|tr)$/;

  function readBlock(element: Element): Block {
    const body = element.querySelector(".cm-content") ?? element.querySelector("code") ?? element;
    const hints = [body, element, element.parentElement].map(
      (node) => `${node?.getAttribute("class")} language-${node?.getAttribute("data-language") ?? ""}`,
    );
    return {
      code: dom.lines(body),
      language: /\blang(?:uage)?-([\w+]+)/.exec(hints.join(" "))?.[1] ?? "",
      partial: element.querySelector(".cm-gap") !== null,
    };
  }

  function render({ prompt, nodes }: Turn): Rendered {
    const skipped = new Set([
      ...dom.all(selectors.ignore),
      // The page's own words, in whatever language.
      ...dom.all('[role="alert"]:not(:has(pre, code))'),
      ...dom.all(selectors.busy).filter((e) => !e.firstElementChild),
    ]);
    const code = new Set(dom.all(selectors.code ?? "pre, .cm-editor"));
    const wrapped = prompt && nodes.some((node) => dom.holds(node, prompt)) ? prompt : undefined;
    const blocks: Block[] = [];
    const loose: Element[] = [];
    let lastBlock: Element | undefined;
    let closed = false;

    /** A time stamp or a count of tokens under a block says nothing about its fence. */
    function isProse(text: Text, block: Element): boolean {
      const parent = text.parentElement;
      const furniture = parent?.closest(FURNITURE);
      if (!parent || !/\p{L}{2}/u.test(text.data) || (furniture && !dom.holds(furniture, block))) return false;
      const prose = parent.closest(PROSE);
      if (prose && !dom.holds(prose, block)) return true;
      return [parent, parent.parentElement].includes(block.parentElement) && /[.!?:。]\s*$/.test(text.data);
    }

    function html(node: Node): string {
      if (wrapped && (node === wrapped || (dom.precedes(node, wrapped) && !dom.holds(node, wrapped)))) return "";
      if (node instanceof Text) {
        closed ||= lastBlock !== undefined && isProse(node, lastBlock);
        if (node.parentElement && /^ {0,3}(```|~~~)/m.test(node.data)) loose.push(node.parentElement);
        return node.data.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
      }
      if (!(node instanceof Element) || node.matches(CONTROLS)) return "";
      if (!nodes.includes(node) && (skipped.has(node) || !dom.shown(node))) return "";
      const isBlock = code.has(node) || (node.localName === "code" && dom.text(node).trim().includes("\n"));
      // A page with no renderer may put the whole message in a bare <pre>.
      const isMessage = node.childElementCount === 0 && /^```\w/m.test(dom.text(node)) && node.localName === "pre";
      if (isBlock && !isMessage) {
        blocks.push(readBlock(node));
        [lastBlock, closed] = [node, false];
        return "<pre></pre>";
      }
      const inner = dom.children(node).map(html).join("");
      const inline = getComputedStyle(node).display.startsWith("inline");
      const tag = MARKDOWN_TAGS.test(node.localName) ? node.localName : inline ? "span" : "div";
      return tag === "br" ? "<br>" : `<${tag}>${inner}</${tag}>`;
    }

    const markup = nodes.map(html).join("");
    const unrendered = blocks.length === 0 && loose.length > 0;
    const holders = nodes.map((node) =>
      loose.every((it) => it === loose[0]) && dom.holds(node, loose[0] ?? document) ? loose[0] : node,
    );
    return { html: markup, blocks, closed, source: unrendered ? holders.map(dom.lines).join("\n\n") : null };
  }

  /** Only a button that says it copies, and says nothing else, is safe to click on an unknown page. */
  function copies(button: Element): boolean {
    const label = dom.label(button).replace(/^[^\p{L}]+/u, "");
    if (label)
      return /^cop(y|ied)!?( (the )?(code|message|response|reply|answer|text|(as )?markdown))?( to clipboard)?$/i.test(
        label,
      );
    const hints = `${button.getAttribute("class")} ${button.getAttribute("data-testid")}`;
    return /copy/i.test(hints) && !/link|share|run/i.test(hints);
  }

  /** What the profile's own copy button gives, or else every copy button of the turn. */
  async function copy(turn: Turn, which: "named" | "any"): Promise<string[]> {
    const buttons =
      which === "named"
        ? turns.within(turn, selectors.copy)
        : turns.within(turn, 'button, [role="button"]').filter(copies);
    const texts: string[] = [];
    for (const button of buttons.slice(-12)) texts.push(await copier.copy(button));
    return texts.filter(Boolean);
  }

  return { render, copy };
}
