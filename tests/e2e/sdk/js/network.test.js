// The hosts are the mocks of egress/world.py. The caller adds /authorization, which echoes that.

import assert from "node:assert/strict";
import { test } from "node:test";

import { ALL_TRAFFIC, Sandbox, SandboxNotFoundError, Secret, SecretNotFoundError } from "e2b";

import { allItems, createFor, getFromDataPlane, output, UNKNOWN_ID, waitUntil } from "./support.js";

async function reached(sandbox) {
  const text = await output(sandbox, "curl -s -m 30 http://a.test/ http://b.test/; true");
  return text.match(/[ab]\.test/g) ?? [];
}

test("all is open by default, and each update replaces the rules", async (t) => {
  const sandbox = await createFor(t);
  assert.deepEqual(await reached(sandbox), ["a.test", "b.test"]);

  await sandbox.updateNetwork({ allowOut: ["b.test"], denyOut: ({ allTraffic }) => [allTraffic] });
  assert.deepEqual(await reached(sandbox), ["b.test"]);
  assert.partialDeepStrictEqual((await sandbox.getInfo()).network, {
    allowOut: ["b.test"],
    denyOut: [ALL_TRAFFIC],
  });

  await Sandbox.updateNetwork(sandbox.sandboxId, { allowInternetAccess: false });
  assert.deepEqual(await reached(sandbox), []);
});

test("a sandbox can start with no network", async (t) => {
  const sandbox = await createFor(t, { allowInternetAccess: false });

  assert.deepEqual(await reached(sandbox), []);
  assert.equal((await sandbox.getInfo()).allowInternetAccess, false);
});

test("bad and unsupported rules are refused by name", async (t) => {
  const refuses = (network, why) => assert.rejects(createFor(t, { network }), why);

  await refuses({ denyOut: ["a.test"] }, /denyOut/);
  await refuses({ allowOut: ["a.test"] }, /allowOut/);
  await refuses({ egressProxy: { address: "a.test:1080" } }, /not support .*egressProxy/);
  await refuses({ httpsPorts: [8443] }, /not support .*httpsPorts/);
  await assert.rejects(Sandbox.updateNetwork(UNKNOWN_ID, {}), SandboxNotFoundError);
});

test("a secret is made, changed, listed and destroyed", async () => {
  const made = await Secret.create("JS-One", "first", { metadata: { for: "test" } });
  await Secret.create("js-two", "second");
  await assert.rejects(Secret.create("js-one", "again"), /js-one/);

  assert.deepEqual([made.name, made.version, made.metadata], ["js-one", 1, { for: "test" }]);
  assert.equal((await Secret.update("js-one", "changed")).version, 2);
  assert.equal((await Secret.getInfo(made.secretId)).version, 2);
  const names = (await allItems(Secret.list({ limit: 1 }))).map((each) => each.name);
  assert.deepEqual(names.filter((name) => name.startsWith("js-")).sort(), ["js-one", "js-two"]);

  assert.equal(await Secret.exists("js-one"), true);
  assert.deepEqual([await Secret.destroy("js-one"), await Secret.destroy("js-two")], [true, true]);
  assert.deepEqual([await Secret.exists("js-one"), await Secret.destroy("js-one")], [false, false]);
  await assert.rejects(Secret.getInfo("js-one"), SecretNotFoundError);
  await assert.rejects(Secret.update("js-one", "late"), SecretNotFoundError);
});

test("a rule adds a secret to one host's requests", async (t) => {
  await Secret.create("js-key", "first");
  const headers = { Authorization: `Bearer ${Secret.fill("js-key")}` };
  const sandbox = await createFor(t, {
    network: { rules: { "a.test": [{ transform: { headers } }] } },
  });
  t.after(() => Secret.destroy("js-key"));
  const sentTo = (host) => output(sandbox, `curl -sS https://${host}/authorization`);

  assert.equal(await sentTo("a.test"), "Bearer first");
  assert.equal(await sentTo("b.test"), "");
  await Secret.update("js-key", "second");
  assert.equal(await sentTo("a.test"), "Bearer second");
});

test("a port is reached by its host name or by headers, with the token if it is private", async (t) => {
  const sandbox = await createFor(t, { network: { allowPublicTraffic: false } });
  const token = { "E2B-Traffic-Access-Token": sandbox.trafficAccessToken };
  const byName = { Host: sandbox.getHost(8000) };
  const byHeaders = { "E2b-Sandbox-Id": sandbox.sandboxId, "E2b-Sandbox-Port": 8000 };
  const get = (headers) => getFromDataPlane("/page", headers);
  assert.match((await get({ ...byName, ...token })).text, /port is not open/);

  await sandbox.files.write("page", "served");
  await sandbox.commands.run("python3 -m http.server 8000", { background: true, timeoutMs: 0 });
  await waitUntil(async () => (await get({ ...byName, ...token })).status === 200, "it serves");

  assert.deepEqual(await get({ ...byHeaders, ...token }), { status: 200, text: "served" });
  assert.deepEqual([(await get(byName)).status, (await get(byHeaders)).status], [403, 403]);
});
