"""A server's warm pools, as its admin API and its data folder show them."""

import contextlib
import json

from harness.waiting import wait_until

DEFAULT_SIZE = {"vcpu": 1, "memory_mib": 512, "disk_mib": 10240}


def pool(server):
    """The listing of the seed's pool of the default size; None if there is none."""
    listed = server.api.get("/admin/api/v1/warm-pools?limit=100").expect(200)["data"]
    wanted = {"template_name": "seed", **DEFAULT_SIZE}
    return next((each for each in listed if wanted.items() <= each.items()), None)


def records(server):
    """Of that pool's VMs. Those of other pools may come and go meanwhile."""
    found = []
    for folder in (server.data_dir / "pool").iterdir():
        with contextlib.suppress(FileNotFoundError, json.JSONDecodeError):
            machine = json.loads((folder / "machine.json").read_text())
            if DEFAULT_SIZE.items() <= machine.items() and not machine.get("manifest"):
                found.append(json.loads((folder / "vm" / "record.json").read_text()))
    return found


def pids(record):
    return {record[each]["pid"] for each in ("vmm", "keeper", "gateway")} - {0}


def await_ready(server, count=1):
    """Waits until the default pool is at rest with that many VMs, and returns their records."""

    def is_full():
        found = pool(server)
        return found and (found["ready_slots"], found["warming_slots"]) == (count, 0)

    wait_until(is_full, f"{count} VMs are ready")
    return records(server)


def create_pooled(server, **fields):
    """Creates a sandbox on a server that keeps one VM ready, and checks that it got that VM."""
    (record,) = await_ready(server)
    sandbox = server.create(**fields)
    assert pids(sandbox.record()) == pids(record)
    return sandbox
