// What surrounds every page: the navigation, and who is logged in.

import { div, h, link, span } from "../lib/dom.js";
import { button } from "./controls.js";
import { icon } from "./icons.js";
import { twoLines } from "./layout.js";
import { themeButton } from "./theme.js";

/** One with a `group` starts that group. */
export const SECTIONS = [
  { title: "Sandboxes", place: "#/sandboxes", icon: "box", key: "s", group: "Work" },
  { title: "Snapshots", place: "#/snapshots", icon: "fork", key: "f" },
  { title: "Templates", place: "#/templates", icon: "layers", key: "t" },
  { title: "Volumes", place: "#/volumes", icon: "disk", key: "v" },
  { title: "Warm pools", place: "#/pools", icon: "flame", key: "p", group: "Capacity" },
  { title: "Nodes", place: "#/nodes", icon: "server", key: "n" },
  { title: "API keys", place: "#/keys", icon: "key", key: "k", group: "Access" },
  { title: "Secrets", place: "#/secrets", icon: "lock", key: "c" },
  { title: "API reference", place: "#/api", icon: "book", key: "a" },
];

export const brand = () =>
  span("brand", h("img", { src: "icon.svg", alt: "", width: 26, height: 26 }), "Berth");

/** @param {Caller} caller */
function account({ user, org, role, is_operator }) {
  const rank = is_operator ? "Operator" : role === "member" ? "Member" : "Admin";
  return div(
    "account",
    span("avatar", [...org.name][0]),
    twoLines(org.name, user ? `${rank} · ${user.email}` : rank),
  );
}

/**
 * @param {Caller} caller
 * @param {{logOut(): unknown, showShortcuts(): void}} actions
 */
export function frame(caller, { logOut, showShortcuts }) {
  const main = h("main", { tabindex: -1 });
  const links = SECTIONS.map((section) => link(section.place, icon(section.icon), section.title));

  /** @param {boolean} isOpen */
  const unfold = (isOpen) =>
    (toggle.ariaExpanded = String(sidebar.classList.toggle("open", isOpen)));
  const toggle = button(
    { label: "Menu", icon: "menu", run: () => unfold(toggle.ariaExpanded !== "true") },
    "quiet square",
  );

  const sidebar = h(
    "aside",
    { class: "sidebar" },
    h("header", {}, link("#/sandboxes", brand()), toggle),
    h(
      "nav",
      { "aria-label": "Sections", onclick: () => unfold(false) },
      SECTIONS.map(({ group }, i) => [group && h("small", {}, group), links[i]]),
    ),
    h(
      "footer",
      {},
      account(caller),
      div(
        "buttons",
        themeButton(),
        button(
          { label: "Keyboard shortcuts", icon: "keyboard", run: showShortcuts },
          "quiet square",
        ),
        span("grow"),
        button({ label: "Log out", icon: "exit", run: logOut }, "quiet"),
      ),
    ),
  );
  const skip = button({ label: "Skip to the content", icon: "", run: () => main.focus() }, "skip");

  return {
    element: div("frame", skip, sidebar, main),
    main,

    /** @param {string} place */
    mark(place) {
      unfold(false);
      SECTIONS.forEach(
        (section, i) => (links[i].ariaCurrent = place.startsWith(section.place) ? "page" : null),
      );
    },
  };
}
