"""Git over SSH, between OpenSSH's own client and server."""

import hashlib
import shutil
import subprocess

import pytest

import mirror
from egress_rig import ORIGIN
from gateway_ends import policy
from harness import debian
from rules import set_policy

SSH_PORT = 22

# It serves one connection, and knows only the accounts that the test gives it.
SSHD = """
    mount --bind "$0/passwd" /etc/passwd && mount -t tmpfs run /run && mkdir -m 755 /run/sshd &&
    export LD_LIBRARY_PATH=$(echo "$0"/usr/lib/*-linux-gnu) &&
    exec "$0/usr/sbin/sshd" -i -f "$0/sshd_config" -E "$0/log"
"""


@pytest.fixture(scope="session")
def openssh(tmp_path_factory):
    if not shutil.which("apt-get"):
        pytest.skip("needs apt to fetch OpenSSH")
    folder = tmp_path_factory.mktemp("openssh")
    debian.unpack_packages(folder, "openssh-client", "openssh-server", "libwrap0")
    return folder


@pytest.mark.slow
@pytest.mark.heavy
def test_git_over_ssh_needs_a_rule_with_a_port(openssh, enclosed, world, tmp_path):
    data = mirror.make_repository(tmp_path / "app")
    served = tmp_path / "ssh"
    served.mkdir()
    shutil.copy(openssh / "usr/bin/ssh", served)
    for key in (served / "id_ed25519", openssh / "host"):
        mirror.run(openssh / "usr/bin/ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    (served / "known_hosts").write_text("a.test " + (openssh / "host.pub").read_text())
    world.site.pages["ssh"] = mirror.files_in(tmp_path)

    settings = [f"HostKey {openssh}/host", f"AuthorizedKeysFile {served}/id_ed25519.pub"]
    settings += ["StrictModes no", "KexAlgorithms curve25519-sha256"]
    for helper in ("session", "auth"):
        if (path := openssh / f"usr/lib/openssh/sshd-{helper}").exists():
            settings.append(f"Sshd{helper.title()}Path {path}")
    (openssh / "sshd_config").write_text("\n".join(settings) + "\n")
    accounts = f"git:*:0:0::{tmp_path}:/bin/sh\nsshd:*:100:65534::/run/sshd:/bin/false\n"
    (openssh / "passwd").write_text(accounts)

    def serve(end):
        with world.network.world.entered():
            command = ["unshare", "--mount", "sh", "-c", SSHD, openssh]
            subprocess.run(command, stdin=end, stdout=end, timeout=600)

    world.listen(ORIGIN, SSH_PORT, serve)
    sandbox = enclosed.create(network_policy=policy("a.test"))
    fetch = "curl -sSf --remote-name-all 'http://a.test/ssh/{ssh,id_ed25519,known_hosts}'"
    sandbox.output(f"mkdir ~/.ssh; cd ~/.ssh; {fetch}; chmod 700 *; sudo mv ssh /usr/bin")

    clone = "git clone -q git@a.test:app && md5sum <app/data"
    assert sandbox.run(clone).outcome == ("exited", 128)
    assert SSH_PORT not in {each.port for each in world.arrivals}

    set_policy(sandbox, policy("a.test", f"a.test:{SSH_PORT}"))
    assert sandbox.output(clone).split()[0] == hashlib.md5(data).hexdigest()
    assert SSH_PORT in {each.port for each in world.arrivals}
