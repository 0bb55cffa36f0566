// Buttons, menus and filters.

import { div, fill, h, span } from "../lib/dom.js";
import { icon } from "./icons.js";
import { attempt, toast } from "./toast.js";

/**
 * While its action runs it takes no clicks, but keeps the focus.
 * @param {Action} action
 * @param {string} [style] "primary", "quiet" or "small"; with "square", it shows only its icon
 */
export function button(action, style = "") {
  const isSquare = style.includes("square");
  const element = h(
    "button",
    {
      type: "button",
      class: `button ${style} ${action.danger ? "danger" : ""}`,
      "aria-label": isSquare && action.label,
      title: isSquare && action.label,
      async onclick() {
        if (element.ariaBusy) return;
        element.ariaBusy = "true";
        await attempt(action.run);
        element.ariaBusy = null;
      },
    },
    action.icon && icon(action.icon),
    !isSquare && action.label,
  );
  return element;
}

/** @type {(anchor: HTMLElement, actions: Action[]) => void} */
function openMenu(anchor, actions) {
  const items = actions.map((action) =>
    h(
      "button",
      {
        role: "menuitem",
        class: action.danger && "danger",
        onclick() {
          menu.hidePopover();
          attempt(action.run);
        },
      },
      icon(action.icon),
      action.label,
    ),
  );

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const at = items.findIndex((item) => item === document.activeElement);
    const next = { ArrowDown: (at + 1) % items.length, ArrowUp: at - 1, Home: 0, End: -1 }[
      event.key
    ];
    if (event.key === "Tab") menu.hidePopover();
    if (next === undefined) return;
    event.preventDefault();
    items.at(next)?.focus();
  }

  /** @param {ToggleEvent} event */
  const ontoggle = (event) => event.newState === "closed" && menu.remove();

  // It is not the anchor's child, so a refresh of that row leaves it open.
  const menu = h(
    "div",
    { class: "menu", role: "menu", popover: "auto", onkeydown, ontoggle },
    items,
  );
  document.body.append(menu);
  menu.showPopover();

  const box = anchor.getBoundingClientRect();
  const fitsBelow = box.bottom + menu.offsetHeight + 12 < innerHeight;
  menu.style.top = `${scrollY + (fitsBelow ? box.bottom + 4 : Math.max(box.top - menu.offsetHeight - 4, 8))}px`;
  menu.style.left = `${Math.max(box.right - menu.offsetWidth, 8)}px`;
  items[0].focus({ preventScroll: true });
}

/** @type {(label: string, actions: Action[], style?: string) => HTMLElement | null} */
export function menuButton(label, actions, style = "quiet") {
  if (actions.length === 0) return null;
  const element = h(
    "button",
    {
      class: `button square ${style}`,
      "aria-label": label,
      "aria-haspopup": "menu",
      onclick: () => openMenu(element, actions),
    },
    icon("more"),
  );
  return element;
}

/** @param {string} text */
async function copy(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);

  // A page that came over plain HTTP from another host has only the older way.
  /** @param {ClipboardEvent} event */
  const supply = (event) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", supply, { once: true });
  document.execCommand("copy");
}

/** @type {(text: string, what: string) => HTMLElement} */
export const copyable = (text, what) =>
  span(
    "copyable",
    h("code", {}, text),
    button(
      {
        label: `Copy ${what}`,
        icon: "copy",
        run: () => copy(text).then(() => toast(`Copied ${what}.`)),
      },
      "quiet small square",
    ),
  );

/** @type {(label: string, value: string, changed: (value: string) => void) => HTMLElement} */
export function searchBox(label, value, changed) {
  const input = h("input", {
    type: "search",
    value,
    placeholder: label,
    "aria-label": label,
    spellcheck: "false",
    oninput: () => changed(input.value.trim()),
  });
  return h(
    "label",
    { class: "search" },
    icon("search"),
    input,
    h("kbd", { "aria-hidden": "true" }, "/"),
  );
}

/**
 * Whether every word that was typed is somewhere in the texts.
 * @type {(search: string, texts: unknown[]) => boolean}
 */
export function matches(search, texts) {
  const all = texts.join("\n").toLowerCase();
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => all.includes(word));
}

/** @type {(label: string, options: Record<string, string>, chosen: string, changed: (value: string) => void) => HTMLElement} */
export function choices(label, options, chosen, changed) {
  const element = div("choices");
  Object.assign(element, { role: "group", ariaLabel: label });

  /** @param {string} current */
  const draw = (current) =>
    fill(
      element,
      Object.entries(options).map(([value, text]) =>
        h(
          "button",
          {
            "aria-pressed": String(value === current),
            onclick() {
              draw(value);
              changed(value);
            },
          },
          text,
        ),
      ),
    );
  draw(chosen);
  return element;
}
