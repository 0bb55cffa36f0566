// The addresses of the console's own pages.

import { path } from "./api.js";

/** @type {(id: string, tab?: string) => string} */
export const sandboxPlace = (id, tab) => path`#/sandboxes/${id}` + (tab ? `/${tab}` : "");

/** @type {(name: string, build?: string) => string} */
export const templatePlace = (name, build) =>
  path`#/templates/${name}` + (build ? path`/builds/${build}` : "");

/** @param {string} place */
export function go(place) {
  location.hash = place;
}

/**
 * Keeps a page's filters in its address, without another visit.
 * @param {Record<string, string>} values
 */
export function remember(values) {
  const query = new URLSearchParams(Object.entries(values).filter(([, value]) => value));
  history.replaceState(
    null,
    "",
    (location.hash.split("?")[0] || "#/") + (query.size ? `?${query}` : ""),
  );
}
