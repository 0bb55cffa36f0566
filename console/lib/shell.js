// A shell in a sandbox, over the data plane's WebSocket. It runs on when the page is left, and the
// next visit from this tab finds it again, with its recent output.

import { hasStatus, path, send } from "./api.js";
import { sentence } from "./format.js";
import { sleep } from "./poll.js";

// Without a locale, bash garbles what is typed beyond ASCII.
const SCRIPT =
  "export LANG=${LANG:-C.UTF-8}; command -v bash >/dev/null && exec bash -l; exec sh -l";
const COMMAND = ["/bin/sh", "-c", SCRIPT];
const INPUT_PIECE_SIZE = 16 * 1024;
const ATTEMPTS_MAX = 8;

/**
 * @typedef {object} Screen
 * @property {() => {cols: number, rows: number}} size
 * @property {(text: string) => void} write
 * @property {() => void} reset
 */

/** @typedef {"connecting" | "connected" | "ended"} ShellState */

export class Shell {
  /** @type {WebSocket | null} */
  #socket = null;
  #sequence = 0;
  #isTaken = false;
  #typedAhead = "";

  /**
   * @param {string} sandboxId
   * @param {Settings} settings
   * @param {Screen} screen
   * @param {(state: ShellState, detail?: string) => void} report
   */
  constructor(sandboxId, settings, screen, report) {
    this.sandboxId = sandboxId;
    this.settings = settings;
    this.screen = screen;
    this.report = report;
    this.key = `berth.shell.${sandboxId}`;
  }

  /** @param {string} text */
  input(text) {
    if (!this.#socket) {
      this.#typedAhead += text;
      return;
    }
    const bytes = new TextEncoder().encode(text);
    for (let start = 0; start < bytes.length; start += INPUT_PIECE_SIZE) {
      const piece = String.fromCharCode(...bytes.subarray(start, start + INPUT_PIECE_SIZE));
      this.#send({ type: "input", seq: ++this.#sequence, data_base64: btoa(piece) });
    }
  }

  resize() {
    this.#send({ type: "resize", ...this.screen.size() });
  }

  /** @param {object} frame */
  #send(frame) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(frame));
  }

  /**
   * Stays attached until the shell ends, `signal` does, or it cannot be reached.
   * @param {AbortSignal} signal
   */
  async run(signal) {
    this.#typedAhead = "";
    let problem = "";
    for (let attempt = 0; attempt < ATTEMPTS_MAX && !signal.aborted; attempt++) {
      this.report("connecting", problem);
      try {
        const wasKept = sessionStorage.getItem(this.key) !== null;
        const end = await this.#attach(await this.#findSession(signal), signal);
        if (end.isFinal) sessionStorage.removeItem(this.key);

        // A shell that was kept may have gone since, with a stop or a rollback. A new one is wanted.
        if (end.isFinal && (end.wasAttached || !wasKept)) return this.report("ended", end.problem);
        if (end.wasAttached) attempt = 0;
        problem = end.isFinal ? "" : end.problem;
        if (end.isFinal) continue;
      } catch (error) {
        problem = sentence(error);
        if (!hasStatus(error, 0, 409, 429, 502, 503)) break;
      }
      await sleep(Math.min(250 * 2 ** attempt, 8000), signal);
    }

    // A tab that was duplicated has the other's shell on record. Its next try starts its own.
    if (this.#isTaken && !signal.aborted) sessionStorage.removeItem(this.key);
    this.report("ended", problem);
  }

  /** @type {(signal: AbortSignal) => Promise<{url: string, token: string}>} */
  async #findSession(signal) {
    const kept = sessionStorage.getItem(this.key);
    const sandbox = path`v1/sandboxes/${this.sandboxId}`;
    try {
      const body = { command: COMMAND, size: this.screen.size() };
      const response = kept
        ? await send("POST", sandbox + path`/sessions/${kept}:token`, { signal })
        : await send("POST", `${sandbox}/terminal-sessions`, { body, signal });
      const session = await response.json();
      sessionStorage.setItem(this.key, kept ?? session.id);
      return session.attach;
    } catch (error) {
      if (kept && hasStatus(error, 404, 409)) sessionStorage.removeItem(this.key);
      if (kept && hasStatus(error, 404, 409)) return this.#findSession(signal);
      throw error;
    }
  }

  /** @param {string} url relative, unless the data plane has a public URL */
  #locate(url) {
    const { data_plane_is_secure: isSecure, data_plane_port: port } = this.settings;
    const whole = new URL(url, `http://${location.hostname}:${port}`);
    return whole.href.replace(/^\w+/, isSecure ? "wss" : "ws");
  }

  /** @type {(attach: {url: string, token: string}, signal: AbortSignal) => Promise<{wasAttached: boolean, isFinal: boolean, problem: string}>} */
  #attach({ url, token }, signal) {
    signal.throwIfAborted();
    const socket = new WebSocket(this.#locate(url));
    const decoder = new TextDecoder();
    const end = {
      wasAttached: false,
      isFinal: false,
      problem: `Cannot reach the data plane at ${new URL(socket.url).host}. If it is behind a proxy or a tunnel, start the server with --data-public-url.`,
    };

    signal.addEventListener("abort", () => socket.close());
    socket.onopen = () => socket.send(JSON.stringify({ type: "attach", token }));
    socket.onmessage = (message) => {
      const frame = JSON.parse(message.data);
      if (frame.type !== "closed") this.#isTaken = frame.code === "session_already_attached";
      if (frame.type === "attached") {
        this.#socket = socket;
        Object.assign(end, { wasAttached: true, problem: "The connection was lost." });
        this.screen.reset();
        this.resize();
        this.input(this.#typedAhead);
        this.#typedAhead = "";
        this.report("connected");
      } else if (frame.type === "stdout") {
        const bytes = Uint8Array.from(atob(frame.data_base64), (c) => c.charCodeAt(0));
        this.screen.write(decoder.decode(bytes, { stream: true }));
      } else if (frame.type === "process_exited") {
        Object.assign(end, {
          isFinal: true,
          problem: `The shell exited with status ${frame.exit_code}.`,
        });
      } else if (frame.type === "error" && !end.isFinal) {
        Object.assign(end, { isFinal: !frame.retryable, problem: sentence(frame.message) });
      } else if (frame.type === "closed" && frame.reason === "revoked") {
        Object.assign(end, { isFinal: true, problem: "The session was revoked." });
      }
    };
    return new Promise((resolve) => {
      socket.onclose = () => {
        this.#socket = null;
        resolve(end);
      };
    });
  }
}
