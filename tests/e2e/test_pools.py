"""VMs that are made before they are asked for. The shared server keeps one ready."""

import os
import signal
import time
from pathlib import Path

import pytest

from harness import host
from harness.ballast import ballast
from harness.leftovers import check_none
from harness.marks import check_mark, mark
from harness.pools import await_ready, create_pooled, pids, pool, records
from harness.waiting import wait_until

IDENTITY = "hostname; cat /etc/hostname /etc/machine-id; od -An -N16 -tx8 /dev/urandom | tr -d ' '"


def are_gone(record):
    return not any(map(host.is_alive, pids(record)))


def test_claim_applies_identity_time_randomness_and_environment(server):
    await_ready(server)
    time.sleep(2)
    before = time.time()
    first = create_pooled(server, env={"OWNER": "first"})
    clock = float(first.output(["date", "+%s.%N"]))
    assert before - 0.5 <= clock <= time.time() + 0.5
    second = create_pooled(server)

    seen = [each.output(f"{IDENTITY}; echo ${{OWNER-nobody}}").split() for each in (first, second)]

    for sandbox, (hostname, in_file, machine_id, _, _) in zip((first, second), seen, strict=True):
        assert hostname == in_file == sandbox.id.replace("_", "-")
        assert machine_id == sandbox.id.split("_")[1].replace("-", "")
    assert seen[0][3] != seen[1][3]
    assert [each[4] for each in seen] == ["first", "nobody"]
    assert first.running_ids() == []


def test_vm_is_never_used_twice(server):
    used = create_pooled(server)
    record = used.record()
    used.output("touch mark /dev/shm/mark")
    used.delete()
    check_none(lambda: not are_gone(record), "the used VM has ended")

    create_pooled(server).output("test ! -e mark -a ! -e /dev/shm/mark")


@pytest.mark.parametrize("process", ["vmm", "keeper"])
def test_create_that_finds_a_dead_vm_gets_a_new_one(server, process):
    (record,) = await_ready(server)
    os.kill(record[process]["pid"], signal.SIGKILL)
    wait_until(lambda: not host.is_alive(record[process]["pid"]), "it has died")

    sandbox = server.create()

    assert sandbox.output("echo ok") == "ok"
    assert not pids(sandbox.record()) & pids(record)
    check_none(lambda: not are_gone(record), "the rest of the dead VM has ended")


def test_vm_is_made_at_low_priority_and_handed_over_at_the_usual_one(server):
    (record,) = await_ready(server)
    switches = [Path(each, "cpu.idle") for each in record["cgroups"]]
    switch = next(filter(Path.exists, switches), None) or pytest.skip("needs cgroups' cpu.idle")
    assert switch.read_text() == "0\n"

    def catch_one_warming():
        """Stopping the server, whenever that is, keeps what it has done so far in view."""
        os.kill(server.pid, signal.SIGSTOP)
        try:
            groups = [path for each in records(server) for path in each["cgroups"]]
            found = [Path(each, switch.name) for each in groups]
            return any(each.exists() and each.read_text() == "1\n" for each in found)
        finally:
            os.kill(server.pid, signal.SIGCONT)

    def use_one_and_look():
        if pool(server)["ready_slots"]:
            server.create().delete()
        return catch_one_warming()

    wait_until(use_one_and_look, "a VM is seen warming in the background")


def test_kernel_would_end_a_pooled_vm_before_a_sandbox(server):
    def rank(record):
        return int(Path(f"/proc/{record['vmm']['pid']}/oom_score_adj").read_text())

    assert rank(create_pooled(server).record()) < rank(*await_ready(server))


@pytest.mark.heavy
def test_pools_follow_demand_and_none_of_their_vms_outlives_a_server(warm_server):
    server = warm_server("--warm-pool-max", "3").start()
    await_ready(server)

    for _, operation_id in [server.begin_create() for _ in range(5)]:
        server.succeed(operation_id)
    crashed = await_ready(server, 3)
    assert pool(server)["hits"] + pool(server)["misses"] == 5
    claimed = server.create()
    mark(claimed, "kept")

    server.kill()
    server.start()
    assert [pids(each) for each in crashed if not are_gone(each)] == [pids(claimed.record())]
    check_mark(claimed, "kept")

    (stopped,) = await_ready(server)
    server.stop()
    assert are_gone(stopped)
    assert os.listdir(server.data_dir / "pool") == []


@pytest.mark.heavy
def test_pooled_vms_give_way_before_a_sandbox_suffers(warm_server):
    server = warm_server("--warm-pool-max", "1", "--memory-limit", "400").start()
    sandbox = create_pooled(server)
    (record,) = await_ready(server)

    with ballast(sandbox, until_mib=350):
        check_none(lambda: not are_gone(record), "the pooled VM has ended")
        assert "memory" in wait_until(lambda: pool(server)["obstacle"], "the pool says why")
    assert sandbox.state == "running"
