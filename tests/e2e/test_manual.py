"""The README's commands work as they are written, and the manual's links lead somewhere."""

import contextlib
import os
import re
import shlex
import subprocess

import pytest

from egress_rig import RESOLVER
from harness import readme
from harness.server import BUILD_DIR, ROOT, Server
from harness.waiting import PATIENCE, scaled

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


class ReadmeServer(Server):
    """It has the default ports, which are free in the namespace."""

    def command_line(self):
        _, serve = readme.blocks("sh")[1]
        return [*self.prefix, *shlex.split(serve, comments=True)]


@pytest.fixture(scope="module")
def _readme_server(_world, watchdog, _shared_server):
    network = _world.network
    server = ReadmeServer(watchdog.folder, prefix=network.resolving_by(RESOLVER, []))
    server.env |= {
        "PATH": f"{BUILD_DIR}:{os.environ['PATH']}",
        "BERTH_DATA_DIR": str(server.data_dir),
        "SSL_CERT_FILE": str(network.public_authority.certificate),
    }
    with contextlib.closing(server), network.host.entered():
        yield server.copy_base(_shared_server).start()
        server.delete_everything()


@pytest.fixture
def shell(_world, _readme_server, show_log):
    """Runs a script as a person would type it, with both streams in one."""
    _world.reset()
    show_log(_readme_server)
    inherited = {name: v for name, v in os.environ.items() if not name.startswith("SPACE_")}
    return lambda script: subprocess.run(
        ["bash", "-e", "-c", script],
        env=inherited | _readme_server.env | {"BROWSER": ""},
        cwd=ROOT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=scaled(2 * PATIENCE),
    )


def without_ids(lines):
    return [re.sub(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "ID", each) for each in lines]


def test_the_readme_has_no_commands_that_no_test_runs():
    # test_startup.py runs the quickstart, which runs the build.
    (quickstart, test), (build, _), _ = readme.blocks("sh")
    assert quickstart.startswith("scripts/quickstart ")
    assert test.split()[0] in (ROOT / ".ci/run").read_text()
    assert build in (ROOT / "scripts/quickstart").read_text()
    assert not re.search(r"\n\n {4}", (ROOT / "README.md").read_text())


@pytest.mark.slow
def test_the_transcript_is_what_happens(shell):
    (transcript,) = readme.blocks("console")
    replay = []
    for line in transcript:
        if line.startswith("$ "):
            replay += [line, *map(str.rstrip, shell(line[2:]).stdout.splitlines())]

    print(*replay, sep="\n")
    assert without_ids(replay) == without_ids(transcript)


@pytest.mark.slow
def test_the_first_commands_work(shell):
    result = shell("\n".join(readme.blocks("sh")[2]))

    assert result.returncode == 0, result.stdout
    for sign in ("Linux sbx-", "http://127.0.0.1:8080/console/", "Hello from sbx-"):
        assert sign in result.stdout


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
            name, _, anchor = target.partition("#")
            file = page.parent / name if name else page
            if not file.exists() or (anchor and anchor not in anchors_of(file)):
                broken.append(f"{page.name}: {target}")
    assert broken == []


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\((.*?)\)", (ROOT / "README.md").read_text(), re.M)
    assert {ROOT / each for each in listed} == set(PAGES) - {ROOT / "README.md"}
