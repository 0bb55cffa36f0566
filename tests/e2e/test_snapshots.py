"""Snapshots of a sandbox: taking them, starting from them, and how long they last."""

import time

import pytest

from harness.ids import unknown_id
from harness.leftovers import check_no_stray_files
from harness.marks import check_mark, check_mark_and_witness, mark, start_witness
from harness.sandbox import Snapshot
from harness.waiting import wait_until


def periodic(sandbox):
    """The ids of those that are ready, newest first."""
    listed = sandbox.snapshots()
    return [s["id"] for s in listed if (s["retention_tier"], s["state"]) == ("periodic", "ready")]


def test_snapshot_is_described_and_listed_newest_first(server, sandbox):
    other = server.create().snapshot()
    first, second = sandbox.snapshot('a "label" é'), sandbox.snapshot()

    described, origin = first.get(), sandbox.get()
    assert described["size_bytes"] > 0
    assert described.items() >= {
        "id": first.id,
        "sandbox_id": sandbox.id,
        "snapshot_type": "full",
        "state": "ready",
        "label": 'a "label" é',
        "template": origin["template"],
        "template_digest": origin["template_digest"],
        "failure_reason": None,
    }.items()  # fmt: skip
    assert sandbox.snapshots() == [second.get(), described]
    assert server.api.get(f"{sandbox.path}/snapshots/{first.id}").expect(200) == described
    server.api.get(f"{sandbox.path}/snapshots/{other.id}").expect_error(404, "not_found")
    pages = [[item["id"] for item in page] for page in server.api.pages("/v1/snapshots", 2)]
    assert pages == [[second.id, first.id], [other.id]]


@pytest.mark.slow
def test_snapshot_holds_one_moment_and_leaves_the_sandbox_as_it_was(server, sandbox):
    witness = start_witness(sandbox)
    snapshots = {}
    for action, state in (("wake", "running"), ("pause", "paused"), ("suspend", "suspended")):
        mark(sandbox, state)
        sandbox.act(action)
        snapshots[state] = sandbox.snapshot()
        assert sandbox.state == state
        sandbox.act("wake")
    mark(sandbox, "later")

    for state, snapshot in snapshots.items():
        copy = server.create(snapshot_id=snapshot.id)
        check_mark_and_witness(copy, state)
        assert copy.running_ids() == [witness.id]
    check_mark_and_witness(sandbox, "later")


def test_sandboxes_from_one_snapshot_change_neither_it_nor_each_other(server, sandbox):
    mark(sandbox, "original")
    snapshot = sandbox.snapshot()
    sandbox.delete()

    first = server.create(snapshot_id=snapshot.id, env={"OWN": "yes"})
    mark(first, "changed")
    second = server.create(snapshot_id=snapshot.id)

    check_mark(second, "original")
    assert first.output("echo $OWN $(hostname)") == f"yes {first.id.replace('_', '-')}"
    assert snapshot.get()["sandbox_id"] == sandbox.id


def test_stream_loses_nothing_while_snapshots_are_taken(sandbox):
    count = "i=0; until [ -e stop ]; do echo $((i += 1)); sleep 0.02; done; echo $i >&2"
    stream = sandbox.command(count).attach().read_until(b"\n")

    for _ in range(3):
        sandbox.snapshot()
        sandbox.output(["true"])
    sandbox.output(["touch", "stop"])
    stream.finish()

    assert stream.stdout.split() == [b"%d" % (i + 1) for i in range(int(stream.stderr))]
    assert not stream.of_type("resync_required", "error")


def test_repeated_request_takes_one_snapshot(server, sandbox):
    def post(label):
        return server.api.post(f"{sandbox.path}/snapshots", {"label": label}, key=sandbox.id)

    accepted = post("once").expect(202)
    operation = server.succeed(accepted["operation_id"])

    assert operation["result"]["snapshot_id"] == accepted["snapshot_id"]
    assert post("once").expect(202)["snapshot_id"] == accepted["snapshot_id"]
    post("twice").expect_error(409, "idempotency_conflict")
    assert server.snapshot_ids() == [accepted["snapshot_id"]]


def test_bad_requests_are_refused_and_take_nothing(server, api, sandbox):
    absent = unknown_id("snap")
    for label in ("x" * 129, "line\nbreak", "checkpoint", absent):
        reply = api.post(f"{sandbox.path}/snapshots", {"label": label})
        reply.expect_error(400, "invalid_request", field="label")
    for fields in ({"interval": "0.5s"}, {"interval": "1s", "retain": 0}):
        assert api.post(f"{sandbox.path}:enable_snapshots", fields).status in (400, 422)
    api.post("/v1/sandboxes", {"snapshot_id": absent}).expect_error(404, "not_found")
    api.delete(f"/v1/snapshots/{absent}").expect_error(404, "not_found")
    api.get("/v1/snapshots/nonsense").expect_error(400, "invalid_request")
    assert server.snapshot_ids() == []

    taken = sandbox.snapshot()
    for fields in ({"template": "seed:latest"}, {"resources": {"memory_mib": 256}}):
        reply = api.post("/v1/sandboxes", {"snapshot_id": taken.id, **fields})
        reply.expect_error(400, "invalid_request")
    assert server.sandbox_ids() == [sandbox.id]


def test_stopped_sandbox_has_no_memory_to_save(server, sandbox):
    sandbox.act("kill")

    for action in ("snapshot", "checkpoint", "fork"):
        server.fail(sandbox.begin(action), "conflict", "sandbox_not_running")

    assert sandbox.state == "stopped"
    assert "ready" not in [each["state"] for each in sandbox.snapshots()]
    assert server.sandbox_ids() == [sandbox.id]
    assert not list((server.data_dir / "snapshots").iterdir())


@pytest.mark.heavy
def test_deleted_snapshot_is_gone_at_once_but_serves_what_was_accepted(server, api, sandbox):
    mark(sandbox, "saved")
    snapshot = sandbox.snapshot("doomed")
    mark(sandbox, "later")

    # The rollback waits in line behind the others.
    begun = [sandbox.begin(action) for action in ("suspend", "wake")]
    begun.append(sandbox.begin("rollback", snapshot_name="doomed"))
    copy, created = server.begin_create(snapshot_id=snapshot.id)
    snapshot.delete()

    for reply in (
        api.get(snapshot.path),
        api.delete(snapshot.path),
        api.post("/v1/sandboxes", {"snapshot_id": snapshot.id}),
        api.post(f"{sandbox.path}:rollback", {"snapshot_name": "doomed"}),
    ):
        reply.expect_error(404, "not_found")
    for operation_id in (*begun, created):
        server.succeed(operation_id)
    check_no_stray_files(server)
    for each in (sandbox, copy):
        check_mark(each, "saved")


def test_snapshot_that_is_deleted_before_it_is_made_leaves_nothing(server, sandbox):
    for action in ("suspend", "wake"):
        sandbox.begin(action)
    accepted = server.api.post(f"{sandbox.path}/snapshots", {}).expect(202)

    Snapshot(server, accepted["snapshot_id"]).delete()
    server.outcome(accepted["operation_id"])

    assert server.snapshot_ids() == []
    check_no_stray_files(server)
    assert sandbox.output("echo ok") == "ok"


@pytest.mark.slow
@pytest.mark.parametrize(
    "order", ["parent snapshot child", "snapshot child parent", "child parent snapshot"]
)
@pytest.mark.heavy
def test_parent_snapshot_and_child_can_be_deleted_in_any_order(server, sandbox, order):
    """Between them, these orders leave each one, and each pair, without the rest."""
    mark(sandbox, "shared")
    snapshot = sandbox.snapshot()
    child = server.create(snapshot_id=snapshot.id)
    left = {"parent": sandbox, "snapshot": snapshot, "child": child}

    for name in order.split():
        left.pop(name).delete()
        check_no_stray_files(server)

        # Its files may be open in a VM, and must also be there for the next one.
        for each in left.values():
            if each is snapshot:
                each = server.create(snapshot_id=snapshot.id)
            else:
                each.act("suspend")
                each.act("wake")
            check_mark(each, "shared")
            if each not in left.values():
                each.delete()


@pytest.mark.heavy
def test_checkpoint_is_unlisted_and_goes_with_the_next_or_with_its_sandbox(server, sandbox):
    folder = server.data_dir / "snapshots"
    for text in ("first", "second"):
        mark(sandbox, text)
        sandbox.act("checkpoint")
    mark(sandbox, "later")

    assert sandbox.state == "running"
    assert sandbox.snapshots() == server.snapshot_ids() == []
    wait_until(lambda: len(list(folder.iterdir())) == 1, "one checkpoint is left")
    sandbox.rollback("checkpoint")
    check_mark(sandbox, "second")

    sandbox.delete()
    check_no_stray_files(server)


@pytest.mark.slow
def test_periodic_snapshots_keep_the_newest_and_spare_the_others(server, sandbox):
    mark(sandbox, "saved")
    manual = sandbox.snapshot()
    seen = set()

    def four_were_taken():
        ready = periodic(sandbox)
        assert len(ready) <= 2
        seen.update(ready)
        return len(seen) >= 4

    sandbox.act("enable_snapshots", interval="1s", retain=2)
    wait_until(four_were_taken, "four were taken")
    sandbox.act("disable_snapshots")

    kept = periodic(sandbox)
    assert kept == sorted(seen.union(kept), reverse=True)[:2]
    mark(sandbox, "later")
    time.sleep(2)
    assert server.snapshot_ids() == [*kept, manual.id]
    check_no_stray_files(server)
    sandbox.rollback(kept[0])
    check_mark(sandbox, "saved")


@pytest.mark.slow
def test_sandbox_that_runs_in_short_spells_gets_periodic_snapshots(sandbox):
    def taken_after_a_rest():
        sandbox.act("pause")
        sandbox.act("wake")
        return periodic(sandbox)

    sandbox.act("enable_snapshots", interval="2s")
    wait_until(taken_after_a_rest, "one is taken")


@pytest.mark.heavy
def test_snapshots_and_their_schedule_outlast_the_server(warm_server):
    server = warm_server().start()
    origin, scheduled = server.create(), server.create()
    mark(origin, "saved")
    snapshot = origin.snapshot("kept")
    described = snapshot.get()
    origin.delete()
    scheduled.act("enable_snapshots", interval="1s", retain=1)

    server.kill()
    server.start()

    assert snapshot.get() == described
    check_mark(server.create(snapshot_id=snapshot.id), "saved")
    earlier = {each["id"] for each in scheduled.snapshots()}
    wait_until(lambda: set(periodic(scheduled)) - earlier, "another is taken")
