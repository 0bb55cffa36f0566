// One sandbox: its heading, and the tab that the address names.

import { get, hasStatus, path } from "../../lib/api.js";
import { div, fill, h, link, painter } from "../../lib/dom.js";
import { nameOf, sentence } from "../../lib/format.js";
import { sandboxPlace } from "../../lib/places.js";
import { poll } from "../../lib/poll.js";
import { findRecent, keepRecent } from "../../lib/recent.js";
import { button, copyable, menuButton } from "../../ui/controls.js";
import { backTo, badge, card, empty, notice, setTitle } from "../../ui/layout.js";
import { skeleton } from "../../ui/live.js";
import { copyActions, restActions, runActions } from "../actions.js";
import { snapshotsTab } from "../snapshots.js";
import { auditTab } from "./audit.js";
import { filesTab } from "./files.js";
import { networkTab } from "./network.js";
import { overviewTab } from "./overview.js";
import { processesTab } from "./processes.js";
import { terminalTab } from "./terminal.js";

const TABS = [
  { name: "", title: "Overview", draw: overviewTab },
  { name: "terminal", title: "Terminal", draw: terminalTab },
  { name: "files", title: "Files", draw: filesTab },
  { name: "processes", title: "Processes", draw: processesTab },
  { name: "snapshots", title: "Snapshots", draw: snapshotsTab },
  { name: "network", title: "Network", draw: networkTab },
  { name: "audit", title: "Audit", draw: auditTab },
];

/** @param {Sandbox} sandbox */
function drawHeading(sandbox) {
  setTitle(nameOf(sandbox));
  return [
    h(
      "header",
      { class: "heading" },
      div(
        "grow",
        div("title", h("h1", {}, nameOf(sandbox)), badge(sandbox.state)),
        copyable(sandbox.id, "the id"),
      ),
      div(
        "buttons",
        runActions(sandbox).map((action) => button(action, "primary")),
        copyActions(sandbox).map((action) => button(action)),
        menuButton("More actions", restActions(sandbox), ""),
      ),
    ),
    sandbox.failure_message &&
      notice(sandbox.state === "failed" ? "bad" : "warn", sentence(sandbox.failure_message)),
  ];
}

/** @param {Visit} visit */
export function sandboxPage(visit) {
  const [id, tabName] = visit.parameters;
  const tab = TABS.find((each) => each.name === tabName) ?? TABS[0];
  const ended = new AbortController();
  const signal = AbortSignal.any([visit.signal, ended.signal]);

  const top = div("stack");
  const problem = div("slot");
  const content = div("stack", skeleton());
  const tabs = h(
    "nav",
    { class: "tabs", "aria-label": "Sandbox" },
    TABS.map((each) =>
      h(
        "a",
        { href: sandboxPlace(id, each.name), "aria-current": each === tab && "page" },
        each.title,
      ),
    ),
  );
  const page = div("stack", backTo("#/sandboxes", "Sandboxes"), top, problem, tabs, content);
  const warn = painter(problem, (/** @type {string} */ text) => text && notice("warn", text));

  const listeners = [painter(top, drawHeading)];
  let isDrawn = false;

  /** @param {Sandbox} sandbox */
  function show(sandbox) {
    for (const listener of listeners) listener(sandbox);
    if (isDrawn) return;

    /** @type {SandboxVisit["watch"]} */
    function watch(listener) {
      listeners.push(listener);
      listener(sandbox);
    }
    isDrawn = true;
    fill(content, tab.draw({ ...visit, signal, sandbox, watch }));
    queueMicrotask(
      () => (tabs.scrollLeft = (tabs.scrollWidth * (TABS.indexOf(tab) - 1)) / TABS.length),
    );
  }

  /** @param {unknown} error */
  function showFailure(error) {
    if (signal.aborted) return;
    if (!hasStatus(error, 400, 404)) return warn(sentence(error));

    ended.abort();
    keepRecent([]);
    setTitle("No such sandbox");
    fill(
      page,
      backTo("#/sandboxes", "Sandboxes"),
      card(
        null,
        null,
        empty("search", "No such sandbox", [
          "It has been deleted, or is another organisation's. Go back to the ",
          link("#/sandboxes", "list"),
          ".",
        ]),
      ),
    );
  }

  const known = findRecent(id);
  if (known) show(known);
  poll(signal, 2000, () =>
    get(path`v1/sandboxes/${id}`, signal).then((sandbox) => {
      warn("");
      keepRecent([sandbox]);
      show(sandbox);
    }, showFailure),
  );
  return page;
}
