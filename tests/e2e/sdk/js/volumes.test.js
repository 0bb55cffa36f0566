import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { after, before, test } from "node:test";

import {
  AuthenticationError,
  Volume,
  VolumeFileType,
  VolumeNotFoundError,
  VolumePathNotFoundError,
} from "e2b";

import { createFor, output, UNKNOWN_ID } from "./support.js";

let volume;
before(async () => (volume = await Volume.create("js-data")));
after(() => Volume.destroy(volume.volumeId));

test("a volume is listed, connected to and destroyed", async () => {
  const { volumeId, token } = await Volume.create("js-brief");

  assert.ok((await Volume.list()).some((it) => it.volumeId === volumeId && it.name === "js-brief"));
  assert.equal((await Volume.getInfo(volumeId)).name, "js-brief");
  assert.equal((await Volume.connect(volumeId)).token, token);
  await assert.rejects(Volume.create("js-brief"), /js-brief/);
  await assert.rejects(volume.list("/", { token }), AuthenticationError);

  assert.deepEqual([await Volume.destroy(volumeId), await Volume.destroy(volumeId)], [true, false]);
  await assert.rejects(Volume.connect(UNKNOWN_ID), VolumeNotFoundError);
});

test("files are written and read in every form", async () => {
  const data = randomBytes(200_000);

  for (const form of [new Uint8Array(data).buffer, new Blob([data]), new Blob([data]).stream()]) {
    assert.equal((await volume.writeFile("/binary", form)).size, data.length);
    assert.ok(data.equals(await volume.readFile("/binary", { format: "bytes" })));
  }
  for (const text of ["é + €", ""]) {
    await volume.writeFile("/a b+c", text);
    assert.equal(await volume.readFile("/a b+c"), text);
    assert.equal(await (await volume.readFile("/a b+c", { format: "blob" })).text(), text);
    assert.equal(
      await new Response(await volume.readFile("/a b+c", { format: "stream" })).text(),
      text,
    );
  }
  await assert.rejects(volume.writeFile("/binary", "x", { force: false }), /exists/);
});

test("folders are made, listed, changed and removed", async () => {
  await assert.rejects(volume.makeDir("/tree/sub"), VolumePathNotFoundError);
  assert.equal((await volume.makeDir("/tree/sub", { force: true })).type, VolumeFileType.DIRECTORY);
  await volume.writeFile("/tree/sub/file", "x", { uid: 5, gid: 6, mode: 0o600 });

  const paths = (await volume.list("/tree", { depth: 2 })).map((each) => each.path);
  assert.deepEqual(paths, ["/tree/sub", "/tree/sub/file"]);
  await volume.updateMetadata("/tree/sub/file", { gid: 7, mode: 0o640 });
  const { uid, gid, mode, mtime } = await volume.getInfo("/tree/sub/file");
  assert.deepEqual([uid, gid, mode], [5, 7, 0o640]);
  assert.ok(Math.abs(mtime - Date.now()) < 3600_000);

  assert.equal(await volume.exists("/tree"), true);
  await volume.remove("/tree");
  assert.equal(await volume.exists("/tree"), false);
  for (const method of ["list", "getInfo", "readFile", "remove"]) {
    await assert.rejects(volume[method]("/tree"), VolumePathNotFoundError, method);
  }
  await assert.rejects(volume.updateMetadata("/tree", { uid: 1 }), VolumePathNotFoundError);
});

test("a volume has one writer, and outlives it", async (t) => {
  await volume.writeFile("/in", "from outside");
  const sandbox = await createFor(t, { volumeMounts: { "/data": volume } });

  assert.equal(await output(sandbox, "cat /data/in; printf inside >/data/out"), "from outside");
  assert.deepEqual((await sandbox.getInfo()).volumeMounts, [{ name: "js-data", path: "/data" }]);
  await assert.rejects(createFor(t, { volumeMounts: { "/data": "js-data" } }), /for writing/);
  await assert.rejects(createFor(t, { volumeMounts: { "/data": "js-absent" } }), /js-absent/);
  await assert.rejects(Volume.destroy(volume.volumeId), /for writing/);
  await assert.rejects(sandbox.createSnapshot(), /volume/);

  await sandbox.kill();
  assert.equal(await volume.readFile("/out"), "inside");
});
