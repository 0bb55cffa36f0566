"""Keeping credentials: the routes, `berth secret`, and where a value must never be."""

import base64
import contextlib
import json
import pty
import subprocess
import termios
import uuid

import pytest

from harness.program import finish
from harness.waiting import wait_until

ROUTE = "/v1/credential-references"
ARN = "arn:aws:secretsmanager:eu-west-1:123456789012:secret:forge-AbC123"
HUSH = "hush-5b1f0c"


def listed(api):
    return [item for page in api.pages(ROUTE, 2) for item in page]


@pytest.fixture(autouse=True)
def _no_credentials_are_left(server):
    yield
    server.delete_everything()
    for item in listed(server.api):
        assert server.api.delete(f"{ROUTE}/{item['credential_reference_id']}").status == 204


@pytest.fixture
def secret(server, launch):
    """Runs `berth secret ...` with the given bytes as its input."""

    def run(*arguments, given=b""):
        process = launch(
            "secret", *arguments, env=server.client_environment(), stdin=subprocess.PIPE
        )
        with contextlib.suppress(BrokenPipeError):
            process.stdin.write(given)
        return finish(process)

    return run


def local(name="forge", value=HUSH, **more):
    return {"provider": "local", "name": name, "value": value, **more}


def test_a_value_is_in_no_reply_log_or_file(server, api):
    created = api.post(ROUTE, local(request_id=str(uuid.uuid4())))
    path = f"{ROUTE}/{created.expect(201)['credential_reference_id']}"
    updated = api.request("PUT", path, {"value": f"{HUSH}-2"})
    assert updated.expect(200)["name"] == "forge"

    refusals = [
        api.post(ROUTE, local()).expect_error(409, "conflict", field="name"),
        api.post(ROUTE, local("other", f"{HUSH}\r\nHost: b.test")),
        api.post(ROUTE, b'{"provider": "local", "value": "%s' % HUSH.encode()),
        api.request("PUT", path, {"value": [HUSH]}),
    ]
    assert [reply.status for reply in refusals] == [409, 400, 400, 422]

    places = [reply.body for reply in (created, updated, api.get(ROUTE), *refusals)]
    places += [file.read_bytes() for file in (server.log_path, *server.data_dir.glob("berth.db*"))]
    for form in HUSH.encode(), base64.b64encode(HUSH[:9].encode()):
        assert not any(form in place for place in places)


def test_a_request_id_gives_the_first_answer_again_but_only_for_the_same_value(api):
    key = str(uuid.uuid4())
    first = api.post(ROUTE, local(request_id=key)).expect(201)
    assert api.post(ROUTE, local(request_id=key)).expect(201) == first
    api.post(ROUTE, local(value="other", request_id=key)).expect_error(409, "idempotency_conflict")
    assert len(listed(api)) == 1


def test_a_bad_request_names_its_field(api):
    aws = {"provider": "aws_secrets_manager", "secret_arn": ARN, "request_id": "bad requests"}
    for body, status, field in [
        ({}, 422, "provider"),
        (local(colour="red"), 422, "body"),
        (local(name=None), 422, "name"),
        (local(name="two words"), 400, "name"),
        (local(name=str(uuid.uuid4())), 400, "name"),
        (local(value=""), 400, "value"),
        (local(value="a\0b"), 400, "value"),
        (local(value="a" * 8193), 400, "value"),
        (local(secret_arn=ARN), 400, "secret_arn"),
        (aws | {"value": HUSH}, 400, "value"),
        (aws | {"secret_arn": "forge"}, 400, "secret_arn"),
        (aws | {"request_id": None}, 422, "request_id"),
    ]:
        api.post(ROUTE, body).expect_error(status, "invalid_request", field=field)
    assert listed(api) == []

    api.delete(f"{ROUTE}/forge").expect_error(400, "invalid_request")
    api.delete(f"{ROUTE}/{uuid.uuid4()}").expect_error(404, "not_found")
    api.request("PUT", f"{ROUTE}/{uuid.uuid4()}", {"value": "a"}).expect_error(404, "not_found")


def test_the_verbs_keep_credentials_by_name(secret, api, scratch):
    (scratch / "token").write_bytes(b"\xef\xbb\xbf" + HUSH.encode() + b"\r\n")
    made = [
        secret("create", "piped", given=HUSH.encode() + b"\n"),
        secret("create", "saved", "--file", scratch / "token"),
        secret("create", "remote", "--aws-arn", ARN),
    ]
    ids = [result.stdout.decode().strip() for result in reversed(made)]
    assert [item["credential_reference_id"] for item in listed(api)] == ids
    assert json.loads(secret("ls", "--json").stdout) == listed(api)
    assert ARN.encode() in secret("ls").stdout

    assert secret("update", "piped", given=b"new\n").returncode == 0
    assert "change it there" in secret("update", "remote", given=b"new\n").stderr

    removed = secret("rm", "piped", "absent", ids[0])
    assert (removed.returncode, 'no credential "absent"' in removed.stderr) == (3, True)
    assert [item["name"] for item in listed(api)] == ["saved"]


def test_the_verb_refuses_what_is_no_value_without_quoting_it(secret, api):
    for given, complaint in [
        (b"\n", "1 to 8192 bytes"),
        (b"a" * 20_000, "1 to 8192 bytes"),
        (f"{HUSH}\nsecond line\n".encode(), "line break"),
        (HUSH.encode("utf-16"), "UTF-16"),
    ]:
        result = secret("create", "forge", given=given)
        assert result.returncode != 0 and complaint in result.stderr and HUSH not in result.stderr

    assert secret("create", "forge", "as-an-operand").returncode == 2
    assert listed(api) == []


@pytest.mark.parametrize(("typed", "stored"), [(b"\n", 1), (b"\x03", 0)])
def test_a_terminal_does_not_echo_a_value_and_is_left_as_it_was(server, launch, typed, stored):
    ours, theirs = pty.openpty()
    with open(ours, "wb", buffering=0) as keyboard, open(theirs) as terminal:
        process = launch("secret", "create", "a", env=server.client_environment(), stdin=terminal)
        wait_until(lambda: not termios.tcgetattr(terminal)[3] & termios.ECHO, "echo is off")
        keyboard.write(HUSH.encode() + typed)
        assert (finish(process).returncode == 0) == bool(stored)
        assert termios.tcgetattr(terminal)[3] & termios.ECHO
    assert len(listed(server.api)) == stored
