// What the tests share. Each file imports it before it calls the SDK.

import assert from "node:assert/strict";
import http from "node:http";
import { after, before } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { Sandbox } from "e2b";

// Without any one of these, the SDK would call E2B's own hosts.
for (const name of ["E2B_API_URL", "E2B_SANDBOX_URL", "E2B_VOLUME_API_URL"]) {
  assert.match(process.env[name] ?? "", /^http:\/\/127\.0\.0\.1:/, "run these through pytest");
}

export const UNKNOWN_ID = "0".repeat(32);

export const scaled = (seconds) => seconds * 1000 * Number(process.env.BERTH_DEADLINE_SCALE ?? 1);

export async function waitUntil(condition, what) {
  const deadline = Date.now() + scaled(60);
  while (!(await condition())) {
    assert.ok(Date.now() < deadline, `waited in vain until ${what}`);
    await sleep(50);
  }
}

/** A sandbox that is killed when the test `t` ends. */
export async function createFor(t, options = {}) {
  const sandbox = await Sandbox.create({ template: "seed", ...options });
  t.after(() => sandbox.kill());
  return sandbox;
}

/** Hands `keep` a sandbox for all the tests of a file. */
export function shareSandbox(keep, options = {}) {
  let sandbox;
  before(async () => {
    sandbox = await Sandbox.create({ template: "seed", timeoutMs: scaled(600), ...options });
    keep(sandbox);
  });
  after(() => sandbox?.kill());
}

export async function output(sandbox, command, options) {
  return (await sandbox.commands.run(command, options)).stdout.trim();
}

export async function allItems(paginator) {
  const items = [];
  while (paginator.hasNext) items.push(...(await paginator.nextItems()));
  return items;
}

/** A GET of the data plane. Unlike fetch(), it can set Host. */
export function getFromDataPlane(path, headers) {
  return new Promise((resolve, reject) => {
    const read = async (response) => ({
      status: response.statusCode,
      text: (await response.toArray()).join(""),
    });
    const url = process.env.E2B_SANDBOX_URL + path;
    http.get(url, { headers }, (response) => resolve(read(response))).on("error", reject);
  });
}
