"""A sandbox gets the size that it asked for, and a server takes on only what it has room for."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

MAKING_A_SNAPSHOT = "making a snapshot of"


def check_size(sandbox, vcpu, memory_mib, disk_mib):
    """The guest's kernel and filesystem keep a part of each for themselves."""
    script = "nproc; grep MemTotal /proc/meminfo | tr -dc '0-9\n'; df -m --output=size / | tail -1"
    cpus, memory_kib, disk = map(int, sandbox.output(script).split())

    assert cpus == vcpu
    assert 0.9 * memory_mib - 64 < memory_kib / 1024 <= memory_mib
    assert 0.7 * disk_mib < disk <= disk_mib


def test_default_size_needs_no_new_snapshot_and_little_of_the_hosts_disk(server):
    snapshots = server.log.count(MAKING_A_SNAPSHOT)

    sandbox = server.create()

    check_size(sandbox, vcpu=1, memory_mib=512, disk_mib=10240)
    assert server.log.count(MAKING_A_SNAPSHOT) == snapshots
    own = [stat for path in sandbox.folder.rglob("*") if (stat := path.lstat()).st_nlink == 1]
    assert sum(stat.st_blocks * 512 for stat in own) < 64 << 20


@pytest.mark.slow
@pytest.mark.heavy
def test_new_size_gets_one_snapshot_however_many_ask_at_once(server):
    resources = {"vcpu": 2, "memory_mib": 320, "disk_mib": 1024}
    snapshots = server.log.count(MAKING_A_SNAPSHOT)
    bases = set(os.listdir(server.data_dir / "bases"))

    with ThreadPoolExecutor(4) as pool:
        sandboxes = list(pool.map(lambda _: server.create(resources=resources), range(4)))
    sandboxes.append(server.create(resources=resources))

    assert server.log.count(MAKING_A_SNAPSHOT) == snapshots + 1
    assert len(set(os.listdir(server.data_dir / "bases")) - bases) == 1
    sandboxes[0].act("suspend")
    sandboxes[0].act("wake")
    for sandbox in sandboxes:
        assert sandbox.get()["resources"] == resources
        check_size(sandbox, **resources)


@pytest.mark.slow
@pytest.mark.heavy
def test_smallest_memory_works_and_a_full_disk_is_the_guests_own_problem(server):
    sandbox = server.create(resources={"memory_mib": 128, "disk_mib": 32})
    check_size(sandbox, vcpu=1, memory_mib=128, disk_mib=32)

    assert b"No space left" in sandbox.run("head -c 40M /dev/zero >big").stderr

    sandbox.act("suspend")
    sandbox.act("wake")
    assert sandbox.output("rm big; sync; echo ok >small; cat small") == "ok"


@pytest.mark.slow
@pytest.mark.heavy
def test_memory_beyond_4_gib_lasts_through_suspend(server):
    sandbox = server.create(resources={"memory_mib": 4608})
    check_size(sandbox, vcpu=1, memory_mib=4608, disk_mib=10240)
    digest = sandbox.output("head -c 4M /dev/urandom | tee /dev/shm/file | md5sum")

    sandbox.act("suspend")
    sandbox.act("wake")

    assert sandbox.output("md5sum </dev/shm/file") == digest


@pytest.mark.slow
def test_sandbox_limit_is_kept_under_simultaneous_creates(warm_server):
    server = warm_server("--max-sandboxes", "2").start()

    def post(key):
        return server.api.post("/v1/sandboxes", {"template": "seed"}, key=str(key))

    with ThreadPoolExecutor(6) as pool:
        replies = dict(enumerate(pool.map(post, range(6))))

    accepted = [key for key, reply in replies.items() if reply.status == 202]
    refused = [key for key in replies if key not in accepted]
    assert len(accepted) == 2
    for key in refused:
        assert not replies[key].expect_error(429, "quota_exceeded").error["retryable"]
    first = post(accepted[0]).expect(202)

    deletion = server.api.delete(f"/v1/sandboxes/{first['sandbox_id']}").expect(202)
    server.succeed(deletion["operation_id"])
    server.succeed(post(refused[0]).expect(202)["operation_id"])
