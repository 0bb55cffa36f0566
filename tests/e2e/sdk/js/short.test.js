// One sandbox, and each form of request that the JavaScript SDK makes in its own way.

import assert from "node:assert/strict";
import { test } from "node:test";

import * as interpreter from "@e2b/code-interpreter";
import { AuthenticationError, FileNotFoundError, Sandbox, SandboxNotFoundError, Secret } from "e2b";

import { allItems, output, shareSandbox, waitUntil } from "./support.js";

const metadata = { "a b": "c&d=%" };
let sandbox;
shareSandbox((made) => (sandbox = made), { template: "base", metadata, envs: { A: "box" } });

test("a sandbox is found by its metadata", async () => {
  const [info, ...others] = await allItems(Sandbox.list({ query: { metadata } }));

  assert.deepEqual([info.sandboxId, info.state, others], [sandbox.sandboxId, "running", []]);
  assert.deepEqual((await sandbox.getInfo()).metadata, metadata);
});

test("a command's streams and exit code arrive, with characters whole", async () => {
  const script = String.raw`echo $A; printf '\342\202' >&2; sleep 0.1; printf '\254' >&2; exit 3`;

  await assert.rejects(sandbox.commands.run(script), {
    name: "CommandExitError",
    exitCode: 3,
    stdout: "box\n",
    stderr: "€",
  });
});

test("input is streamed to a command", async () => {
  const command = await sandbox.commands.run("cat", { background: true, stdin: true });
  const input = sandbox.commands.streamInput(command.pid);
  await input.send("one ");
  await waitUntil(() => command.stdout === "one ", "the input is echoed");
  await input.close();
  await command.sendStdin("two");
  await command.closeStdin();

  assert.equal((await command.wait()).stdout, "one two");
});

test("files are written as a form and as a stream, watched, and read by a signed URL", async () => {
  const names = new Set();
  await sandbox.files.makeDir("d");
  const watch = await sandbox.files.watchDir("d", (event) => names.add(event.name));

  await sandbox.files.write([{ path: "d/form é", data: "€" }]);
  await sandbox.files.write("d/stream", new Blob(["x".repeat(99999)]).stream(), { gzip: true });

  await waitUntil(() => names.has("form é") && names.has("stream"), "both are seen");
  await watch.stop();
  assert.equal(await (await fetch(await sandbox.downloadUrl("d/form é"))).text(), "€");
  assert.equal(await sandbox.files.read("d/stream"), "x".repeat(99999));
  await assert.rejects(sandbox.files.read("d/missing"), FileNotFoundError);
});

test("a secret is kept and not shown", async () => {
  const secret = await Secret.create("js-short", "the value");

  assert.doesNotMatch(JSON.stringify(await Secret.getInfo("js-short")), /the value/);
  assert.equal(await Secret.destroy(secret.secretId), true);
});

test("refusals become the SDK's errors", async () => {
  await assert.rejects(Sandbox.create({ apiKey: `e2b_${"0".repeat(64)}` }), AuthenticationError);
  await assert.rejects(Sandbox.create("seed", { mcp: {} }), /Berth does not support .*mcp/i);
});

test("the code interpreter's package is a client of any sandbox", async () => {
  const connected = await interpreter.Sandbox.connect(sandbox.sandboxId);

  assert.equal(await connected.files.exists("d/stream"), true);

  // After a refusal the SDK leaves its request's timer running, which would keep Node alive.
  await assert.rejects(connected.runCode("1", { requestTimeoutMs: 0 }), /port is not open/);
});

test("a sandbox is paused, resumed and killed", async () => {
  assert.deepEqual([await sandbox.pause(), await sandbox.pause()], [true, false]);
  assert.equal(await sandbox.isRunning(), false);

  await sandbox.connect();
  assert.equal(await output(sandbox, "echo ok"), "ok");

  assert.deepEqual([await sandbox.kill(), await sandbox.kill()], [true, false]);
  await assert.rejects(sandbox.getInfo(), SandboxNotFoundError);
});
