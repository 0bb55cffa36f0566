"""Choosing a runtime, and what every runtime must do alike."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import host
from harness.sandbox import Command
from harness.stream import Stream

COUNTER = "i=0; until [ -e stop ]; do i=$((i + 1)); echo $i; done; echo end"
SEND_TO_TAP = """
import socket
sender = socket.socket(type=socket.SOCK_DGRAM)
for _ in range(200):
    sender.sendto(bytes(50000), ("10.0.2.2", 9))
"""


def posing_as_firecracker(folder, version):
    program = folder / "firecracker"
    program.write_text(f"#!/bin/sh\necho 'Firecracker v{version}'\n")
    program.chmod(0o755)
    return program


def refusal(server):
    server.launch()
    assert server.wait() == 1
    return server.log.splitlines()[-1]


@pytest.mark.lab
def test_sandbox_is_created_paused_suspended_woken_and_deleted(server, sandbox):
    shown = sandbox.get()
    assert os.environ.get("BERTH_RUNTIME", "auto") in ("auto", shown["runtime"])
    assert f"sandboxes run on {shown['runtime']} " in server.log
    command = sandbox.spawn("x=kept; echo up; until [ -e go ]; do sleep 1; done; echo $x", b"up")

    for action in ("pause", "suspend"):
        sandbox.act(action)
        sandbox.act("wake")
    sandbox.output(["touch", "go"])

    assert command.attach().finish().stdout == b"up\nkept\n"
    pids = sandbox.pids()
    sandbox.delete()
    assert not any(map(host.is_alive, pids))


@pytest.mark.slow
@pytest.mark.parametrize("action", ["pause", "suspend"])
@pytest.mark.heavy
def test_channel_works_at_once_after_each_of_many_wakes_under_traffic(sandbox, action):
    done, failures = threading.Event(), []

    def short_commands():
        # Refusals are expected while it sleeps; a command that starts must end properly.
        while not done.wait(0.05):
            reply = sandbox.server.api.post(f"{sandbox.path}/commands", {"command": ["echo", "hi"]})
            if reply.status == 409:
                continue
            stream = Command(sandbox, reply.expect(201)).try_attach()
            if isinstance(stream, Stream) and stream.finish().stdout != b"hi\n":
                failures.append(stream)

    stream = sandbox.command(COUNTER).attach()
    with ThreadPoolExecutor() as pool:
        traffic, counted = pool.submit(short_commands), pool.submit(stream.finish)
        try:
            for _ in range(20):
                sandbox.act(action)
                sandbox.act("wake")
                assert sandbox.output(["echo", "ok"]) == "ok"
        finally:
            done.set()
            sandbox.act("wake")
            sandbox.output(["touch", "stop"])
        traffic.result()
        *numbers, last = counted.result().stdout.split()

    assert failures == []
    assert last == b"end" and list(map(int, numbers)) == list(range(1, len(numbers) + 1))


@pytest.mark.heavy
def test_suspend_saves_only_what_the_guest_wrote(sandbox):
    def saved_mib():
        sandbox.act("suspend")
        size = sum(path.stat().st_blocks * 512 for path in (sandbox.folder / "saved").iterdir())
        sandbox.act("wake")
        return size >> 20

    idle = saved_mib()
    digest = sandbox.output("yes | head -c 32M >/dev/shm/data; md5sum /dev/shm/data")

    assert idle < 24
    assert 32 <= saved_mib() < 64
    assert 32 <= saved_mib() < 64
    assert sandbox.output("md5sum /dev/shm/data") == digest


def test_created_sandboxes_map_the_templates_own_memory(server):
    def memory_inode(sandbox):
        maps = Path(f"/proc/{sandbox.pids()[0]}/maps").read_text().splitlines()
        return {int(line.split()[4]) for line in maps if line.endswith("/memory")}

    (inode,) = memory_inode(server.create())

    assert memory_inode(server.create()) == {inode}
    assert inode in {path.stat().st_ino for path in server.data_dir.glob("bases/*/saved/memory")}


def test_saving_again_and_again_leaves_no_descriptors_in_the_vmm(sandbox):
    def files_after_a_save():
        sandbox.snapshot().delete()
        sandbox.output(["true"])
        return len(host.descriptors(sandbox.pids()[0]))

    at_first = files_after_a_save()

    assert min(files_after_a_save() for _ in range(2)) <= at_first


@pytest.mark.lab
def test_vmm_keeps_its_own_seccomp_filter_inside_the_jails(server, sandbox):
    vmm = sandbox.pids()[0]
    inherited = int(host.status(server.pid)["Seccomp_filters"])

    assert int(host.status(vmm)["Seccomp_filters"]) >= inherited + 2


@pytest.mark.slow
@pytest.mark.heavy
def test_sandbox_that_was_booted_from_its_disk_can_be_suspended_again_and_again(sandbox):
    sandbox.output("echo disk >file")
    sandbox.act("stop")
    sandbox.act("start")

    for generation in "12":
        sandbox.output(f"echo {generation} >>/dev/shm/file")
        sandbox.act("suspend")
        sandbox.act("wake")

    assert sandbox.output("cat file /dev/shm/file") == "disk\n1\n2"


def seconds_taken(sandbox, command):
    start = time.monotonic()
    sandbox.output(command)
    return time.monotonic() - start


@pytest.mark.heavy
def test_disk_rate_follows_the_server_that_woke_the_sandbox(warm_server):
    server = warm_server().start()
    sandbox = server.create()
    sandbox.act("suspend")
    server.flags += ["--disk-rate", "1"]
    server.restart()
    sandbox.act("wake")

    # A slow machine only makes it take longer. The first second's worth is a free burst.
    assert seconds_taken(sandbox, "dd if=/dev/zero of=f bs=256k count=40 oflag=direct") > 8


@pytest.mark.slow
def test_network_rate_holds_or_the_server_says_that_it_cannot(warm_server):
    server = warm_server("--network-rate", "1").start()
    sandbox = server.create()
    if sandbox.get()["runtime"] != "firecracker":
        assert "--network-rate has no effect" in server.log
        return

    def received():
        (tap,) = (line for line in Path(counters).read_text().splitlines() if "tap0:" in line)
        return int(tap.split(":")[1].split()[0])

    # These packets end at the tap, in the namespace that this test's server made.
    counters = f"/proc/{sandbox.pids()[0]}/net/dev"
    sandbox.output("ip link set eth0 mtu 60000", user="root")
    before = received()
    seconds = seconds_taken(sandbox, ["python3", "-c", SEND_TO_TAP])

    assert 4 << 20 < received() - before < (seconds + 2) * (1 << 20)


def test_runtime_firecracker_refuses_to_start_without_it(new_server, scratch):
    line = refusal(new_server("--runtime", "firecracker", "--firecracker", scratch / "absent"))

    assert "cannot run sandboxes on firecracker" in line and str(scratch / "absent") in line


def test_firecracker_that_is_too_old_is_refused_by_version(new_server, scratch):
    posing_as_firecracker(scratch, "1.16.0")
    env = {"PATH": f"{scratch}:{os.environ['PATH']}", "BERTH_FIRECRACKER": ""}

    line = refusal(new_server("--runtime", "firecracker", env=env))

    assert "is version 1.16.0; install 1.16.1 or later" in line


@pytest.mark.slow
@pytest.mark.heavy
def test_auto_passes_over_a_firecracker_that_runs_no_guest_and_says_why(new_server, scratch):
    broken = posing_as_firecracker(scratch, "1.16.1")
    server = new_server("--runtime", "auto", "--firecracker", broken).start()

    assert "not using firecracker 1.16.1 (kvm): " in server.log
    assert server.create(runtime="fc").get()["runtime"] == "qemu"
