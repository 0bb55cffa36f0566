// Builds the page. Strings only ever become text nodes or attribute values, and are never parsed.

// Controls, and the marks with which a name could make its neighbours read backwards.
const INVISIBLE = /(?![\t\n\r])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

/** @param {string} text */
export const visible = (text) =>
  text.replace(INVISIBLE, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** @type {(child: Child) => (Node | string)[]} */
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  if (child instanceof Node) return [child];
  return child === false || child === null || child === undefined ? [] : [visible(String(child))];
}

/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => void)>} Attributes */

/** @type {(element: Element, attributes: Attributes) => void} */
function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === false) continue;
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (name.startsWith("on") || (name === "href" && !String(value).startsWith("#")))
      throw new Error(`${name} may not be set to that`);
    else element.setAttribute(name, value === true ? "" : String(value));
  }
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes a function is a listener, as in `onclick`
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  setAttributes(element, attributes);
  element.append(...flatten(children));
  return element;
}

/** @type {(tag: string, attributes: Attributes, ...children: Child[]) => SVGElement} */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  setAttributes(element, attributes);
  element.append(...flatten(children));
  return element;
}

/** @type {(classes: string, ...children: Child[]) => HTMLElement} */
export const div = (classes, ...children) => h("div", { class: classes }, children);

/** @type {(classes: string, ...children: Child[]) => HTMLElement} */
export const span = (classes, ...children) => h("span", { class: classes }, children);

/** @type {(target: string, ...children: Child[]) => HTMLElement} */
export const link = (target, ...children) => h("a", { href: target }, children);

/** @type {(...children: Child[]) => HTMLElement} */
export const code = (...children) => h("code", {}, children);

/** @param {Element} element */
const identity = (element) =>
  element.getAttribute("href") ?? element.getAttribute("aria-label") ?? element.textContent;

/**
 * Carries out a change to `container`. If that removes the control with the focus, the focus goes to
 * the one that took its place, so that a refresh does not throw a keyboard's user out.
 * @type {(container: Element, change: () => void) => void}
 */
export function keepingFocus(container, change) {
  const focused = document.activeElement;
  const wasInside = container.contains(focused);
  change();
  if (!focused || !wasInside || document.activeElement === focused) return;

  const controls = /** @type {HTMLElement[]} */ ([...container.querySelectorAll(focused.tagName)]);
  const heir =
    controls.find((each) => each === focused) ??
    controls.find((each) => identity(each) === identity(focused));
  heir?.focus({ preventScroll: true });
}

/** @type {(element: Element, ...children: Child[]) => void} */
export function fill(element, ...children) {
  keepingFocus(element, () => element.replaceChildren(...flatten(children)));
}

/**
 * Gives a function that draws a value into `element`, unless it is the value that is there. A
 * selection or a click under way then survives a refresh.
 * @template T
 * @param {Element} element
 * @param {(value: T) => Child} draw
 * @returns {(value: T) => void}
 */
export function painter(element, draw) {
  /** @type {string | null} */
  let shown = null;
  return (value) => {
    const next = JSON.stringify(value);
    if (next !== shown) fill(element, draw(value));
    shown = next;
  };
}
