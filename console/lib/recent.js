// Sandboxes as they were just read, with which a page can be drawn before the server has answered.

// One that is older might show as running when it no longer is, and a tab would then wake it.
const AGE_MAX = 3000;

/** @type {Map<string, {sandbox: Sandbox, at: number}>} */
let recent = new Map();

/** @param {Sandbox[]} sandboxes in place of the earlier ones */
export function keepRecent(sandboxes) {
  recent = new Map(sandboxes.map((sandbox) => [sandbox.id, { sandbox, at: Date.now() }]));
}

/** @param {string} id */
export function findRecent(id) {
  const found = recent.get(id);
  return found && Date.now() - found.at < AGE_MAX ? found.sandbox : undefined;
}
