import { type Dom, domTools } from "./dom.ts";
import { type BusyFinder, busyFinder } from "./find-busy.ts";
import { type ReplyFinder, replyFinder } from "./find-reply.ts";
import { type Naming, namingTools } from "./naming.ts";
import { type Picker, pickerTools } from "./picker.ts";

export type SelectorFinder = ReturnType<typeof selectorFinder>;
export type Part = "composer" | "send" | "busy" | "reply";

/** The page before the test message. It is kept outside, since sending may load a new document. */
export interface Before {
  texts: string[];
  signs: string[];
}

/** A "pending" box only stands in until the page's scripts have loaded. */
export const EDITABLE = 'textarea:not([id*="pending"]), [contenteditable]:not([contenteditable="false"])';

/** The script that gives each document its `nightfitFinder`, which finds the selectors of an unknown page. */
export function finderScript(): string {
  return `if (window === top) {
    const __name = (value) => value;
    const dom = (${domTools})();
    const naming = (${namingTools})();
    const finders = [(${replyFinder})(dom, naming), (${busyFinder})(dom, naming), (${pickerTools})()];
    window.nightfitFinder = (${selectorFinder})(dom, naming, ...finders, ${JSON.stringify(EDITABLE)});
  }`;
}

function selectorFinder(
  dom: Dom,
  naming: Naming,
  replies: ReplyFinder,
  signs: BusyFinder,
  picker: Picker,
  editable: string,
) {
  const picked: Partial<Record<Part, Element>> = {};
  let sendButton: string | undefined;
  let watched: { message: string; texts: string[]; idle: Set<string> } | undefined;
  const turn = { letters: 0, grewAt: 0, changedAt: 0, endedAt: 0, busy: false, worked: false };

  const boxes = () =>
    dom.all(editable).filter((box) => dom.shown(box) && !box.closest('pre, .cm-editor, [aria-hidden="true"]'));

  /** Of several boxes, the message's is wide, low, empty, and says what it is for. */
  function likeness(box: Element): number {
    const labels = box instanceof HTMLTextAreaElement ? [...box.labels].map(dom.text) : [];
    const says = ["id", "name", "class", "placeholder", "data-placeholder", "aria-label", "data-testid"];
    const words = naming.words([...labels, ...says.map((name) => box.getAttribute(name) ?? "")].join(" "));
    const { width, height, bottom } = box.getBoundingClientRect();
    const signals: [boolean, number][] = [
      [/\b(message|ask|chat|prompt|composer|question|reply|send)\b/.test(words), 3],
      [/\b(system|search|instructions?|feedback|notes?|filter|title|comments?|settings?)\b/.test(words), -7],
      [box.matches(":focus"), 2],
      [box.matches("[readonly], :disabled") || width < 20 || height < 5, -10],
      [Boolean(box.closest("nav, aside, details")), -3],
      [box instanceof HTMLTextAreaElement && box.value !== "", -2],
    ];
    const place = (2 * width) / innerWidth + 2 * Math.min(1, bottom / innerHeight);
    return signals.reduce((sum, [is, more]) => (is ? sum + more : sum), place);
  }

  const box = () =>
    picked.composer?.isConnected ? picked.composer : boxes().sort((a, b) => likeness(b) - likeness(a))[0];

  /** The element's selectors that match nothing else on show, the best first. */
  function only(element: Element): string[] {
    const rated = naming.names(element).flatMap(({ css, cost }) => {
      const others = dom.all(css).filter((match) => match !== element);
      const seen = others.some((other) => dom.shown(other) && !other.matches('[aria-hidden="true"]'));
      return seen ? [] : { css, cost: cost + (others.length > 0 ? 1 : 0) + (naming.passing(css) ? 6 : 0) };
    });
    return naming.cheapest(rated).map(({ css }) => css);
  }

  const fresh = () => replies.fresh(watched?.texts ?? [], watched?.message ?? "", box());

  function note(): void {
    if (!watched) return;
    dom.rescan();
    for (const root of dom.roots) observer.observe(root, { subtree: true, childList: true, attributes: true });
    const [now, found] = [performance.now(), fresh()];
    const letters = [...found.values()].reduce((sum, count) => sum + count, 0);
    const busy = signs.note(watched.idle, now);
    if (letters > turn.letters) turn.grewAt = now;
    if (letters !== turn.letters || busy !== turn.busy) turn.changedAt = now;
    if ([...found.keys()].some(({ data }) => /# ?end\b/i.test(data))) turn.endedAt ||= now;
    Object.assign(turn, { letters, busy, worked: turn.worked || busy });
  }
  // A short reply can be over between two looks.
  const observer = new MutationObserver(note);

  const CHOICES: Record<Part, (target: Element) => Element | null | undefined> = {
    composer: (target) => boxes().find((it) => dom.holds(it, target)),
    send: (target) => target.closest('button, [role="button"], input, a') ?? target,
    busy: (target) => target.closest('button, [role="button"]') ?? target,
    reply: (target) => target,
  };

  return {
    /** The composer's selectors, the best first. None where the page has no composer. */
    composer(): string[] {
      dom.rescan();
      const element = box();
      return element ? only(element) : [];
    },
    hasLine: () => dom.all('input:is([type="text"], :not([type]))').some(dom.shown),
    before(): Before {
      dom.rescan();
      return { texts: replies.texts().map(({ data }) => data), signs: signs.present().map(({ css }) => css) };
    },
    /** Starts to watch for the reply, unless this document already does, and says how far that has come. */
    watch(message: string, before: Before) {
      watched ??= { message, texts: before.texts, idle: new Set(before.signs) };
      turn.changedAt ||= performance.now();
      note();
      const { letters, busy, worked, changedAt, endedAt } = turn;
      // After the script's last line, a page's other changes no longer count.
      const quietFor = performance.now() - (endedAt ? Math.min(changedAt, endedAt + 10_000) : changedAt);
      return { letters, busy, worked, ended: endedAt > 0, quietFor };
    },
    /** Asks for a click on a part, and says whether it has come. */
    pick(part: Part): boolean {
      if (picked[part]) return true;
      dom.rescan();
      picker.ask(CHOICES[part], part === "composer" || part === "send", (element) => {
        picked[part] = element;
        // Neither will look the same in a moment.
        if (part === "busy") signs.prefer(element);
        if (part === "send") [sendButton] = only(element);
      });
      return false;
    },
    found() {
      picker.stop();
      const reply = replies.selector(fresh(), watched?.message ?? "", box(), picked.reply);
      return { reply, busy: signs.selector(turn.grewAt), guess: signs.guess(), send: sendButton };
    },
  };
}
