// Content that comes from the server: while it loads, when that fails, and as it changes.

import { hasStatus } from "../lib/api.js";
import { div, fill, h, painter } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { poll } from "../lib/poll.js";
import { button } from "./controls.js";
import { empty, notice } from "./layout.js";

export const skeleton = () =>
  h(
    "div",
    { class: "skeleton", role: "status", "aria-label": "Loading" },
    div(""),
    div(""),
    div(""),
  );

/**
 * Shows `content` once `load` has filled it. After a later failure it stays, under a warning.
 * @type {(signal: AbortSignal, interval: number, content: Child, load: () => Promise<unknown>) => HTMLElement & {refresh(): void}}
 */
export function live(signal, interval, content, load) {
  const status = div("slot", skeleton());
  const body = h("div", { class: "live", hidden: true }, content);

  const report = painter(
    status,
    (/** @type {{message: string, title: string} | null} */ problem) => {
      if (!problem) return null;
      if (!body.hidden) return notice("warn", `This may be out of date. ${problem.message}`);
      return empty(
        "alert",
        problem.title,
        problem.message,
        button({ label: "Try again", icon: "", run: refresh }),
      );
    },
  );

  const refresh = poll(signal, interval, async () => {
    try {
      await load();
      body.hidden = false;
      report(null);
    } catch (error) {
      if (signal.aborted) return;
      const title = hasStatus(error, 404)
        ? "Not found"
        : hasStatus(error, 403)
          ? "Not permitted"
          : "Cannot load this";
      report({ message: sentence(error), title });
    }
  });
  return Object.assign(div("live", status, body), { refresh });
}

/**
 * Holds one piece of content at a time, and ends what the last one started.
 * @type {(signal: AbortSignal) => {element: HTMLElement, show(make: (signal: AbortSignal) => Child): void}}
 */
export function stage(signal) {
  const element = div("stack");
  let current = new AbortController();
  return {
    element,
    show(make) {
      current.abort();
      current = new AbortController();
      fill(element, make(AbortSignal.any([signal, current.signal])));
    },
  };
}
