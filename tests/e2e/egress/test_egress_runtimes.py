"""Runtimes that bring their own TLS trust the gateway with no flags too.

All but pip are copied from the host, so they must be in PATH and run on the guest's Debian. They
are heavy under emulation: `scripts/test -m heavy`.
"""

import json
import re
import shutil
import tarfile
from pathlib import Path

import pytest

import mirror
from gateway_ends import policy

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(900)]

UNNEEDED = r"/(test|site-packages|idlelib|ensurepip)$|\.a$|\.opt-.\.pyc$"

JAVA = """
public class Fetch {
    public static void main(String[] arguments) throws Exception {
        java.net.URI.create(arguments[0]).toURL().openStream().transferTo(System.out);
    }
}"""


def program(name):
    return Path(shutil.which(name) or pytest.skip(f"{name} is not in PATH")).resolve()


@pytest.fixture
def check(enclosed, world, tmp_path):
    """Puts the host's files under /opt by the names given, and runs a command as each user."""
    world.site.pages |= dict.fromkeys(("files", "index", "npm"), mirror.files_in(tmp_path))

    def wanted(member):
        return None if re.search(UNNEEDED, member.name) else member

    def run(files, command, expected):
        (tmp_path / "files").mkdir()
        with tarfile.open(tmp_path / "files" / "tar", "w", dereference=True) as archive:
            for name, path in files.items():
                archive.add(path, name, filter=wanted)

        sandbox = enclosed.create(network_policy=policy("a.test"))
        sandbox.output("curl -sSf http://a.test/files/tar | tar -xC /opt", user="root")
        for user in ("root", "user"):
            assert sandbox.output(f"cd $(mktemp -d); {command}", user=user) == expected
        sandbox.delete()

    return run


def test_pip(check, tmp_path):
    mirror.make_python_index(tmp_path / "index")
    check({}, f"{mirror.PIP_INSTALL} && cat lib/sample.py", "installed")


def test_uv(check, tmp_path):
    mirror.make_python_index(tmp_path / "index")
    install = "/opt/uv pip install -q --index-url https://a.test/index --target . sample"
    check({"uv": program("uv")}, f"{install} && cat sample.py", "installed")


def test_node_and_npm(check, tmp_path):
    (tmp_path / "npm").mkdir()
    versions = {"1.2.3": {"name": "sample", "version": "1.2.3"}}
    about = {"name": "sample", "dist-tags": {"latest": "1.2.3"}, "versions": versions}
    (tmp_path / "npm" / "sample").write_text(json.dumps(about))

    fetch = "/opt/node -e 'fetch(`https://a.test`).then(r => r.text()).then(console.log)'"
    view = "/opt/node /opt/npm/bin/npm-cli.js --registry https://a.test/npm view sample version"
    files = {"node": program("node"), "npm": program("npm").parent.parent}
    check(files, f"{fetch} && {view}", "this is a.test\n1.2.3")


def test_python_3_13_which_verifies_strictly(check):
    where = mirror.run(program("python3.13"), "-c", "import sys; print(sys.base_prefix)")
    prefix = Path(where.decode().strip())
    parts = [
        prefix / "bin/python3.13",
        prefix / "lib/python3.13",
        *prefix.glob("lib/libpython3.13*"),
    ]

    script = "import urllib.request as u; print(u.urlopen('https://a.test').read().decode())"
    command = f'LD_LIBRARY_PATH=/opt/lib /opt/bin/python3.13 -c "{script}"'
    check({str(each.relative_to(prefix)): each for each in parts}, command, "this is a.test")


def test_a_jdk_from_a_tarball(check, tmp_path):
    jlink = program("jlink")
    mirror.run(jlink, "--add-modules", "java.base,jdk.crypto.ec", "--output", tmp_path / "jdk")
    (tmp_path / "Fetch.java").write_text(JAVA)
    mirror.run(jlink.with_name("javac"), tmp_path / "Fetch.java")

    files = {name: tmp_path / name for name in ("jdk", "Fetch.class")}
    check(files, "/opt/jdk/bin/java -cp /opt Fetch https://a.test", "this is a.test")
