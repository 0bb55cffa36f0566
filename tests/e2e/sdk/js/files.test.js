import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { test } from "node:test";

import {
  AuthenticationError,
  FileNotFoundError,
  FileType,
  InvalidArgumentError,
  NotEnoughSpaceError,
} from "e2b";

import { shareSandbox, waitUntil } from "./support.js";

let sandbox, files;
shareSandbox((made) => ([sandbox, files] = [made, made.files]));

function formWith(name, text) {
  const form = new FormData();
  form.append("file", new Blob([text]), name);
  return { method: "POST", body: form };
}

test("every kind of data is written, in every way", async () => {
  const data = randomBytes(300_000);
  const kinds = {
    bytes: () => new Uint8Array(data),
    buffer: () => new Uint8Array(data).buffer,
    blob: () => new Blob([data]),
    stream: () => new Blob([data]).stream(),
    generator: async function* () {
      yield* [data.subarray(0, 1), data.subarray(1)];
    },
  };

  for (const options of [{}, { useOctetStream: true }, { gzip: true }]) {
    for (const [kind, make] of Object.entries(kinds)) {
      const path = `kinds/${kind}-${Object.keys(options)}`;
      assert.equal((await files.write(path, make(), options)).path, `/home/user/${path}`);
      assert.ok(data.equals(await files.read(path, { format: "bytes" })), path);
    }
  }
});

test("a file is read in every format, even if it is empty", async () => {
  for (const text of ["é\r\n--\r\n", ""]) {
    await files.write("text", text);

    assert.equal(await files.read("text", { gzip: true }), text);
    assert.equal(await (await files.read("text", { format: "blob" })).text(), text);
    assert.equal(await new Response(await files.read("text", { format: "stream" })).text(), text);
  }
});

test("several files go in one form, under the names that they were given", async () => {
  const paths = ["/tmp/many/a", "/tmp/many/sub/語 b", '/tmp/many/"c"'];

  const written = await files.writeFiles(paths.map((path) => ({ path, data: path })));

  assert.deepEqual(
    written.map((each) => each.path),
    paths,
  );
  assert.deepEqual(await Promise.all(paths.map((path) => files.read(path))), paths);
});

test("an entry has its owner, mode, time and metadata", async () => {
  await files.write("/tmp/owned", "12345", { user: "root", metadata: { origin: "test" } });

  const { modifiedTime, ...entry } = await files.getInfo("/tmp/owned");

  assert.ok(Math.abs(modifiedTime - Date.now()) < 3600_000);
  assert.partialDeepStrictEqual(entry, {
    name: "owned",
    type: FileType.FILE,
    size: 5,
    mode: 0o644,
    permissions: "-rw-r--r--",
    owner: "root",
    group: "root",
    metadata: { origin: "test" },
  });
});

test("folders are made, listed, renamed and removed", async () => {
  assert.deepEqual([await files.makeDir("tree/a/b"), await files.makeDir("tree/a")], [true, false]);
  await sandbox.commands.run("ln -s a tree/link");
  const listed = async (depth) => (await files.list("tree", { depth })).map((each) => each.name);

  assert.deepEqual(await listed(1), ["a", "link"]);
  assert.deepEqual(await listed(5), ["a", "b", "link"]);
  assert.equal((await files.getInfo("tree/link")).symlinkTarget, "/home/user/tree/a");
  assert.equal((await files.rename("tree/a", "moved/a")).type, FileType.DIR);

  assert.equal(await files.exists("moved/a/b"), true);
  await files.remove("moved");
  await files.remove("moved");
  assert.equal(await files.exists("moved"), false);
});

test("a path that is missing or of the wrong kind is a typed error", async () => {
  for (const method of ["read", "list", "getInfo"]) {
    await assert.rejects(files[method]("missing"), FileNotFoundError, method);
  }
  await assert.rejects(files.rename("missing", "other"), FileNotFoundError);
  await assert.rejects(files.watchDir("missing", assert.fail), FileNotFoundError);

  await assert.rejects(files.read("/etc"), InvalidArgumentError);
  await assert.rejects(files.write("/etc", "x"), InvalidArgumentError);
  await assert.rejects(files.list("/etc/passwd"), InvalidArgumentError);
  await assert.rejects(files.makeDir("/etc/passwd"), InvalidArgumentError);
  await assert.rejects(files.watchDir("/etc/passwd", assert.fail), InvalidArgumentError);

  await assert.rejects(files.read("text", { user: "nobody-here" }), AuthenticationError);
  await assert.rejects(files.list(".", { user: "nobody-here" }), AuthenticationError);
});

test("a full disk is a typed error", async () => {
  const mount = "assert ctypes.CDLL(None).mount(b'none', b'/mnt', b'tmpfs', 0, b'size=4k') == 0";
  await sandbox.commands.run(`python3 -Sc "import ctypes; ${mount}"`, { user: "root" });

  await assert.rejects(files.write("/mnt/large", randomBytes(5_000_000)), NotEnoughSpaceError);
});

test("a watch reports each kind of change, at any depth", async () => {
  const events = [];
  await files.makeDir("watched/sub");
  const options = { recursive: true, includeEntry: true, timeoutMs: 0 };
  const watch = await files.watchDir("watched", (event) => events.push(event), options);

  await sandbox.commands.run("cd watched/sub; echo 1 >a; chmod 600 a; mv a b; rm b; touch kept");
  await waitUntil(() => events.some((each) => each.name === "sub/kept"), "the last is seen");
  await watch.stop();

  const seen = new Set(events.map((each) => `${each.type} ${each.name}`));
  for (const each of [
    "create sub/a",
    "write sub/a",
    "chmod sub/a",
    "rename sub/a",
    "remove sub/b",
  ]) {
    assert.ok(seen.has(each), `${each} is not among ${[...seen]}`);
  }
  assert.equal(events.at(-1).entry.path, "/home/user/watched/sub/kept");
});

test("a watch ends at its timeout", async () => {
  const { promise: ended, resolve: onExit } = Promise.withResolvers();

  await files.watchDir("/usr/share", assert.fail, { timeoutMs: 2000, onExit });

  assert.equal((await ended).name, "TimeoutError");
});

test("signed URLs need no header, and allow only what was signed", async () => {
  const upload = await sandbox.uploadUrl("signed + é", { useSignatureExpiration: 600 });
  const download = await sandbox.downloadUrl("signed + é");
  const stale = await sandbox.downloadUrl("signed + é", { useSignatureExpiration: -10 });

  assert.equal((await fetch(upload, formWith("ignored", "by URL"))).status, 200);
  assert.equal(await (await fetch(download)).text(), "by URL");
  assert.equal((await fetch(await sandbox.uploadUrl(), formWith("named/here", "x"))).status, 200);
  assert.equal(await files.read("named/here"), "x");

  assert.equal((await fetch(upload)).status, 401);
  assert.equal((await fetch(download.replace("signed", "other"))).status, 401);
  assert.match(await (await fetch(stale)).text(), /signature is already expired/);
});
