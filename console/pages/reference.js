// The API reference, from the server's own OpenAPI documents.

import { get, urlOf } from "../lib/api.js";
import { code, div, fill, h, span } from "../lib/dom.js";
import { capital } from "../lib/format.js";
import { remember } from "../lib/places.js";
import { choices, copyable, matches, searchBox } from "../ui/controls.js";
import { card, empty, heading, muted, tag } from "../ui/layout.js";
import { live, stage } from "../ui/live.js";

const APIS = { "": "Sandboxes", "admin/api/": "Admin", "auth/": "Logins" };
const METHODS = ["get", "post", "put", "patch", "delete"];

/** @typedef {any} Part of an OpenAPI document */
/** @typedef {{method: string, path: string, base: string, operation: Part, parameters: Part[]}} Route */

/** @type {(document: Part, part: Part) => Part} */
function resolve(document, part) {
  if (!part?.$ref) return part;
  const { $ref: reference, ...own } = part;
  const target = String(reference)
    .split("/")
    .slice(1)
    .reduce((found, key) => found[key], document);
  return { ...resolve(document, target), ...own };
}

/** @param {string} [text] with `code` */
const prose = (text = "") => text.split("`").map((piece, i) => (i % 2 ? code(piece) : piece));

/** @type {(document: Part, schema: Part) => Part[]} */
function formsOf(document, schema) {
  const whole = resolve(document, schema) ?? {};
  return (
    (whole.oneOf ?? whole.anyOf ?? whole.allOf)?.flatMap((/** @type {Part} */ each) =>
      formsOf(document, each),
    ) ?? [whole]
  );
}

/** @type {(document: Part, schema: Part) => string} */
function typeOf(document, schema) {
  const names = formsOf(document, schema).flatMap((form) => {
    if (form.enum || "const" in form)
      return (form.enum ?? [form.const]).map((/** @type {unknown} */ each) => JSON.stringify(each));
    return form.items ? `list of ${typeOf(document, form.items)}` : (form.type ?? []);
  });
  return [...new Set(names)].join(" | ");
}

/**
 * What is nested is drawn only when it is opened.
 * @type {(summary: Child, draw: () => Child) => HTMLElement}
 */
function fold(summary, draw) {
  const element = h(
    "details",
    { ontoggle: () => element.childElementCount === 1 && element.append(div("folded", draw())) },
    h("summary", {}, summary),
  );
  return element;
}

/** @type {(document: Part, schema: Part) => [string, Part, boolean][]} */
function membersOf(document, schema) {
  const whole = resolve(document, schema);
  return (whole?.properties ? [whole] : formsOf(document, schema)).flatMap((form) =>
    form.items
      ? membersOf(document, form.items)
      : Object.entries(form.properties ?? {}).map(
          ([name, each]) =>
            /** @type {[string, Part, boolean]} */ ([name, each, form.required?.includes(name)]),
        ),
  );
}

/** @type {(document: Part, name: string, schema: Part, isRequired: boolean, about?: string) => Child} */
function drawMember(document, name, schema, isRequired, about) {
  return div(
    "member",
    div("", code(name), " ", muted(typeOf(document, schema)), isRequired && [" ", tag("required")]),
    h("p", {}, prose(about ?? resolve(document, schema)?.description)),
    membersOf(document, schema).length > 0 && fold("Members", () => drawMembers(document, schema)),
  );
}

/** @type {(document: Part, schema: Part) => Child} */
const drawMembers = (document, schema) =>
  membersOf(document, schema).map((member) => drawMember(document, ...member));

/** @type {(document: Part, route: Route) => Child} */
function drawRoute(document, { method, path, base, operation, parameters }) {
  const inputs = parameters.map((each) => resolve(document, each));
  const body = resolve(document, operation.requestBody)?.content?.["application/json"]?.schema;
  const command = [
    `curl -X ${method.toUpperCase()} "${urlOf(base.slice(1))}${path}"`,
    '-H "Authorization: Bearer $SPACE_API_TOKEN"',
    inputs.some((each) => each.name === "Idempotency-Key" && each.required) &&
      '-H "Idempotency-Key: $(uuidgen)"',
    body && "--json @body.json",
  ];

  return [
    h("p", {}, prose(operation.description)),
    operation.servers
      ? muted("This is on the data plane's port, and takes a session's attach token.")
      : div("example", copyable(command.filter(Boolean).join(" \\\n  "), "the command")),
    inputs.length > 0 && [
      h("h4", {}, "Parameters"),
      inputs.map((each) =>
        drawMember(
          document,
          each.name,
          each.schema,
          each.required,
          `In the ${each.in}. ${each.description ?? ""}`,
        ),
      ),
    ],
    body && [h("h4", {}, "Body"), drawMembers(document, body)],
    h("h4", {}, "Responses"),
    Object.entries(operation.responses).map(([status, each]) => {
      const { description, content } = resolve(document, each);
      const schema = content?.["application/json"]?.schema;
      const isShown = status < "300" && membersOf(document, schema).length > 0;
      return div(
        "member",
        h("p", {}, code(status), " ", prose(description)),
        isShown && fold("Members", () => drawMembers(document, schema)),
      );
    }),
  ];
}

/** @type {(document: Part) => Route[]} */
const routesOf = (document) =>
  Object.entries(document.paths).flatMap(([path, item]) =>
    METHODS.filter((method) => item[method]).map((method) => ({
      method,
      path,
      base: document.servers[0].url,
      operation: item[method],
      parameters: [...(item.parameters ?? []), ...(item[method].parameters ?? [])],
    })),
  );

/** @param {Route} route */
function topicOf({ path, operation }) {
  const [first, second] = path.split(/[/:]/).filter((word) => word && !word.startsWith("{"));
  if (operation.servers) return "Data plane";
  if (first !== "sandboxes" || !second) return capital(first.replaceAll("-", " "));
  if (/snapshots|fork|rollback|checkpoint|diff/.test(second)) return "Snapshots";
  if (/sessions$/.test(second)) return "Sessions";
  if (/commands|processes/.test(second)) return "Commands";
  return /files|ports/.test(second) ? capital(second) : "Sandboxes";
}

/** @type {(document: Part, search: string) => Child} */
function drawRoutes(document, search) {
  const routes = routesOf(document).filter(({ method, path, operation }) =>
    matches(search, [method, path, operation.summary]),
  );
  if (routes.length === 0)
    return card(
      null,
      null,
      empty("search", "No route matches", "The search looks at methods, paths and summaries."),
    );

  const topics = [...new Set(routes.map(topicOf))].sort(
    (a, b) => Number(b === "Sandboxes") - Number(a === "Sandboxes") || a.localeCompare(b),
  );
  return topics.map((topic) => {
    const own = routes
      .filter((route) => topicOf(route) === topic)
      .sort((a, b) => a.path.length - b.path.length);
    const summaryOf = (/** @type {Route} */ { method, base, path, operation }) => [
      span(`method ${method}`, method.toUpperCase()),
      code(base, path),
      muted(prose(operation.summary)),
    ];
    return card(
      topic,
      null,
      div(
        "routes",
        own.map((route) => fold(summaryOf(route), () => drawRoute(document, route))),
      ),
    );
  });
}

/** @param {Visit} visit */
export function referencePage({ signal, query }) {
  const asked = query.get("api") ?? "";
  const filter = {
    search: query.get("search") ?? "",
    api: Object.hasOwn(APIS, asked) ? asked : "",
  };
  const { element, show } = stage(signal);
  let draw = () => {};

  const load = () =>
    show((signal) => {
      const routes = div("stack");
      return live(signal, Infinity, routes, async () => {
        const document = await get(`${filter.api}openapi.json`, signal);
        draw = () => fill(routes, drawRoutes(document, filter.search));
        draw();
      });
    });

  /** @param {Partial<typeof filter>} change */
  function narrow(change) {
    remember(Object.assign(filter, change));
    if ("api" in change) load();
    else draw();
  }

  load();
  return [
    heading("API reference", [
      "Every route of this server. Programs can read the same from ",
      code("/openapi.json"),
      ".",
    ]),
    div(
      "toolbar",
      searchBox("Search routes", filter.search, (search) => narrow({ search })),
      choices("API", APIS, filter.api, (api) => narrow({ api })),
    ),
    element,
  ];
}
