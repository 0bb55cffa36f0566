"""Whose templates, builds and uploads are, and what operators share."""

import contextlib
import hashlib
import socket
from urllib.parse import urlsplit

import pytest

from harness import accounts, registry, templates
from harness.client import Client
from harness.images import Image, busybox_layer
from harness.program import Terminal
from harness.root_disk import RootDisk, make_unbooted_template
from harness.templates import ADMIN, origin_of, recipe, run
from harness.waiting import wait_until

BYTES = {"Content-Type": "application/octet-stream"}
APP = f"{ADMIN}/templates/app"
QUEUE_MAX = 64


@contextlib.contextmanager
def tenant_of(server):
    """The server as a new organisation sees it."""
    organisation = accounts.Organisation(server)
    organisation.server.organisation = organisation.id
    try:
        yield organisation.server
    finally:
        organisation.delete()


@pytest.fixture
def acme(server):
    with tenant_of(server) as tenant:
        yield tenant


@pytest.fixture
def brio(server):
    with tenant_of(server) as tenant:
        yield tenant


@pytest.fixture
def operators(server):
    yield server
    templates.delete(server, "app")


def publish(owner, name, origin="seed"):
    """A build that changes no file, and so boots nothing. Returns it, and its release's digest."""
    make_unbooted_template(owner, name)
    build = templates.start(owner, name, recipe(origin, {"env": {"vars": {"OF": name}}}))
    return build, build.succeed()


def share(server, shared=True):
    assert server.api.request("PATCH", APP, {"shared": shared}).expect(200)["shared"] is shared


def names(owner):
    return [each["name"] for page in owner.api.pages("/v1/templates", 1) for each in page]


def releases(owner):
    return [each for page in owner.api.pages(f"{ADMIN}/template-releases", 1) for each in page]


def e2b(owner):
    return Client(owner.api.url, owner.token)


def test_organisations_have_templates_of_one_name_and_see_only_their_own(server, acme, brio):
    build, digest = publish(acme, "app")
    for other in server, brio:
        assert "app" not in names(other)
        other.api.get(APP).expect_error(404, "not_found")
        e2b(other).get("/templates/aliases/app").expect(404)

    _, own = publish(brio, "app")
    assert own != digest
    assert [each["id"] for each in releases(brio)][:-1] == [f"app@{own}"]
    for method, path, body in [
        ("GET", build.path, None),
        ("GET", f"{build.path}/logs", None),
        ("POST", f"{build.path}:cancel", None),
        ("PUT", f"{ADMIN}/template-releases/app@{digest}/tag", {"tag": "mine"}),
        ("DELETE", f"{ADMIN}/template-releases/app@{digest}", None),
    ]:
        brio.api.request(method, path, body).expect_error(404, "not_found")
    assert "has no release" in templates.start(brio, "copy", recipe(f"app@{digest}")).fail()
    _, creation = brio.begin_create(template=f"app@{digest}")
    assert "has no release" in brio.outcome(creation)["terminal_error"]["message"]

    assert brio.api.delete(APP).status == 204
    assert acme.api.get(APP).expect(200)["variants"][0]["content_hash"] == digest
    assert build.get()["state"] == "succeeded"


def test_a_shared_template_is_read_and_built_upon_but_not_changed(operators, acme, launch):
    build, digest = publish(operators, "app")
    berth = Terminal(launch, operators.client_environment())
    berth("template", "share", "app")

    assert names(acme) == ["app", "seed"]
    assert acme.api.get(APP).expect(200)["variants"][0]["content_hash"] == digest
    assert [each["templateID"] for each in e2b(acme).get("/templates").json] == ["app", "seed"]
    publish(acme, "derived", f"app@{digest}")

    member = accounts.seen_with(operators, accounts.managing_key(operators, "member"))
    for method, path, body in [
        ("PATCH", APP, {"description": "mine"}),
        ("PATCH", APP, {"shared": False}),
        ("PATCH", f"{APP}/base-snapshot-policy", {"ensure_base_snapshot": True}),
        ("PUT", f"{ADMIN}/template-releases/app:latest/tag", {"tag": "mine"}),
        ("DELETE", f"{ADMIN}/template-releases/app:latest", None),
        ("DELETE", f"{APP}/tags/latest", None),
        ("DELETE", APP, None),
        ("POST", f"{ADMIN}/templates", {"name": "gift", "shared": True}),
    ]:
        for each in acme, member:
            each.api.request(method, path, body).expect_error(403, "forbidden")
    for each in acme, member:
        e2b(each).delete("/templates/app").expect(403)
        e2b(each).post("/templates/tags", {"target": "app", "tags": ["mine"]}).expect(403)
        e2b(each).delete("/templates/tags", body={"name": "app", "tags": ["default"]}).expect(403)
    acme.api.request("PATCH", f"{ADMIN}/templates/derived", {"shared": True}).expect(403)

    acme.api.get(f"{build.path}/logs").expect_error(404, "not_found")
    assert acme.api.get(f"{APP}/builds").expect(200)["data"] == []
    assert build.id.removeprefix("build_").encode() not in e2b(acme).get("/templates").body

    berth("template", "unshare", "app")
    assert names(acme) == ["derived", "seed"]


def test_a_member_has_no_hand_in_a_shared_templates_builds(operators):
    member = accounts.seen_with(operators, accounts.managing_key(operators, "member"))
    build, _ = publish(member, "app")
    reserved = e2b(member).post("/v3/templates", {"name": "app"}).expect(202)["buildID"]
    share(operators)

    for path, body in [("builds", {"recipe": recipe("seed")}), (f"builds/{build.id}:cancel", None)]:
        member.api.post(f"{APP}/{path}", body).expect_error(403, "forbidden")
    e2b(member).post("/v3/templates", {"name": "app"}).expect(403)
    e2b(member).post(f"/v2/templates/app/builds/{reserved}", {"fromTemplate": "seed"}).expect(403)

    files = f"/templates/app/files/{'a' * 64}"
    query = urlsplit(e2b(member).get(files).expect(201)["url"]).query
    Client(member.api.url).request("PUT", f"{files}?{query}", b"odd", headers=BYTES).expect(200)
    assert [e2b(each).get(files).json["present"] for each in (member, operators)] == [True, False]


def test_a_tenants_own_template_hides_a_shared_one_and_its_pools(operators, acme):
    _, theirs = publish(operators, "app")
    share(operators)
    wish = {"template_name": "app", "vcpu": 1, "memory_mib": 512, "target_ready_slots": 0}
    wish |= {"refill_per_tick": 1, "max_warming_slots": 1}
    pool = operators.api.request("PUT", f"{ADMIN}/warm-pools", wish).expect(200)
    assert releases(operators)[0]["warm_pools"] and not releases(acme)[0]["warm_pools"]

    _, own = publish(acme, "app", "seed")
    assert [each["content_hash"] for each in releases(acme)][:-1] == [own]
    assert releases(operators)[0]["warm_pools"][0]["resolved_content_hash"] == theirs

    assert acme.api.delete(APP).status == 204
    assert releases(acme)[0]["content_hash"] == theirs
    assert operators.api.delete(f"{ADMIN}/warm-pools/{pool['id']}").status == 204


@pytest.mark.heavy
def test_a_sandbox_outlasts_the_sharing_and_the_template(operators, acme):
    make_unbooted_template(operators, "app")
    digest = templates.build(operators, "app", recipe("seed", {"env": {"vars": {"OF": "app"}}}))
    share(operators)
    sandbox = acme.create(template="app")
    assert sandbox.get()["template_digest"] == digest

    share(operators, False)
    _, creation = acme.begin_create(template="app")
    assert acme.outcome(creation)["terminal_error"]["reason"] == "template_has_no_release"
    templates.delete(operators, "app")
    sandbox.act("suspend")
    sandbox.act("wake")
    assert sandbox.output("echo $OF") == "app"


def test_a_template_is_not_both_shared_and_given_credentials(operators):
    secret = {"provider": "local", "name": "sharing", "value": "hush"}
    route = "/v1/credential-references"
    credential = operators.api.post(route, secret).json["credential_reference_id"]
    binding = {"header_name": "x-key", "format": "basic", "username": "me"}
    rule = {
        "rule_id": "key",
        "destination": {"exact_host": "api.example.com", "port": 443},
        "supported_http_methods": ["GET"],
        "credential_header_bindings": [binding | {"credential_reference_id": credential}],
    }
    keyed = {"network_policy": {"network_credential_rules": [rule]}}
    operators.api.post(f"{ADMIN}/templates", {"name": "app"} | keyed).expect(201)

    refusal = operators.api.request("PATCH", APP, {"shared": True})
    refusal.expect_error(409, "conflict")
    assert "credential rules" in refusal.error["message"]
    operators.api.request("PATCH", APP, {"shared": True, "network_policy": None}).expect(200)
    operators.api.request("PATCH", APP, keyed).expect_error(409, "conflict")
    assert operators.api.delete(f"{route}/{credential}").status == 204


def test_a_blob_is_only_for_those_who_sent_its_bytes(server, acme, brio):
    digest = templates.upload(acme, b"acme's source")
    path = f"{ADMIN}/blobs/{digest}"
    copying = {"recipe": recipe("seed", {"copy": {"blob_sha256": digest, "dest": "/taken"}})}
    for other in server, brio:
        other.api.request("PUT", path, b"a guess", headers=BYTES).expect(400)
        other.api.get(path).expect_error(404, "not_found")
        assert other.api.post(f"{APP}/builds", copying).details["reason"] == "blob_missing"

    acme.api.get(path).expect(200)
    templates.upload(brio, b"acme's source")
    brio.api.get(path).expect(200)


def test_e2bs_reservations_and_upload_urls_are_one_organisations(server, acme, brio):
    build = e2b(acme).post("/v3/templates", {"name": "app"}).expect(202)["buildID"]
    e2b(acme).get(f"/templates/app/builds/{build}/status").expect(200)
    e2b(brio).get(f"/templates/app/builds/{build}/status").expect(404)
    e2b(brio).post(f"/v2/templates/app/builds/{build}", {"fromTemplate": "seed"}).expect(404)

    files = f"/templates/app/files/{'a' * 64}"
    e2b(brio).get(files).expect(404)
    e2b(brio).post("/v3/templates", {"name": "app"}).expect(202)
    query = urlsplit(e2b(acme).get(files).expect(201)["url"]).query
    anyone = Client(server.api.url)
    for moved in (
        query.replace(acme.organisation, brio.organisation),
        query.replace(f"&organisation={acme.organisation}", ""),
    ):
        anyone.request("PUT", f"{files}?{moved}", b"files", headers=BYTES).expect(401)

    anyone.request("PUT", f"{files}?{query}", b"files", headers=BYTES).expect(200)
    present = [e2b(each).get(files).expect(201)["present"] for each in (acme, brio, server)]
    assert present == [True, False, False]


def test_builds_and_uploads_stop_at_the_quota_of_stored_bytes(server, acme):
    limits = f"{ADMIN}/orgs/{acme.organisation}/limits"
    publish(acme, "app")
    size = acme.api.get(APP).expect(200)["variants"][0]["artifact_size_bytes"]

    server.api.request("PUT", limits, {"quotas": {"stored_bytes": size + 1}}).expect(200)
    record = templates.start(acme, "app", recipe("seed")).wait()
    assert record["state"] == "publish_failed" and "stored_bytes" in record["error"]

    server.api.request("PUT", limits, {"quotas": {"stored_bytes": size}}).expect(200)
    for reply in (
        acme.api.post(f"{APP}/builds", {"recipe": recipe("seed")}),
        acme.api.request("PUT", f"{ADMIN}/blobs/{'0' * 64}", b"", headers=BYTES),
    ):
        assert reply.details["quota"] == "stored_bytes"


def test_uploads_together_stay_within_the_quota_of_stored_bytes(server, acme, brio):
    limits = f"{ADMIN}/orgs/{acme.organisation}/limits"
    server.api.request("PUT", limits, {"quotas": {"stored_bytes": 10}}).expect(200)
    templates.upload(brio, b"these are not counted")
    templates.upload(acme, b"123456")

    reply = acme.api.request("PUT", f"{ADMIN}/blobs/{'0' * 64}", b"12345", headers=BYTES)
    reply.expect_error(429, "quota_exceeded", quota="stored_bytes")
    templates.upload(acme, b"1234")


def test_deleting_an_organisation_erases_its_releases_and_uploads(server):
    with tenant_of(server) as tenant:
        _, digest = publish(tenant, "app")
        blob = templates.upload(tenant, b"to be erased")
        url = urlsplit(e2b(tenant).get(f"/templates/app/files/{'a' * 64}").expect(201)["url"])
        manifest = server.data_dir / "manifests" / digest.removeprefix("sha256:")
        files = [manifest, server.data_dir / "blobs" / blob]
        assert all(each.exists() for each in files)

    wait_until(lambda: not any(each.exists() for each in files), "its files are gone")
    Client(server.api.url).request("PUT", f"{url.path}?{url.query}", b"", headers=BYTES).expect(403)


@pytest.mark.heavy
def test_a_template_is_not_shared_while_it_is_built_and_no_tenant_takes_all_builders(
    operators, acme, brio
):
    endless = recipe("seed", run("sleep 600"))
    own = templates.start(acme, "one", endless), templates.start(acme, "two", endless)
    publish(brio, "app")
    assert [each.get()["state"] for each in own] == ["running", "pending"]

    make_unbooted_template(operators, "app")
    build = templates.start(operators, "app", endless)
    refusal = operators.api.request("PATCH", APP, {"shared": True}).expect_error(409, "conflict")
    assert build.id in refusal.error["message"]
    build.cancel()
    build.wait()


@pytest.mark.heavy
def test_the_queue_and_the_local_registries_of_the_operators_are_not_a_tenants(warm_server):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        host = f"127.0.0.1:{silent.getsockname()[1]}"
        server = warm_server("--max-builds", "1", "--local-registry", f"http://{host}").start()
        stalling = recipe({"from_image": {"reference": f"{host}/box"}})
        builds = [templates.start(server, f"slow-{i}", stalling) for i in range(QUEUE_MAX)]
        refusal = server.api.post(f"{APP}/builds", {"recipe": stalling})
        assert "builds are waiting" in refusal.error["message"]

        with tenant_of(server) as tenant:
            build = templates.start(tenant, "slow-1", stalling)
            builds[0].cancel()
            assert "may not be reached" in build.fail()
            assert builds[2].get()["state"] == "pending"


@pytest.mark.heavy
def test_a_layer_that_another_organisation_has_is_fetched_all_the_same(warm_server, scratch):
    image = Image([busybox_layer()])
    with contextlib.closing(registry.Registry(scratch / "registry")) as local:
        server = warm_server(*local.flags).start()
        pulled = recipe({"from_image": {"reference": local.push(image, "box")}})
        make_unbooted_template(server, "app")
        with tenant_of(server) as tenant:
            templates.upload(tenant, image.compressed[0])
            for outcome in "fetched", "already here":
                build = templates.start(server, "app", pulled)
                build.succeed()
                layer = hashlib.sha256(image.compressed[0]).hexdigest()
                assert f"({layer[:12]}): {outcome}" in build.log


@pytest.mark.heavy
def test_each_organisation_has_its_own_cache_of_steps(server, acme, brio):
    def draw(owner):
        steps = run("cat /proc/sys/kernel/random/uuid > /drawn")
        digest = templates.build(owner, "app", recipe(origin_of(owner, image), steps))
        return RootDisk(server, digest).read("/drawn")

    image = Image([busybox_layer()])
    make_unbooted_template(acme, "app")
    make_unbooted_template(brio, "app")
    first = draw(acme)
    assert first and draw(brio) != first
    assert draw(acme) == first
