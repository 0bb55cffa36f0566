import assert from "node:assert/strict";
import { test } from "node:test";

import {
  AuthenticationError,
  CommandExitError,
  InvalidArgumentError,
  NotFoundError,
  TimeoutError,
} from "e2b";

import { output, scaled, shareSandbox, waitUntil } from "./support.js";

const NO_PID = 999_999;
let sandbox;
shareSandbox((made) => (sandbox = made), { envs: { A: "box", B: "box" } });

const start = (command, options) => sandbox.commands.run(command, { background: true, ...options });
const bytes = (text) => new TextEncoder().encode(text);

function newScreen() {
  const screen = { text: "" };
  screen.onData = (data) => (screen.text += Buffer.from(data));
  screen.shows = (text) => waitUntil(() => screen.text.includes(text), `the screen shows ${text}`);
  return screen;
}

test("a command has its user, folder and variables", async () => {
  const script = "echo $(id -un) $PWD $A $B";

  assert.equal(await output(sandbox, script), "user /home/user box box");
  assert.equal(
    await output(sandbox, script, { user: "root", cwd: "/etc", envs: { B: "own" } }),
    "root /etc box own",
  );
});

test("a missing user or folder is refused", async () => {
  await assert.rejects(sandbox.commands.run("true", { user: "nobody-here" }), AuthenticationError);
  await assert.rejects(sandbox.commands.run("true", { cwd: "/missing" }), InvalidArgumentError);
});

test("callbacks get long output intact, and bad bytes do not break the stream", async () => {
  let [stdout, stderr] = ["", ""];

  await sandbox.commands.run(String.raw`yes 語 | head -n 200000; printf '\377ok' >&2`, {
    onStdout: (text) => (stdout += text),
    onStderr: (text) => (stderr += text),
    retainOutput: false,
  });

  assert.ok(stdout === "語\n".repeat(200_000));
  assert.equal(stderr, "\ufffdok");
});

test("a timeout kills the command's children too", async () => {
  const timeoutMs = scaled(3);

  await assert.rejects(
    sandbox.commands.run("setsid sleep 901 & wait", { timeoutMs }),
    TimeoutError,
  );

  await waitUntil(async () => (await output(sandbox, "pgrep -x sleep | wc -l")) === "0", "it ends");
});

test("a command is listed, left, rejoined and given input", async () => {
  const first = await start("cat", { stdin: true, cwd: "/tmp", envs: { C: "1" } });
  await first.disconnect();

  const listed = (await sandbox.commands.list()).find((each) => each.pid === first.pid);
  assert.deepEqual(
    [listed.cmd, listed.args, listed.cwd, listed.envs],
    ["/bin/bash", ["-l", "-c", "cat"], "/tmp", { C: "1" }],
  );

  const second = await sandbox.commands.connect(first.pid);
  await sandbox.commands.sendStdin(first.pid, bytes("back"));
  await sandbox.commands.closeStdin(first.pid);
  assert.equal((await second.wait()).stdout, "back");
});

test("a command is killed once, by its handle or its pid", async () => {
  const [one, other] = [await start("sleep 999"), await start("sleep 999")];

  assert.deepEqual([await one.kill(), await sandbox.commands.kill(other.pid)], [true, true]);

  await assert.rejects(one.wait(), CommandExitError);
  await assert.rejects(other.wait(), { exitCode: -1 });
  assert.equal(await one.kill(), false);
});

test("input for a command that takes none is refused", async (t) => {
  const command = await start("sleep 999");
  t.after(() => command.kill());

  await assert.rejects(sandbox.commands.sendStdin(command.pid, "x"), /stdin|input/);
});

test("an unknown pid is not found", async () => {
  const { commands, pty } = sandbox;
  const streamInput = async () => {
    const input = commands.streamInput(NO_PID);
    await input.send("x");
    await input.close();
  };

  await assert.rejects(commands.connect(NO_PID), NotFoundError);
  await assert.rejects(commands.sendStdin(NO_PID, "x"), NotFoundError);
  await assert.rejects(commands.closeStdin(NO_PID), NotFoundError);
  await assert.rejects(streamInput, NotFoundError);
  await assert.rejects(pty.connect(NO_PID, newScreen()), NotFoundError);
  await assert.rejects(pty.sendInput(NO_PID, bytes("x")), NotFoundError);
  await assert.rejects(pty.resize(NO_PID, { cols: 1, rows: 1 }), NotFoundError);
  assert.deepEqual([await commands.kill(NO_PID), await pty.kill(NO_PID)], [false, false]);
});

test("a terminal has a size, takes Ctrl-C, and can be rejoined", async () => {
  const { pty } = sandbox;
  const [screen, later] = [newScreen(), newScreen()];
  const first = await pty.create({ cols: 120, rows: 40, onData: screen.onData, timeoutMs: 0 });
  await pty.sendInput(first.pid, bytes("stty size; sh -c 'echo $TERM; exec sleep 999'\n"));
  await screen.shows("40 120\r\nxterm-256color");
  await first.disconnect();

  const second = await pty.connect(first.pid, { onData: later.onData });
  await pty.resize(first.pid, { cols: 100, rows: 50 });
  const keys = pty.streamInput(first.pid);
  await keys.send(bytes("\x03"));
  await later.shows("$ ");
  await keys.send(bytes("stty size; exit 4\n"));
  await keys.close();

  await assert.rejects(second.wait(), { exitCode: 4 });
  assert.match(later.text, /50 100/);
});

test("a terminal is killed, and has no end of input", async () => {
  const terminal = await sandbox.pty.create({ cols: 80, rows: 24, onData: () => {} });

  await assert.rejects(sandbox.commands.closeStdin(terminal.pid), /terminal|PTY/i);
  assert.equal(await sandbox.pty.kill(terminal.pid), true);
  await assert.rejects(terminal.wait(), CommandExitError);
});

test("git's methods work on repositories in the sandbox", async () => {
  const { git, files } = sandbox;
  await git.configureUser("Ada", "ada@a.test");
  await git.init("/tmp/origin", { bare: true, initialBranch: "main" });
  await git.init("/tmp/work", { initialBranch: "main" });
  await git.remoteAdd("/tmp/work", "origin", "/tmp/origin");
  const publish = async (text) => {
    await files.write("/tmp/work/file", text);
    await git.add("/tmp/work");
    await git.commit("/tmp/work", text);
    await git.push("/tmp/work", { remote: "origin", branch: "main" });
  };

  await publish("one");
  await git.clone("/tmp/origin", { path: "/tmp/copy" });
  await publish("two");
  await git.pull("/tmp/copy");
  assert.equal(await files.read("/tmp/copy/file"), "two");
  assert.equal(await git.remoteGet("/tmp/copy", "origin"), "/tmp/origin");

  await git.createBranch("/tmp/copy", "side");
  await git.reset("/tmp/copy", { mode: "mixed", target: "HEAD~1" });
  assert.equal((await git.status("/tmp/copy")).unstagedCount, 1);
  await git.restore("/tmp/copy", { paths: ["file"] });
  await git.checkoutBranch("/tmp/copy", "main");
  await git.deleteBranch("/tmp/copy", "side");
  assert.deepEqual(await git.branches("/tmp/copy"), { branches: ["main"], currentBranch: "main" });

  await git.setConfig("core.abbrev", "9");
  assert.equal(await git.getConfig("core.abbrev"), "9");
  await git.dangerouslyAuthenticate({ username: "ada", password: "dummy", host: "a.test" });
  assert.match(await files.read(".git-credentials"), /ada:dummy@a\.test/);
  await assert.rejects(git.status("/etc"), CommandExitError);
});
