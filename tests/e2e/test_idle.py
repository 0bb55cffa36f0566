"""Idle policy: what happens to a sandbox that nobody uses, and what wakes it.

Times are compared on the server's own records, so a slow host makes these longer and not wrong.
"""

import time
from datetime import datetime

import pytest

from harness.feed import Feed, all_events
from harness.idle import ACCESS, COMMAND, GUEST, let_days_pass, policy, set_policy
from harness.waiting import scaled, wait_until

HOUR = 3600


def seconds(timestamp):
    return datetime.fromisoformat(timestamp).timestamp()


def expiry(sandbox):
    return seconds(sandbox.get()["expires_at"])


def completed(sandbox, cause):
    """The verbs of the operations that had this cause and succeeded, oldest first."""
    changes = (each["event"] for each in all_events(sandbox))
    done = (each for each in changes if (each["cause"], each["state"]) == (cause, "succeeded"))
    return [each["kind"].removesuffix("_sandbox") for each in done]


def set_timeout(sandbox, timeout, **options):
    return sandbox.server.api.post(f"{sandbox.path}:set_timeout", {"timeout": timeout}, **options)


def start_gated(sandbox):
    """A command that uses no CPU until a line is written to `gate`."""
    return sandbox.spawn("mkfifo gate; echo first; read line <gate; echo second", until=b"first")


def list_processes(sandbox):
    return sandbox.server.api.get(f"{sandbox.path}/processes")


def test_by_default_it_is_to_be_suspended_after_six_hours_and_does_not_wake(api, sandbox):
    shown = sandbox.get()

    assert (shown["idle_timeout"], shown["idle_action"]) == ("21600s", "suspend")
    assert shown["auto_lifecycle"] == policy((ACCESS, "21600s", "suspend"))
    assert seconds(shown["created_at"]) <= expiry(sandbox) - 6 * HOUR <= time.time()

    sandbox.act("suspend")
    assert sandbox.get()["expires_at"] is None
    reply = api.post(f"{sandbox.path}/commands", {"command": ["true"]})
    reply.expect_error(409, "conflict", reason="sandbox_not_running")


@pytest.mark.slow
def test_each_action_is_taken_when_its_time_has_come(server):
    outcomes = {"pause": "paused", "suspend": "suspended", "stop": "stopped", "none": "running"}
    made = {do: server.create(auto_lifecycle=policy((ACCESS, "1s", do))) for do in outcomes}
    doomed = server.create(idle_timeout="2s", idle_action="delete")

    events = Feed(server.api, f"{doomed.path}/lifecycle-events").finish().data

    created, asked = events[0], events[-3]
    assert (asked["event"]["kind"], asked["event"]["cause"]) == ("delete_sandbox", "idle")
    assert seconds(asked["created_at"]) >= seconds(created["created_at"]) + 2
    server.api.get(doomed.path).expect_error(404, "not_found")
    assert not doomed.folder.exists()
    for action, state in outcomes.items():
        made[action].wait_for_state(state)
        assert completed(made[action], "idle") == ([] if action == "none" else [action])


@pytest.mark.heavy
def test_later_stages_take_a_sandbox_further_and_its_disk_survives(sandbox):
    sandbox.output("echo kept >file")
    stages = {"pause": "paused", "suspend": "suspended", "stop": "stopped"}

    # Each stage is brought forward in turn: a late server would skip to the strongest that is due.
    for count, state in enumerate(stages.values(), 1):
        times = [index + 1 if index < count else HOUR + index for index in range(len(stages))]
        timed = [(ACCESS, f"{at}s", action) for at, action in zip(times, stages, strict=True)]
        set_policy(sandbox, policy(*timed))
        sandbox.wait_for_state(state)
        assert (sandbox.get()["expires_at"] is None) == (state == "stopped")

    assert completed(sandbox, "idle") == list(stages)
    set_policy(sandbox, {})
    sandbox.act("start")
    assert sandbox.output(["cat", "file"]) == "kept"


def test_each_clock_is_reset_by_its_own_kind_of_use(server):
    def look(sandbox):
        for route in ("", "/stats", "/lifecycle-events", "/snapshots"):
            server.api.get(sandbox.path + route).expect(200)

    for clock, reset_by_access in ((ACCESS, True), (COMMAND, False)):
        sandbox = server.create(auto_lifecycle=policy((clock, "1h", "pause")))
        first = expiry(sandbox)

        look(sandbox)
        assert expiry(sandbox) == first
        list_processes(sandbox).expect(200)
        second = expiry(sandbox)
        assert (second > first) == reset_by_access
        sandbox.output(["true"])
        assert expiry(sandbox) > second


def test_only_the_requests_that_the_policy_names_wake_it(api, sandbox):
    set_policy(sandbox, policy(wake=["command"]))
    sandbox.act("suspend")
    list_processes(sandbox).expect_error(409, "conflict", state="suspended")
    assert sandbox.output("echo awake") == "awake"

    set_policy(sandbox, policy(wake=["access"]))
    sandbox.act("pause")
    api.get(f"{sandbox.path}/stats").expect_error(409, "conflict", state="paused")
    assert sandbox.state == "paused"
    list_processes(sandbox).expect(200)
    assert completed(sandbox, "use") == ["wake", "wake"]

    sandbox.act("kill")
    list_processes(sandbox).expect_error(409, "conflict", state="stopped")


@pytest.mark.heavy
def test_busy_guest_is_not_idle_until_its_extension_runs_out(server):
    busy, quiet = server.create(), server.create()
    busy.spawn("echo busy; while :; do :; done", until=b"busy")
    quiet.spawn(["sleep", "infinity"])
    stage = (GUEST, f"{scaled(2):.0f}s", "pause")

    set_policy(busy, policy(stage))
    set_policy(quiet, policy((GUEST, f"{scaled(4):.0f}s", "pause")))
    quiet.wait_for_state("paused")
    assert busy.state == "running"

    set_policy(busy, policy(stage, extension="1s"))
    busy.wait_for_state("paused")


def test_timeout_can_be_set_without_waking(server):
    sandbox = server.create(idle_timeout="1h")
    sandbox.act("pause")

    asked = time.time()
    first = set_timeout(sandbox, "1.5d", key="once").expect(200)

    assert (first["sandbox_id"], first["idle_timeout"]) == (sandbox.id, "129600s")
    assert asked - 0.01 <= seconds(first["expires_at"]) - 36 * HOUR <= time.time()
    assert (sandbox.state, sandbox.get()["expires_at"]) == ("paused", first["expires_at"])

    set_timeout(sandbox, "1s").expect(200)
    set_timeout(sandbox, "1.5d", key="once").expect(200)
    sandbox.wait_for_state("suspended")

    for other in ({}, policy((COMMAND, "1h", "pause"))):
        set_policy(sandbox, other)
        set_timeout(sandbox, "1h").expect_error(412, "failed_precondition")


@pytest.mark.slow
def test_deadlines_survive_a_restart_and_pass_while_the_server_is_down(fresh_server):
    server = fresh_server
    late, soon = server.create(idle_timeout="1h"), server.create(idle_timeout="1h")
    late.output(["true"])
    late_expiry = expiry(late)
    due = seconds(set_timeout(soon, "2s").expect(200)["expires_at"])

    server.kill()
    wait_until(lambda: time.time() > due, "the deadline has passed")
    server.start()

    soon.wait_for_state("suspended")
    assert (late.state, expiry(late)) == ("running", late_expiry)


@pytest.mark.slow
def test_quiet_command_with_a_reader_is_not_idle(server):
    sandbox = server.create(idle_timeout="1h")
    stream = start_gated(sandbox).attach()

    set_timeout(sandbox, "1s").expect(200)
    witness = server.create(auto_lifecycle=policy((ACCESS, "3s", "pause")))
    witness.wait_for_state("paused")

    assert completed(sandbox, "idle") == []
    sandbox.output("echo >gate")
    assert (stream.finish().stdout, stream.outcome) == (b"first\nsecond\n", ("exited", 0))
    sandbox.wait_for_state("suspended")


@pytest.mark.heavy
def test_reader_that_a_restart_cut_off_has_the_whole_timeout_to_return(fresh_server):
    server = fresh_server
    read, unread = (server.create(idle_timeout="1h") for _ in range(2))
    unread.output(["true"])
    command = start_gated(read)
    stream = command.attach().read_until(b"first\n")

    server.kill()
    stream.close()
    let_days_pass(server)
    restarted = time.time()
    server.start()

    unread.wait_for_state("suspended")
    assert read.state == "running" and expiry(read) >= restarted + HOUR
    resumed = read.rejoin(command.id).attach(stream.last_id)
    read.output("echo >gate")
    assert (resumed.finish().stdout, resumed.outcome) == (b"second\n", ("exited", 0))


@pytest.mark.slow
def test_command_without_a_reader_is_suspended_and_carries_on_when_it_gets_one(server):
    sandbox = server.create(idle_timeout="1h")
    command = start_gated(sandbox)
    set_timeout(sandbox, "1s").expect(200)
    sandbox.wait_for_state("suspended")

    stream = command.attach().read_until(b"first\n")
    sandbox.output("echo >gate")

    assert (stream.finish().stdout, stream.outcome) == (b"first\nsecond\n", ("exited", 0))


@pytest.mark.slow
@pytest.mark.heavy
def test_last_moment_writes_survive_each_timeout_and_waking_keeps_the_policy(server):
    sandbox = server.create(idle_timeout="2s")

    for turn in range(3):
        sandbox.output(f"echo {turn} >>early")
        due = sandbox.get()["expires_at"]
        time.sleep(max(0, seconds(due) - time.time() - 0.1) if due else 0)
        sandbox.output(f"echo {turn} >>late")
        sandbox.wait_for_state("suspended")

    assert sandbox.output("cat early late").split() == ["0", "1", "2"] * 2
    assert set(completed(sandbox, "idle")) == {"suspend"}
    assert (sandbox.get()["idle_timeout"], sandbox.get()["idle_action"]) == ("2s", "suspend")
