import type { Dom } from "./dom.ts";
import type { Name, Naming } from "./naming.ts";

export type BusyFinder = ReturnType<typeof busyFinder>;

/** Finds the busy sign as a selector that matches during a turn, and neither before nor after it. */
export function busyFinder(dom: Dom, naming: Naming) {
  const STOPS = /\b(stop|cancel|abort|interrupt)\b/;
  const WORKS =
    /\b(streaming|generating|loading|loader|typing|busy|pending|thinking|spin(ner)?|running|writing|responding|working|waiting)\b/;
  const seen = new Map<string, { cost: number; from: number; to: number }>();
  let wanted = new Set<string>();

  function showing(element: Element): boolean {
    return dom.shown(element) && (getComputedStyle(element).opacity !== "0" || element.getAnimations().length > 0);
  }

  function busySigns(element: Element): Name[] {
    const marks = naming.marks(element);
    if (element.matches(":disabled")) return marks.map(({ css, cost }) => ({ css: `${css}:disabled`, cost }));
    if (!dom.enabled(element)) return [];
    // A square is the usual icon of a stop button.
    if (element.matches("button rect")) return [{ css: "button svg rect", cost: 7 }];
    const isButton = element.localName === "button";
    const text = isButton || !element.firstElementChild ? dom.text(element).trim() : "";
    const says = /^\P{L}*(\p{L}[\p{L} ]{1,24}?)[^\p{L}]*$/u.exec(text.length < 40 ? text : "")?.[1];
    const [best] = naming.cheapest(marks);
    if (!says || !(isButton || (best.cost <= 4 && WORKS.test(naming.words(says))))) return marks;
    // Outside the form, the word may one day be in a conversation's title.
    const where = isButton ? `${element.closest("form") ? "form " : ""}button` : best.css;
    return [...marks, { css: `${where}:has-text("${says}")`, cost: 5 }];
  }

  const plain = (element: Element) =>
    element.attributes.length === 0 && !/-|^(button|progress|textarea)$/.test(element.localName);
  const signs = (elements: Element[]) => elements.filter((it) => !plain(it) && showing(it)).flatMap(busySigns);
  const present = () => signs(dom.roots.flatMap((root) => [...root.querySelectorAll("*")]));

  function promise(css: string): number {
    const words = naming.words(css);
    if (wanted.has(css)) return 30 + (STOPS.test(words) ? 8 : 0);
    if (/\b(false|not)\b/.test(words)) return 0;
    return STOPS.test(words) ? 8 : WORKS.test(words) ? 5 : 0;
  }

  /** Notes what shows now that did not while the page was `idle`. Says whether any of it sounds busy. */
  function note(idle: Set<string>, now: number): boolean {
    const news = present().filter(({ css }) => !idle.has(css));
    for (const { css, cost } of news) seen.set(css, { cost, from: seen.get(css)?.from ?? now, to: now });
    return news.some(({ css }) => promise(css) > 0);
  }

  /** The person has clicked on the sign, or on a part of it. */
  function prefer(element: Element): void {
    const whole = element.closest('button, [role="button"]') ?? element;
    const parts = [whole, ...whole.querySelectorAll("*"), whole.parentElement ?? whole];
    wanted = new Set(signs(parts).map(({ css }) => css));
  }

  const matches = (css: string) =>
    dom.all(css).some((it) => showing(it) && (dom.enabled(it) || css.includes("disabled")));

  /** Called once the page is idle again. The reply last grew at `grewAt`. */
  function selector(grewAt: number): string | null {
    const rated = [...seen].flatMap(([css, { cost, from, to }]) => {
      const hope = promise(css);
      // Toasts, ripples and the like come and go at other times than a reply does.
      const untimely = from > grewAt + 100 || to < grewAt - 500 || to > grewAt + 2000;
      if (untimely && hope === 0 && !css.endsWith(":disabled")) return [];
      return { css, cost: cost - hope + (untimely ? 4 : 0) + (hope === 0 && naming.passing(css) ? 4 : 0) };
    });
    return naming.cheapest(rated).find(({ css }) => !matches(css))?.css ?? null;
  }

  /** For a page that showed no sign: the usual ones, should it show one for a longer reply. Its end marks it as a guess. */
  const guess = () =>
    ['[aria-busy="true"]', 'button[aria-label^="Stop" i]', "html:not(*)"].filter((css) => !matches(css)).join(", ");

  return { present, note, prefer, selector, guess };
}
