// The browser's half of renamer.ts, which declares `naming`. Style sheets follow, so the page looks as it did.
const originals = new Map();

function renamed(name) {
  if (naming.round === 0) return name;
  const original = originals.get(name) ?? name;
  let hash = naming.round;
  for (const letter of original) hash = (Math.imul(hash, 2654435761) + letter.codePointAt(0)) >>> 0;
  const digits = hash.toString(26);
  const fresh = naming.digits
    ? `x${hash % 10}${digits}`
    : `q${[...digits].map((digit) => String.fromCharCode(97 + Number.parseInt(digit, 26))).join("")}`;
  originals.set(fresh, original);
  return fresh;
}

function rename(element) {
  // An editor undoes changes to its content.
  if (element.parentElement?.isContentEditable) return;
  for (const { name, value } of [...element.attributes]) {
    const valued = ["class", "id", "for", "data-testid", "data-test-id"].includes(name);
    if (valued) {
      const fresh = [...new Set(value.match(/\S+/g)?.map(renamed))].join(" ");
      if (fresh !== value) element.setAttribute(name, fresh);
    } else if (name.startsWith("data-") && name.slice(5) !== renamed(name.slice(5))) {
      element.removeAttribute(name);
      element.setAttribute(`data-${renamed(name.slice(5))}`, value);
    }
  }
}

const restyled = new WeakMap();
function restyle(rules) {
  for (const rule of rules) {
    if (rule.selectorText) {
      rule.selectorText = rule.selectorText.replace(/([.#])(-?[a-z_][\w-]*)/gi, (_, sign, it) => sign + renamed(it));
    }
    restyle(rule.cssRules ?? []);
  }
}

const { querySelectorAll } = Element.prototype;
function renameAll(records) {
  if (naming.round === 0) return;
  for (const { type, target, addedNodes } of records) {
    if (type === "attributes") rename(target);
    for (const node of addedNodes) {
      if (node instanceof Element) for (const element of [node, ...querySelectorAll.call(node, "*")]) rename(element);
    }
  }
  for (const sheet of document.styleSheets) {
    if (restyled.get(sheet) === naming.round || (sheet.href && !sheet.href.startsWith(location.origin))) continue;
    restyled.set(sheet, naming.round);
    restyle(sheet.cssRules);
  }
}

const observer = new MutationObserver(renameAll);
observer.observe(document, { subtree: true, childList: true, attributes: true });
// Other observers may be called before this one, and must never see an old name.
for (const method of ["querySelectorAll", "createTreeWalker"]) {
  const own = Document.prototype[method];
  Document.prototype[method] = function (...args) {
    renameAll(observer.takeRecords());
    return own.apply(this, args);
  };
}
for (const method of ["add", "remove", "toggle", "contains"]) {
  const own = DOMTokenList.prototype[method];
  DOMTokenList.prototype[method] = function (...args) {
    return own.apply(
      this,
      args.map((it) => (typeof it === "string" ? renamed(it) : it)),
    );
  };
}
/** The answer comes when the names change. */
async function follow() {
  Object.assign(naming, await (await fetch(`/naming/${naming.round}`)).json());
  renameAll([{ addedNodes: [document.documentElement] }]);
  await follow();
}
void follow();
