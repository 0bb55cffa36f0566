"""Damage to stored state is found before a guest runs on it, and nothing else suffers."""

import contextlib
import json
import os
import subprocess

import pytest

from harness.leftovers import check_no_stray_files
from harness.marks import check_mark, mark, marks
from harness.waiting import wait_until

pytestmark = pytest.mark.slow


def flip_a_bit(path):
    """In the first stretch that is not a hole."""
    with path.open("r+b", buffering=0) as file:
        start = os.lseek(file.fileno(), 0, os.SEEK_DATA)
        middle = (start + os.lseek(file.fileno(), start, os.SEEK_HOLE)) // 2
        (byte,) = os.pread(file.fileno(), 1, middle)
        os.pwrite(file.fileno(), bytes([byte ^ 1]), middle)


def cut_short(path):
    os.truncate(path, path.stat().st_size // 2)


def remove(path):
    path.unlink()


def change_memory_size(path):
    machine = json.loads(path.read_text())
    path.write_text(json.dumps(machine | {"memory_mib": machine["memory_mib"] + 1}))


def raise_format(path):
    manifest = json.loads(path.read_text())
    path.write_text(json.dumps(manifest | {"format": manifest["format"] + 1}))


@contextlib.contextmanager
def damaged(server, path, harm):
    """A copy takes the harm, since the file may have other names, or be mapped by a VM."""
    whole = server.folder / "whole"
    path.rename(whole)
    subprocess.run(["cp", whole, path], check=True)
    path.chmod(0o644)
    harm(path)
    try:
        yield
    finally:
        whole.rename(path)


def harms(folder):
    """Each file of a saved sandbox suffers in some way, and each harm is done to some file."""
    saved = sorted((folder / "saved").iterdir())
    largest = max(saved, key=lambda path: path.stat().st_blocks)
    manifest = folder / "saved" / "manifest.json"
    return [
        *((path, flip_a_bit, "snapshot_damaged") for path in (folder / "disk", *saved)),
        (folder / "machine.json", cut_short, "snapshot_damaged"),
        (folder / "machine.json", change_memory_size, "snapshot_damaged"),
        (largest, cut_short, "snapshot_damaged"),
        (largest, remove, "snapshot_damaged"),
        (manifest, remove, "snapshot_damaged"),
        (manifest, raise_format, "snapshot_incompatible"),
    ]


def test_damaged_snapshot_is_refused_and_works_again_once_mended(server, sandbox):
    mark(sandbox, "saved")
    snapshot = sandbox.snapshot()
    mark(sandbox, "later")
    pids = sandbox.pids()

    for path, harm, reason in harms(snapshot.folder):
        print(harm.__name__, path)
        with damaged(server, path, harm):
            created = server.begin_create(snapshot_id=snapshot.id)[1]
            server.fail(created, "failed_precondition", reason)
            rollback = sandbox.begin("rollback", snapshot_name=snapshot.id)
            server.fail(rollback, "failed_precondition", reason)

            described = snapshot.get()
            assert described["state"] == "failed" and described["failure_reason"]
            assert server.sandbox_ids() == [sandbox.id]
            assert (sandbox.state, sandbox.pids()) == ("running", pids)

    check_mark(sandbox, "later")
    check_no_stray_files(server)
    sandbox.rollback(snapshot.id)
    check_mark(sandbox, "saved")
    assert (snapshot.get()["state"], snapshot.get()["failure_reason"]) == ("ready", None)


def test_damaged_sandbox_stays_suspended_and_passes_nothing_on(server, sandbox):
    mark(sandbox, "saved")
    sandbox.act("suspend")

    for path, harm, reason in harms(sandbox.folder):
        print(harm.__name__, path)
        with damaged(server, path, harm):
            for action in ("wake", "fork"):
                server.fail(sandbox.begin(action), "failed_precondition", reason)
            assert (sandbox.state, server.sandbox_ids()) == ("suspended", [sandbox.id])

    check_no_stray_files(server)
    sandbox.act("wake")
    check_mark(sandbox, "saved")


def test_damage_in_place_is_found_in_a_snapshot_that_was_whole_before(server, sandbox):
    snapshot = sandbox.snapshot()
    server.create(snapshot_id=snapshot.id).delete()

    flip_a_bit(snapshot.folder / "disk")

    created = server.begin_create(snapshot_id=snapshot.id)[1]
    assert "disk" in server.fail(created, "failed_precondition", "snapshot_damaged")
    snapshot.delete()
    check_no_stray_files(server)


@pytest.mark.heavy
def test_doctor_names_what_is_damaged_and_start_saves_the_disk(server, sandbox):
    mark(sandbox, "saved")
    snapshot = sandbox.snapshot()
    sandbox.act("suspend")
    report = server.doctor()
    assert sandbox.id not in report and snapshot.id not in report

    with damaged(server, snapshot.folder / "saved" / "state", flip_a_bit):
        report = server.doctor()
    assert snapshot.id in report and sandbox.id not in report
    flip_a_bit(sandbox.folder / "saved" / "state")
    assert sandbox.id in server.doctor()

    assert ":start" in server.fail(sandbox.begin("wake"), "failed_precondition", "snapshot_damaged")

    flip_a_bit(sandbox.folder / "saved" / "state")
    assert "whole again" in server.fail(sandbox.begin("start"), "conflict")
    flip_a_bit(sandbox.folder / "saved" / "state")
    sandbox.act("start")
    assert marks(sandbox) == ("", "saved")


@pytest.mark.heavy
def test_damaged_base_is_made_again_and_those_built_on_it_wait_for_its_repair(warm_server):
    server = warm_server().start()
    sandbox = server.create()
    mark(sandbox, "saved")
    sandbox.act("suspend")
    (base,) = server.bases()

    with damaged(server, base / "saved" / "memory", flip_a_bit):
        server.fail(sandbox.begin("wake"), "failed_precondition", "snapshot_damaged")
        assert base.name in server.doctor()
        assert server.create().output("echo ok") == "ok"
        assert len(server.bases() - {base}) == 1

    sandbox.act("wake")
    check_mark(sandbox, "saved")


@pytest.mark.heavy
def test_what_nothing_refers_to_is_collected_at_start(warm_server):
    server = warm_server().start()
    sandbox = server.create()
    mark(sandbox, "saved")
    snapshot = sandbox.snapshot()
    sandbox.delete()
    server.stop()
    kept = set(server.data_dir.glob("*/*"))

    (server.data_dir / "blobs" / ("0" * 64)).write_text("unused")
    (server.data_dir / "drafts" / "unfinished").mkdir()
    server.start()

    wait_until(lambda: set(server.data_dir.glob("*/*")) == kept, "only what is in use is left")
    check_mark(server.create(snapshot_id=snapshot.id), "saved")
