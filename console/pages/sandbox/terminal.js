import { get } from "../../lib/api.js";
import { code, div, fill, h, span } from "../../lib/dom.js";
import { sentence } from "../../lib/format.js";
import { Shell } from "../../lib/shell.js";
import { openEmulator } from "../../lib/xterm.js";
import { button } from "../../ui/controls.js";
import { openDialog } from "../../ui/dialog.js";
import { badge, card, empty } from "../../ui/layout.js";
import { skeleton } from "../../ui/live.js";
import { whileRunning } from "./running.js";

/** @param {Sandbox} sandbox */
const withoutEmulator = (sandbox) =>
  empty("terminal", "The server lacks xterm.js", [
    "Install it there with ",
    code("sudo apt install node-xterm"),
    " and reload this page. Meanwhile, ",
    code(`berth shell ${sandbox.id}`),
    " gives you a shell.",
  ]);

/**
 * The emulator draws on a canvas, which a screen reader or the browser's search cannot read.
 * @param {string} text
 */
const showText = (text) =>
  openDialog("The terminal as text", h("pre", { class: "listing", tabindex: 0 }, text), "wide");

/** @type {(place: HTMLElement, sandbox: Sandbox, signal: AbortSignal) => Promise<void>} */
async function open(place, sandbox, signal) {
  /** @type {Settings} */
  const settings = await get("console/settings.json", signal);
  if (!settings.has_xterm) return fill(place, card(null, null, withoutEmulator(sandbox)));

  const status = h("div", { class: "status grow", role: "status" });
  const screen = div("screen");
  const asText = button(
    { label: "Show as text", icon: "list", run: () => showText(emulator.text()) },
    "quiet small",
  );
  const hint = span("extra hint", h("kbd", {}, "F6"), " leaves the terminal");
  fill(
    place,
    h(
      "section",
      { class: "terminal-pane", "aria-label": "Terminal" },
      h("header", {}, status, hint, asText),
      screen,
    ),
  );

  const emulator = await openEmulator(screen, signal, {
    input: (text) => shell.input(text),
    resize: () => shell.resize(),
    leave: () => asText.focus(),
  });

  function connect() {
    emulator.focus();
    shell.run(signal);
  }
  /** @type {Shell} */
  const shell = new Shell(sandbox.id, settings, emulator, (state, detail) =>
    fill(
      status,
      badge(state),
      span("", detail),
      state === "ended" && button({ label: "Connect again", icon: "play", run: connect }, "small"),
    ),
  );
  connect();
}

/** @param {SandboxVisit} visit */
export const terminalTab = (visit) =>
  whileRunning(visit, "to give you a shell", (signal) => {
    const place = div("stack", skeleton());
    open(place, visit.sandbox, signal).catch((error) =>
      fill(place, card(null, null, empty("alert", "Cannot open a terminal", sentence(error)))),
    );
    return place;
  });
