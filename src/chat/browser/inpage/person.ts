import type { Composer } from "./composer.ts";

export type PersonTools = ReturnType<typeof personTools>;

/** Watches the person's keys and clicks, and keeps back those that would spoil a turn. */
export function personTools(composer: Composer) {
  /** The page is the person's again this long after the driver's last word, in case the driver has died. */
  const LAPSE = 10_000;
  const NEVER = Number.NEGATIVE_INFINITY;
  const said: string[] = [];
  let [heldAt, guardedAt, typedAt, stirredAt] = [NEVER, NEVER, NEVER, NEVER];
  let expected: string | null = null;
  let missed = "";

  const since = (time: number) => performance.now() - time;
  const hits = (event: Event, element: Element | undefined) => element && event.composedPath().includes(element);

  function on<Type extends keyof WindowEventMap>(types: Type[], handle: (event: WindowEventMap[Type]) => void): void {
    for (const type of types) addEventListener(type, (event) => event.isTrusted && handle(event), true);
  }

  function swallow(event: Event): void {
    event.preventDefault();
    event.stopImmediatePropagation();
  }

  /** The answer to a message of theirs in mid-turn would be taken for a part of ours. */
  function sends(event: Event): void {
    if (since(guardedAt) < LAPSE) swallow(event);
    else said.push(composer.draft());
  }

  on(["keydown"], (event) => {
    const held = since(heldAt) < LAPSE;
    if (held && event.key === expected && !event.shiftKey) {
      expected = null;
    } else if (held) {
      swallow(event);
      if (event.key.length === 1 && !event.ctrlKey && !event.metaKey) missed += event.key;
    } else {
      stirredAt = performance.now();
      if (!hits(event, composer.box())) return;
      typedAt = stirredAt;
      // On some pages Escape stops the reply.
      if ((event.key === "Enter" && !event.shiftKey && !event.isComposing) || event.key === "Escape") sends(event);
    }
  });
  on(["pointerdown", "mousedown", "click", "paste", "drop"], (event) => {
    if (since(heldAt) < LAPSE) return void (expected === "button" || swallow(event));
    stirredAt = performance.now();
    if (event.type === "click" && composer.draft().trim() && hits(event, composer.sendButton())) sends(event);
  });
  on(["input"], (event) => {
    // The driver's own typing of a long prompt may outlast the lapse.
    if (heldAt === NEVER && hits(event, composer.box())) typedAt = performance.now();
  });
  on(["wheel", "touchmove"], () => {
    stirredAt = performance.now();
  });

  return {
    /** What they have sent in this document. */
    said,
    /** The milliseconds since they wrote in the composer, and since they did anything at all. */
    idle: () => ({ typed: since(typedAt), stirred: since(stirredAt) }),
    /** Keeps their keys and clicks from the page. The driver's look the same, so it names its next: a key, or "button". */
    hold(next: string | null): void {
      [heldAt, expected] = [performance.now(), next];
    },
    /** Types what they typed meanwhile. */
    release(): void {
      heldAt = NEVER;
      if (!missed) return;
      typedAt = performance.now();
      composer.box()?.focus();
      document.execCommand("insertText", false, missed);
      missed = "";
    },
    /** While a turn lasts they may type, but not send. */
    guard(on: boolean): void {
      guardedAt = on ? performance.now() : NEVER;
    },
  };
}
