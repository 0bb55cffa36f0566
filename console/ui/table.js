// Tables that can be refreshed often: a row that has not changed is left alone.

import { div, fill, h, keepingFocus, painter, span } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { button } from "./controls.js";

export const PAGE_SIZE = 50;

/**
 * @template T
 * @typedef {object} Column
 * @property {string} title
 * @property {(item: T) => Child} cell
 * @property {string} [style] "main" takes the spare width, "extra" is left out on a narrow screen,
 *   "end" is set right, and "actions" has no heading to be seen
 */

/**
 * @template T
 * @typedef {object} Layout
 * @property {string} label
 * @property {Column<T>[]} columns
 * @property {(item: T) => string} key
 * @property {() => Child} empty
 * @property {string} [style]
 */

/** @typedef {{first: number, shown: number, total?: number, hasMore: boolean}} Extent */

/**
 * @param {(step: number) => void} turn
 * @returns {{element: HTMLElement, show(extent: Extent): void}}
 */
export function pager(turn) {
  const element = div("slot");

  /** @type {(label: string, icon: string, step: number, isPossible: boolean) => HTMLElement} */
  const arrow = (label, icon, step, isPossible) =>
    Object.assign(button({ label, icon, run: () => turn(step) }, "small square"), {
      disabled: !isPossible,
    });

  /** @param {Extent} extent */
  const draw = ({ first, shown, total, hasMore }) =>
    (first > 0 || hasMore) &&
    div(
      "pager",
      span(
        "grow",
        `${number(first + 1)}–${number(first + shown)}`,
        total && ` of ${number(total)}`,
      ),
      arrow("Previous page", "left", -1, first > 0),
      arrow("Next page", "right", 1, hasMore),
    );
  return { element, show: painter(element, draw) };
}

/**
 * A click anywhere on a row is one on its first link.
 * @param {MouseEvent} event
 */
function followRow({ target }) {
  if (!(target instanceof Element) || target.closest("a, button") || String(getSelection())) return;
  target
    .closest("tr")
    ?.querySelector("td.main a")
    ?.dispatchEvent(new MouseEvent("click", { bubbles: true }));
}

/**
 * Shows the items that it is given, a page at a time.
 * @template T
 * @param {Layout<T>} layout
 */
export function table({ label, columns, key, empty, style }) {
  const body = h("tbody", { onclick: followRow });
  const headings = columns.map((column) =>
    h("th", { class: column.style, scope: "col" }, span("", column.title)),
  );
  const grid = h(
    "table",
    { class: style, "aria-label": label },
    h("thead", {}, h("tr", {}, headings)),
    body,
  );
  const vacancy = div("slot");
  const pages = pager((step) => {
    first += step * PAGE_SIZE;
    show(all);
  });

  /** @type {Map<string, {row: HTMLElement, paint(item: T): void}>} */
  let rows = new Map();
  /** @type {T[]} */
  let all = [];
  let first = 0;

  function newRow() {
    const row = h("tr");
    /** @param {T} item */
    const draw = (item) =>
      columns.map((column) => h("td", { class: column.style }, column.cell(item)));
    return { row, paint: painter(row, draw) };
  }

  /** @param {T[]} items */
  function show(items) {
    all = items;
    while (first > 0 && first >= items.length) first -= PAGE_SIZE;
    const page = items.slice(first, first + PAGE_SIZE);

    const earlier = rows;
    rows = new Map();
    for (const item of page) {
      const entry = earlier.get(key(item)) ?? newRow();
      entry.paint(item);
      rows.set(key(item), entry);
    }
    keepingFocus(body, () => {
      for (const [id, { row }] of earlier) if (!rows.has(id)) row.remove();
      [...rows.values()].forEach(
        ({ row }, i) => body.children[i] === row || body.insertBefore(row, body.children[i]),
      );
    });

    grid.hidden = items.length === 0;
    const message = div("", grid.hidden && empty());
    if (message.textContent !== vacancy.textContent) fill(vacancy, [...message.children]);
    pages.show({
      first,
      shown: page.length,
      total: items.length,
      hasMore: first + PAGE_SIZE < items.length,
    });
  }

  return {
    element: div("table", div("scroller", grid), vacancy, pages.element),
    show,
    rewind: () => (first = 0),
  };
}
