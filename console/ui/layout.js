// The pieces that pages are made of.

import { div, h, link, span, visible } from "../lib/dom.js";
import { capital, relative } from "../lib/format.js";
import { icon } from "./icons.js";

/** @param {string} title */
export function setTitle(title) {
  document.title = `${visible(title)} · Berth`;
}

/** @type {(title: string, about: Child, ...actions: Child[]) => HTMLElement} */
export function heading(title, about, ...actions) {
  setTitle(title);
  return h(
    "header",
    { class: "heading" },
    div("grow", h("h1", {}, title), h("p", {}, about)),
    div("buttons", actions),
  );
}

/** @type {(place: string, label: string) => HTMLElement} */
export const backTo = (place, label) => div("back", link(place, icon("left"), label));

/** @type {(title: Child, actions: Child, ...content: Child[]) => HTMLElement} */
export const card = (title, actions, ...content) =>
  h(
    "section",
    { class: "card" },
    (title || actions) &&
      h("header", {}, h("h2", { class: "grow" }, title), div("buttons", actions)),
    content,
  );

/**
 * In place of content: what is missing, and what to do about it.
 * @type {(iconName: string, title: string, text: Child, ...actions: Child[]) => HTMLElement}
 */
export const empty = (iconName, title, text, ...actions) =>
  div(
    "empty",
    span("emblem", icon(iconName)),
    h("h3", {}, title),
    h("p", {}, text),
    div("buttons", actions),
  );

/** @type {(tone: "bad" | "warn" | "info", ...content: Child[]) => HTMLElement} */
export const notice = (tone, ...content) =>
  h(
    "div",
    { class: `notice ${tone}`, role: tone === "bad" ? "alert" : "note" },
    icon(tone === "info" ? "info" : "alert"),
    div("grow", content),
  );

/** @type {Record<string, string[]>} */
const TONES = {
  good: ["running", "ready", "succeeded", "allowed", "added", "connected", "attached"],
  warn: ["paused", "cordoned", "drained", "changed", "not_ready", "public"],
  info: ["suspended"],
  bad: ["failed", "publish_failed", "denied", "removed", "lost"],
};

/** @param {string} state */
export function badge(state) {
  const tone = Object.keys(TONES).find((each) => TONES[each].includes(state));
  return span(
    `badge ${tone ?? (state.endsWith("ing") ? "busy" : "")}`,
    capital(state.replaceAll("_", " ")),
  );
}

/** @param {Child} text */
export const tag = (text) => span("tag", text);

/** @param {Child} text */
export const muted = (text) => span("muted", text);

/** @type {(main: Child, below: Child) => HTMLElement} */
export const twoLines = (main, below) => div("two-lines", div("", main), h("small", {}, below));

/** @param {string | null} timestamp */
export const ago = (timestamp) =>
  timestamp
    ? h(
        "time",
        { class: "ago", datetime: timestamp, title: new Date(timestamp).toLocaleString() },
        relative(timestamp),
      )
    : muted("Never");

setInterval(() => {
  for (const element of document.querySelectorAll("time.ago")) {
    const text = relative(element.getAttribute("datetime") ?? "");
    if (element.textContent !== text) element.textContent = text;
  }
}, 5000);

/**
 * Leaves out those without a value.
 * @param {Record<string, Child>} values
 */
export const facts = (values) =>
  h(
    "dl",
    { class: "facts" },
    Object.entries(values).map(([name, value]) =>
      value ? div("", h("dt", {}, name), h("dd", {}, value)) : null,
    ),
  );

/** @type {(label: string, used: number, most: number) => HTMLElement} */
export function meter(label, used, most) {
  const bar = span("");
  bar.style.width = `${Math.min((100 * used) / (most || 1), 100)}%`;
  return h(
    "span",
    {
      class: "meter",
      role: "meter",
      "aria-label": label,
      "aria-valuenow": used,
      "aria-valuemax": most,
    },
    bar,
  );
}

/** @type {(label: string, value: Child, ...more: Child[]) => HTMLElement} */
export const figure = (label, value, ...more) =>
  div("figure", h("small", {}, label), h("strong", {}, value), more);

/** @type {(who: string, advice: Child) => HTMLElement} */
export const onlyFor = (who, advice) => card(null, null, empty("lock", `Only for ${who}`, advice));
