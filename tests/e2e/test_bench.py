"""`berth bench`: what it reports and what it leaves, but never how fast anything is."""

import json
import signal

import pytest

from harness.program import finish
from harness.waiting import wait_until


@pytest.fixture
def bench(launch, server):
    return lambda *words: launch("bench", *words, env=server.client_environment())


@pytest.mark.heavy
def test_every_part_is_measured_and_nothing_is_left(bench, server):
    result = finish(bench("--json", "-n", "1", "--burst", "2", "--transfers", "1", "--size", "2"))

    assert (result.returncode, result.stderr) == (0, "")
    report = json.loads(result.stdout)
    assert report["runtime"] in ("qemu", "firecracker")
    assert report["accelerator"] in ("kvm", "emulated")
    assert len(report["results"]) == 16
    for row in report["results"]:
        samples = 2 if row["name"].startswith("burst") else 1
        assert (row["samples"], row["failures"], row["p99"]) == (samples, 0, None), row
        assert 0 < row["min"] <= row["max"]
    assert not server.sandbox_ids()


def test_failures_are_counted_and_fail_the_benchmark(launch, warm_server):
    server = warm_server("--max-sandboxes", "1").start()

    result = finish(launch("bench", "burst", "--burst", "3", env=server.client_environment()))

    assert result.returncode == 1
    assert "burst_create: 2 failed" in result.stderr
    rows = [line.split() for line in result.stdout.decode().splitlines()]
    (row,) = [row for row in rows if row[:1] == ["burst_create"]]
    assert row[1:] == ["ms", "1", "2", row[4], "-", "-", "-", row[4]]
    assert not server.sandbox_ids()


def test_its_sandboxes_have_a_lifetime_and_go_at_ctrl_c(bench, server):
    process = bench("fork", "--count", "100000")

    def two_exist():
        listed = server.api.get("/v1/sandboxes").expect(200)["data"]
        return len(listed) == 2 and listed

    listed = wait_until(two_exist, "there is a child")
    process.send_signal(signal.SIGINT)

    assert {(each["idle_timeout"], each["idle_action"]) for each in listed} == {("900s", "delete")}
    result = finish(process)
    assert (result.returncode, result.stdout, result.stderr) == (-signal.SIGINT, b"", "")
    assert not server.sandbox_ids()
