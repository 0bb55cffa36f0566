// Forms, and the dialogs that hold them.

import { div, fill, h, span } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { button } from "./controls.js";
import { notice } from "./layout.js";
import { toast } from "./toast.js";

let lastId = 0;

/** @type {(label: string, control: HTMLElement, hint?: Child) => HTMLElement} */
function labelled(label, control, hint) {
  control.id = `field-${++lastId}`;
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  return div(
    "field",
    h("label", { for: control.id }, label),
    control,
    hint && h("small", { id: `${control.id}-hint` }, hint),
  );
}

/** @type {(label: string, name: string, attributes?: import("../lib/dom.js").Attributes, hint?: Child) => HTMLElement} */
export const textField = (label, name, attributes, hint) =>
  labelled(
    label,
    h("input", {
      name,
      autocomplete: "off",
      spellcheck: "false",
      autocapitalize: "none",
      ...attributes,
    }),
    hint,
  );

/** @type {(label: string, name: string, value: number, min: number, max?: number) => HTMLElement} */
export const numberField = (label, name, value, min, max) =>
  textField(label, name, { type: "number", value, min, max, required: true });

/** @type {(label: string, name: string, text: string, rows: number, hint?: Child) => HTMLElement} */
export const codeField = (label, name, text, rows, hint) =>
  labelled(label, h("textarea", { name, rows, spellcheck: "false" }, text), hint);

/** @type {(label: string, name: string, options: string[][], hint?: Child) => HTMLElement} */
export const choiceField = (label, name, options, hint) =>
  labelled(
    label,
    h(
      "select",
      { name },
      options.map(([value, text = value]) => h("option", { value }, text)),
    ),
    hint,
  );

/** @typedef {(values: Record<string, string>) => any} Submit */

/**
 * A failure is shown in the form, which keeps what was typed.
 * @type {(fields: Child, submit: HTMLElement, act: Submit, others?: Child) => HTMLElement}
 */
export function form(fields, submit, act, others) {
  const problem = div("slot");

  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (submit.ariaBusy) return;
    submit.ariaBusy = "true";
    fill(problem);
    try {
      await act(
        Object.fromEntries(
          [...new FormData(element)].map(([name, value]) => [name, String(value)]),
        ),
      );
    } catch (error) {
      if (element.isConnected) fill(problem, notice("bad", sentence(error)));
      else toast(sentence(error), "bad");
    }
    submit.ariaBusy = null;
  }

  const element = h("form", { onsubmit }, fields, problem, div("buttons", others, submit));
  return element;
}

/** @type {(title: string, content: Child, style?: string) => HTMLDialogElement} */
export function openDialog(title, content, style = "") {
  const close = button(
    { label: "Close", icon: "close", run: () => dialog.close() },
    "quiet square",
  );
  const dialog = h(
    "dialog",
    { class: style, "aria-label": title, onclose: () => dialog.remove() },
    h("h2", {}, title),
    content,
    span("corner", close),
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * It closes once `act` has succeeded.
 * @param {{title: string, text?: Child, fields?: Child, verb: string, danger?: boolean, wide?: boolean, act: Submit}} question
 */
export function ask({ title, text, fields, verb, danger, wide, act }) {
  const submit = h("button", { class: `button primary ${danger ? "danger" : ""}` }, verb);
  const cancel = button({ label: "Cancel", icon: "", run: () => dialog.close() });

  /** @type {Submit} */
  async function actAndClose(values) {
    await act(values);
    dialog.close();
  }
  const dialog = openDialog(
    title,
    form([text && h("p", {}, text), fields], submit, actAndClose, cancel),
    wide ? "wide" : "",
  );
}

/**
 * JSON as it is pasted, with or without a byte order mark.
 * @type {(text: string, what: string) => unknown}
 */
export function parseJson(text, what) {
  try {
    return JSON.parse(text.trim());
  } catch (error) {
    throw new Error(`${what} is not JSON: ${sentence(error)}`, { cause: error });
  }
}
