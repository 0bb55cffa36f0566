import { ADMIN, change, get, path } from "../lib/api.js";
import { code, div } from "../lib/dom.js";
import { count, mebibytes, number } from "../lib/format.js";
import { menuButton } from "../ui/controls.js";
import { ask } from "../ui/dialog.js";
import { ago, badge, card, empty, heading, meter, onlyFor, twoLines } from "../ui/layout.js";
import { live } from "../ui/live.js";
import { table } from "../ui/table.js";

const ABOUT = "The workers of a cluster, which run its sandboxes.";

/** @type {(node: WorkerNode) => Action[]} */
function actionsOf(node) {
  /** @param {string} verb */
  const order = (verb) => () => change("POST", path`${ADMIN}/nodes/${node.id}:${verb}`);
  const askToDrain = () =>
    ask({
      title: `Drain ${node.name}?`,
      text: "It takes no new sandboxes, and those that it has move to other workers.",
      verb: "Drain",
      danger: true,
      act: order("drain"),
    });

  if (node.drain_phase) return [{ label: "Undrain", icon: "undo", run: order("undrain") }];
  return [
    node.scheduling_status === "cordoned"
      ? { label: "Uncordon", icon: "play", run: order("uncordon") }
      : { label: "Cordon", icon: "pause", run: order("cordon") },
    { label: "Drain", icon: "exit", danger: true, run: askToDrain },
  ];
}

/** @param {WorkerNode} node */
const stateOf = (node) =>
  node.state !== "ready"
    ? node.state
    : (node.drain_phase ?? (node.scheduling_status === "cordoned" ? "cordoned" : "ready"));

/** @param {WorkerNode} node */
const drawMemory = ({ capacity: { memory_promised_mib: promised, memory_limit_mib: limit } }) =>
  div(
    "gauge",
    div("", mebibytes(promised), limit > 0 && ` of ${mebibytes(limit)}`),
    limit > 0 && meter("Memory promised", promised, limit),
  );

/** @type {import("../ui/table.js").Column<WorkerNode>[]} */
const COLUMNS = [
  { title: "Name", style: "main", cell: (node) => twoLines(node.name, code(node.address)) },
  { title: "State", cell: (node) => badge(stateOf(node)) },
  {
    title: "Runtime",
    style: "extra",
    cell: ({ capacity }) =>
      twoLines(`${capacity.runtime}, ${capacity.accelerator}`, count(capacity.cpus, "CPU")),
  },
  { title: "Sandboxes", style: "extra end", cell: (node) => number(node.sandbox_count) },
  { title: "Memory promised", style: "extra", cell: drawMemory },
  { title: "Last seen", style: "extra", cell: (node) => ago(node.last_seen_at) },
  {
    title: "Actions",
    style: "actions",
    cell: (node) => menuButton(`Actions for ${node.name}`, actionsOf(node)),
  },
];

/** @param {Visit} visit */
export function nodesPage({ signal, caller }) {
  if (!caller.is_operator)
    return [
      heading("Nodes", ABOUT),
      onlyFor(
        "operators",
        "Berth chooses a worker for each of your sandboxes. An operator can see and drain them.",
      ),
    ];

  const list = table({
    label: "Nodes",
    columns: COLUMNS,
    key: (node) => node.id,
    empty: () =>
      empty("server", "No workers", [
        "A single host runs its sandboxes itself, and needs none. In a cluster, each host that runs ",
        code("berth serve --role worker"),
        " appears here.",
      ]),
  });
  return [
    heading("Nodes", ABOUT),
    card(
      null,
      null,
      live(signal, 3000, list.element, async () => list.show(await get(`${ADMIN}/nodes`, signal))),
    ),
  ];
}
