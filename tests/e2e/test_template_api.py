"""The admin API's records, uploads and refusals. Nothing here builds a disk."""

import hashlib
import socket

import pytest

from harness import templates
from harness.root_disk import make_unbooted_template
from harness.templates import ADMIN, recipe, run
from harness.waiting import PATIENCE, scaled, wait_until

BYTES = {"Content-Type": "application/octet-stream"}
SCRATCH = {"from_scratch": {}}


def sha256(content):
    return hashlib.sha256(content).hexdigest()


@pytest.fixture
def name(server):
    """Of a template that is deleted after the test."""
    yield "api-test"
    templates.delete(server, "api-test")


def test_every_admin_route_needs_the_token(api):
    document = api.get("/admin/api/openapi.json", token=None).expect(200)
    routes = [
        (method.upper(), path)
        for path, item in document["paths"].items()
        for method in item.keys() - {"parameters"}
    ]
    assert ("PUT", "/blobs/{sha256}") in routes
    for method, path in routes:
        api.request(method, ADMIN + path, token=None).expect(401)


def test_the_seed_is_listed_with_the_digest_that_its_sandboxes_report(api, sandbox):
    seed = api.get("/v1/templates/seed").expect(200)
    (variant,) = seed["variants"]
    assert variant["reference"] == "seed:latest"
    assert variant["content_hash"] == sandbox.get()["template_digest"]
    assert variant["artifact_size_bytes"] > 0 and variant["base_snapshot_size_bytes"] > 0
    assert (1, 512) in [(each["vcpu"], each["memory_mib"]) for each in variant["snapshots"]]
    assert "seed" in [each["name"] for page in api.pages("/v1/templates", 1) for each in page]


def test_the_seed_cannot_be_changed(api):
    for method, path, body in [
        ("DELETE", "/templates/seed", None),
        ("PATCH", "/templates/seed", {"description": "mine"}),
        ("POST", "/templates/seed/builds", {"recipe": recipe(SCRATCH)}),
        ("DELETE", "/templates/seed/tags/latest", None),
        ("DELETE", "/template-releases/seed:latest", None),
    ]:
        api.request(method, ADMIN + path, body).expect_error(409, "conflict")


def test_a_template_is_made_changed_and_deleted(server, api, name):
    path = f"{ADMIN}/templates/{name}"
    made = api.post(f"{ADMIN}/templates", {"name": name, "description": "a\n<b>é"}).expect(201)
    assert (made["description"], made["variants"]) == ("a\n<b>é", [])
    api.post(f"{ADMIN}/templates", {"name": name}).expect_error(409, "conflict")

    policy = {"egress": {"default_action": "deny"}}
    changed = api.request("PATCH", path, {"network_policy": policy}).expect(200)
    assert changed["description"] == "a\n<b>é" and changed["network_policy"]
    assert not api.request("PATCH", path, {"network_policy": None}).expect(200)["network_policy"]

    base = {"ensure_base_snapshot": False, "snapshot_memory_mib": 256}
    api.request("PATCH", f"{path}/base-snapshot-policy", base).expect(200)
    assert api.get(f"{path}/base-snapshot-policy").expect(200) == base | {"snapshot_vcpu": 1}

    _, creating = server.begin_create(template=name)
    server.fail(creating, "failed_precondition", "template_has_no_release")
    assert api.delete(path).status == 204
    api.get(f"/v1/templates/{name}").expect_error(404, "not_found")
    api.delete(path).expect_error(404, "not_found")


@pytest.mark.parametrize(
    ("fields", "status", "field"),
    [
        ({"recipe": None}, 422, "recipe"),
        ({"tags": ["a"]}, 400, "tags"),
        ({"publish_tags": []}, 400, "publish_tags"),
        ({"publish_tags": ["ok", "-no"]}, 400, "publish_tags[1]"),
        ({"timeout": "2d"}, 400, "timeout"),
        ({"secrets": {"1st": "x"}}, 400, "secrets"),
        ({"registry_credentials": [{"registry": "a.test"}]}, 422, "registry_credentials[0]"),
        ({"recipe": recipe("no good")}, 400, None),
    ],
)
def test_a_bad_build_is_refused_with_its_field(api, name, fields, status, field):
    builds = f"{ADMIN}/templates/{name}/builds"
    reply = api.post(builds, {"recipe": recipe(SCRATCH)} | fields)
    reply.expect_error(status, "invalid_request", **({"field": field} if field else {}))
    assert api.get(builds).expect(200)["data"] == []


def test_a_malformed_body_is_not_quoted_since_it_may_hold_a_secret(api):
    reply = api.post(f"{ADMIN}/templates/x/builds", b'{"secrets": {"A": "hunter2\\q"}}')
    assert "hunter2" not in reply.expect_error(400, "invalid_request").error["message"]


def test_a_build_from_a_missing_template_fails_and_makes_no_template(server, api):
    build = templates.start(server, "orphan", recipe("absent:v1", run("true")))
    assert 'template "absent" has no release' in build.fail()
    frames = build.follow().finish().frames
    assert frames[-1] == {"type": "end", "data": build.get()}
    assert frames[-2]["data"]["text"].startswith("failed: ")
    assert build.cancel() == frames[-1]["data"]
    api.get("/v1/templates/orphan").expect_error(404, "not_found")
    api.get(build.path.replace("orphan", "other")).expect_error(404, "not_found")


def test_a_build_with_a_tag_too_many_moves_none(server, api, name):
    make_unbooted_template(server, name)
    for batch in range(16):
        tags = [f"t{batch}-{each}" for each in range(16)]
        digest = templates.build(server, name, recipe("seed"), publish_tags=tags)

    changed = recipe("seed", {"env": {"vars": {"A": "b"}}})
    record = templates.start(server, name, changed, publish_tags=["t0-0", "extra"]).wait()
    assert (record["state"], record["content_hash"]) == ("publish_failed", None)
    assert "has 256 tags already" in record["error"]
    variants = api.get(f"/v1/templates/{name}").expect(200)["variants"]
    assert [each["content_hash"] for each in variants] == [digest] * 256


def test_a_blob_is_stored_only_under_its_own_digest(server, api, chance):
    content = chance.randbytes(3_000_000)  # beyond the limit of other bodies
    right, wrong = (f"{ADMIN}/blobs/{sha256(each)}" for each in (content, b"another"))
    copy = {"copy": {"blob_sha256": sha256(content), "dest": "/x"}}
    refused = api.post(f"{ADMIN}/templates/x/builds", {"recipe": recipe(SCRATCH, copy)})
    refused.expect_error(412, "failed_precondition", reason="blob_missing")

    reply = api.request("PUT", wrong, content, headers=BYTES).expect_error(400, "invalid_request")
    assert sha256(content) in reply.error["message"]
    assert api.request("HEAD", wrong).status == api.request("HEAD", right).status == 404

    templates.upload(server, content)
    assert api.get(right).expect(200)["size_bytes"] == len(content)
    assert (server.data_dir / "blobs" / sha256(content)).read_bytes() == content
    api.get(f"{ADMIN}/blobs/..%2Ftoken").expect_error(400, "invalid_request", field="sha256")


def test_an_upload_that_is_cut_short_or_too_large_leaves_nothing(api):
    def put(digest, length, body):
        with socket.create_connection(api.address, scaled(PATIENCE)) as connection:
            head = f"PUT {ADMIN}/blobs/{digest} HTTP/1.1\r\nHost: x\r\nContent-Length: {length}\r\n"
            connection.sendall(f"{head}Authorization: Bearer {api.token}\r\n\r\n".encode() + body)
            if len(body) < length <= 100:
                connection.shutdown(socket.SHUT_WR)
            return connection.recv(100)

    assert not put(sha256(b"half"), 8, b"half").startswith(b"HTTP/1.1 2")
    assert put(sha256(b"half"), 65 << 30, b"").startswith(b"HTTP/1.1 413")
    assert api.request("HEAD", f"{ADMIN}/blobs/{sha256(b'half')}").status == 404


@pytest.mark.heavy
def test_an_upload_stops_at_the_disks_reserve(small_disk):
    server, _ = small_disk(512, "--disk-reserve", "400")
    headers = BYTES | {"Content-Length": str(200 << 20), "Expect": "100-continue"}
    reply = server.api.request("PUT", f"{ADMIN}/blobs/{'0' * 64}", b"", headers=headers)
    reply.expect_error(503, "capacity_unavailable", reason="node_disk_capacity")


def test_an_upload_that_nothing_uses_expires(warm_server):
    server = warm_server("--upload-retention", "1s").start()
    blob = server.data_dir / "blobs" / templates.upload(server, b"unused")
    wait_until(lambda: not blob.exists(), "the blob is gone")
    assert list((server.data_dir / "uploads").iterdir()) == []
    assert server.create().output("echo the seed is whole") == "the seed is whole"
