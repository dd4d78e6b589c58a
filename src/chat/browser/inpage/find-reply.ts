import type { Dom } from "./dom.ts";
import type { Name, Naming } from "./naming.ts";

export type ReplyFinder = ReturnType<typeof replyFinder>;

/** Finds the reply to a test message as the text that is new and not the message's, whatever the model has said. */
export function replyFinder(dom: Dom, naming: Naming) {
  const ELSEWHERE = 'nav, [role="navigation"], [data-sidebar], #sidebar, .sidebar, textarea, select, svg';
  const PIECE = "p, li, ul, ol, span, b, strong, em, h1, h2, h3, pre, pre *, code, .cm-editor, .cm-editor *";

  const texts = () => dom.search((data) => /\p{L}/u.test(data));

  /** The text nodes that were not there `before`, each with the number of its letters that are not the message's. */
  function fresh(before: string[], message: string, box: Element | undefined): Map<Text, number> {
    const old = new Map<string, number>();
    for (const data of before) old.set(data, (old.get(data) ?? 0) + 1);
    const parts = message.split("\n").map(dom.letters);
    const found = new Map<Text, number>();
    for (const node of texts()) {
      const left = old.get(node.data) ?? 0;
      old.set(node.data, left - 1);
      if (left > 0 || (box && dom.holds(box, node))) continue;
      // Some pages draw a whole message as a button, and some the whole chat in a side panel.
      const control = node.parentElement?.closest('button, [role="button"]');
      const aside = node.parentElement?.closest(ELSEWHERE);
      if ((control && !control.querySelector("p, pre")) || (aside && !(box && dom.holds(aside, box)))) continue;
      const letters = dom.letters(node.data);
      const quoted = letters.length >= 8 && parts.join("").includes(letters);
      found.set(node, quoted ? 0 : parts.reduce((rest, part) => rest.replace(part, ""), letters).length);
    }
    return found;
  }

  /** Where the reply surely is: in its code, else in its longest piece. */
  function heart(found: Map<Text, number>): Text | undefined {
    const weight = ([node, letters]: [Text, number]) =>
      letters > 0 && (node.parentElement?.closest("pre, .cm-editor") || node.data.includes("```"))
        ? letters + 1e6
        : letters;
    return [...found].filter(([, letters]) => letters > 0).sort((a, b) => weight(b) - weight(a))[0]?.[0];
  }

  /** What can be added to a selector that matches the prompt's element too, so that it does not. */
  function differences(element: Element, twin: Element): Name[] {
    const theirs = naming
      .marks(twin)
      .filter(({ css, cost }) => cost < 9 && !element.matches(css) && !naming.passing(css));
    const avatars = [...element.querySelectorAll(":scope > *, :scope > * > *")]
      .flatMap(naming.marks)
      .filter(({ css }) => /\b(assistant|bot|ai)\b/.test(naming.words(css)) && !twin.querySelector(css));
    return naming
      .cheapest([
        ...theirs.map(({ css, cost }) => ({ css: `:not(${css})`, cost: 1 + cost / 5 })),
        ...avatars.map(({ css, cost }) => ({ css: `:has(${css})`, cost: 2 + cost / 5 })),
      ])
      .slice(0, 2);
  }

  function candidates(element: Element, prompt: Node | undefined): Name[] {
    const own = naming.names(element);
    const narrowed = own.flatMap(({ css, cost }) => {
      const twin = cost < 9 && prompt?.parentElement?.closest(css);
      if (!twin || twin.contains(element)) return [];
      return differences(element, twin).map((tail) => ({ css: css + tail.css, cost: cost + tail.cost }));
    });
    return [...own, ...narrowed];
  }

  /** How much a selector's words sound like a model's message. */
  function promise(css: string): number {
    const words = naming.words(css.replace(/:not\(.*/, ""));
    if (/\b(code|highlight|hljs|think\w*|reasoning)\b/.test(words)) return -6;
    if (/\b(assistant|bot|ai|agent|llm|gpt)\b/.test(words)) return 4;
    if (/\b(answer|response|reply|model|incoming|received)\b/.test(words)) return 2.5;
    return /\b(message|msg|markdown|prose|bubble|turn)\b/.test(words) ? 1.5 : 0;
  }

  /** The selector that best covers the reply, and neither the prompt nor the rest of the page. */
  function selector(
    found: Map<Text, number>,
    message: string,
    box: Element | undefined,
    picked?: Element,
  ): string | null {
    const inPicked = picked && new Map([...found].filter(([node]) => dom.holds(picked, node)));
    const anchor = inPicked ? (heart(inPicked) ?? picked) : heart(found);
    if (!anchor) return null;
    const line = message.split("\n", 1)[0];
    const echoes = [...found].filter(
      ([node]) => node.data.includes(line) && node !== anchor && !picked?.contains(node),
    );
    // A title may repeat the line, and the reply may quote it.
    const [prompt] =
      echoes.sort(([a, moreA], [b, moreB]) => moreA - moreB || dom.kinship(b, anchor) - dom.kinship(a, anchor))[0] ??
      [];
    const depth = Math.max(prompt ? dom.kinship(anchor, prompt) : 0, box ? dom.kinship(anchor, box) + 1 : 0);
    const reply = [...found]
      .filter(([node]) => dom.kinship(node, anchor) >= Math.max(depth, prompt ? dom.kinship(node, prompt) : 0))
      // An author's name, an icon's or a time stands beside the reply, and is better left out.
      .filter(
        ([node, count]) => node === anchor || count >= 25 || node.parentElement?.closest("p, li, pre, .cm-editor"),
      );
    const letters = (list: [Text, number][]) => list.reduce((sum, [, count]) => sum + count, 0);
    const place = (node: Node) =>
      dom
        .path(node)
        .map(({ nodeName }) => nodeName)
        .join();

    const around = dom.path(anchor).filter((node) => node instanceof Element);
    const rated = around.reverse().flatMap((element, level) => {
      if (element.matches("html, body") || (box && dom.holds(element, box))) return [];
      return candidates(element, prompt).flatMap(({ css, cost }) => {
        const matches = dom.outermost(dom.all(css)).filter(dom.shown);
        const holds = (node: Node) => matches.some((match) => dom.holds(match, node));
        if (!matches.includes(element) || (box && holds(box))) return [];
        const mixed = prompt !== undefined && holds(prompt);
        const hope = mixed ? Math.min(promise(css), 1.5) : promise(css);
        const faults: [boolean, number][] = [
          [mixed, 5],
          [prompt !== undefined && dom.holds(element, prompt), 5],
          [hope < 4 && matches.some((match) => place(match) !== place(element)), 6],
          [hope < 2.5 && element.matches(PIECE), 8],
          [naming.passing(css), 6],
          // An id belongs to one element, and there will be many replies.
          [/#[\w-]+$/.test(css), 7],
        ];
        const missed = 1 - letters(reply.filter(([node]) => holds(node))) / (letters(reply) || 1);
        return {
          css,
          cost: faults.reduce((sum, [is, more]) => (is ? sum + more : sum), cost - hope + 12 * missed - level / 10),
        };
      });
    });
    return naming.cheapest(rated)[0]?.css ?? null;
  }

  return { texts, fresh, selector };
}
