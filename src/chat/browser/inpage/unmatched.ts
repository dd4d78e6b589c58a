import type { Selectors } from "../sites.ts";
import type { Composer } from "./composer.ts";
import type { Dom } from "./dom.ts";
import type { Turn, Turns } from "./turn.ts";

export type Unmatched = ReturnType<typeof unmatchedTools>;

/** Finds what no selector covers by structure alone: a reply in new markup, or a notice in any language. */
export function unmatchedTools(dom: Dom, composer: Composer, turns: Turns, selectors: Selectors, clock: RegExp) {
  const ALERTS = '[role="alert"], [role="alertdialog"], [role="dialog"], dialog[open]';
  const WRITABLE = 'textarea, [contenteditable]:not([contenteditable="false"])';
  const CODE = "pre, code, .cm-content";
  const pressed = new WeakSet<Element>();
  let earlier = new Set<string>();
  let earlierCode = new Set<string>();

  /** Digits count, since a script may differ from the one in the prompt by a number alone. */
  const gist = (text: string) => text.replace(/[^\p{L}\p{N}]+/gu, "");

  /** Some pages put the whole chat in a side panel; a list of titles holds no box. */
  function aside(node: Node): boolean {
    const panel = node.parentElement?.closest(turns.ASIDE);
    return Boolean(node.parentElement?.closest(WRITABLE) || (panel && !panel.querySelector(WRITABLE)));
  }

  function begin(): void {
    earlier = new Set();
    dom.search((data) => !earlier.add(data));
    earlierCode = new Set(dom.all(CODE).map(dom.text));
  }

  /** What has appeared since `begin` that is neither the prompt nor the reply. */
  function text(turn: Turn, prompt: string) {
    const own = gist(prompt);
    const known = [
      ...(turn.prompt ? [turn.prompt] : []),
      ...turn.nodes,
      ...turns.replies(),
      ...dom.all(selectors.panel),
      ...dom.all(selectors.ignore),
    ];
    const isExtra = (node: Node) =>
      !aside(node) &&
      !known.some((reply) => dom.holds(reply, node)) &&
      !own.includes(gist(dom.text(node))) &&
      // Without a look at the page before, only its place tells an old turn from this one.
      (earlier.size > 0 || (turn.prompt !== undefined && dom.precedes(turn.prompt, node)));
    const nodes = dom.search((data) => !earlier.has(data)).filter(isExtra);
    const scripts = dom
      .all(CODE)
      .filter((it) => !earlierCode.has(dom.text(it)) && dom.shown(it) && isExtra(it))
      .map(dom.lines)
      .filter((code) => code.trim().includes("\n") && !own.includes(gist(code)));
    return {
      letters: nodes.reduce((sum, { data }) => sum + dom.letters(data).length, 0),
      code: scripts.length > 0,
      ended: scripts.some((code) => /^# end\s*$/im.test(code)),
    };
  }

  /** Alerts and dialogs, and sentences that name a time of day. */
  function notices(): { text: string; alert: boolean; fresh: boolean }[] {
    const [replies, box] = [turns.replies(), composer.box()];
    const alerts = dom.all(ALERTS).filter((it) => dom.shown(it) && !(box && dom.holds(it, box)));
    const timed = dom
      .search((data) => data.length < 400 && clock.test(data))
      .filter((node) => !aside(node) && !node.parentElement?.closest("pre, code"))
      .filter((node) => !replies.some((reply) => dom.holds(reply, node)))
      // The time may have an element to itself.
      .flatMap((node) => [node.parentElement, node.parentElement?.parentElement].find(isSentence) ?? []);
    return [...timed.slice(-10), ...alerts].flatMap((element) => {
      const pieces = textsIn(element).filter((data) => data.trim());
      const text = pieces.join(" ").replace(/\s+/g, " ").trim().slice(0, 400);
      return text ? { text, alert: alerts.includes(element), fresh: pieces.some((data) => !earlier.has(data)) } : [];
    });
  }

  const textsIn = (node: Node): string[] => (node instanceof Text ? [node.data] : dom.children(node).flatMap(textsIn));

  function isSentence(element: Element | null | undefined): element is Element {
    const text = element ? dom.text(element) : "";
    return text.length < 400 && dom.letters(text).length >= 10;
  }

  /** claude.ai ends a turn after some number of tool calls. Other buttons that say Continue may cost money. */
  function continueButton({ prompt, nodes }: Turn): HTMLElement | undefined {
    const start = prompt ?? nodes[0];
    if (!start) return undefined;
    const explained = (button: Element) =>
      dom
        .path(button)
        .slice(-4)
        .some((near) => dom.text(near).length < 400 && /tool.use limit/i.test(dom.text(near)));
    return dom
      .all("button")
      .filter((it) => /^continue$/i.test(dom.label(it)) && !pressed.has(it) && dom.precedes(start, it))
      .findLast((it) => dom.shown(it) && explained(it)) as HTMLElement | undefined;
  }

  function pressContinue(turn: Turn): void {
    const button = continueButton(turn);
    if (button) pressed.add(button);
    button?.click();
  }

  return { begin, text, notices, continueButton, pressContinue };
}
