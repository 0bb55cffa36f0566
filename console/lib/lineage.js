// Arranges sandboxes and snapshots by what each came from.

/**
 * @typedef {object} Member one with neither a sandbox nor a snapshot is a sandbox that was deleted
 * @property {string} id
 * @property {Sandbox} [sandbox]
 * @property {Snapshot} [snapshot]
 * @property {Member} [parent]
 * @property {Member[]} children oldest first
 */

/**
 * @typedef {object} Branch a member, as one line of a drawing
 * @property {string} id
 * @property {Sandbox} [sandbox]
 * @property {Snapshot} [snapshot]
 * @property {boolean[]} continues for each level above it, whether more follows at that level
 * @property {boolean} hasChildren
 * @property {Sandbox[]} rollers the sandboxes that can roll back to a snapshot, its own first
 */

/** @param {Member} member */
const ageOf = (member) => (member.sandbox ?? member.snapshot)?.created_at ?? "";

/** @type {(sandboxes: Sandbox[], snapshots: Snapshot[]) => Map<string, Member>} */
export function relate(sandboxes, snapshots) {
  /** @type {Map<string, Member>} */
  const members = new Map();
  for (const sandbox of sandboxes)
    members.set(sandbox.id, { id: sandbox.id, sandbox, children: [] });
  for (const snapshot of snapshots)
    members.set(snapshot.id, { id: snapshot.id, snapshot, children: [] });

  for (const member of [...members.values()].sort((a, b) => ageOf(a).localeCompare(ageOf(b)))) {
    // The snapshot that a fork takes for itself is not listed, and any other may have been deleted.
    const origin = member.sandbox?.snapshot_id;
    const id =
      member.snapshot?.sandbox_id ??
      (origin && members.has(origin) ? origin : member.sandbox?.parent_id);
    if (!id) continue;

    member.parent = members.get(id) ?? { id, children: [] };
    member.parent.children.push(member);
    members.set(id, member.parent);
  }
  return members;
}

/** @type {(member: Member) => Member} */
export function rootOf(member) {
  while (member.parent) member = member.parent;
  return member;
}

/**
 * Depth first. It keeps a stack of its own, since a chain of forks may be thousands long.
 * @type {(root: Member, depthMax: number) => Branch[]}
 */
export function branchesOf(root, depthMax) {
  const branches = [];
  const stack = [{ member: root, continues: /** @type {boolean[]} */ ([]) }];
  for (let next; (next = stack.pop());) {
    const { id, sandbox, snapshot, parent, children } = next.member;
    const rollers = snapshot ? [parent, ...children].flatMap((each) => each?.sandbox ?? []) : [];
    branches.push({
      id,
      sandbox,
      snapshot,
      rollers,
      continues: next.continues,
      hasChildren: children.length > 0,
    });

    const above = next.continues.slice(1 - depthMax);
    for (const [index, member] of children.toReversed().entries())
      stack.push({ member, continues: [...above, index > 0] });
  }
  return branches;
}
