"""Real tools through the gateway: they trust it with no flags, and never hold the credential."""

import base64
import hashlib
import json
import mmap
import os
import secrets

import pytest

import mirror
from gateway_ends import policy
from rules import credential_rule, set_policy, store_secret, thin_out_roots

pytestmark = pytest.mark.slow

USERS = ["root", "user"]


def find(needles, paths):
    """Which of the needles are in any of these files. Holes are passed over."""
    found = set()
    for path in paths:
        if not path.is_file() or path.stat().st_size == 0:
            continue
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
            end = 0
            while True:
                try:
                    start = os.lseek(file.fileno(), end, os.SEEK_DATA)
                except OSError:
                    break
                end = os.lseek(file.fileno(), start, os.SEEK_HOLE)
                found |= {each for each in needles if content.find(each.encode(), start, end) >= 0}
    return found


def test_git_and_pip_use_a_credential_that_is_then_nowhere(enclosed, world, tmp_path):
    secret, in_memory, on_disk = (secrets.token_hex(16) for _ in range(3))
    basic = base64.b64encode(f"git:{secret}".encode()).decode()
    data = mirror.make_repository(tmp_path / "forge" / "app")
    mirror.make_python_index(tmp_path / "index")
    world.site.pages |= {
        "forge": mirror.requiring(f"Basic {basic}", mirror.repositories_in(tmp_path)),
        "index": mirror.requiring(f"Bearer {secret}", mirror.files_in(tmp_path)),
        "memory": lambda _: (200, {}, in_memory.encode()),
        "disk": lambda _: (200, {}, on_disk.encode()),
    }

    credential = store_secret(enclosed, "forge", secret)
    rules = [
        credential_rule(
            credential, "a.test", "/forge/app", "authorization", format="basic", username="git"
        ),
        credential_rule(credential, "a.test", "/index", "authorization", format="bearer"),
    ]
    sandbox = thin_out_roots(enclosed.create(network_policy=policy("a.test")))
    assert sandbox.output("curl -sS https://a.test/index/sample/") == "who are you?"
    set_policy(sandbox, policy("a.test", network_credential_rules=rules))

    clone = "cd $(mktemp -d); git clone -q https://a.test/forge/app && md5sum <app/data"
    for user in USERS:
        assert sandbox.output(clone, user=user).split()[0] == hashlib.md5(data).hexdigest()
    assert sandbox.output(f"{mirror.PIP_INSTALL} && cat lib/sample.py") == "installed"

    # The controls come the way that a secret would, and are in no command.
    sandbox.output("curl -sS https://a.test/memory -o /dev/shm/x https://a.test/disk -o x")
    sandbox.act("suspend")
    trail = tmp_path / "trail"
    trail.write_text(json.dumps(list(enclosed.api.pages(f"{sandbox.path}/audit", 1000))))

    places = {
        in_memory: (sandbox.folder / "saved").rglob("*"),
        on_disk: [sandbox.folder / "disk"],
        credential: enclosed.data_dir.glob("berth.db*"),
        "a-test-forge-app": [trail],
        str(enclosed.api.address[1]): [enclosed.log_path],
    }

    # In halves, since a page's edge may cut one.
    halves = [half for text in (secret, basic) for half in (text[:16], text[16:])]
    for control, paths in places.items():
        assert find([control, *halves], paths) == {control}


@pytest.fixture(scope="module")
def sandbox(enclosed):
    return thin_out_roots(enclosed.create(network_policy=policy("a.test")))


@pytest.mark.heavy
def test_curl_trusts_the_gateway_among_all_of_debians_roots(enclosed, world):
    untouched = enclosed.create(network_policy=policy("a.test"))
    assert untouched.output(["curl", "-sS", "https://a.test"]) == "this is a.test"


@pytest.mark.parametrize("user", USERS)
def test_curl_and_python_trust_the_gateway(world, sandbox, user):
    python = "import urllib.request as u; print(u.urlopen('https://a.test').read().decode())"
    assert sandbox.output(["curl", "-sS", "https://a.test"], user=user) == "this is a.test"
    assert sandbox.output(["python3", "-c", python], user=user) == "this is a.test"


@pytest.mark.heavy
def test_apt_trusts_the_gateway(world, sandbox, tmp_path):
    package = mirror.make_apt_source(tmp_path / "debian")
    world.site.pages["debian"] = mirror.files_in(tmp_path)

    # "trusted" is about the missing signature, and not about TLS.
    source = "deb [trusted=yes] https://a.test/debian ./"
    script = f"rm -f /etc/apt/sources.list.d/*; echo '{source}' >/etc/apt/sources.list"
    sandbox.output(f"{script}; apt-get -q update --error-on=any", user="root")
    shown = sandbox.output("apt-get -qq download sample && md5sum sample*.deb")
    assert shown.split()[0] == hashlib.md5(package).hexdigest()
