// A sandbox's files. Their content is only ever shown as text, or saved.

import { change, path, send } from "../../lib/api.js";
import { code, div, fill, h, link, span } from "../../lib/dom.js";
import { bytes, count } from "../../lib/format.js";
import { sandboxPlace } from "../../lib/places.js";
import { button, matches, menuButton, searchBox } from "../../ui/controls.js";
import { ask, textField } from "../../ui/dialog.js";
import { icon } from "../../ui/icons.js";
import { ago, card, empty, muted, notice } from "../../ui/layout.js";
import { live } from "../../ui/live.js";
import { table } from "../../ui/table.js";
import { attempt, toast } from "../../ui/toast.js";
import { whileRunning } from "./running.js";

const SHOWN_MAX = 512 * 1024;
const READ_MAX = 16 * 1024 * 1024;
const DOWNLOAD_MAX = 1024 * 1024 * 1024;

/** @typedef {{path?: string, path_base64?: string}} Where the second is for a name that is not UTF-8 */

/** @type {(entry: FileEntry) => Where} */
const whereOf = (entry) =>
  entry.path_base64 ? { path_base64: entry.path_base64 } : { path: entry.path };

/** @type {(id: string, where: Where) => string} */
const placeOf = (id, where) => `${sandboxPlace(id, "files")}?${new URLSearchParams(where)}`;

/** @param {FileEntry} entry */
const isFolder = (entry) => (entry.symlink_target_type ?? entry.file_type) === "directory";

/** @type {(id: string, verb: string, body: object, signal?: AbortSignal) => Promise<Response>} */
const call = (id, verb, body, signal) =>
  send("POST", path`v1/sandboxes/${id}/files:${verb}`, { body, signal });

/** @type {(id: string, entry: FileEntry) => Promise<void>} */
async function download(id, entry) {
  const pieces = [];
  for (let offset = 0; ; offset += READ_MAX) {
    if (Math.max(offset, entry.size_bytes) > DOWNLOAD_MAX)
      throw new Error(`the file is over ${bytes(DOWNLOAD_MAX)}; copy it with "berth cp"`);
    const piece = await (
      await call(id, "read", { ...whereOf(entry), offset, length: READ_MAX })
    ).blob();
    pieces.push(piece);
    if (piece.size < READ_MAX) break;
  }

  // The URL is of this origin, and the type keeps a browser from making a page of it.
  const anchor = h("a", { download: entry.name });
  anchor.href = URL.createObjectURL(new Blob(pieces, { type: "application/octet-stream" }));
  anchor.click();
  setTimeout(() => URL.revokeObjectURL(anchor.href), 60_000);
}

/** @type {(id: string, entry: FileEntry) => Action} */
const downloadAction = (id, entry) => ({
  label: "Download",
  icon: "download",
  run: () => download(id, entry),
});

/** @type {(id: string, entry: FileEntry) => Action} */
const deleteAction = (id, entry) => ({
  label: "Delete",
  icon: "trash",
  danger: true,
  run: () =>
    ask({
      title: `Delete ${entry.name}?`,
      text: [
        code(entry.path),
        entry.file_type === "directory" ? " and all that is in it are lost." : " is lost.",
      ],
      verb: "Delete",
      danger: true,
      act: () =>
        change("POST", path`v1/sandboxes/${id}/files:remove`, {
          ...whereOf(entry),
          recursive: true,
        }),
    }),
});

/** @type {(id: string, folder: FileEntry, present: () => FileEntry[]) => Child} */
function addingButtons(id, folder, present) {
  /** @param {string} name */
  const inside = (name) => `${folder.path.replace(/\/$/, "")}/${name}`;

  /** @param {File[]} files */
  async function upload(files) {
    for (const file of files)
      await change("PUT", path`v1/sandboxes/${id}/files?path=${inside(file.name)}`, file);
    toast(`Uploaded ${count(files.length, "file")}.`);
  }

  function onchange() {
    const files = [...(picker.files ?? [])];
    const taken = files
      .map((file) => file.name)
      .filter((name) => present().some((each) => each.name === name));
    picker.value = "";
    if (taken.length > 0)
      ask({
        title: "Replace what is there?",
        text: `The folder already has ${taken.join(", ")}.`,
        verb: "Replace",
        danger: true,
        act: () => upload(files),
      });
    else if (files.length > 0) attempt(() => upload(files));
  }
  const picker = h("input", { type: "file", multiple: true, hidden: true, onchange });

  const askForFolder = () =>
    ask({
      title: "New folder",
      fields: textField("Name", "name", { required: true }),
      verb: "Create",
      act: ({ name }) =>
        change("POST", path`v1/sandboxes/${id}/files:mkdir`, { path: inside(name.trim()) }),
    });
  return [
    button({ label: "New folder", icon: "folder", run: askForFolder }),
    button({ label: "Upload", icon: "upload", run: () => picker.click() }),
    picker,
  ];
}

/** @type {(id: string, whole: string) => Child} */
function crumbs(id, whole) {
  const names = whole.split("/").filter(Boolean);
  return h(
    "nav",
    { class: "crumbs", "aria-label": "Path" },
    link(placeOf(id, { path: "/" }), "/"),
    names.map((name, i) => [
      i > 0 && muted("/"),
      i === names.length - 1
        ? span("", name)
        : link(placeOf(id, { path: `/${names.slice(0, i + 1).join("/")}` }), name),
    ]),
  );
}

/** @param {FileEntry} entry */
const permissions = (entry) =>
  [..."rwxrwxrwx"].map((letter, i) => (entry.mode & (0o400 >> i) ? letter : "-")).join("");

/** @type {(id: string, folder: FileEntry, signal: AbortSignal) => Child} */
function folderView(id, folder, signal) {
  /** @type {FileEntry[]} */
  let entries = [];
  let search = "";

  /** @type {import("../../ui/table.js").Column<FileEntry>[]} */
  const columns = [
    {
      title: "Name",
      style: "main",
      cell: (entry) =>
        span(
          `entry ${isFolder(entry) ? "folder" : ""}`,
          icon(isFolder(entry) ? "folder" : "file"),
          link(placeOf(id, whereOf(entry)), entry.name),
          entry.symlink_target && muted(`→ ${entry.symlink_target}`),
        ),
    },
    {
      title: "Size",
      style: "end",
      cell: (entry) => entry.file_type === "file" && bytes(entry.size_bytes),
    },
    { title: "Owner", style: "extra clip", cell: (entry) => entry.owner ?? entry.owner_uid },
    { title: "Mode", style: "extra", cell: (entry) => code(permissions(entry)) },
    { title: "Modified", style: "extra", cell: (entry) => ago(entry.modified_at) },
    {
      title: "Actions",
      style: "actions",
      cell: (entry) =>
        menuButton(`Actions for ${entry.name}`, [
          ...(isFolder(entry) ? [] : [downloadAction(id, entry)]),
          deleteAction(id, entry),
        ]),
    },
  ];
  const list = table({
    label: "Files",
    style: "dense",
    columns,
    key: (entry) => entry.path_base64 ?? entry.path,
    empty: () =>
      search
        ? empty("search", "No name matches", "The filter looks only in this folder.")
        : empty("folder", "This folder is empty", "Upload files, or make some in the terminal."),
  });

  const draw = () => list.show(entries.filter((entry) => matches(search, [entry.name])));
  const content = live(signal, Infinity, list.element, async () => {
    entries = (await (await call(id, "list", whereOf(folder), signal)).json()).entries;
    entries.sort((a, b) => Number(isFolder(b)) - Number(isFolder(a)));
    draw();
  });
  const filter = searchBox("Filter this folder", "", (text) => {
    search = text;
    list.rewind();
    draw();
  });

  const refresh = button(
    { label: "Refresh", icon: "refresh", run: content.refresh },
    "quiet small",
  );
  return [
    div(
      "toolbar",
      filter,
      !folder.path_base64 &&
        div(
          "buttons",
          addingButtons(id, folder, () => entries),
        ),
    ),
    card(crumbs(id, folder.path), refresh, content),
  ];
}

/** @type {(id: string, file: FileEntry, signal: AbortSignal) => Child} */
function fileView(id, file, signal) {
  const body = div("slot");
  const content = live(signal, Infinity, body, async () => {
    const response = await call(id, "read", { ...whereOf(file), length: SHOWN_MAX + 1 }, signal);
    const data = new Uint8Array(await response.arrayBuffer());
    const mark = data.subarray(0, 2).join();
    const encoding = mark === "255,254" ? "utf-16le" : mark === "254,255" ? "utf-16be" : "utf-8";
    const text = new TextDecoder(encoding).decode(data.subarray(0, SHOWN_MAX));

    if (!text) fill(body, empty("file", "This file is empty", "It has no bytes to show."));
    else if (text.includes("\0"))
      fill(body, empty("file", "This file is not text", "Download it to open it."));
    else
      fill(
        body,
        data.length > SHOWN_MAX &&
          notice("info", `This is the first ${bytes(SHOWN_MAX)}. Download it for the rest.`),
        h("pre", { class: "listing", tabindex: 0 }, text),
      );
  });
  return card(
    crumbs(id, file.path),
    [muted(bytes(file.size_bytes)), button(downloadAction(id, file), "small")],
    content,
  );
}

/** @param {SandboxVisit} visit */
export const filesTab = (visit) =>
  whileRunning(visit, "to show its files", (signal) => {
    const { id } = visit.sandbox;
    const exact = visit.query.get("path_base64");
    const where = exact ? { path_base64: exact } : { path: visit.query.get("path") || "." };

    const view = div("stack");
    return live(signal, Infinity, view, async () => {
      if (view.hasChildNodes()) return;
      /** @type {FileEntry} */
      const entry = (await (await call(id, "stat", where, signal)).json()).entry;
      fill(view, (isFolder(entry) ? folderView : fileView)(id, entry, signal));
    });
  });
