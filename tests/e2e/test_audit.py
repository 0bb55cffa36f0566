"""The audit trail of lifecycle and commands, and `berth audit`."""

import contextlib
import hashlib
import json
import sqlite3

import pytest

from harness.program import finish, launcher

HOSTILE = "\x1b]0;title\x07\x1b[2J\nforged line \u202e\x9b é"
HUSH = "a-value-of-a-variable"


def audit(sandbox, *flags):
    with launcher() as launch:
        return finish(launch("audit", sandbox.id, *flags, env=sandbox.server.client_environment()))


def records_of(sandbox, limit=1000):
    return [
        each for page in sandbox.server.api.pages(f"{sandbox.path}/audit", limit) for each in page
    ]


def edit_store(server, statement, *values):
    with contextlib.closing(sqlite3.connect(server.data_dir / "berth.db")) as store, store:
        assert store.execute(statement, values).rowcount == 1


def test_lifecycle_and_commands_are_chained_and_outlast_the_sandbox(server):
    sandbox = server.create(env={"OF_SANDBOX": HUSH})
    command = sandbox.command(["echo", HOSTILE], env={"OF_COMMAND": HUSH}, user="root", cwd="/")
    paused = sandbox.act("pause")
    sandbox.delete()

    records = records_of(sandbox, limit=2)
    assert [(r["kind"], r["event"]["action"], r["event"]["outcome"]) for r in records] == [
        ("lifecycle", "create", "accepted"),
        ("lifecycle", "create", "succeeded"),
        ("command", "run", "accepted"),
        ("lifecycle", "pause", "succeeded"),
        ("lifecycle", "delete", "succeeded"),
    ]
    assert records[0]["event"]["env_names"] == ["OF_SANDBOX"]
    assert records[2]["event"] == {
        "action": "run",
        "outcome": "accepted",
        "command": ["echo", HOSTILE],
        "user": "root",
        "cwd": "/",
        "env_names": ["OF_COMMAND"],
        "session_id": command.id,
    }
    assert records[3]["event"]["operation_id"] == paused["id"]
    assert HUSH not in json.dumps(records)

    # As the manual says that anyone can.
    last = {}
    for record in records:
        stated = record.pop("hash")
        text = json.dumps(record, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        assert hashlib.sha256(text.encode()).hexdigest() == stated
        assert record["previous"] == last.get(record["kind"], "")
        last[record["kind"]] = stated

    for flags, headings in ((), 1), (("--json",), 0):
        shown = audit(sandbox, *flags)
        assert (shown.returncode, "verified 5 records" in shown.stderr) == (0, True), shown
        lines = shown.stdout.decode().rstrip("\n").split("\n")
        assert len(lines) == 5 + headings
        assert all(line.isprintable() for line in lines)


def test_a_long_command_is_cut_between_characters_and_known_by_its_hash(sandbox):
    argv = ["echo", "é" * 50_000, "more"]
    sandbox.command(argv)

    event = records_of(sandbox)[-1]["event"]
    assert event["command"] == ["echo", "é" * 4093]
    whole = "".join(argument + "\0" for argument in argv)
    assert event["command_sha256"] == hashlib.sha256(whole.encode()).hexdigest()


def test_a_replayed_command_is_recorded_once(sandbox):
    for _ in range(2):
        sandbox.server.api.post(f"{sandbox.path}/commands", {"command": ["true"]}, key=sandbox.id)
    assert [record["kind"] for record in records_of(sandbox)].count("command") == 1


@pytest.mark.parametrize(
    ("statement", "complaint"),
    [
        ("UPDATE audit_entries SET event = replace(event, 'two', 'too')", "record 2 was changed"),
        ("DELETE FROM audit_entries", "record 2 is missing"),
    ],
)
def test_the_verb_names_a_record_that_was_changed_or_removed(sandbox, statement, complaint):
    for word in ("one", "two", "three"):
        sandbox.command(["echo", word])
    which = " WHERE sandbox_id = ? AND kind = 'command' AND number = 2"
    edit_store(sandbox.server, statement + which, sandbox.id)

    shown = audit(sandbox)
    assert shown.returncode == 1
    assert f"command {complaint}" in shown.stderr
    assert b"echo three" in shown.stdout


def test_a_sandbox_that_never_was_has_no_trail(api):
    unknown = "sbx_00000000-0000-7000-8000-000000000000"
    api.get(f"/v1/sandboxes/{unknown}/audit").expect_error(404, "not_found")
