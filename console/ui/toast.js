// Short news of what an action did.

import { div, h, span } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { icon } from "./icons.js";

const SHOWN_MAX = 3;

export const toasts = h("div", { class: "toasts", "aria-live": "polite" });

/**
 * A failure stays until it is dismissed.
 * @type {(message: Child, tone?: "good" | "bad") => void}
 */
export function toast(message, tone = "good") {
  const element = div(
    `toast ${tone}`,
    icon(tone === "good" ? "check" : "alert"),
    span("grow", message),
    h(
      "button",
      { class: "button quiet square", "aria-label": "Dismiss", onclick: () => element.remove() },
      icon("close"),
    ),
  );
  toasts.append(element);
  if (toasts.children.length > SHOWN_MAX) toasts.firstElementChild?.remove();
  if (tone === "good") setTimeout(() => element.remove(), 5000);
}

/**
 * Runs an action, and tells of its failure.
 * @param {() => unknown} action
 */
export async function attempt(action) {
  try {
    await action();
  } catch (error) {
    toast(sentence(error), "bad");
  }
}
