"""What a sandbox is using: once, and as a stream."""

from harness.feed import Feed
from harness.waiting import wait_until

MIB = 1 << 20


def stats(sandbox):
    return sandbox.server.api.get(f"{sandbox.path}/stats").expect(200)


def test_stats_follow_what_commands_use(sandbox):
    before = stats(sandbox)
    script = "head -c 32M /dev/zero >/dev/shm/held; sleep infinity & echo holding; wait"

    command = sandbox.spawn(script, until=b"holding")
    during = stats(sandbox)

    assert (before["sandbox_id"], before["cpu_max"]) == (sandbox.id, "100000 100000")
    assert 400 * MIB < before["memory_max"] <= 512 * MIB
    assert before["memory_current"] + 24 * MIB < during["memory_current"] < during["memory_max"]
    assert during["cpu_usage_usec"] > before["cpu_usage_usec"]
    assert before["pids_current"] + 2 == during["pids_current"] < during["pids_max"]
    has_gateway = sandbox.gateway_pid() > 0
    assert (during["net_gateway_reachable"], during["bytes_forwarded"]) == (has_gateway, 0)

    command.kill()
    wait_until(lambda: stats(sandbox)["pids_current"] == before["pids_current"], "both have gone")


def test_metrics_stream_until_the_sandbox_stops_running(api, sandbox):
    feed = Feed(api, f"{sandbox.path}/metrics-stream")
    idle = feed.read()["data"]["pids_current"]

    sandbox.spawn(["sleep", "infinity"])
    wait_until(lambda: feed.read()["data"]["pids_current"] == idle + 1, "the stream shows it")
    sandbox.act("pause")
    feed.finish()

    assert set(feed.types[:-1]) == {"metrics"}
    assert (feed.types[-1], feed.data[-1]["code"]) == ("error", "conflict")
    for route in ("stats", "metrics-stream"):
        reply = api.get(f"{sandbox.path}/{route}")
        reply.expect_error(409, "conflict", reason="sandbox_not_running", state="paused")
