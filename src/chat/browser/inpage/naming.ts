/** A selector, and how likely it is to stop matching: from 1 for a test id to 14 for a class that a build made up. */
export interface Name {
  css: string;
  cost: number;
}

export type Naming = ReturnType<typeof namingTools>;

/** The selectors that an element goes by. */
export function namingTools() {
  const ATTRIBUTES: [RegExp, number][] = [
    [/^data-(test-?id|test|qa|cy)$/, 1],
    [/^(id|aria-busy)$/, 2],
    [/^(aria-label|name|data-[a-z-]+)$/, 2.5],
    [/^(role|title)$/, 3.5],
    [/^(placeholder|type)$/, 5],
  ];
  /** Classes that say how an element looks, not what it is. */
  const STYLING = new RegExp(
    "^-?([mp][trblxyse]?|[whzd]|min|max|gap|space|text|bg|border|rounded|shadow|font|leading|items|justify|self|flex|" +
      "grid|col|row|overflow|top|left|right|bottom|inset|opacity|transition|duration|ease|cursor|whitespace|break|" +
      "size|ring|outline|resize|select|shrink|grow|align|float|animate|block|inline|relative|absolute|fixed|sticky|" +
      "hidden|group|peer|container|truncate|scroll|dark|light)(-|$)|[:/[]",
  );
  /** A CSS module's name, before the hash that each build changes. */
  const MODULE = /^(_[A-Za-z-]+_)[a-z\d]{5}_\d+$|^([A-Za-z_-]+?__)(?=.*[A-Z\d])[\w-]{5,8}$/;

  const madeUp = (word: string) =>
    /\d|^(css|sc|svelte|jsx|ng|radix|st-emotion)-|^[_:«]/.test(word) ||
    (/^\S*[a-z][A-Z]\S*$/.test(word) && !/[a-z]{4}|(^|[A-Z])[a-z]{2,3}[A-Z][a-z]{2,3}$/.test(word));

  function ofAttribute({ name, value }: Attr): Name[] {
    const cost = ATTRIBUTES.find(([names]) => names.test(name))?.[1];
    // A long label, or one with a colon, quotes the message that it is on.
    if (!cost || value.length > 50 || /["\\\n]|: /.test(value)) return [];
    if (!value) return name.startsWith("data-") ? [{ css: `[${name}]`, cost: cost + 1 }] : [];
    if (!madeUp(value)) return [{ css: name === "id" ? `#${CSS.escape(value)}` : `[${name}="${value}"]`, cost }];
    const stem = /^([a-z]{3,}[-_])+(?=[a-f\d-]*\d[a-f\d-]*$)/i.exec(value)?.[0];
    return stem && cost <= 2 ? [{ css: `[${name}^="${stem}"]`, cost: cost + 3 }] : [];
  }

  function ofClass(word: string): Name[] {
    const stem = MODULE.exec(word)?.slice(1).join("");
    if (stem) return [{ css: `[class*="${stem}"]`, cost: 4 }];
    const css = `.${CSS.escape(word)}`;
    if (STYLING.test(word)) return [{ css, cost: 8 }];
    // A number at its end is the message's own.
    return /[-_]\d+$/.test(word) ? [] : [{ css, cost: madeUp(word) ? 14 : 3 }];
  }

  /** From the element alone. */
  function marks(element: Element): Name[] {
    const tag = CSS.escape(element.localName);
    const classes = [...element.classList].flatMap(ofClass);
    const single = [...[...element.attributes].flatMap(ofAttribute), ...classes];
    if (element.hasAttribute("contenteditable")) single.push({ css: "[contenteditable]", cost: 5 });
    const few = classes.toSorted((a, b) => a.cost - b.cost).slice(0, 4);
    const pairs = few.flatMap((a, index) =>
      few.slice(index + 1).map((b) => ({ css: a.css + b.css, cost: b.cost + 1 })),
    );
    const tagged = single.map(({ css, cost }) => ({ css: tag + css, cost: cost + 0.5 }));
    return [...single, ...tagged, ...pairs, { css: tag, cost: tag.includes("-") ? 2.5 : 6 }];
  }

  /** Its marks, alone and under the nearest ancestors that have a good one. */
  function names(element: Element): Name[] {
    const own = marks(element);
    const scopes: Name[] = [];
    const between: string[] = [];
    for (let at = element.parentElement; at && scopes.length < 4; at = at.parentElement) {
      const [best] = marks(at).sort((a, b) => a.cost - b.cost);
      if (best.cost <= 4 || at.matches("body, main, form")) {
        const cost = 1.5 + best.cost / 3;
        scopes.push({ css: `${best.css} `, cost });
        scopes.push({ css: `${[best.css, ...between].join(" > ")} > `, cost: cost + between.length / 2 + 0.1 });
      }
      between.unshift(CSS.escape(at.localName));
    }
    const scoped = scopes.flatMap((scope) =>
      own.map(({ css, cost }) => ({ css: scope.css + css, cost: scope.cost + cost })),
    );
    return [...own, ...scoped];
  }

  /** The words of a selector or a label, in lower case with spaces between. */
  const words = (text: string) =>
    text
      .replace(/([a-z])([A-Z])/g, "$1 $2")
      .replace(/[^\p{L}]+/gu, " ")
      .toLowerCase();

  /** It names a state that the element will leave, or a place that the next message will take. */
  const passing = (css: string) =>
    /\b(focus\w*|hover|active|empty|blank|dirty|pristine|(in)?valid|last|latest|first|new|current|selected|state|status|true|false|done|completed?|finished|streaming|animat\w+|fade\w*|odd|even)\b/.test(
      words(css),
    );

  const cheapest = (list: Name[]): Name[] => list.toSorted((a, b) => a.cost - b.cost || a.css.length - b.css.length);

  return { marks, names, words, passing, cheapest };
}
