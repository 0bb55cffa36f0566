// A terminal emulator from the server's own package of xterm.js, whether version 3 or 5.

import { fill, h } from "./dom.js";

// A cell's width is rounded down to whole pixels, and at this size the usual fonts lose least.
const FONT_SIZE = 13.4;
const FONT_FAMILY = 'ui-monospace, "SF Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace';
const SCROLLBAR_WIDTH = 16;
const CANVAS_MODULE = "xterm-addon-canvas/lib/xterm-addon-canvas.js";

// Output is drawn a piece at a time, and a guest that floods loses the oldest of what is waiting.
const PIECE_LENGTH = 32 * 1024;
const BACKLOG_LENGTH = 2 * 1024 * 1024;

// prettier-ignore
const THEME = {
  background: "#0d1319", foreground: "#d7e0e8", cursor: "#66d9e8",
  selection: "rgba(102, 217, 232, 0.3)", selectionBackground: "rgba(102, 217, 232, 0.3)",
  black: "#26313c", red: "#ff8787", green: "#69db7c", yellow: "#ffd43b",
  blue: "#74c0fc", magenta: "#e599f7", cyan: "#66d9e8", white: "#d7e0e8",
  brightBlack: "#7b8a99", brightRed: "#ffa8a8", brightGreen: "#8ce99a", brightYellow: "#ffe066",
  brightBlue: "#a5d8ff", brightMagenta: "#eebefa", brightCyan: "#99e9f2", brightWhite: "#ffffff",
};

/** @typedef {Record<string, (module: object, exports: object, require: (name: string) => unknown) => void>} Modules */

/**
 * As much of CommonJS as those files use. src/api/console/xterm.h says where they come from.
 * @type {(modules: Modules) => (path: string) => any}
 */
function linker(modules) {
  const loaded = new Map();
  return function load(path) {
    if (!loaded.has(path)) {
      const module = { exports: {} };
      loaded.set(path, module);
      modules[path](module, module.exports, (name) =>
        load(new URL(`${name}.js`, `file:///${path}`).pathname.slice(1)),
      );
    }
    return loaded.get(path).exports;
  };
}

async function loadLibrary() {
  const style = h("link", { rel: "stylesheet" });
  const styled = new Promise((resolve) => (style.onload = style.onerror = resolve));
  style.href = "xterm/xterm.css";
  document.head.prepend(style);

  /** @type {Modules} */
  const modules = (await import(new URL("xterm/modules.js", document.baseURI).href)).default;
  const load = linker(modules);
  const main = load("xterm/lib/xterm.js");
  await styled;
  return {
    Terminal: main.Terminal ?? main,
    CanvasAddon: modules[CANVAS_MODULE] && load(CANVAS_MODULE).CanvasAddon,
  };
}

/** @type {ReturnType<typeof loadLibrary> | undefined} */
let library;

/**
 * Neither version tells the size of a cell in public.
 * @type {(terminal: any, host: HTMLElement) => void}
 */
function fit(terminal, host) {
  const { dimensions } = terminal._core._renderService ?? terminal._core.renderer;
  const width = dimensions.css?.cell.width ?? dimensions.actualCellWidth;
  const height = dimensions.css?.cell.height ?? dimensions.actualCellHeight;
  if (!width || !height || !host.clientWidth) return;

  const columns = Math.floor((host.clientWidth - SCROLLBAR_WIDTH) / width);
  terminal.resize(Math.max(columns, 20), Math.max(Math.floor(host.clientHeight / height), 5));
}

/**
 * Version 3 hears only keys, and would drop what comes from an emoji picker or from dictation.
 * @type {(textarea: HTMLElement, input: (text: string) => void) => void}
 */
function listenForInsertions(textarea, input) {
  let isKeyDown = false;
  textarea.addEventListener("keydown", () => (isKeyDown = true), true);
  for (const type of ["keyup", "blur"])
    textarea.addEventListener(type, () => (isKeyDown = false), true);
  textarea.addEventListener("beforeinput", ({ inputType, data }) => {
    if (inputType === "insertText" && data && !isKeyDown) input(data);
  });
}

/** @typedef {{input(text: string): void, resize(): void, leave(): void}} Listeners `leave` is for F6 */

/**
 * There is one terminal, which moves from page to page. Neither version can be disposed of safely:
 * both go on to run the frames and idle work that they have asked for.
 * @type {{terminal: any, listeners: Listeners | null}}
 */
const sole = { terminal: null, listeners: null };

/** @type {(host: HTMLElement, library: Awaited<ReturnType<typeof loadLibrary>>) => any} */
function newTerminal(host, { Terminal, CanvasAddon }) {
  const terminal = new Terminal({
    fontFamily: FONT_FAMILY,
    fontSize: FONT_SIZE,
    lineHeight: 1.2,
    scrollback: 5000,
    theme: THEME,
    linkHandler: { activate() {} }, // a guest's hyperlinks lead nowhere
  });
  if (terminal.loadAddon) {
    if (!CanvasAddon) throw new Error("the server has xterm.js, but not its xterm-addon-canvas");
    terminal.loadAddon(new CanvasAddon());
  }
  terminal.open(host);

  /** @param {string} text */
  const input = (text) => sole.listeners?.input(text);
  const resize = () => sole.listeners?.resize();
  if (terminal.onData) {
    terminal.onData(input);
    terminal.onResize(resize);
  } else {
    terminal.on("data", input);
    terminal.on("resize", resize);
    listenForInsertions(terminal.textarea, input);
  }
  terminal.attachCustomKeyEventHandler((/** @type {KeyboardEvent} */ event) => {
    if (event.key !== "F6") return true;
    event.preventDefault();
    if (event.type === "keydown") sole.listeners?.leave();
    return false;
  });
  return terminal;
}

/**
 * Puts the terminal in `host` until `signal` ends.
 * @param {HTMLElement} host
 * @param {AbortSignal} signal
 * @param {Listeners} listeners
 */
export async function openEmulator(host, signal, listeners) {
  const loaded = await (library ??= loadLibrary());
  signal.throwIfAborted();

  const terminal = (sole.terminal ??= newTerminal(host, loaded));
  fill(host, terminal.element);
  fit(terminal, host);
  sole.listeners = listeners;

  let backlog = "";
  let timer = 0;
  function draw() {
    const length =
      backlog.codePointAt(PIECE_LENGTH - 1) === backlog.charCodeAt(PIECE_LENGTH - 1)
        ? PIECE_LENGTH
        : PIECE_LENGTH + 1;
    terminal.write(backlog.slice(0, length));
    backlog = backlog.slice(length);
    timer = backlog ? setTimeout(draw, 16) : 0;
  }

  function reset() {
    backlog = "";
    terminal.write("\x1bc");
  }

  const observer = new ResizeObserver(() => fit(terminal, host));
  observer.observe(host);
  signal.addEventListener("abort", () => {
    observer.disconnect();
    clearTimeout(timer);
    sole.listeners = null;
    reset();
  });

  return {
    /** @returns {{cols: number, rows: number}} */
    size: () => ({ cols: terminal.cols, rows: terminal.rows }),
    focus: () => terminal.focus(),

    /** @param {string} text */
    write(text) {
      backlog = (backlog + text).slice(-BACKLOG_LENGTH);
      if (!timer) draw();
    },

    reset,

    /** @returns {string} */
    text() {
      terminal.selectAll();
      const text = terminal.getSelection();
      terminal.clearSelection();
      return text.replaceAll("\u00a0", " ").trimEnd();
    },
  };
}
