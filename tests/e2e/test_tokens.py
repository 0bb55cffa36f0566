"""The management token and the attach tokens."""

import re
import stat

import pytest

from harness.idle import let_days_pass
from harness.ids import unknown_id


def token_path(sandbox, session_id):
    return f"{sandbox.path}/sessions/{session_id}:token"


def test_admin_token_is_readable_by_its_owner_alone(server):
    assert re.fullmatch("[0-9a-f]{64}", server.token)
    assert stat.S_IMODE((server.data_dir / "token").stat().st_mode) == 0o600


def test_only_the_exact_management_token_is_accepted(server):
    token = server.token
    near_miss = token[:-1] + ("1" if token.endswith("0") else "0")

    for value in (None, "Bearer", f"Basic {token}", token):
        reply = server.api.get("/v1/sandboxes", headers={"Authorization": value})
        reply.expect_error(401, "unauthorized")
    for wrong in (near_miss, token[:-1], token + "0"):
        server.api.get("/v1/sandboxes", token=wrong).expect_error(401, "unauthorized")


def test_every_management_route_needs_the_token(api):
    for template, item in api.contract.document["paths"].items():
        for method in item.keys() & {"get", "post", "put", "patch", "delete"}:
            if not template.startswith("/sessions/"):
                path = "/v1" + re.sub(r"{\w+}", "x", template)
                api.request(method.upper(), path, token=None).expect_error(401, "unauthorized")


def test_authentication_precedes_routing(api):
    api.get("/v1/none", token=None).expect_error(401, "unauthorized")
    api.get("/v1/none").expect_error(404, "not_found")


def test_tokens_cannot_stand_in_for_each_other(server, sandbox):
    command = sandbox.command(["true"])
    assert re.fullmatch("dpt_[0-9a-f]{64}", command.token)

    for token in (command.token, command.token.removeprefix("dpt_")):
        server.api.get(sandbox.path, token=token).expect_error(401, "unauthorized")
    events = command.events_path
    server.data_plane.get(events, token=server.token).expect_error(400, "invalid_request")
    server.data_plane.get(events, token=f"dpt_{server.token}").expect_error(401, "unauthorized")

    server.api.get(command.path).expect_error(404, "not_found")


def test_neither_listener_serves_the_others_routes(server, sandbox):
    command = sandbox.command(["true"])

    for client, path in ((server.api, command.events_path), (server.data_plane, sandbox.path)):
        for token in (server.token, command.token):
            connection, response = client.send("GET", path, token=token)
            connection.close()
            assert response.status in (400, 401, 404)


def test_attach_token_opens_its_own_session_only(server, sandbox):
    first, second = sandbox.command(["true"]), sandbox.command(["true"])
    unknown = f"/v1/sessions/{unknown_id('proc')}/events"

    for path, token in ((second.events_path, first.token), (second.events_path, None)):
        server.data_plane.get(path, token=token).expect_error(401, "unauthorized")
    server.data_plane.get(unknown, token=first.token).expect_error(401, "unauthorized")
    assert first.attach().finish().outcome == ("exited", 0)


def test_new_attach_token_replaces_the_old(sandbox):
    first = sandbox.command("echo ran >>runs; cat runs")

    second = sandbox.rejoin(first.id)
    first.try_attach().expect_error(401, "unauthorized")
    assert second.attach().finish().stdout == b"ran\n"
    third = sandbox.rejoin(first.id)

    assert [each.created["state"] for each in (second, third)] == ["pending", "open"]
    assert (third.id, third.events_path) == (first.id, first.events_path)
    assert third.attach().finish().stdout == b"ran\n"


def test_no_token_is_given_for_another_sandboxs_session(server, sandbox):
    elsewhere = server.create().spawn(["true"])

    for session_id in (elsewhere.id, unknown_id("proc")):
        server.api.post(token_path(sandbox, session_id)).expect_error(404, "not_found")
    reply = server.api.post(token_path(sandbox, "proc_1"))
    reply.expect_error(400, "invalid_request", field="session_id")
    assert elsewhere.attach().finish().outcome == ("exited", 0)


@pytest.mark.slow
def test_process_that_came_with_a_fork_gets_a_session_of_its_own(sandbox):
    command = sandbox.spawn("echo before; exec sleep infinity", until=b"before")
    (child,) = sandbox.fork()

    copy = child.rejoin(command.id)
    copy.kill()
    stream = copy.attach().finish()

    assert copy.created["session_id"] == stream.frames[0]["session_id"] != command.id
    assert copy.id == stream.exit["process_id"] == command.id
    assert (stream.stdout, stream.outcome) == (b"before\n", ("signaled", 137))
    assert sandbox.running_ids() == [command.id]
    command.attach().read_until(b"before").close()


@pytest.mark.slow
def test_client_that_returns_days_later_gets_the_exit_status_and_output(fresh_server):
    server = fresh_server
    sandbox = server.create(idle_timeout="1h")
    command = sandbox.spawn("echo first; until [ -e go ]; do sleep 0.1; done; echo last; exit 7")
    sandbox.output(["touch", "go"])
    command.wait_for_exit()

    server.stop()
    let_days_pass(server)
    server.start()
    sandbox.wait_for_state("suspended")

    command.try_attach().expect_error(401, "unauthorized")
    stream = sandbox.rejoin(command.id).attach().finish()
    assert (stream.stdout, stream.outcome) == (b"first\nlast\n", ("exited", 7))


def test_token_in_the_query_is_refused(server, sandbox):
    command = sandbox.command(["true"])

    for name in ("token", "access_token", "data_plane_token"):
        for header in (None, command.token):
            path = f"{command.events_path}?{name}={command.token}"
            server.data_plane.get(path, token=header).expect_error(400, "invalid_request")
    assert command.token not in server.log


def test_attach_token_ends_with_its_sandbox(sandbox):
    command = sandbox.command(["true"])
    sandbox.delete()

    assert command.try_attach().status in (401, 404)


@pytest.mark.parametrize("as_bytes", [str.encode, bytes.fromhex], ids=["text", "binary"])
def test_tokens_are_in_neither_the_database_nor_the_log(server, sandbox, as_bytes):
    command = sandbox.command(["true"])
    command.attach().finish()

    files = [path for path in server.data_dir.iterdir() if path.is_file() and path.name != "token"]
    stored = b"".join(path.read_bytes() for path in [*files, server.log_path])
    assert command.id.encode() in stored, "the database was not among the files"
    for token in (server.token, command.token.removeprefix("dpt_")):
        assert as_bytes(token) not in stored


@pytest.mark.slow
def test_editing_or_removing_the_token_file_revokes_the_token(fresh_server):
    server, path = fresh_server, fresh_server.data_dir / "token"

    def restart_revokes_it():
        old = server.token
        server.restart()
        server.api.get("/v1/sandboxes").expect(200)
        return server.api.get("/v1/sandboxes", token=old).status == 401

    path.write_text("7" * 64 + "\r\n")
    assert restart_revokes_it() and server.token == "7" * 64
    path.unlink()
    assert restart_revokes_it()

    server.stop()
    path.write_text("my secret")
    server.launch()
    assert server.wait() == 1 and "64 lowercase hex digits" in server.log
