"""Large Debian packages for a guest, as one plain tar of what the seed template lacks.

They are unpacked on the host, since an emulated guest would take many minutes over it. No
maintainer script runs.
"""

import fcntl
import hashlib
import os
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.files import Files

MERGED = ("bin", "lib", "sbin")

# Nothing here reads manuals or has a screen, and Mesa's drivers alone are 200 MB.
UNUSED = [f"./usr/share/{each}" for each in ("doc", "man", "locale", "icons", "X11")]
UNUSED += ["*/dri", "*/libLLVM*", "*/libz3*", "*/lib/systemd"]


def _run(*command, **options):
    subprocess.run(list(map(str, command)), check=True, **options)


def download(folder, status, packages):
    (folder / "partial").mkdir()
    (folder / "status").write_text(status + "\n")
    settings = [f"Dir::State::status={folder}/status", f"Dir::Cache={folder}"]
    settings += [f"Dir::Cache::archives={folder}", "Debug::NoLocking=1"]
    apt = ["apt-get", "-qq", *(f"-o{each}" for each in settings)]
    install = ["install", "--download-only", "--no-install-recommends", *packages]
    if subprocess.run([*apt, *install]).returncode != 0:
        apt.append(f"-oDir::State::Lists={folder}")
        _run(*apt, "update")
        _run(*apt, *install)


def _unpack(folder, tree):
    for name in MERGED:
        (tree / "usr" / name).mkdir(parents=True)
        (tree / name).symlink_to(f"usr/{name}")
    extract = ["tar", "-x", "--keep-directory-symlink", *(f"--exclude={each}" for each in UNUSED)]
    for package in folder.glob("*.deb"):
        with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", package], stdout=-1) as unpacking:
            _run(*extract, stdin=unpacking.stdout, cwd=tree)
        assert unpacking.returncode == 0


def installed(server):
    sandbox = server.create()
    status = sandbox.output("cat /var/lib/dpkg/status")
    sandbox.delete()
    return status


def bundle(server, *packages):
    """The tar's path. It is kept in the user's cache for later runs."""
    suite = platform.freedesktop_os_release().get("VERSION_CODENAME")
    if suite not in ("bookworm", "trixie"):
        pytest.skip("needs Debian 12 or 13, whose packages fit the seed template")

    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "berth-tests"
    cache.mkdir(parents=True, exist_ok=True)
    key = hashlib.sha256(repr((packages, UNUSED)).encode()).hexdigest()[:8]
    path = cache / f"{packages[0]}-{suite}-{key}.tar"
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            with tempfile.TemporaryDirectory(dir=cache) as scratch:
                folder = Path(scratch)
                download(folder, installed(server), packages)
                _unpack(folder, folder / "tree")
                owners = ["--owner=0", "--group=0"]
                _run("tar", "-cf", "../tar", *owners, "usr", "etc", cwd=folder / "tree")
                shutil.move(folder / "tar", path)
    return path


def install(sandbox, path):
    files = Files(sandbox)
    with files.upload("/", path.stat().st_size, archive="tar", user="root") as upload:
        with path.open("rb") as content:
            upload.sock.sendfile(content)
        response = upload.getresponse()
        assert response.status == 200, response.read()
