import { svg } from "../lib/dom.js";

const CIRCLE = "M12 3a9 9 0 1 0 0 18a9 9 0 0 0 0-18";

/**
 * Strokes on a square of 24.
 * @type {Record<string, string>}
 */
const PATHS = {
  alert: "M12 4L2.5 20h19zM12 10v4.5M12 17.3v.2",
  book: "M12 6.5C10 5 7 4.5 3.5 5v13.5c3.5-.5 6.5 0 8.5 1.5c2-1.5 5-2 8.5-1.5V5C17 4.5 14 5 12 6.5V20",
  box: "M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5l8-4.5M12 12v9",
  camera: "M3.5 8h4L9 5.5h6L16.5 8h4v11h-17zM12 10.3a3 3 0 1 0 0 6a3 3 0 0 0 0-6",
  check: "M5 12.5l4.5 4.5L19 7.5",
  close: "M6 6l12 12M18 6L6 18",
  copy: "M9 9h11v11H9zM15 5.5V4H4v11h1.5",
  diff: "M12 4v10M7 9h10M7 19h10",
  disk: "M4 6c0-4 16-4 16 0s-16 4-16 0v12c0 4 16 4 16 0V6M4 12c0 4 16 4 16 0",
  download: "M12 4v11M7 10.5l5 5l5-5M4.5 20h15",
  edit: "M4 20l1-4.5L16.5 4L20 7.5L8.5 19zM14 6.5l3.5 3.5",
  exit: "M10 4H5v16h5M10 12h10M16 8l4 4l-4 4",
  file: "M6 3h8l4.5 4.5V21H6zM13.5 3v5h5",
  flame:
    "M13 3c0 4 5.5 6 5.5 11.5a6.5 6.5 0 0 1-13 0c0-2 1-3.5 2.3-4.8c.4 1.5 1 2.3 2 2.6C9.3 8.5 10.5 5 13 3",
  folder: "M3.5 5.5h6l2 2.5h9v11h-17z",
  fork: "M6 3.5a2 2 0 1 0 0 4a2 2 0 0 0 0-4M18 3.5a2 2 0 1 0 0 4a2 2 0 0 0 0-4M12 16.5a2 2 0 1 0 0 4a2 2 0 0 0 0-4M6 7.5c0 6 6 2 6 9M18 7.5c0 6-6 2-6 9",
  globe: `${CIRCLE}M3 12h18M12 3c-5 5-5 13 0 18c5-5 5-13 0-18`,
  info: `${CIRCLE}M12 11v5.5M12 7.7v.2`,
  key: "M8 11.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9M11.3 12.7L20 4M16.5 7.5l3 3",
  keyboard: "M2.5 6h19v12h-19zM6.5 10h.2M10.2 10h.2M13.8 10h.2M17.4 10h.2M8 14.5h8",
  layers: "M12 3.5L21 8l-9 4.5L3 8zM3 12l9 4.5l9-4.5M3 16l9 4.5l9-4.5",
  left: "M14.5 6l-6 6l6 6",
  list: "M9 6h11M9 12h11M9 18h11M4.5 6h.2M4.5 12h.2M4.5 18h.2",
  lock: "M5 11h14v9.5H5zM8 11V7.5a4 4 0 0 1 8 0V11",
  menu: "M4 6.5h16M4 12h16M4 17.5h16",
  moon: "M20 14.5A8.5 8.5 0 1 1 9.5 4a7 7 0 0 0 10.5 10.5",
  more: "M5 11.2a.8 .8 0 1 0 .1 0M12 11.2a.8 .8 0 1 0 .1 0M19 11.2a.8 .8 0 1 0 .1 0",
  pause: "M8.5 5v14M15.5 5v14",
  play: "M7 4.5L19 12L7 19.5z",
  plus: "M12 5v14M5 12h14",
  refresh: "M20 12a8 8 0 1 1-2.6-5.9L20 8.5M20 3.5v5h-5",
  right: "M9.5 6l6 6l-6 6",
  screen: "M3 4.5h18v12H3zM8.5 20.5h7M12 16.5v4",
  search: "M10.5 4a6.5 6.5 0 1 0 0 13a6.5 6.5 0 0 0 0-13M15.3 15.3L20 20",
  server: "M3.5 4.5h17v6h-17zM3.5 13.5h17v6h-17zM7 7.5h.2M7 16.5h.2",
  stop: "M6 6h12v12H6z",
  sun: "M12 8a4 4 0 1 0 0 8a4 4 0 0 0 0-8M12 2.5v2M12 19.5v2M2.5 12h2M19.5 12h2M5.3 5.3l1.4 1.4M17.3 17.3l1.4 1.4M5.3 18.7l1.4-1.4M17.3 6.7l1.4-1.4",
  terminal: "M3 4.5h18v15H3zM7 9.5l3 2.5l-3 2.5M12.5 15H17",
  trash: "M4 7h16M9.5 7V4h5v3M6 7l1 13h10l1-13",
  undo: "M8.5 4.5L4 9l4.5 4.5M4 9h10.5a5.25 5.25 0 0 1 0 10.5H9",
  upload: "M12 15.5v-11M7 9l5-5l5 5M4.5 20h15",
};

/** @param {string} name */
export const icon = (name) =>
  svg(
    "svg",
    { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" },
    svg("path", { d: PATHS[name] }),
  );
