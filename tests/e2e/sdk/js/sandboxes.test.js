import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";

import { E2B, Sandbox, SandboxNotFoundError, SandboxNotRunningError } from "e2b";

import { allItems, createFor, output, shareSandbox, UNKNOWN_ID, waitUntil } from "./support.js";

const suite = randomUUID();
let sandbox;
shareSandbox((made) => (sandbox = made), { metadata: { suite } });

const idsOf = async (options) => (await allItems(Sandbox.list(options))).map((it) => it.sandboxId);
const secondsLeft = async (of) => ((await of.getInfo()).endAt - Date.now()) / 1000;

test("info describes the sandbox, through any of the ways to ask", async () => {
  const info = await sandbox.getInfo();

  assert.deepEqual(
    [info.sandboxId, info.state, info.cpuCount, info.memoryMB, info.metadata, info.lifecycle],
    [sandbox.sandboxId, "running", 1, 512, { suite }, { onTimeout: "kill", autoResume: false }],
  );
  assert.ok(info.startedAt < info.endAt);
  assert.deepEqual(await Sandbox.getFullInfo(sandbox.sandboxId), info);
  assert.deepEqual(await new E2B().Sandbox.getInfo(sandbox.sandboxId), info);
  assert.equal(await output(sandbox, "echo $E2B_SANDBOX_ID"), sandbox.sandboxId);
});

test("setTimeout moves the deadline either way, and connect only later", async () => {
  await sandbox.setTimeout(7200_000);
  await Sandbox.connect(sandbox.sandboxId, { timeoutMs: 10_000 });
  assert.ok((await secondsLeft(sandbox)) > 7000);

  await Sandbox.setTimeout(sandbox.sandboxId, 3600_000);
  assert.ok((await secondsLeft(sandbox)) <= 3600);
});

test("metrics have the guest's size", async () => {
  const sample = (await sandbox.getMetrics()).at(-1);

  assert.equal(sample.cpuCount, 1);
  assert.ok(0 < sample.memUsed && sample.memUsed < sample.memTotal);
  assert.ok(sample.diskUsed < sample.diskTotal);
  assert.ok(Math.abs(sample.timestamp - Date.now()) < 3600_000);
});

test("a list is filtered, ordered and paged", async (t) => {
  const second = await createFor(t, { metadata: { suite } });
  const query = { metadata: { suite } };
  const [older, newer] = [sandbox.sandboxId, second.sandboxId];
  assert.equal(await second.betaPause(), true);

  assert.deepEqual(await idsOf({ query, limit: 1 }), [newer, older]);
  assert.deepEqual(await idsOf({ query, limit: 1, order: "asc" }), [older, newer]);
  assert.deepEqual(await idsOf({ query: { ...query, state: ["paused"] } }), [newer]);
  assert.deepEqual(await idsOf({ query: { ...query, template: "seed" } }), [newer, older]);
  assert.deepEqual(await idsOf({ query: { startedAfter: new Date(Date.now() + 60_000) } }), []);
  await assert.rejects(idsOf({ nextToken: "nonsense" }), /400/);
});

test("a create that is repeated with its key gives the same sandbox", async (t) => {
  const idempotencyKey = randomUUID();
  const first = await createFor(t, { idempotencyKey });

  assert.equal((await createFor(t, { idempotencyKey })).sandboxId, first.sandboxId);
  await assert.rejects(createFor(t, { idempotencyKey, envs: { A: "1" } }), /409/);
});

test("children of a fork have the parent's files, and then their own", async (t) => {
  await sandbox.files.write("mark", "parent");

  const children = await sandbox.fork({ count: 2, timeoutMs: 300_000 });
  for (const child of children) t.after(() => child.kill());
  await children[0].files.write("mark", "child");

  const marks = await Promise.all([sandbox, ...children].map((each) => each.files.read("mark")));
  assert.deepEqual(marks, ["parent", "child", "parent"]);
});

test("a snapshot is listed, started from and deleted", async (t) => {
  await sandbox.files.write("mark", "then");
  const { snapshotId } = await sandbox.createSnapshot({ name: "js-kept" });
  await sandbox.files.write("mark", "now");

  for (const paginator of [sandbox.listSnapshots(), Sandbox.listSnapshots({ name: "js-kept" })]) {
    assert.deepEqual(
      (await allItems(paginator)).map((each) => each.snapshotId),
      [snapshotId],
    );
  }
  assert.equal(await (await createFor(t, { template: snapshotId })).files.read("mark"), "then");
  assert.equal(await Sandbox.deleteSnapshot(snapshotId), true);
  assert.equal(await Sandbox.deleteSnapshot(snapshotId), false);
  await assert.rejects(sandbox.createSnapshot({ mode: "filesystem" }), /Berth does not support/);
});

test("at its deadline a sandbox is killed, or paused until it is used", async (t) => {
  const doomed = await createFor(t, { timeoutMs: 1000 });
  const sleeper = await createFor(t, { lifecycle: { onTimeout: "pause", autoResume: true } });
  await sleeper.files.write("mark", "kept");
  await sleeper.setTimeout(1000);

  await waitUntil(async () => !(await idsOf()).includes(doomed.sandboxId), "one is killed");
  await waitUntil(async () => (await sleeper.getInfo()).state === "paused", "the other is paused");
  assert.equal(await sleeper.files.read("mark"), "kept");
});

test("a pause without memory keeps only the disk", async (t) => {
  const own = await createFor(t);
  await own.commands.run("touch on-disk /dev/shm/in-memory");

  assert.equal(await Sandbox.pause(own.sandboxId, { mode: "filesystem" }), true);
  await own.connect();

  assert.equal(await own.files.exists("on-disk"), true);
  assert.equal(await own.files.exists("/dev/shm/in-memory"), false);
});

test("a kill ends an open stream with a typed error", async (t) => {
  const own = await createFor(t);
  const command = await own.commands.run("sleep 999", { background: true });

  await Sandbox.kill(own.sandboxId);

  await assert.rejects(command.wait(), SandboxNotRunningError);
  await assert.rejects(own.commands.run("true"), SandboxNotRunningError);
  assert.equal(await own.isRunning(), false);
});

test("an unknown sandbox or template is not found", async () => {
  for (const method of ["connect", "getInfo", "getMetrics", "pause", "fork", "createSnapshot"]) {
    await assert.rejects(Sandbox[method](UNKNOWN_ID), SandboxNotFoundError, method);
  }
  await assert.rejects(Sandbox.setTimeout(UNKNOWN_ID, 1000), SandboxNotFoundError);
  assert.equal(await Sandbox.kill(UNKNOWN_ID), false);
  await assert.rejects(Sandbox.create("no-such-template"), /no-such-template/);
});

test("identity tokens are refused by name", async () => {
  const iam = { tokens: { cloud: { audience: "a.test", tokenType: "JWT-SVID" } } };

  await assert.rejects(Sandbox.create("seed", { iam }), /Berth does not support iam/);
});
