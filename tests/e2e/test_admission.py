"""A host gives out only so much memory and disk. It makes room where it may, and then refuses."""

import time

import pytest

from harness import host
from harness.ballast import ballast
from harness.leftovers import check_no_stray_files
from harness.marks import check_mark, mark
from harness.waiting import wait_until

pytestmark = pytest.mark.slow

ROOM_FOR_TWO = ("--memory-limit", "1024", "--memory-overcommit", "1")
NEVER_IDLE = {"auto_lifecycle": {}}


def check_no_memory(server, operation_id):
    assert "--memory-" in server.fail(operation_id, "capacity_unavailable", "node_memory_capacity")


def test_what_needs_more_memory_is_refused_and_what_needs_none_is_not(warm_server):
    server = warm_server(*ROOM_FOR_TWO).start()
    sleeper = server.create()
    mark(sleeper, "asleep")
    asleep = sleeper.snapshot()
    sleeper.act("suspend")
    parent = server.create()
    mark(parent, "saved")

    check_no_memory(server, parent.begin("fork", count=2))
    assert server.sandbox_ids() == [parent.id, sleeper.id]
    check_no_stray_files(server)

    (child,) = parent.fork()
    check_no_memory(server, server.begin_create()[1])
    check_no_memory(server, server.begin_create(snapshot_id=asleep.id)[1])
    check_no_memory(server, sleeper.begin("wake"))
    check_no_memory(server, sleeper.begin("rollback", snapshot_name=asleep.id))
    assert (sleeper.state, asleep.get()["state"]) == ("suspended", "ready")
    parent.rollback(parent.snapshot().id)
    check_mark(parent, "saved")

    server.restart()
    check_no_memory(server, sleeper.begin("wake"))
    child.delete()
    sleeper.act("wake")
    check_mark(sleeper, "asleep")


@pytest.mark.heavy
def test_longest_unused_sandbox_makes_room_and_wakes_on_its_next_use(warm_server):
    server = warm_server(*ROOM_FOR_TWO, "--displace-after", "1s").start()
    older, unused = server.create(), server.create()
    mark(unused, "kept")
    mark(older, "kept")
    time.sleep(1.5)
    check_no_memory(server, older.begin("fork", count=2))
    assert unused.state == "running", "it was suspended for a fork that could never fit"

    newcomer = server.create()

    assert [each.state for each in (older, unused)] == ["running", "suspended"]
    events = server.api.get(f"{unused.path}/lifecycle-events").expect(200)["data"]
    assert events[-1]["event"]["cause"] == "memory_pressure"
    newcomer.delete()
    check_mark(unused, "kept")


@pytest.mark.heavy
def test_sandbox_that_is_read_or_has_no_idle_policy_is_not_displaced(warm_server):
    server = warm_server(*ROOM_FOR_TWO, "--displace-after", "1s").start()
    exempt, watched = server.create(**NEVER_IDLE), server.create()

    with watched.command(["sleep", "infinity"]).attach():
        time.sleep(1.5)
        check_no_memory(server, server.begin_create()[1])
        assert exempt.state == watched.state == "running"

    def admitted():
        return server.outcome(server.begin_create()[1])["state"] == "succeeded"

    wait_until(admitted, "the reader has been gone for long enough")
    assert (exempt.state, watched.state) == ("running", "suspended")


@pytest.mark.heavy
def test_memory_that_is_really_used_displaces_the_idle(warm_server):
    server = warm_server("--memory-limit", "560", "--displace-after", "1s").start()
    idle, greedy = server.create(), server.create(**NEVER_IDLE)
    mark(idle, "kept")

    with ballast(greedy, until_mib=542):
        idle.wait_for_state("suspended")

    assert greedy.state == "running"
    check_mark(idle, "kept")


@pytest.mark.heavy
def test_sandbox_that_outgrows_the_limit_is_the_only_one_to_be_ended(warm_server):
    server = warm_server("--memory-limit", "256").start()
    idle, greedy = server.create(), server.create(**NEVER_IDLE)
    if not idle.record()["cgroups"]:
        pytest.skip("this host gives the server no cgroups")
    mark(idle, "kept")
    pids = greedy.pids()

    grow = "held = []\nwhile True: held.append(b'x' * (4 << 20))"
    greedy.spawn(["python3", "-c", grow])
    greedy.wait_for_state("failed")

    assert greedy.get()["failure_reason"] == "out_of_memory"
    assert not any(map(host.is_alive, pids))
    check_mark(idle, "kept")


def test_disks_are_promised_up_to_a_multiple_of_the_filesystem(small_disk):
    server, _ = small_disk(1024, "--disk-overcommit", "25")
    first, _ = server.create(), server.create()

    for operation_id in (server.begin_create()[1], first.begin("fork")):
        refusal = server.fail(operation_id, "capacity_unavailable", "node_disk_capacity")
        assert "--disk-overcommit" in refusal

    first.delete()
    assert server.create().output("echo ok") == "ok"


def test_nothing_new_is_made_from_the_disks_reserve(small_disk):
    server, disk = small_disk(1024, "--disk-reserve", "200")
    sandbox = server.create()

    with disk.filled(but_mib=150):
        for begun in (server.begin_create()[1], sandbox.begin("snapshot"), sandbox.begin("fork")):
            refusal = server.fail(begun, "capacity_unavailable", "node_disk_capacity")
            assert "--disk-reserve" in refusal
        mark(sandbox, "kept")

    check_mark(server.create(snapshot_id=sandbox.snapshot().id), "kept")


def test_snapshots_are_capped_until_one_is_deleted(warm_server):
    server = warm_server("--max-snapshots", "2").start()
    sandbox = server.create()
    first, _ = sandbox.snapshot(), sandbox.snapshot()

    refusal = server.api.post(f"{sandbox.path}/snapshots", {}).expect_error(429, "quota_exceeded")

    assert "--max-snapshots" in refusal.error["message"]
    sandbox.fork()
    first.delete()
    sandbox.snapshot()
    assert len(server.snapshot_ids()) == 2
