"""A rollback puts a sandbox's memory, disk and processes back, under the same id and tokens."""

import os
import signal

import pytest

from harness import host
from harness.ids import unknown_id
from harness.leftovers import check_no_stray_files
from harness.marks import check_mark, check_mark_and_witness, mark, start_witness

# Prints what is put in the file "say", until that is "end".
ECHO = """
    echo ready
    until [ "$word" = end ]; do
        until [ -e say ]; do sleep 0.1; done
        word=$(cat say); rm say; echo $word
    done
"""


def say(sandbox, word):
    sandbox.output(f"echo {word} >next; mv next say")


def test_rollback_brings_back_memory_disk_and_processes(server, sandbox):
    mark(sandbox, "saved")
    witness = start_witness(sandbox)
    snapshot = sandbox.snapshot()
    identity = sandbox.output("hostname; cat /etc/machine-id")
    pids = sandbox.pids()
    mark(sandbox, "later")
    sandbox.output("touch new; sync")
    witness.kill()
    sandbox.spawn(["sleep", "infinity"])

    operation = sandbox.rollback(snapshot.id)

    assert (operation["kind"], operation["result"]["state"]) == ("rollback_sandbox", "running")
    check_mark_and_witness(sandbox, "saved")
    assert sandbox.running_ids() == [witness.id]
    assert sandbox.output("test ! -e new && hostname; cat /etc/machine-id") == identity
    assert not any(map(host.is_alive, pids))
    check_no_stray_files(server)


@pytest.mark.slow
@pytest.mark.heavy
def test_rollback_works_from_every_resting_state(server, sandbox):
    mark(sandbox, "saved")
    snapshot = sandbox.snapshot()

    for state, reach in {
        "paused": lambda: sandbox.act("pause"),
        "suspended": lambda: sandbox.act("suspend"),
        "stopped": lambda: sandbox.act("kill"),
        "failed": lambda: os.kill(sandbox.pids()[0], signal.SIGKILL),
    }.items():
        mark(sandbox, state)
        reach()
        sandbox.wait_for_state(state)

        sandbox.rollback(snapshot.id)

        described = sandbox.get()
        assert (described["state"], described["failure_code"]) == ("running", None)
        check_mark(sandbox, "saved")
        check_no_stray_files(server)


@pytest.mark.heavy
def test_label_means_the_newest_and_later_snapshots_stay(sandbox):
    snapshots = {}
    for text, label in (("first", "twice"), ("second", "twice"), ("third", "other")):
        mark(sandbox, text)
        snapshots[text] = sandbox.snapshot(label)

    sandbox.rollback("twice")
    check_mark(sandbox, "second")
    snapshots["second"].delete()
    sandbox.rollback("twice")
    check_mark(sandbox, "first")
    sandbox.rollback("other")
    check_mark(sandbox, "third")


@pytest.mark.heavy
def test_sandbox_goes_back_to_its_origin_but_to_no_strangers_snapshot(server, sandbox):
    mark(sandbox, "origin")
    origin, other = sandbox.snapshot("origin"), sandbox.snapshot("theirs")
    copy = server.create(snapshot_id=origin.id)
    mark(copy, "later")

    for name in (other.id, "theirs", "checkpoint", unknown_id("snap")):
        reply = server.api.post(f"{copy.path}:rollback", {"snapshot_name": name})
        reply.expect_error(404, "not_found")
    assert server.api.post(f"{copy.path}:rollback", {}).details["field"] == "snapshot_name"
    check_mark(copy, "later")

    for name in (origin.id, "origin"):
        mark(copy, "later")
        copy.rollback(name)
        check_mark(copy, "origin")
    assert copy.output(["hostname"]) == copy.id.replace("_", "-")


def test_attached_stream_is_told_and_replayed(sandbox):
    command = sandbox.command(ECHO)
    stream = command.attach().read_until(b"ready\n")
    snapshot = sandbox.snapshot()
    say(sandbox, "undone")
    stream.read_until(b"undone\n")

    sandbox.rollback(snapshot.id)
    say(sandbox, "end")
    stream.last_id = None  # Ids follow the output's length, so they go back with it.
    stream.finish()

    assert stream.types.count("resync_required") == 1
    replay = stream.frames[stream.types.index("resync_required") :]
    assert b"".join(frame.get("data", b"") for frame in replay) == b"ready\nend\n"
    assert stream.outcome == ("exited", 0)


@pytest.mark.heavy
def test_reader_that_returns_after_a_rollback_is_not_given_a_mix_of_both_pasts(sandbox):
    command = sandbox.spawn(ECHO, until=b"ready")
    snapshot = sandbox.snapshot()
    say(sandbox, "undone")
    with command.attach() as earlier:
        earlier.read_until(b"undone\n")

    sandbox.rollback(snapshot.id)
    say(sandbox, "something-longer")
    sandbox.output("while [ -e say ]; do sleep 0.1; done")
    say(sandbox, "end")
    command.wait_for_exit()
    resumed = command.attach(earlier.last_id).finish()

    assert resumed.of_type("resync_required")
    assert resumed.stdout == b"ready\nsomething-longer\nend\n"


def test_stream_of_a_process_that_did_not_exist_then_ends_with_an_error(sandbox):
    snapshot = sandbox.snapshot()
    command = sandbox.command("echo started >>file; echo up; sleep infinity")
    stream = command.attach().read_until(b"up")

    sandbox.rollback(snapshot.id)

    assert stream.finish().of_type("error") and not stream.of_type("process_exited")
    command.try_attach().expect_error(404, "not_found")
    assert sandbox.output("ls") == ""


def test_sandbox_keeps_its_present_settings(server):
    sandbox = server.create(metadata={"step": 1}, idle_timeout="1h")
    snapshot = sandbox.snapshot()
    patched = server.api.request("PATCH", sandbox.path, {"metadata": {"step": 2}})
    server.succeed(patched.expect(202)["operation_id"])
    server.api.post(f"{sandbox.path}:set_timeout", {"timeout": "2h"}).expect(200)

    sandbox.rollback(snapshot.id)

    described = sandbox.get()
    assert (described["metadata"], described["idle_timeout"]) == ({"step": 2}, "7200s")


@pytest.mark.slow
@pytest.mark.heavy
def test_rollback_crosses_a_boot_in_both_directions(sandbox):
    mark(sandbox, "restored")
    restored = sandbox.snapshot()
    sandbox.act("stop")
    sandbox.act("start")
    mark(sandbox, "booted")
    booted = sandbox.snapshot()

    sandbox.rollback(restored.id)
    check_mark(sandbox, "restored")
    sandbox.rollback(booted.id)
    booted.delete()
    (child,) = sandbox.fork()

    for each in (sandbox, child):
        each.act("suspend")
        each.act("wake")
        check_mark(each, "booted")
