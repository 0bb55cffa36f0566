"""A server's warm pools, as its admin API and its data folder show them."""

import json

from harness.waiting import wait_until


def pool(server, memory_mib=512):
    """The listing of the seed's pool of that size; None if there is none."""
    listed = server.api.get("/admin/api/v1/warm-pools").expect(200)["data"]
    return next((each for each in listed if each["memory_mib"] == memory_mib), None)


def records(server):
    """Of the pooled VMs, by folder."""
    paths = (server.data_dir / "pool").glob("*/vm/record.json")
    return {path.parent.parent: json.loads(path.read_text()) for path in paths}


def pids(record):
    return {record[each]["pid"] for each in ("vmm", "keeper", "gateway")} - {0}


def await_ready(server, count=1):
    """Waits until the default pool is at rest with that many VMs, and returns their records."""

    def is_full():
        found = pool(server)
        return found and (found["ready_slots"], found["warming_slots"]) == (count, 0)

    wait_until(is_full, f"{count} VMs are ready")
    return list(records(server).values())


def create_pooled(server, **fields):
    """Creates a sandbox on a server that keeps one VM ready, and checks that it got that VM."""
    (record,) = await_ready(server)
    sandbox = server.create(**fields)
    assert pids(sandbox.record()) == pids(record)
    return sandbox
