"""`base` and `code-interpreter-v1`, built by scripts/build-templates from a mock mirror.

Under emulation that takes many minutes. So the mirror's files and the server's data folder, with
its cache of steps, are kept in the user's cache for later runs.
"""

import contextlib
import fcntl
import hashlib
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import mirror
from egress_rig import RESOLVER
from harness import bundles, templates
from harness.server import BUILD_DIR, ROOT, Server

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "berth-tests"
BASE_RECIPE = ROOT / "templates" / "base" / "recipe.json"
REQUIREMENTS = ROOT / "templates" / "code-interpreter-v1" / "requirements.txt"
BUILD_SECONDS = 3600

USE_THE_MIRROR = """
    echo 'deb [trusted=yes] http://a.test/debian ./' >/etc/apt/sources.list
    printf '%s\\n' 'no-index = true' 'find-links = http://a.test/wheels/' \\
        'trusted-host = a.test' >>/etc/pip.conf"""


def _fetch_debian_packages(folder, server):
    steps = json.loads(BASE_RECIPE.read_text())["steps"]
    names = [name for step in steps for name in step.get("package_install", {}).get("packages", [])]

    # The host may have another source of Node.
    (folder / "preferences").write_text("Package: *\nPin: release o=Debian\nPin-Priority: 900\n")
    pinned = f"-oDir::Etc::preferences={folder}/preferences"
    bundles.download(folder, bundles.installed(server), [pinned, *names])

    with (folder / "Packages").open("w") as index:
        for number, fetched in enumerate(sorted(folder.glob("*.deb"))):
            package = fetched.rename(folder / f"{number}.deb")
            content = package.read_bytes()
            index.write(mirror.run("dpkg-deb", "--field", package).decode())
            index.write(f"Filename: {package.name}\nSize: {len(content)}\n")
            index.write(f"SHA256: {hashlib.sha256(content).hexdigest()}\n\n")


def _fetch_wheels(folder):
    version = mirror.run("/usr/bin/python3", "-V").decode().split()[1]
    wanted = ["--no-deps", "--only-binary=:all:", f"--python-version={version}", "-r", REQUIREMENTS]
    mirror.run(sys.executable, "-m", "pip", "download", "--dest", folder, *wanted)
    links = [f'<a href="{each.name}">{each.name}</a>' for each in folder.glob("*.whl")]
    (folder / "index.html").write_text("\n".join(["<!DOCTYPE html>", *links]))


def fetch_mirror(server):
    """Returns a folder with debian/ and wheels/. `server` says what the seed has already."""
    suite = platform.freedesktop_os_release().get("VERSION_CODENAME")
    if suite not in ("bookworm", "trixie"):
        pytest.skip("needs Debian 12 or 13, whose packages fit the seed template")

    key = hashlib.sha256(BASE_RECIPE.read_bytes() + REQUIREMENTS.read_bytes()).hexdigest()[:8]
    path = CACHE / f"mirror-{suite}-{key}"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            folder = Path(scratch, "mirror")
            (folder / "debian").mkdir(parents=True)
            _fetch_debian_packages(folder / "debian", server)
            _fetch_wheels(folder / "wheels")
            shutil.move(folder, path)
    return path


@contextlib.contextmanager
def kept_server(world, watchdog):
    """As the fixture `enclosed`, but on a data folder that outlasts the run."""
    network = world.network
    server = Server(watchdog.folder, "--ephemeral", prefix=network.resolving_by(RESOLVER, []))
    server.data_dir = CACHE / "templates-data"
    with (CACHE / "templates-data.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with network.host.entered(), contextlib.closing(server):
            server.start().delete_everything()
            yield server
            server.delete_everything()


def build(server, world, watchdog, folder):
    world.reset()
    world.site.pages |= {name: mirror.files_in(folder) for name in ("debian", "wheels")}
    steps = templates.recipe("seed", templates.run(USE_THE_MIRROR, user="root"))
    templates.build(server, "mirrored", steps)

    command = [ROOT / "scripts" / "build-templates", "--from", "mirrored", "--allow", "a.test"]
    command += ["--timeout", f"{BUILD_SECONDS}s"]
    environment = os.environ | server.client_environment() | {"BERTH_BUILD_DIR": str(BUILD_DIR)}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as script:
        for line in script.stderr:
            watchdog.feed()
            print(line, end="", flush=True)
    assert script.returncode == 0
