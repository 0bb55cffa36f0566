"""Whatever goes wrong in or around one VM ends that sandbox, with a reason, and no other."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import host
from harness.waiting import scaled, wait_until

MISBEHAVE = (Path(__file__).parent / "guest" / "misbehave.py").read_text()


@pytest.fixture
def neighbour(server):
    """A second sandbox with an open stream. Calling this checks that neither was disturbed."""
    other = server.create()
    command = other.command("until [ -e go ]; do sleep 1; done; echo ok")

    def check():
        other.output(["touch", "go"])
        assert stream.finish().stdout == b"ok\n"
        assert not stream.of_type("error", "resync_required")

    with command.attach() as stream:
        yield check


def check_ended(sandbox, pids, stream, reason, state="failed"):
    sandbox.wait_for_state(state)

    shown = sandbox.get()
    assert shown["failure_reason"] == reason
    assert shown["failure_message"]
    assert shown["failure_code"] == ("runtime_failure" if state == "failed" else None)
    assert stream.finish().types[-2:] == ["error", "closed"]
    wait_until(lambda: not any(map(host.is_alive, pids)), "the VM's processes are gone")


def check_starts_from_its_disk(sandbox):
    sandbox.act("start")
    assert sandbox.output(["cat", "file"]) == "kept"
    assert (sandbox.get()["failure_code"], sandbox.get().get("failure_reason")) == (None, None)


@pytest.mark.parametrize(
    "kind",
    [
        "garbage",
        "oversize",
        "unasked",
        pytest.param("malformed", marks=pytest.mark.heavy),
        pytest.param("impersonation", marks=pytest.mark.heavy),
        pytest.param("padding", marks=pytest.mark.heavy),
    ],
)
def test_misbehaving_agent_fails_its_own_sandbox_and_nothing_else(api, sandbox, neighbour, kind):
    pids = sandbox.pids()
    command = sandbox.command(["python3", "-c", MISBEHAVE, kind], user="root")
    stream = command.attach().read_until(b"armed")

    # The channel may break before the signal is acknowledged.
    api.post(f"{command.path}:signal", {"signal": signal.SIGUSR1})

    check_ended(sandbox, pids, stream, "agent_violation")
    neighbour()
    sandbox.delete()


@pytest.mark.parametrize(
    ("member", "number", "reason"),
    [
        ("vmm", signal.SIGKILL, "vmm_exited"),
        ("keeper", signal.SIGKILL, "keeper_exited"),
        pytest.param("vmm", signal.SIGSTOP, "vmm_hung", marks=pytest.mark.heavy),
        pytest.param("keeper", signal.SIGSTOP, "keeper_hung", marks=pytest.mark.heavy),
    ],
)
def test_lost_vmm_or_keeper_fails_its_sandbox(api, sandbox, neighbour, member, number, reason):
    pids = sandbox.pids()
    sandbox.output("echo kept >file; sync")
    stream = sandbox.command(["sleep", "infinity"]).attach()

    os.kill(sandbox.record()[member]["pid"], number)

    check_ended(sandbox, pids, stream, reason)
    neighbour()
    refusal = api.post(f"{sandbox.path}/commands", {"command": ["true"]})
    refusal.expect_error(409, "conflict", reason="sandbox_not_running", state="failed")
    assert "wake" not in refusal.details
    check_starts_from_its_disk(sandbox)


def await_rest(sandboxes):
    """Until no keeper or gateway has run for longer than the beat of a sandbox that is in use."""
    pids = [pid for each in sandboxes for pid in (each.pids()[1], each.gateway_pid()) if pid]

    def slept():
        before = [host.status(pid)["voluntary_ctxt_switches"] for pid in pids]
        time.sleep(scaled(2.5))
        return before == [host.status(pid)["voluntary_ctxt_switches"] for pid in pids]

    wait_until(slept, "the keepers and gateways are asleep")


def await_failure(sandbox, reason):
    sandbox.wait_for_state("failed")
    assert sandbox.get()["failure_reason"] == reason


@pytest.mark.heavy
def test_at_rest_a_death_is_noticed_at_once_and_a_hang_at_the_next_use(server):
    sandboxes = dead_vmm, dead_keeper, hung_keeper, hung_gateway = [
        server.create() for _ in range(4)
    ]
    gateway = hung_gateway.gateway_pid()
    await_rest(sandboxes)

    os.kill(dead_vmm.pids()[0], signal.SIGKILL)
    os.kill(dead_keeper.pids()[1], signal.SIGKILL)
    os.kill(hung_keeper.pids()[1], signal.SIGSTOP)
    if gateway:
        os.kill(gateway, signal.SIGSTOP)
    await_failure(dead_vmm, "vmm_exited")
    await_failure(dead_keeper, "keeper_exited")

    with ThreadPoolExecutor() as pool:
        pool.submit(server.api.get, f"{hung_keeper.path}/processes")
        hung_gateway.output(["true"])
        await_failure(hung_keeper, "keeper_hung")
    if gateway:
        wait_until(lambda: hung_gateway.gateway_pid() != gateway, "the gateway is replaced")


def test_vmm_lost_during_a_pause_is_noticed(sandbox):
    pids = sandbox.pids()
    stream = sandbox.command(["sleep", "infinity"]).attach()
    sandbox.act("pause")

    os.kill(pids[0], signal.SIGKILL)

    check_ended(sandbox, pids, stream, "vmm_exited")


def press_sysrq(sandbox, key):
    """Returns the stream of the command that does it."""
    script = f"until [ -e /tmp/go ]; do sleep 0.1; done; echo {key} >/proc/sysrq-trigger; sleep 999"
    stream = sandbox.command(script, user="root").attach()

    # The guest may be gone before this one is answered.
    attached = sandbox.command(["touch", "/tmp/go"]).try_attach()
    if hasattr(attached, "close"):
        attached.close()
    return stream


@pytest.mark.heavy
def test_guest_that_powers_off_is_stopped(sandbox):
    pids = sandbox.pids()
    sandbox.output("echo kept >file; sync")

    check_ended(sandbox, pids, press_sysrq(sandbox, "o"), "guest_powered_off", state="stopped")
    check_starts_from_its_disk(sandbox)


@pytest.mark.slow
def test_guest_that_panics_fails_and_can_be_started_from_its_disk(sandbox):
    pids = sandbox.pids()
    sandbox.output("echo kept >file; sync")

    check_ended(sandbox, pids, press_sysrq(sandbox, "c"), "guest_panic")
    check_starts_from_its_disk(sandbox)
