// The tree of snapshots and forks: all of it, or one sandbox's family.

import { change, getAll, operate, path } from "../lib/api.js";
import { code, div, fill, link, span } from "../lib/dom.js";
import { bytes, capital, labelOf, nameOf, number, shortId } from "../lib/format.js";
import { branchesOf, relate, rootOf } from "../lib/lineage.js";
import { remember, sandboxPlace } from "../lib/places.js";
import { button, matches, menuButton, searchBox } from "../ui/controls.js";
import { ask, choiceField, textField } from "../ui/dialog.js";
import { icon } from "../ui/icons.js";
import { ago, badge, card, empty, heading, muted, notice, tag, twoLines } from "../ui/layout.js";
import { live } from "../ui/live.js";
import { table } from "../ui/table.js";
import { toast } from "../ui/toast.js";
import { allActions } from "./actions.js";
import { showDiff } from "./diff.js";

/** @typedef {import("../lib/lineage.js").Branch} Branch */
/** @typedef {import("../lib/lineage.js").Member} Member */

const LOADED_MAX = 20_000;
const DEPTH_MAX = 10;

/** @type {(snapshot: Snapshot, sandboxes: Sandbox[]) => void} */
const askToRollBack = (snapshot, sandboxes) =>
  ask({
    title: `Roll back to ${labelOf(snapshot)}?`,
    text: `The memory and files of ${sandboxes.length > 1 ? "the sandbox" : nameOf(sandboxes[0])} go back to that moment, and all that came after is lost. It keeps its id and its policies.`,
    fields:
      sandboxes.length > 1 &&
      choiceField(
        "Sandbox",
        "id",
        sandboxes.map((each) => [each.id, nameOf(each)]),
      ),
    verb: "Roll back",
    danger: true,
    async act({ id = sandboxes[0].id }) {
      await operate("POST", path`v1/sandboxes/${id}:rollback`, { snapshot_name: snapshot.id });
      toast(`Rolled back to ${labelOf(snapshot)}.`);
    },
  });

/** @param {Snapshot} snapshot */
const askToBranch = (snapshot) =>
  ask({
    title: `Fork from ${labelOf(snapshot)}`,
    text: "A new sandbox carries on from that moment, with the network policy of that time.",
    fields: textField("Name", "name", { placeholder: "Optional" }),
    verb: "Fork",
    async act({ name }) {
      const { result } = await operate("POST", "v1/sandboxes", {
        snapshot_id: snapshot.id,
        name: name.trim() || null,
      });
      const id = result?.sandbox_id ?? "";
      toast(["Forked into ", link(sandboxPlace(id), name.trim() || shortId(id)), "."]);
    },
  });

/** @param {Snapshot} snapshot */
const askToDelete = (snapshot) =>
  ask({
    title: `Delete ${labelOf(snapshot)}?`,
    text: "Nothing can roll back to it afterwards. Sandboxes that came from it are not affected.",
    verb: "Delete",
    danger: true,
    act: () => change("DELETE", path`v1/snapshots/${snapshot.id}`),
  });

/**
 * A snapshot is compared with the sandbox whose page this is, if that can be, and else with its own.
 * @type {(branch: Branch, currentId?: string) => Action[]}
 */
function actionsOf({ sandbox, snapshot, rollers }, currentId) {
  if (sandbox) {
    const diff = { label: "Diff", icon: "diff", run: () => showDiff(sandbox) };
    return [...(sandbox.state === "running" ? [diff] : []), ...allActions(sandbox)];
  }
  if (!snapshot) return [];

  const sandboxes = rollers.toSorted(
    (a, b) => Number(b.id === currentId) - Number(a.id === currentId),
  );
  const isReady = snapshot.state === "ready";
  return [
    isReady &&
      sandboxes[0]?.state === "running" && {
        label: "Diff",
        icon: "diff",
        run: () => showDiff(sandboxes[0], snapshot),
      },
    isReady &&
      sandboxes.length > 0 && {
        label: "Roll back",
        icon: "undo",
        run: () => askToRollBack(snapshot, sandboxes),
      },
    isReady && { label: "Fork", icon: "fork", run: () => askToBranch(snapshot) },
    { label: "Delete", icon: "trash", danger: true, run: () => askToDelete(snapshot) },
  ].filter((action) => action !== false);
}

/** @param {Branch} branch */
const titleOf = ({ id, sandbox, snapshot }) =>
  sandbox ? nameOf(sandbox) : snapshot ? labelOf(snapshot) : shortId(id);

/** @type {(branch: Branch, currentId?: string) => Child} */
function drawBranch(branch, currentId) {
  const { id, sandbox, snapshot, continues, hasChildren } = branch;
  const about = snapshot
    ? (snapshot.failure_reason ??
      `${capital(snapshot.retention_tier)} snapshot · ${bytes(snapshot.size_bytes)}`)
    : !sandbox
      ? "Sandbox"
      : sandbox.parent_id || sandbox.snapshot_id
        ? "Fork"
        : `From ${sandbox.template}`;

  return div(
    "branch",
    continues.map((goesOn, i) =>
      span(`twig ${goesOn ? "through" : ""} ${i === continues.length - 1 ? "elbow" : ""}`),
    ),
    span(
      `knot ${snapshot ? "snapshot" : sandbox ? "sandbox" : "gone"} ${hasChildren ? "stem" : ""}`,
      span("", icon(snapshot ? "camera" : "box")),
    ),
    twoLines(
      [
        sandbox ? link(sandboxPlace(id), titleOf(branch)) : titleOf(branch),
        id === currentId && tag("This one"),
      ],
      [sandbox && span("instead", `${capital(sandbox.state)} · `), about],
    ),
  );
}

/**
 * @param {AbortSignal} signal
 * @param {(members: Map<string, Member>) => Branch[]} choose
 * @param {() => Child} whenEmpty
 * @param {string} [currentId]
 */
function tree(signal, choose, whenEmpty, currentId) {
  /** @param {Branch} branch */
  function drawActions(branch) {
    const actions = actionsOf(branch, currentId);
    const quick = actions.filter(({ label }) =>
      ["Diff", "Roll back", "Snapshot", "Fork"].includes(label),
    );
    return div(
      "buttons",
      quick.map((action) => button(action, "quiet small extra")),
      menuButton(`Actions for ${titleOf(branch)}`, actions),
    );
  }

  /** @type {import("../ui/table.js").Column<Branch>[]} */
  const columns = [
    {
      title: "Sandbox or snapshot",
      style: "main",
      cell: (branch) => drawBranch(branch, currentId),
    },
    {
      title: "State",
      style: "extra",
      cell: ({ sandbox, snapshot }) =>
        snapshot?.state === "ready"
          ? muted("Kept")
          : badge((sandbox ?? snapshot)?.state ?? "deleted"),
    },
    {
      title: "Created",
      style: "extra",
      cell: ({ sandbox, snapshot }) =>
        (sandbox || snapshot) && ago((sandbox ?? snapshot)?.created_at ?? null),
    },
    { title: "Actions", style: "actions", cell: drawActions },
  ];
  const list = table({
    label: "Snapshots and forks",
    style: "tree",
    columns,
    key: (branch) => branch.id,
    empty: whenEmpty,
  });
  const warning = div("slot");

  let members = new Map();
  const element = live(signal, 3000, [warning, list.element], async () => {
    const [sandboxes, snapshots] = await Promise.all([
      getAll("v1/sandboxes", signal, LOADED_MAX),
      getAll("v1/snapshots", signal, LOADED_MAX),
    ]);
    const isCut = Math.max(sandboxes.length, snapshots.length) >= LOADED_MAX;
    fill(
      warning,
      isCut &&
        notice(
          "warn",
          `This has only the newest ${number(LOADED_MAX)} sandboxes and snapshots, and shows older sandboxes as deleted.`,
        ),
    );
    members = relate(sandboxes, snapshots);
    list.show(choose(members));
  });

  function redraw() {
    list.rewind();
    list.show(choose(members));
  }
  return { element, redraw };
}

/** @param {Visit} visit */
export function snapshotsPage({ signal, query }) {
  let search = query.get("search") ?? "";

  /** @param {Map<string, Member>} members */
  const choose = (members) =>
    [...members.values()]
      .filter((member) => !member.parent && member.children.length > 0)
      .sort((a, b) => b.id.localeCompare(a.id))
      .map((root) => branchesOf(root, DEPTH_MAX))
      .filter((family) => family.some((branch) => matches(search, [branch.id, titleOf(branch)])))
      .flat();

  const { element, redraw } = tree(signal, choose, () =>
    search
      ? empty("search", "Nothing matches", "The search looks at names, labels and ids.")
      : empty("fork", "No snapshots or forks yet", [
          "Open a ",
          link("#/sandboxes", "sandbox"),
          " and choose Snapshot or Fork, or run ",
          code("berth fork"),
          ".",
        ]),
  );
  const box = searchBox("Search by name, label or id", search, (text) => {
    search = text;
    remember({ search });
    redraw();
  });
  return [
    heading(
      "Snapshots and forks",
      "Go back to any saved moment, or carry on from it in a new sandbox.",
    ),
    div("toolbar", box),
    card(null, null, element),
  ];
}

/** @param {SandboxVisit} visit */
export function snapshotsTab({ signal, sandbox }) {
  /** @param {Map<string, Member>} members */
  function choose(members) {
    const member = members.get(sandbox.id);
    return member ? branchesOf(rootOf(member), DEPTH_MAX) : [];
  }
  const gone = () => empty("fork", "It is not in the tree", "The sandbox has been deleted.");
  return card(null, null, tree(signal, choose, gone, sandbox.id).element);
}
