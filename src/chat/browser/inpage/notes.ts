import type { Selectors } from "../sites.ts";
import type { Composer } from "./composer.ts";
import type { Dom } from "./dom.ts";
import type { Turns } from "./turn.ts";

/** Something that the page itself seems to say. */
export interface Note {
  /** The words that drew attention, which may yet turn out to be a prompt's. */
  words: string;
  /** They and the text around them. */
  text: string;
  /** It is in a `banner` of the profile, so it is trouble whatever its words. */
  named: boolean;
  /** It was not there before the prompt was sent. */
  fresh: boolean;
}

export type Notes = ReturnType<typeof noteTools>;

/** Finds banners and login walls, and never takes a reply's prose for one. */
export function noteTools(dom: Dom, composer: Composer, turns: Turns, selectors: Selectors, wording: string) {
  const telling = new RegExp(wording, "i");
  let earlier = new WeakMap<Node, string>();

  function find(): (Note & { node: Node })[] {
    const named = dom.all(selectors.banner).filter((banner) => dom.shown(banner) && dom.text(banner).trim());
    const alerts = dom.all('[role="alert"], [role="alertdialog"]');
    const content = [...turns.replies(), composer.box()].filter((node) => node !== undefined);
    const blocks = [...dom.all("pre, code, details"), ...dom.all(selectors.ignore)];
    const inside = (list: Node[], node: Node) => list.find((outer) => dom.holds(outer, node));
    const spoken = (node: Node): string =>
      node instanceof Text ? node.data : dom.children(node).map(spoken).join(" ");

    const worded = dom
      .search((data) => data.length > 4 && data.length < 600 && telling.test(data.replace("’", "'")))
      .filter((node) => !inside(named, node))
      .flatMap((node) => {
        const alert = inside(alerts, node);
        if (alert && !content.some((other) => dom.holds(alert, other))) return { node, around: alert as Node };
        if (inside(content, node) || inside(blocks, node) || node.parentElement?.closest(turns.ASIDE)) return [];
        // A banner's heading and its time are often neighbours.
        const near = dom.path(node).slice(-4);
        const around = near.find((it) => dom.text(it).length < 400 && !content.some((other) => dom.holds(it, other)));
        return { node, around: around ?? node };
      });
    return [...named.map((node) => ({ node, around: node })), ...worded].slice(-20).map(({ node, around }) => ({
      node,
      words: dom.text(node),
      text: spoken(around),
      named: node instanceof Element,
      fresh: earlier.get(node) !== dom.text(node),
    }));
  }

  /** Signs of a login page. Chat pages show them too, so they count only when the chat cannot be used. */
  function asksToSignIn(): boolean {
    const fields =
      'input:is([type="password"], [type="email"], [autocomplete~="username"], [autocomplete="one-time-code"])';
    if (dom.all(`${fields}, iframe[src*="captcha"], iframe[src*="challenge"]`).some(dom.shown)) return true;
    const leads = (it: Element) => /\b(log-?in|sign[-_]?in|oauth2?)\b/i.test(it.getAttribute("href") ?? "");
    return dom
      .all("button, a, h1, h2")
      .some((it) => (leads(it) || /^(sign|log) ?in\b/i.test(dom.label(it))) && dom.shown(it));
  }

  return {
    begin(): void {
      earlier = new WeakMap(find().map(({ node, words }) => [node, words]));
    },
    read: (): Note[] => find().map(({ node: _, ...note }) => note),
    walled(): boolean {
      if (/^just a moment/i.test(document.title) || dom.all(selectors.wall).some(dom.shown)) return true;
      if (dom.all(':is(dialog, [role="dialog"]) input[type="password"]').some(dom.shown)) return true;
      return !composer.hasBox() && composer.state() !== "locked" && asksToSignIn();
    },
  };
}
