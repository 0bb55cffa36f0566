"""A build's steps reach what its policy allows, and nothing else."""

import pytest

import mirror
from gateway_ends import policy
from harness import templates
from harness.root_disk import RootDisk, make_unbooted_template
from harness.templates import recipe, run
from rules import credential_rule, store_secret

pytestmark = pytest.mark.slow

BUNDLE = "/etc/ssl/certs/ca-certificates.crt"

# Under emulation, a program that reads all of Debian's roots takes seconds to start.
THIN_OUT_ROOTS = (
    f'sed -ni "$(grep -n BEGIN {BUNDLE} | tail -n 2 | head -n 1 | cut -d: -f1),\\$p" {BUNDLE}'
)


def certificate_in(build):
    """The first line of the authority's, which a step has printed."""
    return next(line for line in build.log.split("\n") if line.startswith("MII")).encode()


@pytest.fixture(scope="module", autouse=True)
def _template(enclosed):
    make_unbooted_template(enclosed, "fetcher")
    yield
    templates.delete(enclosed, "fetcher")


@pytest.mark.heavy
def test_a_step_is_held_to_the_policy_and_the_authority_is_not_kept(enclosed, world):
    world.site.pages["private"] = mirror.requiring("Bearer s3cret", lambda _: (200, {}, b"let in"))
    credential = store_secret(enclosed, "for-builds", "s3cret")
    rule = credential_rule(credential, "a.test", "/private", "authorization", format="bearer")
    script = f"""{THIN_OUT_ROOTS}; sed -n 2p $NODE_EXTRA_CA_CERTS
        curl -fsS https://a.test/private -o /fetched && ! curl -fsS https://b.test"""

    allowed = policy("a.test", network_credential_rules=[rule])
    steps = recipe("seed", run(script, user="root"))
    build = templates.start(enclosed, "fetcher", steps, network_policy=allowed)
    disk = RootDisk(enclosed, build.succeed())

    assert disk.read("/fetched") == b"let in"
    assert world.requests("b.test") == []
    assert any(
        line.startswith("egress denied") and "b.test" in line for line in build.log.split("\n")
    )

    assert not disk.holds(certificate_in(build))
    assert disk.read(BUNDLE).count(b"BEGIN") == 1
    assert disk.read("/etc/resolv.conf") == b""


@pytest.mark.heavy
def test_a_step_is_not_taken_from_the_cache_under_another_policy(enclosed, world):
    steps = recipe("seed", run("curl -fsS http://a.test"))
    templates.build(enclosed, "fetcher", steps, network_policy=policy("a.test"))
    assert "exited with status" in templates.start(enclosed, "fetcher", steps).fail()
    assert len(world.requests("a.test")) == 1


@pytest.mark.heavy
def test_packages_are_installed_from_a_mirror(enclosed, world, tmp_path):
    mirror.make_python_index(tmp_path / "index")
    mirror.make_apt_source(tmp_path / "debian", mirror.make_debian_package(tmp_path / "sample"))
    world.site.pages |= {name: mirror.files_in(tmp_path) for name in ("index", "debian")}

    # The seed has neither Node nor Playwright, so those two only record how they are called.
    record = (
        b'#!/bin/sh\necho "$(id -un) $PLAYWRIGHT_BROWSERS_PATH ${0##*/} $*" >>/tmp/calls-$(id -u)\n'
    )
    recorder = {"blob_sha256": templates.upload(enclosed, record)}
    source = "deb [trusted=yes] https://a.test/debian ./"
    index = ["--index-url", "https://a.test/index"]
    steps = [
        run(f"{THIN_OUT_ROOTS}; echo '{source}' >/etc/apt/sources.list", user="root"),
        {"package_install": {"manager": "apt", "packages": ["sample"]}},
        {"package_install": {"manager": "pip", "packages": ["sample"], "extra_args": index}},
        run('python3 -c \'print(__import__("importlib.util").util.find_spec("sample").origin)\''),
        *(
            {"copy": recorder | {"dest": f"/usr/local/bin/{name}", "chmod": "755"}}
            for name in ("npm", "playwright")
        ),
        {"package_install": {"manager": "npm", "packages": ["a b; c"]}},
        {"package_install": {"manager": "npm_global", "packages": ["d"], "extra_args": ["-q"]}},
        {"playwright_install": {"browsers": ["chromium"]}},
    ]
    build = templates.start(
        enclosed, "fetcher", recipe("seed", *steps), network_policy=policy("a.test")
    )
    disk = RootDisk(enclosed, build.succeed())

    assert disk.read("/usr/share/sample") == b"from apt"
    assert "dist-packages/sample.py" in build.log
    assert disk.read("/tmp/calls-1000") == b"user  npm install --no-audit --no-fund a b; c\n"
    assert disk.read("/tmp/calls-0").decode().splitlines() == [
        "root  npm install --global --no-audit --no-fund -q d",
        "root /opt/ms-playwright playwright install --with-deps chromium",
    ]


@pytest.mark.heavy
def test_a_step_that_renews_the_systems_bundle_still_trusts_the_gateway(enclosed, world):
    script = """sed -i '/^mozilla/ { /ISRG_Root_X1/ !d }' /etc/ca-certificates.conf
        update-ca-certificates --fresh; sed -n 2p $NODE_EXTRA_CA_CERTS
        env -i /usr/bin/curl -fsS https://a.test"""
    steps = recipe("seed", run(script, user="root"))
    build = templates.start(enclosed, "fetcher", steps, network_policy=policy("a.test"))
    disk = RootDisk(enclosed, build.succeed())

    assert not disk.holds(certificate_in(build))
    kept = {name for name in disk.names("/etc/ssl/certs") if not name.endswith(".0")}
    assert kept == {"ca-certificates.crt", "ISRG_Root_X1.pem"}
    assert len(disk.names("/etc/ssl/certs") - kept) == 1
