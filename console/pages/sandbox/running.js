import { button } from "../../ui/controls.js";
import { card, empty } from "../../ui/layout.js";
import { stage } from "../../ui/live.js";
import { runActions } from "../actions.js";

/**
 * For what needs the guest to run. Looking never wakes a sandbox: that takes a click.
 * @param {SandboxVisit} visit
 * @param {string} purpose ends "It must run…"
 * @param {(signal: AbortSignal) => Child} draw
 */
export function whileRunning(visit, purpose, draw) {
  const { element, show } = stage(visit.signal);
  let state = "";
  visit.watch((sandbox) => {
    if (sandbox.state === state) return;
    state = sandbox.state;
    if (state === "running") return show(draw);

    const actions = runActions(sandbox).map((action) => button(action));
    const title = state === "failed" ? "The sandbox has failed" : `The sandbox is ${state}`;
    show(() => card(null, null, empty("moon", title, `It must run ${purpose}.`, actions)));
  });
  return element;
}
