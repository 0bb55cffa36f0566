"""What the verbs share for people's sake: short names, `inspect`, safe messages and progress."""

import contextlib
import json
import threading

import pytest

from harness.console import Console
from harness.program import Terminal, finish, mock_server, pointing_at
from harness.waiting import PATIENCE, scaled

SANDBOX = "sbx_0190aaaa-0000-7000-8000-000000000001"
OPERATION = "op_0190aaaa-0000-7000-8000-000000000002"
ERASE_LINE = "\r\x1b[K"


@pytest.mark.parametrize(
    ("family", "name", "flags", "id_key"),
    [
        (["volume"], "short-names", ["--size=1"], "volume_id"),
        (["secret"], "short-names", ["--file=value"], "credential_reference_id"),
        (["admin", "org"], "short-names", [], "id"),
        (["admin", "user"], "short@names.test", [], "id"),
        (["admin", "key"], "short-names", [], "id"),
    ],
)
@pytest.mark.heavy
def test_each_kind_is_made_described_and_removed_alike(
    launch, server, scratch, monkeypatch, family, name, flags, id_key
):
    cli = Terminal(launch, server.client_environment())
    monkeypatch.chdir(scratch)
    (scratch / "value").write_text("value")

    made = cli.json(*family, "create", name, *flags)
    whole = made.get("api_key", made)[id_key]
    assert whole in cli(*family, "list", "-q").split()
    for text in (name, whole, whole[:-6]):
        assert cli.json(*family, "inspect", text)[id_key] == whole
    assert ["id", whole] == cli(*family, "show", name).split()[:2]
    cli.fails(3, *family, "inspect", whole[:7])

    # One that is missing does not stop the rest.
    cli.fails(3, *family, "rm", "absent", whole[:-6])
    left = [item for item in cli.json(*family, "ls") if item[id_key] == whole]
    assert all(item.get("state") == "deleting" for item in left)


def test_a_message_cannot_drive_the_terminal_or_reorder_its_line(launch):
    text = "a\x1b[2Jb\x9b2Jc\u202ed\u2066e\u200ff\u061cg\nh"
    refusal = json.dumps({"code": "conflict", "message": text}).encode()

    def answer(path):
        return (200, {}, b"ok") if path == "/readyz" else (409, {}, refusal)

    with mock_server(answer) as (url, _):
        shown = Terminal(launch, pointing_at(url)).fails(4, "pause", SANDBOX)
    assert shown.replace("?", "") == "berth: error: a[2Jb2Jcdefgh\n"


@contextlib.contextmanager
def slow_server():
    """Yields its variables, an event for an operation being polled, and one that ends it."""
    polled, finished = threading.Event(), threading.Event()
    result = {"results": [{"sandbox_id": SANDBOX}]}

    def answer(path):
        if path == "/readyz":
            return 200, {}, b"ok"
        state = "succeeded" if finished.is_set() else "running"
        answer.polls += 1
        if answer.polls > 10:
            polled.set()
        reply = {"operation_id": OPERATION, "state": state, "result": result}
        return 200, {}, json.dumps(reply).encode()

    answer.polls = 0
    with mock_server(answer) as (url, _):
        yield pointing_at(url) | {"TERM": "xterm"}, polled, finished


def test_long_work_shows_a_line_on_a_terminal_that_fits_and_is_erased(launch):
    with slow_server() as (variables, _, finished), contextlib.closing(Console(24, 30)) as console:
        fork = launch("fork", SANDBOX, env=variables, stderr=console.slave, **console.options())
        console.expect("forking sbx_")
        assert len(console.expect(ERASE_LINE)) == 30 - len("| 0:00  forking sbx_") - 1
        finished.set()
        assert console.expect(SANDBOX).endswith(ERASE_LINE)
        assert fork.wait(scaled(PATIENCE)) == 0


def test_long_work_shows_nothing_on_a_pipe(launch):
    with slow_server() as (variables, polled, finished):
        suspend = launch("suspend", SANDBOX, env=variables)
        assert polled.wait(scaled(PATIENCE))
        finished.set()
        result = finish(suspend)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", "")


def test_a_node_or_a_mounted_volume_is_found_by_the_start_of_its_id(launch):
    ids = [f"0190aaaa-0000-7000-8000-0000000000{end}" for end in ("11", "22")]
    replies = {
        "/readyz": b"ok",
        "/admin/api/v1/nodes": json.dumps([{"id": each, "name": "w"} for each in ids]).encode(),
        "/v1/volumes": json.dumps({"volumes": [{"volume_id": each} for each in ids]}).encode(),
    }
    with mock_server(lambda path: (200, {}, replies.get(path, b"{}"))) as (url, requests):
        cli = Terminal(launch, pointing_at(url))
        cli("admin", "node", "cordon", ids[1][:-1])
        assert requests[-1][0] == f"/admin/api/v1/nodes/{ids[1]}:cordon"
        assert cli.json("admin", "node", "inspect", ids[0][:-1])["id"] == ids[0]
        assert ", ".join(ids) in cli.fails(2, "admin", "node", "drain", "w")
        assert ", ".join(ids) in cli.fails(2, "create", "--volume", "0190aaaa:/data")


def test_a_refused_login_says_when_the_file_has_more_than_a_password(launch, scratch):
    def answer(path):
        return (200, {}, b"ok") if path == "/readyz" else (401, {}, b'{"error": "wrong"}')

    with mock_server(answer) as (url, _):
        cli = Terminal(launch, pointing_at(url))
        for ending, is_padded in [("\r\n", False), (" \n", True), ("\n  ", True)]:
            (scratch / "password").write_text(f"correct horse{ending}")
            shown = cli.fails(
                6, "admin", "login", "a@b.test", "--password-file", scratch / "password"
            )
            assert ("a space at an end" in shown) == is_padded
