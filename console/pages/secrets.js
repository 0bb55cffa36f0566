import { change, getAll, path } from "../lib/api.js";
import { div } from "../lib/dom.js";
import { count, sentence } from "../lib/format.js";
import { button, copyable, menuButton } from "../ui/controls.js";
import { ask, textField } from "../ui/dialog.js";
import { ago, card, empty, heading, muted, twoLines } from "../ui/layout.js";
import { live } from "../ui/live.js";
import { table } from "../ui/table.js";
import { toast } from "../ui/toast.js";

const SECRETS = "v1/credential-references";

const valueField = () =>
  textField(
    "Value",
    "value",
    { type: "password", autocomplete: "new-password", required: true },
    "It is stored encrypted, without spaces at its ends, and is never shown again.",
  );

/** @param {Secret} secret */
const titleOf = (secret) => secret.name ?? secret.secret_arn ?? secret.credential_reference_id;

/** @type {Action} */
const createAction = {
  label: "New secret",
  icon: "plus",
  run: () =>
    ask({
      title: "New secret",
      fields: [
        textField("Name", "name", { required: true, placeholder: "github-token" }),
        valueField(),
      ],
      verb: "Create",
      act: ({ name, value }) =>
        change("POST", SECRETS, { provider: "local", name: name.trim(), value: value.trim() }),
    }),
};

/** @type {(secret: Secret) => Action[]} */
function actionsOf(secret) {
  const target = SECRETS + path`/${secret.credential_reference_id}`;
  const askForValue = () =>
    ask({
      title: `Replace the value of ${titleOf(secret)}`,
      fields: valueField(),
      verb: "Replace",
      act: ({ value }) =>
        change("PUT", target, { value: value.trim() }).then(() =>
          toast("Running sandboxes now use the new value."),
        ),
    });
  const askToDelete = () =>
    ask({
      title: `Delete ${titleOf(secret)}?`,
      text: "Snapshots whose policy names it can no longer be forked.",
      verb: "Delete",
      danger: true,
      act: () => change("DELETE", target),
    });

  const remove = { label: "Delete", icon: "trash", danger: true, run: askToDelete };
  return secret.provider === "local"
    ? [{ label: "Replace the value", icon: "edit", run: askForValue }, remove]
    : [remove];
}

/** @type {import("../ui/table.js").Column<Secret>[]} */
const COLUMNS = [
  {
    title: "Name",
    style: "main",
    cell: (each) => [
      twoLines(titleOf(each), copyable(each.credential_reference_id, "the id")),
      each.last_error && div("problem", sentence(each.last_error)),
    ],
  },
  {
    title: "Kept by",
    style: "extra",
    cell: (each) => (each.provider === "local" ? "Berth" : "AWS Secrets Manager"),
  },
  {
    title: "Used by",
    style: "extra",
    cell: (each) =>
      each.sandbox_count ? count(each.sandbox_count, "sandbox", "sandboxes") : muted("Nothing"),
  },
  { title: "Changed", style: "extra", cell: (each) => ago(each.updated_at) },
  {
    title: "Actions",
    style: "actions",
    cell: (each) => menuButton(`Actions for ${titleOf(each)}`, actionsOf(each)),
  },
];

/** @param {Visit} visit */
export function secretsPage({ signal }) {
  const list = table({
    label: "Secrets",
    columns: COLUMNS,
    key: (each) => each.credential_reference_id,
    empty: () =>
      empty(
        "lock",
        "No secrets yet",
        "Store one, and name its id in a credential rule of a network policy.",
        button(createAction),
      ),
  });
  return [
    heading(
      "Secrets",
      "The gateway adds these to a sandbox's requests. No guest ever sees them.",
      button(createAction, "primary new"),
    ),
    card(
      null,
      null,
      live(signal, 10_000, list.element, async () => list.show(await getAll(SECRETS, signal))),
    ),
  ];
}
