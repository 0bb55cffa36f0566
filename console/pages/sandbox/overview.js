// What a sandbox is, and what it uses.

import { get, hasStatus, path } from "../../lib/api.js";
import { code, div, fill, link, painter } from "../../lib/dom.js";
import {
  bytes,
  duration,
  mebibytes,
  number,
  resourcesOf,
  sentence,
  shortId,
  size,
} from "../../lib/format.js";
import { sandboxPlace, templatePlace } from "../../lib/places.js";
import { poll } from "../../lib/poll.js";
import { WINDOW, chart } from "../../ui/chart.js";
import { ago, card, facts, figure, muted, notice, tag } from "../../ui/layout.js";
import { whileRunning } from "./running.js";

const INTERVAL = 1000;

/**
 * The server keeps no history. This is the last sandbox's, so that a look at another tab loses none.
 * @type {{id: string, samples: (Stats & {at: number})[]}}
 */
let history = { id: "", samples: [] };

/** @type {(sandbox: Sandbox, signal: AbortSignal) => Child} */
function plots(sandbox, signal) {
  if (history.id !== sandbox.id) history = { id: sandbox.id, samples: [] };
  const cpu = chart("CPU", "cpu", (value) => `${Math.round(value)}%`);
  const memory = chart("Memory", "memory", bytes);
  const problem = div("slot");
  const figures = div("card figures");

  function draw() {
    const { samples } = history;
    const last = samples.at(-1);
    fill(
      figures,
      figure("Processes and threads", last ? number(last.pids_current) : "–"),
      figure("Connections", last ? number(last.tcp_active_connections) : "–"),
      figure("Received", last ? bytes(last.network_rx_bytes) : "–"),
      figure("Sent", last ? bytes(last.network_tx_bytes) : "–"),
    );
    if (!last) return;

    const [quota, period] = last.cpu_max.split(" ").map(Number);
    const shares = samples.slice(1).map(({ at, cpu_usage_usec: used }, i) => {
      const share =
        (used - samples[i].cpu_usage_usec) / (10 * (at - samples[i].at)) / (quota / period);
      return { at, value: Math.min(Math.max(share || 0, 0), 100) };
    });
    cpu.show(shares, 100);
    memory.show(
      samples.map(({ at, memory_current: value }) => ({ at, value })),
      last.memory_max,
    );
  }

  // The API's stream would hold a connection, of which a browser has six for all its tabs.
  async function sample() {
    try {
      const stats = await get(path`v1/sandboxes/${sandbox.id}/stats`, signal);
      const at = performance.now();
      const kept = history.samples.filter(
        (each) => at - each.at < WINDOW && at - each.at > INTERVAL / 2,
      );
      history.samples = [...kept, { ...stats, at }];
      fill(problem);
      draw();
    } catch (error) {
      // That it no longer runs is for the page to say.
      if (!hasStatus(error, 409))
        fill(problem, notice("warn", `The plots have stopped. ${sentence(error)}`));
    }
  }

  draw();
  poll(signal, INTERVAL, sample);
  return [problem, div("pair", cpu.element, memory.element), figures];
}

/** @param {Sandbox} sandbox */
function drawDetails(sandbox) {
  const resources = resourcesOf(sandbox);
  const stages = sandbox.auto_lifecycle.stages ?? [];
  const metadata = Object.entries(sandbox.metadata ?? {});
  const mounts = sandbox.volume_mounts ?? [];
  return facts({
    Template: link(templatePlace(sandbox.template.split(/[:@]/)[0]), sandbox.template),
    Size: `${size(resources)} · ${mebibytes(resources.disk_mib)} disk`,
    Runtime: sandbox.runtime && [
      sandbox.runtime === "qemu" ? "QEMU" : "Firecracker",
      sandbox.accelerator === "kvm"
        ? " on KVM"
        : [", emulated", muted(" (the jail is the only boundary)")],
    ],
    Created: ago(sandbox.created_at),
    "When idle":
      stages
        .map(({ at, action }) => `${action} after ${duration(parseInt(at))}`)
        .join(", then ")
        .replace(/^./, (c) => c.toUpperCase()) || "Nothing happens",
    "Next idle step": sandbox.expires_at && ago(sandbox.expires_at),
    "Forked from":
      sandbox.parent_id && link(sandboxPlace(sandbox.parent_id), shortId(sandbox.parent_id)),
    Volumes:
      mounts.length > 0 &&
      mounts.map((each) => div("", code(each.mount), muted(` ${each.volume_id}`))),
    Metadata:
      metadata.length > 0 &&
      div(
        "tags",
        metadata.map(([key, value]) =>
          tag(`${key}=${typeof value === "string" ? value : JSON.stringify(value)}`),
        ),
      ),
  });
}

/** @param {SandboxVisit} visit */
export function overviewTab(visit) {
  const details = div("slot");
  visit.watch(painter(details, drawDetails));
  return [
    whileRunning(visit, "to report its CPU and memory", (signal) => plots(visit.sandbox, signal)),
    card("Details", null, details),
  ];
}
