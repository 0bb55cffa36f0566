"""What scripts/quickstart does on a KVM host without Firecracker, against a mirror on loopback."""

import functools
import hashlib
import http.server
import io
import os
import platform
import subprocess
import tarfile
import threading

import pytest

from harness.server import ROOT

NAME = f"v1.16.1-{platform.machine()}"
PROGRAM = b"#!/bin/sh\necho stand-in\n"
OFFER = """
source "$0/scripts/lib/common.sh"; source "$0/scripts/lib/firecracker.sh"
have() { [[ $1 != firecracker ]] && command -v "$1" >/dev/null; }
offer_firecracker "$1"; echo "${BERTH_FIRECRACKER-}"
"""


@pytest.fixture
def archive(scratch):
    path = scratch / "mirror" / "v1.16.1" / f"firecracker-{NAME}.tgz"
    path.parent.mkdir(parents=True)
    with tarfile.open(path, "w:gz") as writer:
        entry = tarfile.TarInfo(f"release-{NAME}/firecracker-{NAME}")
        entry.size = len(PROGRAM)
        writer.addfile(entry, io.BytesIO(PROGRAM))
    checksum = hashlib.sha256(path.read_bytes()).hexdigest()
    path.with_suffix(".tgz.sha256.txt").write_text(f"{checksum}  {path.name}\n")
    return path


@pytest.fixture
def offer(scratch, archive):
    """Makes the offer with this answer. Returns the chosen program, the messages and the cache."""
    cache = scratch / "cache"
    cache.mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=scratch / "mirror")

    def run(answer):
        env = {
            "PATH": os.environ["PATH"],
            "BERTH_GET_FIRECRACKER": answer,
            "BERTH_FIRECRACKER_MIRROR": f"http://127.0.0.1:{mirror.server_port}",
        }
        command = ["bash", "-euo", "pipefail", "-c", OFFER, ROOT, cache]
        result = subprocess.run(command, env=env, input="", capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip(), result.stderr, list(cache.iterdir())

    with http.server.HTTPServer(("127.0.0.1", 0), handler) as mirror:
        threading.Thread(target=mirror.serve_forever, args=(0.01,), daemon=True).start()
        yield run
        mirror.shutdown()


def test_release_that_matches_its_checksum_is_used_and_kept(offer, archive):
    chosen, _, (kept,) = offer("yes")
    archive.unlink()

    assert chosen == str(kept) and kept.read_bytes() == PROGRAM
    assert offer("")[0] == chosen


def test_release_that_does_not_match_its_checksum_is_thrown_away(offer, archive):
    archive.write_bytes(archive.read_bytes() + b"\0")

    chosen, messages, cached = offer("yes")

    assert (chosen, cached) == ("", [])
    assert "does not match" in messages and "carrying on with QEMU" in messages


def test_release_that_cannot_be_had_leaves_qemu(offer, archive):
    archive.unlink()

    chosen, messages, cached = offer("yes")

    assert (chosen, cached) == ("", [])
    assert "404" in messages and "carrying on with QEMU" in messages


@pytest.mark.parametrize("answer", ["no", ""])
def test_nothing_is_downloaded_without_consent(offer, answer):
    chosen, messages, cached = offer(answer)

    assert (chosen, cached) == ("", [])
    assert "downloading" not in messages
