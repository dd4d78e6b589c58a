// The functions in this folder run inside the chat page. They get there as text, so each may use only its
// arguments and the page's globals.
import { BANNER_WORDS, CLOCK } from "../banners.ts";
import type { Selectors } from "../sites.ts";
import { type Copier, clipboardHook } from "./clipboard.ts";
import { type Composer, composerTools } from "./composer.ts";
import { type Dom, domTools } from "./dom.ts";
import { type Notes, noteTools } from "./notes.ts";
import { type PersonTools, personTools } from "./person.ts";
import { type Reader, readingTools } from "./reading.ts";
import { type Turn, type Turns, turnTools } from "./turn.ts";
import { type Unmatched, unmatchedTools } from "./unmatched.ts";

/** How a reply ends: with no code, in a block, in prose after a block, or with its last script's `# end`. */
export type Shape = "prose" | "open" | "closed" | "ended";
export type Probe = ReturnType<typeof probe>;
export type Look = ReturnType<Probe["look"]>;

/** The script that gives each document its `nightfitProbe`. */
export function probeScript(selectors: Selectors): string {
  // Some compilers wrap named functions in calls to `__name`.
  return `if (window === top) {
    const __name = (value) => value;
    const selectors = ${JSON.stringify(selectors)};
    const dom = (${domTools})();
    const copier = (${clipboardHook})();
    const composer = (${composerTools})(dom, selectors);
    const turns = (${turnTools})(dom, composer, selectors);
    const reader = (${readingTools})(dom, turns, copier, selectors);
    const notes = (${noteTools})(dom, composer, turns, selectors, ${JSON.stringify(BANNER_WORDS)});
    const unmatched = (${unmatchedTools})(dom, composer, turns, selectors, ${CLOCK});
    const person = (${personTools})(composer);
    window.nightfitProbe = (${probe})(dom, copier, composer, turns, reader, notes, unmatched, person, selectors);
  }`;
}

function probe(
  dom: Dom,
  copier: Copier,
  composer: Composer,
  turns: Turns,
  reader: Reader,
  notes: Notes,
  unmatched: Unmatched,
  person: PersonTools,
  selectors: Selectors,
) {
  let prompt = "";
  let busy = false;
  let worked = false;
  let sizeWhenIdle = 0;
  let used = false;
  let begunAt = 0;
  let extraLetters = 0;
  let scrolledAt = Number.NEGATIVE_INFINITY;
  let seen = { text: "", changedAt: 0, shape: null as Shape | null };

  const turn = (): Turn => (prompt ? turns.find(prompt, worked) : { prompt: undefined, nodes: [] });
  const turnText = ({ nodes }: Turn) => nodes.map(dom.text).join("");

  function working(sign: Element): boolean {
    const faded = getComputedStyle(sign).opacity === "0" && sign.getAnimations().length === 0;
    return dom.shown(sign) && !faded && (dom.enabled(sign) || selectors.busy.includes("disabled"));
  }

  function watchBusy(): void {
    const was = busy;
    busy = dom.all(selectors.busy).some(working);
    worked ||= busy;
    if (!was || busy) return;
    sizeWhenIdle = turnText(turn()).length;
    seen.changedAt = performance.now();
  }
  // A short reply can be over between two looks.
  const observer = new MutationObserver(watchBusy);

  function measureShape(current: Turn): Shape | null {
    const { html, blocks, closed, source } = reader.render(current);
    const marks = (source ?? blocks.map(({ code }) => code).join("\n")).match(/^# (end\s*$|idea:|look:)/gim);
    if (/end/i.test(marks?.at(-1) ?? "")) return "ended";
    if (source) return (source.match(/^ {0,3}(```|~~~)/gm)?.length ?? 0) % 2 ? "open" : "closed";
    if (blocks.length > 0) return closed ? "closed" : "open";
    return /[\p{L}\p{N}]/u.test(html.replace(/<[^>]*>/g, "")) ? "prose" : null;
  }

  /** Pages mount only the turns in view, so a turn that is not all there is looked for at the end. */
  function turnInView(): Turn {
    const current = turn();
    if (!prompt || (current.prompt && (current.nodes.length > 0 || person.idle().stirred < 5000))) return current;
    if (turns.scroll(1000)) scrolledAt = performance.now();
    if (current.prompt || performance.now() - scrolledAt > 400) return current;
    // What showed further up is some older turn.
    seen.changedAt = performance.now();
    return { prompt: undefined, nodes: [] };
  }

  function look() {
    const elements = dom.rescan();
    watchBusy();
    person.guard(prompt !== "");
    const current = turnInView();
    const text = turnText(current);
    const changed = text !== seen.text;
    if (changed) seen = { text, changedAt: performance.now(), shape: null };
    if (!(busy && changed)) seen.shape ??= measureShape(current);
    const unread = !busy && (seen.shape === null || seen.shape === "prose");
    const extraText = prompt && unread ? unmatched.text(current, prompt) : { letters: 0, code: false, ended: false };
    // With a stale selector for the reply, only this shows that one is being written.
    if (extraText.letters > extraLetters) [extraLetters, seen.changedAt] = [extraText.letters, performance.now()];
    return {
      url: location.href,
      /** This document has had a turn, so it has not been loaded anew since. */
      used,
      watching: prompt !== "",
      elements,
      /** When the turn began, by the clock. */
      begunAt: Date.now() - (performance.now() - begunAt),
      composer: composer.state(),
      /** The page has a box to write in, whether or not the composer's selector matches it. */
      hasBox: composer.hasBox(),
      hasReplies: turns.replies().length > 0,
      /** What the turn has added to the page outside the reply's selector. */
      extraText,
      notices: unread && !seen.shape ? unmatched.notices() : [],
      /** The turn waits for a click on Continue. */
      paused: !busy && unmatched.continueButton(current) !== undefined,
      walled: notes.walled(),
      notes: notes.read(),
      touchedAt: copier.touchedAt(),
      said: person.said,
      /** The person has typed during this turn. Some pages then show a send button in place of their busy sign. */
      drafting: person.idle().typed < performance.now() - begunAt && composer.draft().trim() !== "",
      busy,
      /** The last turn is over, whatever the busy sign says. */
      lingers: busy && turns.within({ prompt: undefined, nodes: turns.replies().slice(-1) }, selectors.done).length > 0,
      /** The page has been busy since `begin`. */
      worked,
      /** The reply grew after the page stopped showing that it was busy. */
      outran: text.length > sizeWhenIdle + 40,
      hasCode: current.nodes.some((node) => node.querySelector("pre, .cm-editor") || dom.text(node).includes("```")),
      promptShown: current.prompt !== undefined,
      size: text.length,
      /** Null while there is no reply, or it is streaming. */
      shape: seen.shape,
      quietFor: performance.now() - seen.changedAt,
      done: turns.within(current, selectors.done).length > 0,
      cut: turns.within(current, selectors.cut).some(dom.shown),
    };
  }

  /** The turn, with the side panel that its card has opened. */
  function turnWithPanel(): Turn {
    const current = turn();
    const panels = turns.within(current, selectors.card).length > 0 ? dom.all(selectors.panel).filter(dom.shown) : [];
    return { ...current, nodes: [...current.nodes, ...panels] };
  }

  return {
    look,
    /** Starts watching for the reply to `text`. Unless it was `sent` already, what the page holds now is old. */
    begin(text: string, sent: boolean, wasBusy = false): void {
      dom.rescan();
      [prompt, used, worked, sizeWhenIdle, begunAt] = [text, true, wasBusy, 0, performance.now()];
      extraLetters = 0;
      person.guard(true);
      seen = { text: "", changedAt: performance.now(), shape: null };
      for (const root of dom.roots) observer.observe(root, { subtree: true, childList: true, attributes: true });
      if (sent) return;
      turns.begin();
      notes.begin();
      unmatched.begin();
    },
    end(): void {
      prompt = "";
      person.guard(false);
      observer.disconnect();
    },
    use(others: Selectors): void {
      for (const name of Object.keys(selectors)) Reflect.deleteProperty(selectors, name);
      Object.assign(selectors, others);
    },
    goOn(): void {
      unmatched.pressContinue(turn());
      seen.changedAt = performance.now();
    },
    idle: person.idle,
    hold: person.hold,
    release: person.release,
    /** The names of the selectors that are not CSS. */
    invalid: () =>
      Object.entries(selectors).flatMap(([name, selector]) => {
        try {
          dom.all(selector);
          return [];
        } catch {
          return name as keyof Selectors;
        }
      }),
    /** Clicks a control of the profile, if it shows. */
    press(name: "dismiss" | "newChat" | "card"): boolean {
      const matches = name === "card" ? turns.within(turn(), selectors.card) : dom.all(selectors[name]);
      const control = matches.findLast(dom.shown);
      if (control instanceof HTMLElement) control.click();
      return control !== undefined;
    },
    shows: turns.shows,
    hasSendButton: () => composer.sendButton() !== undefined,
    render: () => reader.render(turnWithPanel()),
    copy: (which: "named" | "any") => reader.copy(turn(), which),
    scroll: turns.scroll,
    post: (data: object) => postMessage(data, location.origin),
    draft: composer.draft,
    fill: composer.fill,
    paste: composer.paste,
    focus: () => composer.box()?.focus(),
    /** Returns the send button for a real click. Where a toast lies over it, clicks it from here instead. */
    reachSendButton(): Element | undefined {
      const button = composer.sendButton();
      if (!(button instanceof HTMLElement)) return button;
      const { x, y, width, height } = button.getBoundingClientRect();
      if (button.contains(document.elementFromPoint(x + width / 2, y + height / 2))) return button;
      button.click();
      return undefined;
    },
  };
}
