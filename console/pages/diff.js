// The files that a sandbox has added, changed and removed.

import { getPage, path } from "../lib/api.js";
import { code, div, fill, h } from "../lib/dom.js";
import { bytes, labelOf, nameOf, number } from "../lib/format.js";
import { matches, searchBox } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { badge, empty, muted, notice } from "../ui/layout.js";
import { live } from "../ui/live.js";
import { table } from "../ui/table.js";

// The guest decides how many there are.
const DIFFERENCES_MAX = 10_000;
const PAGES_MAX = 100;

/** @type {import("../ui/table.js").Column<Difference>[]} */
const COLUMNS = [
  { title: "Change", cell: (each) => badge(each.change) },
  {
    title: "Path",
    style: "main wrap",
    cell: (each) => [
      code(each.path, each.file_type === "directory" && "/"),
      each.truncated && muted(" (not entered)"),
    ],
  },
  {
    title: "Size",
    style: "end extra",
    cell: (each) =>
      each.file_type === "file" && each.change !== "removed" && bytes(each.size_bytes),
  },
];

/** @type {(sandbox: Sandbox, snapshot?: Snapshot) => void} */
export function showDiff(sandbox, snapshot) {
  const closed = new AbortController();
  const summary = div("slot");
  /** @type {Difference[]} */
  let all = [];

  const list = table({
    label: "Differences",
    columns: COLUMNS,
    key: (each) => `${each.change} ${each.path}`,
    empty: () =>
      all.length > 0
        ? empty("search", "No path matches", "Try fewer words.")
        : empty("check", "Nothing has changed", "No file was added, changed or removed."),
  });
  const search = searchBox("Filter paths", "", (text) => {
    list.rewind();
    list.show(all.filter((each) => matches(text, [each.path, each.change])));
  });

  async function load() {
    const target = path`v1/sandboxes/${sandbox.id}/diff?from=${snapshot?.id ?? "template"}`;
    let cursor = null;
    all = [];
    for (
      let pages = 0;
      pages === 0 || (cursor && pages < PAGES_MAX && all.length < DIFFERENCES_MAX);
      pages++
    ) {
      /** @type {Page<Difference>} */
      const page = await getPage(target, cursor, 1000, closed.signal);
      all.push(...page.data);
      cursor = page.next_cursor;
    }

    const counts = ["added", "changed", "removed"].map(
      (change) => `${number(all.filter((each) => each.change === change).length)} ${change}`,
    );
    fill(
      summary,
      h("p", {}, counts.join(", "), ", as the guest reports it."),
      cursor && notice("warn", "There are more. ", code("berth diff"), " lists them all."),
    );
    list.show(all);
  }

  const title = `Changes in ${nameOf(sandbox)} since ${snapshot ? labelOf(snapshot) : "its template"}`;
  const content = live(
    closed.signal,
    Infinity,
    div("stack", summary, search, div("card", list.element)),
    load,
  );
  openDialog(title, content, "wide").addEventListener("close", () => closed.abort());
}
