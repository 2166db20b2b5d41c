// Making and updating elements. A string only ever becomes a text node, never markup.

const HANDLERS = ["onclick", "oninput", "onsubmit"];
/** These would reorder the text around them. */
const DIRECTION_OVERRIDES = /[\u202a-\u202e\u2066-\u2069]/g;

/** @type {(namespace: string) => (selector: string, ...parts: (Data | Child)[]) => Element} */
const maker =
  (namespace) =>
  (selector, ...parts) => {
    const [tag, ...classes] = selector.split(".");
    const element = document.createElementNS(namespace, tag);
    if (classes.length) element.setAttribute("class", classes.join(" "));
    const attributes = parts[0]?.constructor === Object ? Object.entries(parts.shift() ?? {}) : [];
    for (const [name, value] of attributes) {
      if (HANDLERS.includes(name)) element[name] = value;
      else if (isShown(value)) element.setAttribute(name, value === true ? "" : value);
    }
    for (const child of /** @type {any[]} */ (parts).flat(Infinity).filter(isShown)) {
      element.append(child instanceof Node ? child : visible(String(child)));
    }
    return element;
  };

/** As in `h("a.quiet", {href}, "text")`. The attributes may be left out. */
export const h = maker("http://www.w3.org/1999/xhtml");
export const svg = maker("http://www.w3.org/2000/svg");

/** @type {(value: unknown) => boolean} */
const isShown = (value) => value !== false && value !== null && value !== undefined && value !== "";

/** @type {(text: string) => string} */
const visible = (text) =>
  text.replace(DIRECTION_OVERRIDES, (it) => `\\u${it.charCodeAt(0).toString(16)}`);

/**
 * Gives `parent` these children, keeping the elements that stay, and with them the focus, the
 * selection and what is half typed. `data-key` says which element is which.
 * @param {Element} parent @param {Child} children
 */
export function update(parent, children) {
  reconcile(parent, h("div", children));
}

/** @param {Element} old @param {Element} fresh */
function reconcile(old, fresh) {
  const [had, wanted] = [identified(old), identified(fresh)];
  for (const [identity, node] of had) if (!wanted.has(identity)) node.remove();
  let place = old.firstChild;
  for (const [identity, node] of wanted) {
    const kept = had.get(identity);
    if (kept && kept === place) place = place.nextSibling;
    else old.insertBefore(kept ?? node, place);
    if (kept instanceof Element && node instanceof Element) {
      copyAttributes(kept, node);
      reconcile(kept, node);
    } else if (kept && kept.nodeValue !== node.nodeValue) {
      kept.nodeValue = node.nodeValue;
    }
  }
}

/** @param {Element} parent @returns {Map<string, ChildNode>} */
function identified(parent) {
  const [nodes, counts] = [new Map(), new Map()];
  for (const node of parent.childNodes) {
    const key = node instanceof Element && (node.getAttribute("data-key") ?? node.classList[0]);
    const kind = `${node.nodeName} ${key}`;
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    nodes.set(`${counts.get(kind)} ${kind}`, node);
  }
  return nodes;
}

/** @param {Element} old @param {Element} fresh */
function copyAttributes(old, fresh) {
  const isRefilled = old.getAttribute("value") !== fresh.getAttribute("value");
  for (const name of old.getAttributeNames()) {
    // The person opens a `details`, and an action under way marks its form.
    if (!fresh.hasAttribute(name) && !["open", "aria-busy"].includes(name))
      old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  for (const name of HANDLERS) old[name] = fresh[name];
  if (isRefilled && old instanceof HTMLInputElement && old !== document.activeElement) {
    old.value = old.defaultValue;
  }
}
