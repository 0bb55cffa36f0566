import assert from "node:assert/strict";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";

import { BuildError, Sandbox, Template, waitForFile } from "e2b";

import { createFor, output, waitUntil } from "./support.js";

const log = [];
let folder, built;

before(async () => {
  folder = await mkdtemp(join(tmpdir(), "context-"));
  await mkdir(join(folder, "app"));
  await writeFile(join(folder, "app", "main.txt"), "copied");
  await writeFile(join(folder, "tool"), "echo tool");

  const template = Template({ fileContextPath: folder })
    .fromBaseImage()
    .setUser("root")
    .makeDir("/srv/site")
    .setWorkdir("/srv/site")
    .copy("app", "app")
    .copyItems([{ src: "tool", dest: "/usr/local/bin/tool", mode: 0o755, gzip: false }])
    .setEnvs({ A: "image", B: "image" })
    .runCmd("echo said in $PWD; touch old gone")
    .rename("old", "new")
    .remove("gone")
    .makeSymlink("new", "link")
    .setUser("user")
    .setStartCmd("touch /dev/shm/started; exec sleep infinity", waitForFile("/dev/shm/started"));
  built = await Template.build(template, "js-web:v1", {
    tags: ["stable"],
    onBuildLogs: (entry) => log.push(entry.message),
  });
});

// This SDK has no method that deletes a template, but its route is the same as a snapshot's.
after(async () => {
  await Sandbox.deleteSnapshot("js-web");
  await rm(folder, { recursive: true });
});

test("a sandbox has what the steps made, and the start command already runs", async (t) => {
  const sandbox = await createFor(t, { template: "js-web:v1", envs: { B: "box" } });

  assert.equal(
    await output(
      sandbox,
      "echo $(id -un) $PWD $A $B $(cat app/main.txt) $(tool) * $(pgrep -cx sleep)",
    ),
    "user /srv/site image box copied tool app link new 1",
  );
  assert.match(log.join("\n"), /said in \/srv\/site/);
  assert.equal((await Template.getBuildStatus(built)).status, "ready");
});

test("a template exists, and its tags are listed, assigned and removed", async () => {
  const tags = async () => (await Template.getTags(built.templateId)).map((it) => it.tag).sort();

  assert.equal(await Template.exists("js-web"), true);
  assert.equal(await Template.aliasExists("js-absent"), false);
  assert.deepEqual(await tags(), ["stable", "v1"]);

  assert.equal((await Template.assignTags("js-web:v1", ["prod"])).buildId, built.buildId);
  await Template.removeTags("js-web", "stable");
  assert.deepEqual(await tags(), ["prod", "v1"]);

  await assert.rejects(Template.assignTags("js-web:v9", "prod"), /js-web:v9/);
  await assert.rejects(Template.removeTags("js-web", "typo"), /typo/);
  await assert.rejects(Template.getTags("js-absent"), /js-absent/);
});

test("a build in the background that fails names its step", async () => {
  const template = Template().fromTemplate("js-web:v1").skipCache().runCmd("echo so far; exit 3");
  const begun = await Template.buildInBackground(template, "js-broken");

  let state;
  await waitUntil(async () => {
    state = await Template.getBuildStatus(begun);
    return !["waiting", "building"].includes(state.status);
  }, "the build ends");

  assert.deepEqual([state.status, state.reason.step], ["error", "1"]);
  assert.match(state.reason.message, /status 3/);
  assert.equal(await Template.exists("js-broken"), false);
});

test("what cannot be built is refused", async () => {
  const keys = { accessKeyId: "dummy", secretAccessKey: "dummy", region: "none" };
  const refuses = (template, why) => assert.rejects(Template.build(template, "js-refused"), why);

  await refuses(Template().fromAWSRegistry("a.test/app", keys), /Berth does not support/);
  await refuses(Template().fromTemplate("js-absent"), BuildError);
  await assert.rejects(Template.build(Template().fromBaseImage(), "not a name"), BuildError);
});
