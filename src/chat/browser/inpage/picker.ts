export type Picker = ReturnType<typeof pickerTools>;

/** Lets the person point at an element. */
export function pickerTools() {
  type Choose = (target: Element) => Element | null | undefined;
  let asking: { choose: Choose; passes: boolean; done(element: Element): void } | null = null;
  let swallowing = false;
  let glow: Animation | undefined;

  function chosen(event: Event): Element | null | undefined {
    const [target] = event.composedPath();
    return event.isTrusted && target instanceof Element ? asking?.choose(target) : null;
  }

  function stop(): void {
    asking = null;
    glow?.cancel();
  }

  // An animation outlines the element without changing the page.
  const outline = { outline: "3px solid #4285f4", outlineOffset: "2px" };
  const hover = (event: Event) => {
    glow?.cancel();
    glow = chosen(event)?.animate([outline, outline], { duration: 1000, iterations: Number.POSITIVE_INFINITY });
  };
  addEventListener("pointermove", hover, true);

  for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]) {
    const press = (event: Event) => {
      if (type === "pointerdown") {
        const [element, question] = [chosen(event), asking];
        swallowing = Boolean(element) && !question?.passes;
        if (element) stop();
        if (element) question?.done(element);
      }
      if (!swallowing || !event.isTrusted) return;
      event.preventDefault();
      event.stopImmediatePropagation();
      swallowing = type !== "click";
    };
    addEventListener(type, press, true);
  }

  return {
    /** Waits for a click on something that `choose` takes. Unless it `passes`, the page never sees that click. */
    ask(choose: Choose, passes: boolean, done: (element: Element) => void): void {
      asking = { choose, passes, done };
    },
    stop,
  };
}
