"""Sandboxes outlive their server, and what it acknowledged is carried out."""

import contextlib
import json
import os
import signal
import sqlite3
import subprocess
from pathlib import Path

import pytest

from harness import host
from harness.ids import unknown_id
from harness.leftovers import check_no_stray_files
from harness.sandbox import Sandbox
from harness.waiting import wait_until

CREATE = {"template": "seed:latest"}
GATED = "echo first; until [ -e go ]; do sleep 0.1; done; echo second; exit 4"


def test_killed_server_adopts_its_sandboxes_and_their_streams_resume(fresh_server):
    server = fresh_server
    running, paused, suspended = sandboxes = [server.create(env={"A": "kept"}) for _ in range(3)]
    commands = [sandbox.command(GATED) for sandbox in sandboxes]
    streams = [command.attach().read_until(b"first\n") for command in commands]
    pending = running.command("echo $A")
    paused.act("pause")
    suspended.act("suspend")
    pids, token = running.pids() + paused.pids(), server.token

    server.kill()
    assert all(map(host.is_alive, pids))
    server.start()

    assert server.token == token
    assert [sandbox.state for sandbox in sandboxes] == ["running", "paused", "suspended"]
    assert running.pids() + paused.pids() == pids
    assert pending.attach().finish().stdout == b"kept\n"
    for sandbox, command, stream in zip(sandboxes, commands, streams, strict=True):
        stream.close()
        sandbox.act("wake")
        sandbox.output(["touch", "go"])
        resumed = command.attach(stream.last_id).finish()
        assert (resumed.stdout, resumed.outcome) == (b"second\n", ("exited", 4))
        assert not resumed.of_type("resync_required")

    running.act("suspend")
    running.act("wake")
    assert running.output("ls") == "go"
    cgroups = paused.record()["cgroups"]
    paused.delete()
    assert not any(map(host.is_alive, pids))
    assert not any(map(os.path.exists, cgroups))


@pytest.mark.slow
def test_acknowledged_operations_complete_after_a_kill(fresh_server):
    server = fresh_server
    worker, doomed = server.create(), server.create()
    command = worker.spawn(GATED, until=b"first")
    doomed_pids = doomed.pids()

    begun = [worker.begin(action) for action in ("suspend", "wake", "pause", "suspend", "wake")]
    begun.append(server.api.delete(doomed.path).expect(202)["operation_id"])
    accepted = server.api.post("/v1/sandboxes", CREATE, key="before the kill").expect(202)
    server.kill()
    server.start()

    for operation_id in (*begun, accepted["operation_id"]):
        server.succeed(operation_id)
    replay = server.api.post("/v1/sandboxes", CREATE, key="before the kill").expect(202)
    assert replay["operation_id"] == accepted["operation_id"]
    created = Sandbox(server, accepted["sandbox_id"])
    assert server.sandbox_ids() == [created.id, worker.id]
    assert created.output("echo ok") == "ok"
    worker.output(["touch", "go"])
    assert command.attach().finish().stdout == b"first\nsecond\n"
    assert not any(map(host.is_alive, doomed_pids))
    recorded = {pid for each in (created, worker) for pid in (*each.pids(), each.gateway_pid())}
    assert server.surviving_orphans() <= recorded


@pytest.mark.slow
def test_stopped_server_ends_its_streams_and_leaves_its_sandboxes_running(fresh_server):
    server = fresh_server
    kept, lost = server.create(), server.create()
    command = kept.command(GATED)
    stream = command.attach().read_until(b"first\n")
    cursor = server.api.get("/v1/sandboxes?limit=1").json["next_cursor"]
    lost_pids = lost.pids()

    server.stop()
    assert not stream.finish().of_type("process_exited")
    os.kill(lost_pids[0], signal.SIGKILL)
    server.start()

    kept.output(["touch", "go"])
    assert command.attach(stream.last_id).finish().stdout == b"second\n"
    assert server.api.get(f"/v1/sandboxes?cursor={cursor}").json["data"] == [kept.get()]
    lost.wait_for_state("failed")
    wait_until(lambda: not any(map(host.is_alive, lost_pids)), "the lost VM's keeper is gone")
    assert "making a snapshot of" not in server.log


@pytest.mark.slow
def test_ephemeral_server_ends_its_vms_as_it_stops(warm_server):
    server = warm_server("--ephemeral").start()
    running, paused = server.create(), server.create()
    paused.act("pause")
    pids, cgroups = running.pids() + paused.pids(), running.record()["cgroups"]

    server.stop()

    assert not any(map(host.is_alive, pids))
    assert not any(map(os.path.exists, cgroups))


@pytest.mark.heavy
def test_after_the_hosts_restart_disks_and_snapshots_remain(fresh_server):
    server = fresh_server
    running, suspended = server.create(), server.create()
    running.output("echo disk >file; sync")
    suspended.output("echo memory >/dev/shm/file")
    suspended.act("suspend")
    snapshot = suspended.snapshot()
    record = running.record()

    # What a restart leaves: no VM, and a record from another boot whose pids now mean others.
    server.stop()
    host.end_recorded_vms(server.folder)
    with subprocess.Popen(["sleep", "600"]) as bystander:
        started = int(Path(f"/proc/{bystander.pid}/stat").read_text().split()[21])
        record |= {"boot_id": "earlier", "vmm": {"pid": bystander.pid, "start_time": started}}
        (running.folder / "vm" / "record.json").write_text(json.dumps(record))
        try:
            server.start()
            running.wait_for_state("stopped")
            assert bystander.poll() is None
        finally:
            bystander.kill()

    assert running.get()["failure_reason"] == "host_restarted"
    running.act("start")
    assert running.output(["cat", "file"]) == "disk"
    suspended.act("wake")
    for each in (suspended, server.create(snapshot_id=snapshot.id)):
        assert each.output(["cat", "/dev/shm/file"]) == "memory"


@pytest.mark.slow
def test_power_cut_during_a_sample_or_a_create_leaves_no_false_state(fresh_server):
    server = fresh_server
    sampled = server.create()
    _, create = server.begin_create()
    server.succeed(create)
    server.stop()
    host.end_recorded_vms(server.folder)

    # The sample was never taken. The create's files were written long ago, but not its progress.
    with contextlib.closing(sqlite3.connect(server.data_dir / "berth.db")) as database, database:
        database.execute(
            "INSERT INTO operations (id, kind, sandbox_id, cause, snapshot_id, children, state,"
            " created_at, updated_at) VALUES (?, 'inspect', ?, 'idle', '', 0, 'queued', 1, 1)",
            (unknown_id("op"), sampled.id),
        )
        database.execute(
            "UPDATE operations SET state = 'queued', from_state = NULL, completed_at = 0,"
            " created_at = 1 WHERE id = ?",
            (create,),
        )
        database.execute("UPDATE sandboxes SET state = 'creating' WHERE id != ?", (sampled.id,))
    server.start()

    sampled.wait_for_state("failed")
    assert server.outcome(create)["state"] == "expired"
    assert server.sandbox_ids() == [sampled.id]
    check_no_stray_files(server)
