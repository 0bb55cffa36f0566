"""What a guest is given so that its programs trust the installation's authority with no flags."""

import os
import shlex
import sqlite3
import ssl
import subprocess

import pytest

ANCHOR = "/usr/local/share/ca-certificates/berth.crt"
BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
SHOW = 'echo "$SSL_CERT_FILE $REQUESTS_CA_BUNDLE $NODE_EXTRA_CA_CERTS"'


def certify(*flags):
    """A new key and its certificate, as PEM."""
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout -"
    command = [*request.split(), "-subj", "/CN=localhost", *flags]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def certificate_in(pem):
    start, end = "-----BEGIN CERTIFICATE-----", "-----END CERTIFICATE-----\n"
    return pem[pem.index(start) : pem.index(end) + len(end)]


def test_the_system_s_store_has_the_authority_and_no_guest_has_its_key(sandbox):
    authority = sandbox.server.data_dir / "keys" / "authority.pem"
    env = {
        "LEAF": certificate_in(certify("-CA", authority, "-addext", "basicConstraints=CA:FALSE"))
    }
    verify = 'echo "$LEAF" | openssl verify -x509_strict -no-CAstore -no-CAfile'
    assert sandbox.output(verify, env=env) == "stdin: OK"

    assert sandbox.output(["cat", BUNDLE]).endswith(certificate_in(authority.read_text()).strip())
    assert "PRIVATE" not in sandbox.output(["cat", BUNDLE, ANCHOR])


def test_each_home_leads_nss_to_a_database_with_the_authority(sandbox):
    """That Chromium heeds it is in egress/test_chromium.py."""
    lists = [f"{home}/.pki/nssdb/pkcs11.txt" for home in ("/root", "/home/user")]
    script = "for f; do grep -q sql:/run/berth/nssdb $f && stat -c %U $f ${f%/*}; done"
    owners = sandbox.output(["sh", "-c", script, "-", *lists], user="root")
    assert owners.split() == ["root", "root", "user", "user"]

    database = sqlite3.connect(":memory:")
    database.deserialize(sandbox.run(["cat", "/run/berth/nssdb/cert9.db"]).stdout)
    ours = certificate_in((sandbox.server.data_dir / "keys" / "authority.pem").read_text())
    found = database.execute("SELECT a11 FROM nssPublic WHERE a11 NOT NULL").fetchall()
    assert found == [(ssl.PEM_cert_to_DER_cert(ours),)]


@pytest.mark.heavy
def test_the_variables_reach_every_shell_and_a_user_s_own_win(sandbox):
    show = shlex.quote(SHOW)
    shells = [SHOW, f"sudo sh -c {show}", f"bash -lc {show}", f"sudo su - user -c {show}"]
    assert sandbox.output(";".join(shells)).splitlines() == [f"{BUNDLE} {BUNDLE} {ANCHOR}"] * 4
    assert sandbox.output(SHOW, user="root") == f"{BUNDLE} {BUNDLE} {ANCHOR}"

    own = sandbox.output(";".join(shells[:3]), env={"SSL_CERT_FILE": "/own"})
    assert own.splitlines() == [f"/own {BUNDLE} {ANCHOR}"] * 3

    # Java announces its variable, so a sandbox whose TLS is not inspected does not get it.
    assert sandbox.output("bash -lc 'echo ${JAVA_TOOL_OPTIONS-unset}'") == "unset"


@pytest.mark.slow
@pytest.mark.heavy
def test_a_boot_gives_a_bare_disk_roots_and_replaces_a_former_authority(sandbox):
    ours = certificate_in((sandbox.server.data_dir / "keys" / "authority.pem").read_text())
    former, unrelated = certificate_in(certify()), certificate_in(certify())
    certifi = "/usr/local/lib/python3.9/site-packages/certifi"
    sandbox.output(
        f'rm -r /etc/ssl; mkdir -p {certifi}; printf %s "$FORMER" >{ANCHOR};'
        f'printf %s "$FORMER$UNRELATED" >{certifi}/cacert.pem',
        env={"FORMER": former, "UNRELATED": unrelated},
        user="root",
    )
    sandbox.act("stop")
    sandbox.act("start")

    assert sandbox.output(f"cat {certifi}/cacert.pem") == (unrelated + ours).strip()
    bundle = sandbox.run(["cat", BUNDLE]).stdout.decode()
    assert bundle.count(ours) == 1
    assert bundle.count("BEGIN CERTIFICATE") > 1, "the host's roots are missing"

    # With none of Debian's roots selected, which would take minutes under emulation.
    rebuilt = f"update-ca-certificates --certsconf /dev/null >/dev/null; cat {BUNDLE}"
    assert sandbox.output(rebuilt, user="root") == ours.strip()


@pytest.mark.slow
@pytest.mark.heavy
def test_a_base_that_trusts_another_authority_is_not_used(warm_server):
    server = warm_server()
    authority = server.data_dir / "keys" / "authority.pem"
    authority.unlink()

    trusted = server.start().create().output(["cat", ANCHOR])
    assert trusted == certificate_in(authority.read_text()).strip()


@pytest.mark.skipif(not os.access("/dev/net/tun", os.W_OK), reason="needs a tap")
def test_java_gets_a_store_with_the_authority_where_tls_is_inspected(server):
    egress = {"default_action": "deny", "allow": [{"domain": "a.test"}]}
    sandbox = server.create(network_policy={"egress": egress})
    option, _, path = sandbox.output("sudo printenv JAVA_TOOL_OPTIONS").partition("=")
    assert option == "-Djavax.net.ssl.trustStore"

    ours = certificate_in((server.data_dir / "keys" / "authority.pem").read_text())
    assert ssl.PEM_cert_to_DER_cert(ours) in sandbox.run(["cat", path]).stdout
    assert (
        sandbox.output("echo $JAVA_TOOL_OPTIONS", env={"JAVA_TOOL_OPTIONS": "-Xss1m"}) == "-Xss1m"
    )
