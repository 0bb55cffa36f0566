"""Health, the OpenAPI documents, and what every management reply has in common."""

import re

import openapi_spec_validator
import pytest

from harness.client import Client
from harness.ids import UUID7, unknown_id

SUPPORTED_OPERATIONS = [
    "createCommand",
    "createSandbox",
    "deleteSandbox",
    "getOperation",
    "getProcess",
    "getSandbox",
    "killProcess",
    "listProcesses",
    "listSandboxes",
    "pauseSandbox",
    "signalProcess",
    "streamSessionEvents",
    "suspendSandbox",
    "wakeSandbox",
]


def operations(document):
    members = (member for item in document["paths"].values() for member in item.values())
    return [member for member in members if "operationId" in member]


@pytest.mark.parametrize("path", ["/healthz", "/readyz"])
def test_both_listeners_report_health_without_a_token(server, path):
    for client in (server.api, server.data_plane):
        reply = client.get(path, token=None)
        assert (reply.status, reply.media_type, reply.body) == (200, "text/plain", b"ok")


@pytest.mark.parametrize("path", ["/openapi.json", "/openapi-m1.json"])
def test_documents_are_valid_openapi(api, path):
    document = api.get(path, token=None).expect(200)

    openapi_spec_validator.validate(document)
    assert document["openapi"] == "3.1.0"
    assert document["servers"][0]["url"] == "/v1"
    assert api.get(f"/api{path}", token=None).expect(200) == document


def test_m1_document_has_exactly_the_supported_operations(api):
    found = operations(api.get("/openapi-m1.json").expect(200))

    assert sorted(operation["operationId"] for operation in found) == SUPPORTED_OPERATIONS
    assert {operation["x-space-m1-status"] for operation in found} == {"m1-supported"}


def test_full_document_includes_the_supported_operations(api):
    found = operations(api.get("/openapi.json").expect(200))

    assert {operation["operationId"] for operation in found} >= set(SUPPORTED_OPERATIONS)


def test_widest_document_needs_the_token(api):
    api.get("/openapi-full.json", token=None).expect_error(401, "unauthorized")

    assert api.get("/openapi-full.json").expect(200) == api.contract.document


def test_guide_is_text_that_names_every_route(api):
    reply = api.get("/llms.txt", token=None)

    assert (reply.status, reply.media_type) == (200, "text/plain")
    assert len(re.findall(rb"^- `[A-Z]+ /v1/", reply.body, re.M)) == len(
        operations(api.contract.document)
    )
    assert b"`POST /v1/sandboxes/{sandbox_id}:fork`" in reply.body
    assert api.get("/api/llms.txt", token=None).body == reply.body


def test_served_schemas_are_strict_enough_to_catch_a_wrong_reply(api, sandbox):
    reply = api.get(sandbox.path)
    del reply.json["state"]

    with pytest.raises(AssertionError, match="breaks the served schema"):
        api.contract.check_reply("GET", sandbox.path, reply)
    with pytest.raises(AssertionError, match="breaks the served schema"):
        api.contract.check_frame({"type": "stdout", "seq": 1})


def test_api_prefix_is_an_alias(api, sandbox):
    assert api.get(f"/api{sandbox.path}").expect(200) == sandbox.get()


def test_get_routes_answer_head(api):
    reply = api.request("HEAD", "/v1/sandboxes")

    assert reply.status == 200
    assert int(reply.headers["Content-Length"]) == len(api.get("/v1/sandboxes").body)


def test_browsers_may_call_from_any_origin(api):
    origin = {"Origin": "http://localhost:3000"}
    question = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization, idempotency-key",
    }

    preflight = Client(api.url).request("OPTIONS", "/v1/sandboxes", headers=origin | question)

    assert preflight.status in (200, 204)
    assert "authorization" in preflight.headers["Access-Control-Allow-Headers"].lower()
    for reply in (preflight, api.get("/v1/sandboxes", headers=origin)):
        assert reply.headers["Access-Control-Allow-Origin"] in ("*", origin["Origin"])


def test_each_reply_gets_a_new_request_id(api):
    replies = [api.get("/v1/sandboxes"), api.get("/v1/sandboxes", token=None), api.get("/v1/none")]

    ids = {reply.headers["x-request-id"] for reply in replies}
    assert len(ids) == len(replies)
    assert all(re.fullmatch(f"req_{UUID7}", each) for each in ids)


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"x-request-id": "Trace.1_a:b-c"}, r"Trace\.1_a:b-c"),
        ({"x-request-id": "a" * 128}, "a{128}"),
        ({"x-correlation-id": "second"}, "second"),
        ({"x-correlation-id": "second", "x-request-id": "first"}, "first"),
        ({"x-request-id": "a" * 129}, f"req_{UUID7}"),
        ({"x-request-id": 'has "quotes"'}, f"req_{UUID7}"),
    ],
    ids=["own", "longest", "correlation", "both", "too long", "bad characters"],
)
def test_callers_request_id_is_echoed_if_well_formed(api, headers, expected):
    reply = api.get(f"/v1/sandboxes/{unknown_id('sbx')}", headers=headers)

    assert re.fullmatch(expected, reply.headers["x-request-id"])
    assert reply.json["request_id"] == reply.headers["x-request-id"]


def test_management_errors_are_flat_and_data_plane_errors_nested(server):
    flat = server.api.get("/v1/sandboxes", token=None).expect(401)
    nested = server.data_plane.get(f"/v1/sessions/{unknown_id('proc')}/events").expect(401)

    assert (flat["code"], flat["retryable"]) == ("unauthorized", False)
    assert (nested["error"]["code"], nested["error"]["retryable"]) == ("unauthorized", False)
