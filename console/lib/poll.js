// Keeps what a page shows up to date.

import { calls } from "./api.js";

// The server spends at most about one part in this many on one list, however long that is.
const REST_FACTOR = 5;

/**
 * Calls `work` now, then every `interval` milliseconds while the tab can be seen, and at once after
 * any change made from this page. Calls never overlap, and `work` must not fail.
 * @param {AbortSignal} signal
 * @param {number} interval may be Infinity
 * @param {() => Promise<void>} work
 * @returns {() => void} asks for a call now
 */
export function poll(signal, interval, work) {
  let timer = 0;
  let isBusy = false;
  let isWanted = false;

  async function run() {
    clearTimeout(timer);
    if (signal.aborted) return;
    isWanted = isBusy;
    if (isBusy) return;

    const began = performance.now();
    isBusy = true;
    await work();
    isBusy = false;

    const rest = Math.max(interval, Math.min(REST_FACTOR * (performance.now() - began), 30_000));
    if (isWanted) run();
    else if (interval < Infinity) timer = setTimeout(runIfSeen, rest);
  }

  function runIfSeen() {
    if (!document.hidden && interval < Infinity) run();
  }

  calls.addEventListener("changed", run, { signal });
  document.addEventListener("visibilitychange", runIfSeen, { signal });
  queueMicrotask(run);
  return run;
}

/**
 * Ends early if `signal` does.
 * @type {(milliseconds: number, signal: AbortSignal) => Promise<unknown>}
 */
export const sleep = (milliseconds, signal) =>
  new Promise((resolve) =>
    AbortSignal.any([signal, AbortSignal.timeout(milliseconds)]).addEventListener("abort", resolve),
  );
