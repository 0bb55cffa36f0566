// Light or dark. The choice is no secret, and is the one thing that outlasts the tab.

import { div, fill } from "../lib/dom.js";
import { button } from "./controls.js";

const KEY = "berth.theme";
const THEMES = [
  { name: "system", icon: "screen" },
  { name: "light", icon: "sun" },
  { name: "dark", icon: "moon" },
];

const chosen = () =>
  Math.max(
    THEMES.findIndex((theme) => theme.name === localStorage.getItem(KEY)),
    0,
  );

export function applyTheme() {
  document.documentElement.dataset.theme = THEMES[chosen()].name;
}

export function themeButton() {
  const element = div("slot");

  function draw() {
    const { name, icon } = THEMES[chosen()];
    fill(element, button({ label: `Theme: ${name}`, icon, run: next }, "quiet square"));
  }

  function next() {
    localStorage.setItem(KEY, THEMES[(chosen() + 1) % THEMES.length].name);
    applyTheme();
    draw();
    element.querySelector("button")?.focus();
  }
  draw();
  return element;
}
