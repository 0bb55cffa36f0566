// Keys that work on every page, outside fields and dialogs.

import { div, h, span } from "../lib/dom.js";
import { go } from "../lib/places.js";
import { openDialog } from "./dialog.js";
import { SECTIONS } from "./frame.js";

export function showShortcuts() {
  const shortcuts = [
    ["/", "Search or filter"],
    ["n", "New sandbox, key, secret…"],
    ["j k", "Next and previous row"],
    ["[ ]", "Previous and next tab"],
    ["F6", "Leave the terminal"],
    ["?", "This list"],
    ...SECTIONS.map((section) => [`g ${section.key}`, `Go to ${section.title}`]),
  ];
  openDialog(
    "Keyboard shortcuts",
    div(
      "shortcuts",
      shortcuts.map(([keys, text]) =>
        div(
          "",
          span("grow", text),
          keys.split(" ").map((key) => h("kbd", {}, key)),
        ),
      ),
    ),
  );
}

/** @type {(selector: string) => HTMLElement[]} */
const find = (selector) =>
  /** @type {HTMLElement[]} */ ([...document.querySelectorAll(`main ${selector}`)]);

/** @param {number} step */
function moveRow(step) {
  const rows = find("tbody tr:has(a, button)");
  const at = rows.findIndex((row) => row.contains(document.activeElement));
  /** @type {HTMLElement | null | undefined} */ (
    rows[at < 0 ? 0 : at + step]?.querySelector("a, button")
  )?.focus();
}

/** @param {number} step */
function moveTab(step) {
  const tabs = find(".tabs a");
  tabs.at((tabs.findIndex((tab) => tab.ariaCurrent) + step) % tabs.length)?.click();
}

/** @type {Record<string, () => void>} */
const KEYS = {
  "/": () => find("input[type=search]")[0]?.focus(),
  n: () => find(".heading .primary.new")[0]?.click(),
  j: () => moveRow(1),
  k: () => moveRow(-1),
  "[": () => moveTab(-1),
  "]": () => moveTab(1),
  "?": showShortcuts,
};

/** @param {AbortSignal} signal */
export function listenForKeys(signal) {
  let previous = "";

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    const target = /** @type {HTMLElement} */ (event.target);
    if (event.key === "Enter" && target.matches("main input[type=search]")) target.blur();
    if (target.closest("input, textarea, select, dialog, .menu") || event.metaKey) return;
    // Some layouts need AltGr for these keys, which comes as Ctrl and Alt together.
    if (event.ctrlKey !== event.altKey) return;

    const section = previous === "g" && SECTIONS.find((each) => each.key === event.key);
    previous = event.key;
    if (!section && !Object.hasOwn(KEYS, event.key)) return;

    event.preventDefault();
    if (section) go(section.place);
    else KEYS[event.key]();
  }
  document.addEventListener("keydown", onKey, { signal });
}
