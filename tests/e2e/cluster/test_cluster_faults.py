"""One cluster under load, and one fault after another.

After each, the load has gone on, all that was acknowledged has ended, and nothing has run twice.
"""

import time
from datetime import datetime

import pytest

from harness import host
from harness.marks import check_mark, mark
from harness.waiting import wait_until
from load import Load
from members import LEASE

pytestmark = pytest.mark.slow

# How long after its lease a VM may still be heard. It is given up no sooner than a lease later.
PAUSE_PATIENCE = 2.5


@pytest.fixture(scope="module")
def _resident(_cluster):
    sandbox = _cluster.create_watched(_cluster.workers[0])
    mark(sandbox, "first")
    return sandbox


@pytest.fixture(scope="module")
def _load(_cluster, _resident):
    load = Load(_cluster)
    yield load
    load.finish()


@pytest.fixture(autouse=True)
def load(cluster, _load):
    yield _load
    cluster.start()
    _load.check()


@pytest.fixture
def resident(cluster, _resident):
    """A running sandbox with a beacon, which lives through all the faults."""
    _resident.wait_for_state("running")
    return _resident


def seconds_of(timestamp):
    return datetime.fromisoformat(timestamp).timestamp()


def let_pass(moment):
    """For a fault whose length is what matters."""
    wait_until(lambda: time.time() > moment, "the fault has lasted long enough")


def generations(cluster):
    return [worker.get()["generation"] for worker in cluster.workers]


def check_fenced(cluster, sandbox, worker, since):
    """Its VM there stopped with the lease that was last renewed before `since`."""
    assert cluster.observer.reports(sandbox, since + LEASE + PAUSE_PATIENCE, worker) == []


def await_right_clock(cluster, sandbox):
    """A guest that was only resumed would be behind by the time that it stood still."""

    def is_right():
        report = cluster.observer.await_report(sandbox)
        return abs(report.guest_clock + 0.5 - report.at) < 2

    wait_until(is_right, "the guest's clock is right", 10)


def test_a_killed_replica_loses_nothing_that_it_acknowledged(cluster, resident, load):
    doomed, other = cluster.replicas
    command = resident.command("echo before; until [ -e go ]; do sleep 0.2; done; echo after")
    with command.attach(via=doomed.data_plane) as first:
        first.read_until(b"before\n")
        request = (f"{resident.path}/snapshots", {"label": "promised"})
        accepted = doomed.api.post(*request, key="once").expect(202)
        doomed.kill()

    assert other.api.post(*request, key="once").expect(202) == accepted
    other.succeed(accepted["operation_id"])
    assert [each["label"] for each in resident.snapshots()] == ["promised"]

    resident.output("touch go")
    rest = command.attach(first.last_id, via=other.data_plane).finish()
    assert (rest.stdout, rest.outcome) == (b"after\n", ("exited", 0))
    load.check()


def test_a_worker_that_restarts_at_once_adopts_its_vms(cluster, resident):
    worker = cluster.worker_of(resident)
    before = resident.get()
    mark(resident, "adopted")
    pids = worker.pids_of(resident)

    worker.kill()
    worker.start()
    check_mark(resident, "adopted")
    assert worker.pids_of(resident) == pids
    assert resident.get()["recovery"] == before["recovery"]
    cluster.observer.await_report(resident, worker)


def test_a_killed_workers_sandboxes_come_back_elsewhere_or_fail(cluster, resident):
    worker = cluster.worker_of(resident)
    unsaved = cluster.create_watched(worker)
    mark(unsaved, "unsaved")
    mark(resident, "saved")
    began = time.time()
    resident.snapshot()
    ended = time.time()
    mark(resident, "later")
    vmms = [worker.pids_of(each)[0] for each in (resident, unsaved)]

    worker.kill()
    killed_at = time.time()
    cluster.observer.await_report(resident, cluster.other_than(worker))
    assert worker.get()["state"] == "lost"
    assert all(map(host.is_alive, vmms)), "only the lease can have stopped them"
    check_fenced(cluster, resident, worker, killed_at)
    check_fenced(cluster, unsaved, worker, killed_at)

    resident.wait_for_state("running")
    check_mark(resident, "saved")
    recovery = resident.get()["recovery"]
    assert began - 1 <= seconds_of(recovery["snapshot_taken_at"]) <= ended
    assert seconds_of(recovery["at"]) > killed_at + LEASE
    assert (unsaved.state, unsaved.get()["failure_reason"]) == ("failed", "node_lost")
    cluster.fail(unsaved.begin("start"), "failed_precondition", "node_lost")

    worker.start()
    assert not any(map(host.is_alive, vmms))
    assert not worker.has(resident)
    unsaved.act("start")
    assert unsaved.output("cat mark") == "unsaved"
    unsaved.delete()
    check_fenced(cluster, resident, worker, killed_at)
    check_fenced(cluster, unsaved, worker, killed_at)


def test_a_worker_that_is_cut_off_briefly_pauses_its_vms_and_resumes_them(cluster, resident):
    # On a busy machine the renewal after the healing may come too late, which is another test.
    for _ in range(3):
        worker = cluster.worker_of(resident)
        generation = worker.get()["generation"]
        mark(resident, "healed")

        worker.machine.cut_off()
        cut_at = time.time()
        try:
            let_pass(cut_at + LEASE)
            cluster.observer.await_silence(resident)
        finally:
            worker.machine.heal()
        cluster.observer.await_report(resident)
        worker.wait_for(state="ready")
        if worker.get()["generation"] == generation:
            break
        resident.wait_for_state("running")
    else:
        pytest.fail("each time, the worker was given up")

    check_mark(resident, "healed")
    assert cluster.worker_of(resident) is worker


def test_a_worker_that_is_cut_off_for_long_ends_its_vms_when_it_is_back(cluster, resident):
    worker = cluster.worker_of(resident)
    mark(resident, "suspended")
    resident.act("suspend")
    resident.act("wake")
    mark(resident, "later")
    vmm, _ = worker.pids_of(resident)

    worker.machine.cut_off()
    cut_at = time.time()
    try:
        cluster.observer.await_report(resident, cluster.other_than(worker))
        assert host.is_alive(vmm)
    finally:
        worker.machine.heal()

    worker.wait_for(state="ready")
    assert not host.is_alive(vmm)
    assert not worker.has(resident)
    check_fenced(cluster, resident, worker, cut_at)
    check_mark(resident, "suspended")
    assert seconds_of(resident.get()["recovery"]["at"]) > cut_at


def test_an_outage_of_postgresql_pauses_vms_and_costs_no_node(cluster, resident):
    worker = cluster.worker_of(resident)
    before = generations(cluster), resident.get()["recovery"]
    mark(resident, "outage")

    cluster.postgres.stop(crash=True)
    stopped_at = time.time()
    try:
        for replica in cluster.replicas:
            refusal = replica.api.post(f"{resident.path}:pause")
            assert (refusal.status, refusal.error["retryable"]) == (503, True), refusal
        let_pass(stopped_at + 2 * LEASE + 1)
        check_fenced(cluster, resident, worker, stopped_at)
    finally:
        cluster.postgres.start()

    await_right_clock(cluster, resident)
    check_mark(resident, "outage")
    assert (generations(cluster), resident.get()["recovery"]) == before


@pytest.mark.parametrize(("fault", "repair"), [("stop", "start"), ("freeze", "thaw")])
def test_a_suspend_waits_for_s3_and_running_sandboxes_do_not(cluster, resident, fault, repair):
    worker = cluster.worker_of(resident)
    before = generations(cluster)
    sandbox = cluster.create()
    mark(sandbox, fault)

    getattr(cluster.s3, fault)()
    try:
        suspend = sandbox.begin("suspend")
        mark(resident, fault)
        check_mark(resident, fault)
        waited = cluster.api.get(f"/v1/operations/{suspend}", headers={"Prefer": "wait=4"})
        assert waited.expect(200)["state"] in ("queued", "running")
        cluster.observer.await_report(resident, worker)
    finally:
        getattr(cluster.s3, repair)()

    cluster.succeed(suspend)
    first = cluster.worker_of(sandbox)
    first.order("cordon")
    sandbox.act("wake")
    first.order("uncordon")
    assert cluster.other_than(first).has(sandbox)
    check_mark(sandbox, fault)
    sandbox.delete()
    assert generations(cluster) == before


def test_a_drain_moves_a_sandbox_with_its_processes_and_their_output(cluster, resident):
    worker = cluster.worker_of(resident)
    recovery = resident.get()["recovery"]
    mark(resident, "drained")
    command = resident.command("echo before; until [ -e moved ]; do sleep 0.2; done; echo after")
    first = command.attach().read_until(b"before\n")

    worker.order("drain", mode="forced")
    first.finish()
    worker.wait_for(drain_phase="drained", sandbox_count=0)
    assert worker.folders() == []
    cluster.observer.await_report(resident, cluster.other_than(worker))
    worker.order("undrain")

    resident.output("touch moved")
    rest = command.attach(first.last_id).finish()
    assert (rest.stdout, rest.outcome) == (b"after\n", ("exited", 0))
    check_mark(resident, "drained")
    assert resident.get()["recovery"] == recovery


@pytest.mark.heavy
def test_sigterm_drains_a_worker_that_was_told_to(cluster, resident):
    staying, leaving = cluster.workers
    sandbox = resident if leaving.has(resident) else cluster.create_watched(leaving)
    mark(sandbox, "stopping")

    leaving.stop()
    assert not leaving.has(sandbox)
    cluster.observer.await_report(sandbox, staying)
    check_mark(sandbox, "stopping")
    if sandbox is not resident:
        sandbox.delete()

    leaving.start().wait_for(state="ready", scheduling_status="schedulable")


def test_no_retry_has_made_a_second_sandbox(cluster, resident, load):
    load.finish()
    assert load.lives > 1
    assert cluster.sandbox_ids() == [resident.id]
    assert [each.name for worker in cluster.workers for each in worker.folders()] == [resident.id]
