// A plot of the last two minutes, or of less while it has less to show.

import { div, fill, h, span, svg } from "../lib/dom.js";
import { duration } from "../lib/format.js";

export const WINDOW = 120_000;

// Where samples are further apart than this, the line is broken.
const GAP = 10_000;

/** @typedef {{at: number, value: number}} Point */

/** @type {(points: Point[]) => Point[][]} */
function runsOf(points) {
  /** @type {Point[][]} */
  const runs = [];
  points.forEach((point, i) =>
    i > 0 && point.at - points[i - 1].at < GAP
      ? runs[runs.length - 1].push(point)
      : runs.push([point]),
  );
  return runs;
}

/**
 * @param {string} title
 * @param {string} style
 * @param {(value: number) => string} format
 */
export function chart(title, style, format) {
  const reading = h("strong", {}, "–");
  const when = span("muted");
  const scale = div("scale");
  const axis = div("axis");
  const plot = svg("svg", {
    viewBox: "0 0 100 100",
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": `${title} over time`,
  });

  /** @type {{points: Point[], most: number}} */
  let shown = { points: [], most: 1 };
  /** @type {number | null} */
  let pointer = null;

  function draw() {
    const { points, most } = shown;
    const last = points.at(-1);
    if (!last) return;

    const period =
      [WINDOW / 4, WINDOW / 2].find((each) => last.at - points[0].at <= each) ?? WINDOW;
    /** @param {Point} point */
    const x = (point) => 100 * (1 - (last.at - point.at) / period);
    /** @param {Point} point */
    const y = (point) => 100 * (1 - Math.min(point.value / most, 1));
    const aim = pointer ?? 100;
    const read = points.reduce((a, b) => (Math.abs(x(a) - aim) < Math.abs(x(b) - aim) ? a : b));

    fill(
      plot,
      svg("path", { class: "rules", d: "M0 0H100M0 50H100M0 100H100" }),
      runsOf(points).map((run) => {
        const line = `M${run.map((point) => `${x(point)} ${y(point)}`).join("L")}`;
        return [
          svg("path", { class: "area", d: `${line}V100H${x(run[0])}z` }),
          svg("path", { class: "line", d: line }),
        ];
      }),
      read !== last && svg("path", { class: "marker", d: `M${x(read)} 0V100` }),
      svg("path", { class: "dot", d: `M${x(read)} ${y(read)}h0` }),
    );
    fill(axis, span("", `${duration(period / 1000)} ago`), span("", "now"));
    fill(reading, format(read.value));
    fill(when, read !== last && `${Math.round((last.at - read.at) / 1000)} s ago`);
    fill(
      scale,
      [most, most / 2, 0].map((value) => span("", format(value))),
    );
  }

  /** @param {PointerEvent} event */
  function point(event) {
    const box = plot.getBoundingClientRect();
    pointer = event.type === "pointerleave" ? null : (100 * (event.clientX - box.left)) / box.width;
    draw();
  }
  plot.addEventListener("pointermove", point);
  plot.addEventListener("pointerleave", point);

  return {
    element: h(
      "section",
      { class: `card chart ${style}`, "aria-label": title },
      h("small", {}, title),
      div("reading", reading, when),
      div("plot", scale, plot, axis),
    ),
    /** @type {(points: Point[], most: number) => void} */
    show(points, most) {
      shown = { points, most: most || 1 };
      draw();
    },
  };
}
