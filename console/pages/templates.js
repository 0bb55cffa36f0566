// The list of templates, and one template with its releases and builds.

import { ADMIN, change, get, getAll, hasStatus, path } from "../lib/api.js";
import { code, div, link, painter } from "../lib/dom.js";
import { bytes, shortId } from "../lib/format.js";
import { go, templatePlace } from "../lib/places.js";
import { button, matches, menuButton, searchBox } from "../ui/controls.js";
import { ask, codeField, parseJson, textField } from "../ui/dialog.js";
import { ago, backTo, card, empty, heading, muted, tag, twoLines } from "../ui/layout.js";
import { live } from "../ui/live.js";
import { table } from "../ui/table.js";
import { askToCreate } from "./actions.js";
import { buildBadge, timeTaken } from "./build.js";

const FIRST_RECIPE = {
  metadata: { description: "" },
  origin: { from_template: { base: "seed" } },
  steps: [{ run: { command: "echo hello > /tmp/greeting" } }],
};

/** @type {(known?: string) => Action} */
const buildAction = (known) => ({
  label: "New build",
  icon: "plus",
  run: () =>
    ask({
      title: "Build a template",
      fields: [
        textField(
          "Template",
          "name",
          { value: known, required: true },
          "A new name makes a new template. The release gets the tag “latest”.",
        ),
        codeField("Recipe", "recipe", JSON.stringify(FIRST_RECIPE, null, 2), 16, [
          "For a Dockerfile or local files, use ",
          code("berth template build"),
          ".",
        ]),
      ],
      verb: "Build",
      wide: true,
      async act({ name, recipe }) {
        const build = await change("POST", path`${ADMIN}/templates/${name.trim()}/builds`, {
          recipe: parseJson(recipe, "the recipe"),
        });
        go(templatePlace(name.trim(), build.job_id));
      },
    }),
});

/** @param {Template} template */
const newestOf = (template) =>
  template.variants.toSorted((a, b) => b.built_at.localeCompare(a.built_at)).at(0);

/** @type {import("../ui/table.js").Column<Template>[]} */
const TEMPLATE_COLUMNS = [
  {
    title: "Name",
    style: "main",
    cell: (each) =>
      twoLines(
        [link(templatePlace(each.name), each.name), each.shared && tag("Shared")],
        each.description,
      ),
  },
  {
    title: "Tags",
    style: "clip",
    cell: ({ variants }) =>
      variants.length === 0
        ? muted("No release")
        : [
            ...new Set(variants.flatMap((each) => /^[^@]+:(.*)/.exec(each.reference)?.[1] ?? [])),
          ].map(tag),
  },
  {
    title: "Size",
    style: "extra end",
    cell: (each) => each.variants.length > 0 && bytes(newestOf(each)?.artifact_size_bytes ?? 0),
  },
  { title: "Built", style: "extra", cell: (each) => ago(newestOf(each)?.built_at ?? null) },
];

/** @param {Visit} visit */
export function templatesPage({ signal }) {
  /** @type {Template[]} */
  let templates = [];
  let search = "";
  const list = table({
    label: "Templates",
    columns: TEMPLATE_COLUMNS,
    key: (each) => each.name,
    empty: () =>
      search
        ? empty("search", "No template matches", "The search looks at names and descriptions.")
        : empty(
            "layers",
            "No templates yet",
            "The server is still making its first, “seed”. Its log says how far it is.",
          ),
  });

  const draw = () =>
    list.show(templates.filter((each) => matches(search, [each.name, each.description])));
  const content = live(signal, 10_000, list.element, async () => {
    templates = await getAll("v1/templates", signal);
    draw();
  });
  const box = searchBox("Search templates", "", (text) => {
    search = text;
    list.rewind();
    draw();
  });
  return [
    heading(
      "Templates",
      "The images that sandboxes start from, booted once and kept ready.",
      button(buildAction(), "primary new"),
    ),
    div("toolbar", box),
    card(null, null, content),
  ];
}

/** @type {(release: Release) => Action[]} */
function releaseActions(release) {
  const target = path`${ADMIN}/template-releases/${release.id}`;
  const askForTag = () =>
    ask({
      title: "Tag this release",
      fields: textField(
        "Tag",
        "tag",
        { required: true },
        "If another release has it, it moves here.",
      ),
      verb: "Tag",
      act: ({ tag }) => change("PUT", `${target}/tag`, { tag: tag.trim() }),
    });
  const askToDelete = () =>
    ask({
      title: "Delete this release?",
      text: "Its tags go with it. Sandboxes that were made from it carry on.",
      verb: "Delete",
      danger: true,
      act: () => change("DELETE", target),
    });
  return [
    { label: "Tag", icon: "edit", run: askForTag },
    { label: "Delete", icon: "trash", danger: true, run: askToDelete },
  ];
}

/** @type {import("../ui/table.js").Column<Release>[]} */
const RELEASE_COLUMNS = [
  { title: "Digest", style: "main", cell: (each) => code(each.content_hash) },
  { title: "Tags", style: "clip", cell: (each) => each.tags.map(tag) },
  { title: "Created", style: "extra", cell: (each) => ago(each.created_at) },
  {
    title: "Actions",
    style: "actions",
    cell: (each) =>
      menuButton(`Actions for ${each.content_hash.slice(0, 19)}`, releaseActions(each)),
  },
];

/** @type {(name: string) => import("../ui/table.js").Column<Build>[]} */
const buildColumns = (name) => [
  {
    title: "Build",
    style: "main",
    cell: (each) =>
      twoLines(
        link(templatePlace(name, each.job_id), shortId(each.job_id)),
        each.error ?? each.publish_tags.join(", "),
      ),
  },
  { title: "State", cell: buildBadge },
  { title: "Took", style: "extra end", cell: timeTaken },
  { title: "Started", style: "extra", cell: (each) => ago(each.created_at) },
];

/** @param {Visit} visit */
export function templatePage({ signal, parameters: [name] }) {
  const releases = table({
    label: "Releases",
    style: "dense",
    columns: RELEASE_COLUMNS,
    key: (each) => each.id,
    empty: () => empty("layers", "No releases", "A build that succeeds makes one."),
  });
  const builds = table({
    label: "Builds",
    columns: buildColumns(name),
    key: (each) => each.job_id,
    empty: () =>
      empty(
        "list",
        "No builds to show",
        "The server made this template itself, or its builds are another organisation's or have expired.",
      ),
  });

  const top = div("stack");
  const create = { label: "New sandbox", icon: "box", run: () => askToCreate(name) };
  const paint = painter(top, (/** @type {Template | null} */ template) =>
    heading(
      name,
      template?.description,
      button(buildAction(name)),
      Boolean(template?.variants.length) && button(create, "primary new"),
    ),
  );

  /**
   * Until its first build has succeeded there is no template, and a shared one's builds are hidden.
   * @param {unknown} error
   */
  function unlessMissing(error) {
    if (!hasStatus(error, 404)) throw error;
    return null;
  }

  paint(null);
  const content = live(
    signal,
    3000,
    div("stack", card("Releases", null, releases.element), card("Builds", null, builds.element)),
    async () => {
      const [template, made, jobs] = await Promise.all([
        get(path`v1/templates/${name}`, signal).catch(unlessMissing),
        getAll(path`${ADMIN}/template-releases?template_name=${name}`, signal).catch(unlessMissing),
        getAll(path`${ADMIN}/templates/${name}/builds`, signal, 1000).catch(unlessMissing),
      ]);
      if (!template && !jobs?.length) throw new Error(`there is no template "${name}"`);
      paint(template);
      releases.show(made ?? []);
      builds.show(jobs ?? []);
    },
  );
  return [backTo("#/templates", "Templates"), top, content];
}
