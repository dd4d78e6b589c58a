import type { Selectors } from "../sites.ts";
import type { Composer } from "./composer.ts";
import type { Dom } from "./dom.ts";

export interface Turn {
  /** Where the page shows the prompt. */
  prompt: Node | undefined;
  /** The elements that answer it. */
  nodes: Element[];
}

export type Turns = ReturnType<typeof turnTools>;

/** Tells this turn's reply from all others. Counting them would not do: pages unmount turns, and greet. */
export function turnTools(dom: Dom, composer: Composer, selectors: Selectors) {
  const ASIDE = 'nav, aside, a, [role="navigation"], [data-sidebar], #sidebar, .sidebar';
  let earlier = new WeakMap<Element, string>();
  let earlierTexts = new Set<string>();
  let ours = new WeakSet<Element>();
  let noted = false;

  const replies = () => dom.outermost(dom.all(selectors.reply)).filter(dom.shown);

  /** Notes the replies that are there before a prompt is sent. */
  function begin(): void {
    const pairs = replies().map((node) => [node, dom.text(node)] as const);
    earlier = new WeakMap(pairs);
    earlierTexts = new Set(pairs.map(([, text]) => text));
    ours = new WeakSet();
    noted = true;
  }

  const promptEnding = (prompt: string) => dom.letters(prompt.slice(-400).replace(/^(```|~~~).*/gm, "")).slice(-12);

  /** Finds a prompt by its first line, which a title may repeat and a reply may quote. */
  function findPrompt(prompt: string, nodes = replies()): Node | undefined {
    const line = prompt.trim().split("\n", 1)[0].trim();
    const end = promptEnding(prompt);
    const box = composer.box();
    const places = dom
      .search((data) => data.includes(line))
      .filter((place) => !(box && dom.holds(box, place)))
      // Some pages put the whole chat in a side panel; a list of titles holds no composer.
      .filter((place) => {
        const aside = place.parentElement?.closest(ASIDE);
        return !aside || (box && dom.holds(aside, box));
      })
      .map((place) => {
        const reply = nodes.find((node) => dom.holds(node, place));
        const around = dom.path(place).reverse();
        const limit = around.findIndex((node) =>
          reply ? node === reply.parentNode : [box, ...nodes].some((other) => other && dom.holds(node, other)),
        );
        const whole = around.slice(0, limit).find((node) => dom.letters(dom.text(node)).includes(end));
        const near = Math.max(0, ...nodes.map((node) => dom.kinship(node, place)));
        return { place, reply, whole, near };
      });
    const outside = places.filter(({ reply }) => !reply).sort((a, b) => b.near - a.near);
    const best = outside.find(({ whole }) => whole) ?? places.find(({ whole }) => whole) ?? outside[0];
    return best && (best.whole ?? best.place);
  }

  /** A prompt's first line alone may be only a title. */
  function shows(text: string): "whole" | "line" | null {
    dom.rescan();
    const prompt = findPrompt(text);
    if (prompt && dom.letters(dom.text(prompt)).includes(promptEnding(text))) return "whole";
    return prompt && replies().length > 0 ? "line" : null;
  }

  /** Without the prompt to go by: what is there now that was not before. */
  function newcomers(nodes: Element[], worked: boolean): Element[] {
    const known = nodes.findIndex((node) => ours.has(node) && !earlier.has(node));
    if (known >= 0) return nodes.slice(known);
    const redrawn = !nodes.some((node) => earlier.has(node));
    const old = (node: Element) => earlier.has(node) || (redrawn && earlierTexts.has(dom.text(node)));
    const added = nodes.slice(nodes.findLastIndex(old) + 1);
    // Some pages write every reply into the same element.
    const last = nodes.at(-1);
    return added.length === 0 && worked && last && !earlierTexts.has(dom.text(last)) ? [last] : added;
  }

  /** `worked` says that the page has been busy since the prompt was sent. */
  function find(text: string, worked: boolean): Turn {
    const nodes = replies();
    const prompt = findPrompt(text, nodes);
    if (!prompt) return { prompt, nodes: newcomers(nodes, worked) };
    const newestFirst = (node: Element) => {
      const shared = dom.path(node)[dom.kinship(node, prompt) - 1];
      return shared instanceof Element && getComputedStyle(shared).flexDirection === "column-reverse";
    };
    const after = nodes
      .filter((node) => !dom.holds(node, prompt) && dom.precedes(prompt, node) !== newestFirst(node))
      .filter((node) => !earlier.get(node) || earlier.get(node) !== dom.text(node));
    // A line with nothing after it may be a title, on a page that has unmounted the prompt itself.
    const title =
      after.length === 0 &&
      noted &&
      worked &&
      prompt instanceof Text &&
      !dom.letters(prompt.data).includes(promptEnding(text));
    if (title && !nodes.some((node) => dom.holds(node, prompt)))
      return { prompt: undefined, nodes: newcomers(nodes, worked) };
    for (const node of after) ours.add(node);
    // The selector may match a wrapper of the prompt and the reply together.
    return { prompt, nodes: after.length > 0 ? after : nodes.filter((node) => dom.holds(node, prompt)) };
  }

  /** A selector's matches in a turn, or in the row of buttons under it. */
  function within({ prompt, nodes }: Turn, selector: string | undefined): Element[] {
    const last = nodes.at(-1);
    if (!last) return [];
    const start = prompt && dom.holds(nodes[0], prompt) ? prompt : nodes[0];
    let depth = prompt ? dom.kinship(prompt, last) : dom.path(last).length - 4;
    // The row may stand beside a wrapper of the prompt and the reply.
    const [outer, box] = [dom.path(last)[depth - 2], composer.box()];
    if (prompt && outer && box && !dom.holds(outer, box)) depth--;
    return dom.all(selector).filter((match) => {
      if (!dom.precedes(start, match) || (prompt && dom.holds(prompt, match))) return false;
      return dom.kinship(match, last) >= depth;
    });
  }

  /** Scrolls the conversation by screens, so that a page mounts other turns. False when it cannot move. */
  function scroll(screens: number): boolean {
    const last = replies().at(-1);
    const panes = last ? dom.path(last).filter((node) => node instanceof Element) : [];
    return panes.reverse().some((pane) => {
      if (pane !== document.scrollingElement && !/auto|scroll/.test(getComputedStyle(pane).overflowY)) return false;
      const before = pane.scrollTop;
      pane.scrollBy({ top: screens * pane.clientHeight, behavior: "instant" });
      return pane.scrollTop !== before;
    });
  }

  return { ASIDE, replies, begin, shows, find, within, scroll };
}
