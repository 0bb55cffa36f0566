// Needs the template that TEMPLATE names, which test_sdk_interpreter.py builds.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { NotFoundError, Sandbox, TimeoutError } from "@e2b/code-interpreter";

import { scaled } from "./support.js";

const timeoutMs = scaled(600);
let sandbox;

before(async () => {
  const options = { envs: { A: "box" }, timeoutMs, requestTimeoutMs: timeoutMs };
  sandbox = await Sandbox.create(process.env.TEMPLATE, options);
});
after(() => sandbox?.kill());

// A refused runCode() leaves its request's timer running, which would keep Node from exiting.
const run = (code, options) =>
  sandbox.runCode(code, { timeoutMs, requestTimeoutMs: 0, ...options });

test("Python keeps its state, and has the sandbox's variables under a cell's own", async () => {
  await run("import os; x = 41");

  assert.equal((await run("x + 1")).text, "42");
  assert.equal((await run("os.environ['A']", { envs: { A: "cell" } })).text, "cell");
  assert.equal((await run("os.environ['A']")).text, "box");
});

test("callbacks get output, results and errors", async () => {
  const seen = {};
  const callbacks = {
    onStdout: (message) => (seen.stdout = (seen.stdout ?? "") + message.line),
    onStderr: (message) => (seen.stderr = (seen.stderr ?? "") + message.line),
    onResult: (result) => (seen.result = result.text),
    onError: (error) => (seen.error = error.name),
  };

  await run("import sys; print('€'); print('e', file=sys.stderr); 7", callbacks);
  const failed = await run("1 / 0", callbacks);

  assert.deepEqual(seen, { stdout: "€\n", stderr: "e\n", result: "7", error: "ZeroDivisionError" });
  assert.match(failed.error.traceback, /division by zero/);
});

test("a figure is a picture and its data", async () => {
  const code = "import matplotlib.pyplot as plt; plt.bar(['a', 'b'], [1, 2]); plt.show()";

  const [result] = (await run(code)).results;

  assert.equal(Buffer.from(result.png, "base64").toString("latin1", 1, 4), "PNG");
  assert.equal(result.chart.type, "bar");
  assert.deepEqual(
    result.chart.elements.map((each) => each.value),
    [1, 2],
  );
});

test("JavaScript and bash run, and other languages are refused by name", async () => {
  await run("let y = await Promise.resolve(6)", { language: "javascript" });

  assert.equal((await run("y * 7", { language: "javascript" })).text, "42");
  assert.equal((await run("echo $A", { language: "bash" })).logs.stdout.join(""), "box\n");
  await assert.rejects(run("1", { language: "java" }), /java/);
});

test("a context is made, listed, restarted and removed", async () => {
  const context = await sandbox.createCodeContext({ language: "bash", cwd: "/tmp" });
  const said = async (code) => (await run(code, { context })).logs.stdout.join("");

  assert.equal(await said("z=kept; echo $PWD $z"), "/tmp kept\n");
  assert.ok((await sandbox.listCodeContexts()).some((each) => each.id === context.id));
  await sandbox.restartCodeContext(context);
  assert.equal(await said("echo [$z]"), "[]\n");

  await sandbox.removeCodeContext(context);
  await assert.rejects(said("true"), NotFoundError);
  await assert.rejects(sandbox.restartCodeContext(context), NotFoundError);
});

test("state lasts through a timeout, a pause and a fork", async (t) => {
  await run("kept = 5");
  await assert.rejects(run("while True: pass", { timeoutMs: scaled(2) }), TimeoutError);
  await sandbox.pause();
  await sandbox.connect({ timeoutMs });

  const [child] = await sandbox.fork({ timeoutMs });
  t.after(() => child.kill());

  assert.equal((await child.runCode("kept += 1; kept", { timeoutMs })).text, "6");
  assert.equal((await run("kept")).text, "5");
});
