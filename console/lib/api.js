// Calls to the server that served the page. The token is kept for this tab alone.

const TOKEN_KEY = "berth.token";
const ROOT = new URL("..", document.baseURI);

export const ADMIN = "admin/api/v1";

/** Has the events "changed", after a call that changed something, and "unauthorized". */
export const calls = new EventTarget();

export class ApiError extends Error {
  /**
   * @param {string} message
   * @param {number} status 0 if there was no reply
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @type {(error: unknown, ...statuses: number[]) => boolean} */
export const hasStatus = (error, ...statuses) =>
  error instanceof ApiError && statuses.includes(error.status);

export const hasToken = () => sessionStorage.getItem(TOKEN_KEY) !== null;

/** @param {string} token */
export const keepToken = (token) => sessionStorage.setItem(TOKEN_KEY, token);

/** Also forgets all else that was kept for that login. */
export const forgetToken = () => sessionStorage.clear();

/** @param {string} target */
export const urlOf = (target) => new URL(target, ROOT).href;

/**
 * A tag for paths, which escapes each value but ADMIN: path`v1/templates/${name}`.
 * @type {(texts: TemplateStringsArray, ...values: (string | number)[]) => string}
 */
export const path = (texts, ...values) =>
  String.raw(
    { raw: texts },
    ...values.map((each, i) => (i === 0 && each === ADMIN ? each : encodeURIComponent(each))),
  );

/** @returns {string} */
const newKey = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) =>
    byte.toString(16).padStart(2, "0"),
  ).join("");

/**
 * @typedef {object} Options
 * @property {unknown} [body] a Blob is sent as it is, and anything else as JSON
 * @property {AbortSignal} [signal]
 * @property {Record<string, string>} [headers]
 * @property {string} [token] in place of the kept one; "" for none
 */

/** @type {(method: string, target: string, options?: Options) => Promise<Response>} */
export async function send(method, target, { body, signal, headers: extra, token } = {}) {
  const bearer = token ?? sessionStorage.getItem(TOKEN_KEY);
  const headers = new Headers(extra);
  if (bearer) headers.set("Authorization", `Bearer ${bearer}`);
  if (method !== "GET") headers.set("Idempotency-Key", newKey());
  if (body !== undefined)
    headers.set(
      "Content-Type",
      body instanceof Blob ? "application/octet-stream" : "application/json",
    );

  const content = body instanceof Blob ? body : JSON.stringify(body);
  const response = await fetch(urlOf(target), {
    method,
    headers,
    body: content,
    signal,
    credentials: "omit",
  }).catch(() => {
    signal?.throwIfAborted();
    throw new ApiError("the server does not answer; check that it runs, and your connection", 0);
  });
  if (response.ok) return response;

  const reply = await response.json().catch(() => ({}));
  const message = reply.message ?? reply.error ?? `the server answered ${response.status}`;
  if (response.status === 401 && token === undefined)
    calls.dispatchEvent(new CustomEvent("unauthorized", { detail: message }));
  throw new ApiError(message, response.status);
}

/** @type {(target: string, signal?: AbortSignal) => Promise<any>} */
export const get = async (target, signal) => (await send("GET", target, { signal })).json();

/** @type {(method: string, target: string, body?: unknown, headers?: Record<string, string>) => Promise<any>} */
export async function change(method, target, body, headers) {
  const response = await send(method, target, { body, headers });
  calls.dispatchEvent(new Event("changed"));
  return response.status === 204 ? null : response.json();
}

/**
 * Asks for a change that is an operation, and waits until that has succeeded.
 * @type {(method: string, target: string, body?: unknown) => Promise<Operation>}
 */
export async function operate(method, target, body) {
  const accepted = await change(method, target, body);
  for (;;) {
    const reply = await send("GET", path`v1/operations/${accepted.operation_id}`, {
      headers: { Prefer: "wait=20" },
    });
    /** @type {Operation} */
    const operation = await reply.json();
    if (operation.state === "queued" || operation.state === "running") continue;

    calls.dispatchEvent(new Event("changed"));
    if (operation.state === "succeeded") return operation;
    throw new Error(operation.terminal_error?.message ?? `the operation was ${operation.state}`);
  }
}

/** @type {(target: string, cursor: string | null, limit: number, signal?: AbortSignal) => Promise<any>} */
export function getPage(target, cursor, limit, signal) {
  const query = new URLSearchParams({ limit: String(limit), ...(cursor && { cursor }) });
  return get(`${target}${target.includes("?") ? "&" : "?"}${query}`, signal);
}

/**
 * The items of all pages, or of those that it takes to get `most`.
 * @type {(target: string, signal?: AbortSignal, most?: number) => Promise<any[]>}
 */
export async function getAll(target, signal, most = Infinity) {
  const items = [];
  let cursor = null;
  do {
    /** @type {Page<unknown>} */
    const page = await getPage(target, cursor, 1000, signal);
    items.push(...page.data);
    cursor = page.next_cursor;
  } while (cursor && items.length < most);
  return items;
}

/**
 * Server-sent events. EventSource would not do, since it cannot send a token.
 * @param {string} target
 * @param {AbortSignal} signal
 * @param {string} [lastId]
 * @returns {AsyncGenerator<{event: string, id: string, data: any}>}
 */
export async function* stream(target, signal, lastId) {
  const headers = { Accept: "text/event-stream", ...(lastId && { "Last-Event-ID": lastId }) };
  const response = await send("GET", target, { signal, headers });
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; reader;) {
    const { done, value } = await reader.read();
    if (done) return;

    const blocks = (rest + value).split("\n\n");
    rest = blocks.pop() ?? "";
    for (const block of blocks) {
      const fields = Object.fromEntries(block.split("\n").map((line) => line.split(/: ?(.*)/s)));
      if (fields.data) yield { event: fields.event, id: fields.id, data: JSON.parse(fields.data) };
    }
  }
}
