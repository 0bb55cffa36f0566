// A sandbox's audit trail, newest first, from which a denied host can be allowed.

import { getPage, path } from "../../lib/api.js";
import { code, div, h, painter, span } from "../../lib/dom.js";
import { capital, commandLine, count, number } from "../../lib/format.js";
import { remember } from "../../lib/places.js";
import {
  allow,
  explainRefusal,
  formatDestination,
  getPolicy,
  isSame,
  ruleToAllow,
} from "../../lib/policy.js";
import { button, choices, matches, searchBox } from "../../ui/controls.js";
import { openDialog } from "../../ui/dialog.js";
import { icon } from "../../ui/icons.js";
import { badge, card, empty, muted, notice, twoLines } from "../../ui/layout.js";
import { live } from "../../ui/live.js";
import { table } from "../../ui/table.js";
import { toast } from "../../ui/toast.js";

const VIEWS = {
  "": "All",
  denied: "Denied",
  egress: "Network",
  command: "Commands",
  lifecycle: "Lifecycle",
  credential: "Secrets",
};

/** @type {Record<string, string>} */
const ICONS = { egress: "globe", command: "terminal", lifecycle: "box", credential: "lock" };

// About as many as the server keeps of all four kinds.
const RECORDS_MAX = 40_000;

/** @typedef {{record: AuditRecord, isAllowedNow: boolean}} Row */

/** @param {AuditRecord} record */
const keyOf = (record) => `${record.kind} ${record.number}`;

/** @param {AuditRecord} record */
function drawEvent({ kind, event }) {
  const action = event.action === "dns" ? "Look up" : capital(event.action.replaceAll("_", " "));
  const subject = event.command
    ? commandLine(event.command)
    : (event.target ?? event.template ?? event.port);
  const notes = [
    event.error ?? event.detail,
    event.state && `now ${event.state}`,
    event.cause !== "request" && event.cause && `because of ${event.cause}`,
    event.user && `as ${event.user}`,
  ];
  return div(
    `entry ${["denied", "failed"].includes(event.outcome) ? "bad" : ""}`,
    icon(ICONS[kind] ?? "info"),
    twoLines(
      [
        action,
        " ",
        subject && code(subject),
        (event.count ?? 1) > 1 && muted(` ×${number(event.count ?? 1)}`),
      ],
      capital(notes.filter(Boolean).join(", ")),
    ),
  );
}

/** @type {(id: string, row: Row) => Child} */
function drawRemedy(id, { record, isAllowedNow }) {
  if (record.kind !== "egress" || record.event.outcome !== "denied") return null;
  if (isAllowedNow) return span("settled", icon("check"), "Allowed now");

  const rule = ruleToAllow(record);
  if (!rule) {
    const explain = () =>
      openDialog(
        `Why ${record.event.target} was refused`,
        div(
          "stack",
          h("p", {}, `${capital(record.event.detail ?? "")}.`),
          notice("info", explainRefusal(record)),
        ),
      );
    return button({ label: "Why?", icon: "info", run: explain }, "quiet small");
  }

  const name = formatDestination(rule);
  const run = () =>
    allow(id, [rule]).then(() => toast(`Allowed ${name}. The rest of the policy is as it was.`));
  return Object.assign(button({ label: "Allow", icon: "check", run }, "small"), {
    ariaLabel: `Allow ${name}`,
  });
}

/** @param {AuditPage["head"]} head */
function drawWarnings({ authentic, chains }) {
  const trimmed = Object.values(chains).reduce((sum, chain) => sum + chain.trimmed, 0);
  return [
    !authentic &&
      notice(
        "bad",
        "The trail's seal is wrong, so it may have been tampered with. ",
        code("berth audit"),
        " says where.",
      ),
    trimmed > 0 && notice("info", `${count(trimmed, "older record")} made room for these.`),
  ];
}

/** @param {SandboxVisit} visit */
export function auditTab({ signal, sandbox, query }) {
  const filter = { search: query.get("search") ?? "", view: query.get("view") ?? "" };
  /** @type {Map<string, AuditRecord>} */
  const records = new Map();
  /** @type {Destination[]} */
  let allowed = [];
  /** @type {string | null} */
  let cursor = null;

  /** @type {import("../../ui/table.js").Column<Row>[]} */
  const columns = [
    {
      title: "Time",
      style: "extra",
      cell: ({ record: { time } }) =>
        h(
          "time",
          { datetime: time, title: time },
          new Date(time).toLocaleString(undefined, {
            month: "short",
            day: "numeric",
            hour: "2-digit",
            minute: "2-digit",
            second: "2-digit",
            hourCycle: "h23",
          }),
        ),
    },
    { title: "Event", style: "main wrap", cell: ({ record }) => drawEvent(record) },
    { title: "Outcome", style: "extra", cell: ({ record }) => badge(record.event.outcome) },
    { title: "Actions", style: "actions", cell: (row) => drawRemedy(sandbox.id, row) },
  ];
  const list = table({
    label: "Audit trail",
    columns,
    key: ({ record }) => keyOf(record),
    empty: () =>
      empty(
        "search",
        "No such records",
        "Commands, changes of state, connections and uses of secrets appear here as they happen.",
      ),
  });

  function draw() {
    const { search, view } = filter;
    const wanted = [...records.values()].filter(
      ({ kind, event }) =>
        ["", kind, event.outcome].includes(view) &&
        (!search || matches(search, Object.values(event))),
    );
    list.show(
      wanted.reverse().map((record) => {
        const rule = ruleToAllow(record);
        return {
          record,
          isAllowedNow: rule !== null && allowed.some((each) => isSame(each, rule)),
        };
      }),
    );
  }

  const warnings = div("slot");
  const warn = painter(warnings, drawWarnings);

  // The last page has no cursor, so it is read again until it is full. Later pages are kept small.
  async function load() {
    const limit = records.size === 0 ? 1000 : 100;
    const before = records.size;
    for (let isLast = false; !isLast;) {
      /** @type {AuditPage} */
      const page = await getPage(path`v1/sandboxes/${sandbox.id}/audit`, cursor, limit, signal);
      for (const record of page.data) records.set(keyOf(record), record);
      isLast = !page.next_cursor;
      cursor = page.next_cursor ?? cursor;
      warn(page.head);
    }

    // A change of the policy is a record too.
    if (records.size !== before && [...records.values()].some(ruleToAllow))
      allowed = (await getPolicy(sandbox.id, signal)).egress?.allow ?? [];
    for (const key of [...records.keys()].slice(0, -RECORDS_MAX)) records.delete(key);
    draw();
  }

  /** @param {Partial<typeof filter>} change */
  function narrow(change) {
    remember(Object.assign(filter, change));
    list.rewind();
    draw();
  }

  return [
    div(
      "toolbar",
      searchBox("Search the trail", filter.search, (search) => narrow({ search })),
      choices("Kind", VIEWS, filter.view, (view) => narrow({ view })),
    ),
    warnings,
    card(null, null, live(signal, 2000, list.element, load)),
  ];
}
