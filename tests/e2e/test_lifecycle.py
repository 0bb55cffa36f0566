"""The state machine, and what a sandbox keeps as it goes through it."""

import itertools
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from harness import host
from harness.files import Files
from harness.sandbox import Command
from harness.stream import Stream

CYCLES = int(os.environ.get("BERTH_WAKE_CYCLES") or 10)

REACHED_BY = {"running": "wake", "paused": "pause", "suspended": "suspend", "stopped": "kill"}

# Holds random memory, and at each SIGUSR1 prints its digest, changes a part and prints it again.
MEMORY_HOLDER = """
import os, signal, zlib
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
memory = bytearray(os.urandom(8 << 20))
for turn in range(8):
    memory[turn << 20 : (turn + 1) << 20] = os.urandom(1 << 20)
    print(f"before {zlib.crc32(memory)} turn {turn}.", flush=True)
    signal.sigwait([signal.SIGUSR1])
    print(f"after {zlib.crc32(memory)}", flush=True)
"""


def already_completed(operation):
    return (operation["result"]["controller_response"] or {}).get("already_completed", False)


def test_actions_lead_through_the_state_machine(sandbox):
    for action, state in (
        ("pause", "paused"),
        ("resume", "running"),
        ("pause", "paused"),
        ("wake", "running"),
        ("suspend", "suspended"),
        ("restore", "running"),
        ("pause", "paused"),
        ("suspend", "suspended"),
        ("wake", "running"),
    ):
        operation = sandbox.act(action)

        assert operation["kind"] == f"{action}_sandbox"
        assert (operation["result"]["action"], operation["result"]["state"]) == (action, state)
        assert not already_completed(operation)
        assert sandbox.state == state
        assert state != "running" or sandbox.output("echo ok") == "ok"


@pytest.mark.parametrize(
    ("state", "actions"),
    [
        ("running", ["wake", "resume", "restore", "start"]),
        ("paused", ["pause"]),
        ("suspended", ["suspend"]),
        ("stopped", ["stop", "kill"]),
    ],
)
def test_action_whose_target_holds_is_already_completed(sandbox, state, actions):
    sandbox.act(REACHED_BY[state])

    for action in actions:
        assert already_completed(sandbox.act(action))
        assert sandbox.state == state


@pytest.mark.parametrize(
    ("state", "actions"),
    [
        ("paused", ["restore", "stop", "start"]),
        ("suspended", ["pause", "resume", "stop", "kill", "start"]),
        ("stopped", ["pause", "suspend", "wake"]),
    ],
)
def test_action_in_the_wrong_state_is_accepted_and_then_fails(server, sandbox, state, actions):
    sandbox.act(REACHED_BY[state])

    for action in actions:
        operation = server.outcome(sandbox.begin(action))

        assert (operation["state"], operation["terminal_error_code"]) == ("failed", "conflict")
        assert action != "pause" or operation["terminal_error"]["reason"] == "sandbox_not_running"
        assert sandbox.state == state


@pytest.mark.parametrize(
    ("state", "remedy"), [("paused", "wake"), ("suspended", "wake"), ("stopped", "start")]
)
def test_sandbox_that_is_not_running_refuses_commands_and_says_how_to_wake_it(
    api, sandbox, state, remedy
):
    pending = sandbox.command(["true"])
    sandbox.act(REACHED_BY[state])

    details = {"state": state, "wake": f"POST {sandbox.path}:{remedy}"}
    for reply in (
        api.post(f"{sandbox.path}/commands", {"command": ["true"]}),
        api.get(f"{sandbox.path}/processes"),
    ):
        reply.expect_error(409, "conflict", reason="sandbox_not_running", **details)
    assert not pending.try_attach().expect_error(409, "conflict").error["retryable"]


def test_operations_run_one_at_a_time_in_request_order(server):
    sandbox, created = server.begin_create()
    actions = ["pause", "suspend", "wake", "pause", "wake", "suspend"]
    begun = [created, *map(sandbox.begin, actions)]

    operations = [server.succeed(each) for each in begun]

    for earlier, later in itertools.pairwise(operations):
        ended = datetime.fromisoformat(earlier["completed_at"])
        assert ended <= datetime.fromisoformat(later["started_at"])
        assert not already_completed(later)
    assert sandbox.state == "suspended"


@pytest.mark.parametrize("state", REACHED_BY)
def test_sandbox_can_be_deleted_in_any_state(sandbox, state):
    pids = sandbox.pids()
    sandbox.act(REACHED_BY[state])

    sandbox.delete()

    assert not any(map(host.is_alive, pids))
    assert not sandbox.folder.exists()


def test_pause_keeps_the_vm_and_suspend_releases_it(sandbox):
    pids = sandbox.pids()

    sandbox.act("pause")
    assert all(map(host.is_alive, pids))
    sandbox.act("suspend")
    assert not any(map(host.is_alive, pids))


@pytest.mark.parametrize("action", ["pause", "suspend"])
def test_processes_memory_and_files_last_through_several_generations(sandbox, action):
    holder = sandbox.command(["python3", "-c", MEMORY_HOLDER])
    stream = holder.attach().read_until(b"turn 0.")
    process = holder.get()

    for generation in (1, 2, 3):
        sandbox.output(f"echo {generation} | tee -a ~/file >>/dev/shm/file")
        sandbox.act(action)
        sandbox.act("wake")
        holder.signal(10)
        stream.read_until(b"turn %d." % generation)

    assert holder.get() == process
    holder.kill()
    digests = [line.split()[1] for line in stream.finish().stdout.splitlines()]
    assert digests[0:6:2] == digests[1:6:2]
    assert not stream.of_type("resync_required", "error")
    sandbox.output("sync; echo 3 >/proc/sys/vm/drop_caches", user="root")
    assert sandbox.output("cat ~/file /dev/shm/file").split() == ["1", "2", "3"] * 2


def test_paused_sandbox_does_no_work(sandbox):
    loop = "while :; do date +%s.%N; sleep 0.1; done"
    with sandbox.command(loop).attach() as stream:
        stream.read_until(b"\n")
        sandbox.act("pause")
        paused = time.time()
        time.sleep(3)
        woken = time.time()
        sandbox.act("wake")

        def ticks():
            return [float(line) for line in stream.stdout.split()]

        while ticks()[-1] < woken:
            assert stream.read()

    assert not [tick for tick in ticks() if paused + 1 < tick < woken - 1]


@pytest.mark.parametrize("action", ["pause", "suspend"])
@pytest.mark.heavy
def test_busy_stream_loses_nothing_across_wakes(sandbox, action):
    count = "i=0; until [ -e stop ]; do seq $((i + 1)) $((i += 500)); done; echo $i >&2"
    stream = sandbox.command(["bash", "-c", count]).attach().read_until(b"\n")

    def interrupt():
        for _ in range(4):
            sandbox.act(action)
            sandbox.act("wake")
            sandbox.output(["true"])
        sandbox.output(["touch", "stop"])

    with ThreadPoolExecutor(1) as pool:
        interruptions = pool.submit(interrupt)
        while not interruptions.done() and stream.read():
            pass
        interruptions.result()
    stream.finish()

    assert stream.stdout.split() == [b"%d" % (i + 1) for i in range(int(stream.stderr))]
    assert not stream.exit["output_truncated"]


@pytest.mark.timeout(300 + 5 * CYCLES)
@pytest.mark.heavy
def test_first_command_after_every_wake_works_while_others_keep_the_channel_busy(server, sandbox):
    done = threading.Event()

    def chatter():
        """A command may be turned away while the sandbox rests, but is never left hanging."""
        answered = 0
        while not done.is_set():
            word = f"{answered}-" + "x" * 4000
            reply = server.api.post(f"{sandbox.path}/commands", {"command": ["echo", word]})
            if reply.status == 201:
                reply = Command(sandbox, reply.json).try_attach()
            if isinstance(reply, Stream):
                assert reply.finish().stdout == f"{word}\n".encode()
                answered += 1
            else:
                reply.expect_error(409, "conflict")
                done.wait(0.05)
        return answered

    with ThreadPoolExecutor(1) as pool, Files(sandbox).busy_uploading():
        chatting = pool.submit(chatter)
        try:
            for cycle in range(CYCLES):
                sandbox.act("suspend" if cycle % 5 == 4 else "pause")
                sandbox.act("wake")
                assert sandbox.output(["echo", "ok"]) == "ok"
        finally:
            done.set()
        assert chatting.result() > 0


@pytest.mark.slow
def test_stop_and_start_keep_the_disk_but_not_the_processes(server):
    sandbox = server.create(env={"KEPT": "yes"})
    identity = "hostname; cat /etc/machine-id; echo $KEPT"
    before = sandbox.output(identity)
    sandbox.output("echo unsynced >~/file; touch /dev/shm/file")
    sandbox.spawn(["sleep", "infinity"])

    sandbox.act("stop")
    sandbox.act("start")

    assert sandbox.output("cat ~/file; ls /dev/shm") == "unsynced"
    assert sandbox.output(identity) == before
    assert sandbox.running_ids() == []

    sandbox.spawn("echo up; sleep infinity", until=b"up")
    sandbox.act("suspend")
    sandbox.act("wake")
    assert len(sandbox.running_ids()) == 1
