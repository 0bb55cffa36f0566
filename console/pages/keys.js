import { ADMIN, change, get, path } from "../lib/api.js";
import { code, div, h } from "../lib/dom.js";
import { button, copyable } from "../ui/controls.js";
import { ask, choiceField, openDialog, textField } from "../ui/dialog.js";
import { ago, card, empty, heading, notice, onlyFor, tag, twoLines } from "../ui/layout.js";
import { live } from "../ui/live.js";
import { table } from "../ui/table.js";

const ABOUT = "The tokens with which your programs call Berth.";

/** @type {Record<string, string>} */
const SURFACES = { native: "SPACE", ecw: "E2B" };

/** @type {(name: string, secret: string) => void} */
const showSecret = (name, secret) =>
  openDialog(
    `The key “${name}”`,
    div(
      "stack",
      notice("warn", "Copy it now. Berth keeps only its hash, and cannot show it again."),
      div("secret", copyable(secret, "the key")),
      h(
        "p",
        {},
        "Programs read it from ",
        code("SPACE_API_TOKEN"),
        " or ",
        code("E2B_API_KEY"),
        ".",
      ),
    ),
  );

/** @type {(target: string, users: User[]) => void} */
const askToCreate = (target, users) =>
  ask({
    title: "New API key",
    fields: [
      textField("Name", "name", { required: true, placeholder: "ci" }),
      choiceField("Acts as", "user", [
        ["", "A member, tied to no user"],
        ...users.map((user) => [
          user.id,
          `${user.email} (${user.role === "member" ? "member" : "admin"})`,
        ]),
      ]),
      choiceField("Good for", "surface", [
        ["", "Every API that you may use"],
        ["native", "SPACE's API and the admin API"],
        ["ecw", "E2B's API"],
      ]),
    ],
    verb: "Create",
    async act({ name, user, surface }) {
      const made = await change("POST", target, {
        name: name.trim(),
        user_id: user || null,
        ...(surface && { allowed_surfaces: [surface] }),
      });
      setTimeout(() => showSecret(made.api_key.name, made.secret));
    },
  });

/** @type {(target: string, key: ApiKey) => Action} */
const revokeAction = (target, key) => ({
  label: `Revoke ${key.name}`,
  icon: "trash",
  run: () =>
    ask({
      title: `Revoke ${key.name}?`,
      text: "Programs that use it are refused from their next request.",
      verb: "Revoke",
      danger: true,
      act: () => change("DELETE", target + path`/${key.id}`),
    }),
});

/** @param {Visit} visit */
export function keysPage({ signal, caller }) {
  if (caller.role === "member")
    return [
      heading("API keys", ABOUT),
      onlyFor("admins", `Ask an admin of ${caller.org.name} for a key.`),
    ];

  const organisation = path`${ADMIN}/orgs/${caller.org.id}`;
  const target = `${organisation}/api-keys`;
  /** @type {User[]} */
  let users = [];
  const create = {
    label: "New key",
    icon: "plus",
    run: async () => askToCreate(target, await get(`${organisation}/users`)),
  };

  /** @type {import("../ui/table.js").Column<ApiKey>[]} */
  const columns = [
    {
      title: "Name",
      style: "main",
      cell: (key) =>
        twoLines(
          key.name,
          `Acts as ${users.find((user) => user.id === key.user_id)?.email ?? "a member"}`,
        ),
    },
    {
      title: "Good for",
      style: "extra",
      cell: (key) => key.allowed_surfaces.map((each) => tag(SURFACES[each])),
    },
    { title: "Last used", cell: (key) => ago(key.last_used_at) },
    { title: "Created", style: "extra", cell: (key) => ago(key.created_at) },
    {
      title: "Actions",
      style: "actions",
      cell: (key) => button(revokeAction(target, key), "quiet square"),
    },
  ];
  const list = table({
    label: "API keys",
    columns,
    key: (key) => key.id,
    empty: () =>
      empty(
        "key",
        "No keys yet",
        "Give each program a key of its own, so that you can revoke one without the rest.",
        button(create),
      ),
  });

  const content = live(signal, 15_000, list.element, async () => {
    const [keys, found] = await Promise.all([
      get(target, signal),
      get(`${organisation}/users`, signal),
    ]);
    users = found;
    list.show(keys.reverse());
  });
  return [heading("API keys", ABOUT, button(create, "primary new")), card(null, null, content)];
}
