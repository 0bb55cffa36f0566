"""TLS on both listeners, with certificates that `openssl` makes for the tests."""

import contextlib
import http.client
import os
import pty
import shutil
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from harness.certificates import NAME, certify, openssl
from harness.ports import SERVERS, TCP_PORT
from harness.program import Terminal, finish, launcher
from harness.server import Server
from harness.waiting import PATIENCE, scaled, wait_until

NO_SERVER = 6


class Secure:
    """A server whose certificate comes from a root by way of an intermediate."""

    def __init__(self, server, cli):
        self.server, self.cli, self.folder = server, cli, server.folder
        self.root = certify(self.folder, "root", issues=True)
        self.intermediate = certify(self.folder, "intermediate", issuer=self.root, issues=True)
        self.certificate, self.key = self.folder / "tls.crt", self.folder / "tls.key"
        self.renew("first")

        server.flags += ["--tls-cert", self.certificate, "--tls-key", self.key]
        server.launch()
        wait_until(lambda: "ready:" in server.log, "the server is ready")
        self.variables = cli.json("env")
        self.api, self.data_plane = (
            ("127.0.0.1", urlsplit(self.variables[name]).port)
            for name in ("SPACE_API_URL", "SPACE_DATA_PLANE_URL")
        )

    def renew(self, stem):
        """The files are as an editor on Windows would save them."""
        certificate, key = certify(self.folder, stem, issuer=self.intermediate)
        chain = certificate.read_text() + self.intermediate[0].read_text()
        self.certificate.write_text(chain, "utf-8-sig", newline="\r\n")
        self.key.write_text(key.read_text(), "utf-8-sig", newline="\r\n")

    def connect(self, address, version=None):
        context = ssl.create_default_context(cafile=self.root[0])
        if version:
            context.maximum_version = version
        plain = socket.create_connection(address, scaled(PATIENCE))
        return context.wrap_socket(plain, server_hostname=NAME, suppress_ragged_eofs=False)

    def subject(self):
        with self.connect(self.api) as connection:
            return connection.getpeercert()["subject"][0][0][1]

    def from_afar(self):
        """Variables that lead to no data directory."""
        found = {name: v.replace("127.0.0.1", "localhost") for name, v in self.variables.items()}
        return found | {"BERTH_DATA_DIR": str(self.folder / "nowhere")}


@pytest.fixture(scope="module")
def _secure(watchdog, _shared_server):
    with contextlib.closing(Server(watchdog.folder, "--ephemeral")) as server, launcher() as launch:
        server.copy_base(_shared_server)
        yield Secure(server, Terminal(launch, {"BERTH_DATA_DIR": str(server.data_dir)}))


@pytest.fixture
def secure(_secure, show_log):
    show_log(_secure.server)
    return _secure


@pytest.fixture(scope="module")
def guest(_secure):
    return _secure.cli("create")


def read_to_end(connection):
    with connection.makefile("rb") as reader:
        return reader.read()


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_both_listeners_show_the_chain_and_end_cleanly(secure, version):
    for address in (secure.api, secure.data_plane):
        with secure.connect(address, version) as connection:
            assert connection.version() == version.name.replace("_", ".")
            connection.sendall(
                b"GET /healthz HTTP/1.1\r\nHost: h\r\n\r\nGET /readyz HTTP/1.0\r\n\r\n"
            )
            assert read_to_end(connection).count(b"\r\n\r\nok") == 2


def test_tls_1_1_is_refused(secure):
    command = ["openssl", "s_client", "-tls1_1", "-cipher", "ALL:@SECLEVEL=0", "-connect"]
    result = subprocess.run(
        [*command, f"127.0.0.1:{secure.api[1]}"], input=b"", capture_output=True, timeout=PATIENCE
    )
    assert b"alert protocol version" in result.stderr


def test_plain_http_is_told_what_to_do(secure):
    with contextlib.closing(http.client.HTTPConnection(*secure.api, timeout=PATIENCE)) as client:
        client.request("POST", "/v1/sandboxes", bytes(300_000))
        response = client.getresponse()
        assert (response.status, b"https://" in response.read()) == (400, True)


def test_a_client_trusts_the_local_server_and_no_other_by_itself(secure, launch):
    assert secure.variables["SPACE_API_URL"].startswith("https://127.0.0.1:")
    assert secure.variables["E2B_SANDBOX_URL"].startswith("https://127.0.0.1:")
    Terminal(launch, secure.variables | {"BERTH_DATA_DIR": str(secure.server.data_dir)})("ls")

    assert "certificate" in Terminal(launch, secure.from_afar()).fails(NO_SERVER, "ls")


def test_server_ca_names_whom_else_to_trust(secure, guest, launch):
    cli, root = Terminal(launch, secure.from_afar()), str(secure.root[0])

    variables = cli.json("env", "--server-ca", root)
    assert variables["NODE_EXTRA_CA_CERTS"] == root
    assert Terminal(launch, secure.from_afar() | variables)("exec", guest, "echo", "hi") == "hi"
    assert "holds no certificate" in finish(cli.launch("ls", "--server-ca", secure.key)).stderr

    text, saved = secure.root[0].read_text(), secure.folder / "saved.crt"
    for encoding, newline in [("utf-8", "\r"), ("utf-16", "\r\n"), ("utf-8-sig", " \n  ")]:
        saved.write_bytes(text.replace("\n", newline).encode(encoding))
        assert guest in cli("ls", "--server-ca", saved)
    saved.write_text(text + text[:200])
    assert "cut short" in cli.fails(2, "ls", "--server-ca", saved)


def test_a_local_client_refuses_a_server_with_another_key(secure):
    published = secure.server.data_dir / "tls-public-key.pem"
    real = published.read_bytes()
    try:
        openssl("pkey", "-in", secure.root[1], "-pubout", "-out", published)
        assert "public key" in secure.cli.fails(NO_SERVER, "ls")
    finally:
        published.write_bytes(real)


def test_commands_and_files_pass_whole(secure, guest, scratch):
    content = os.urandom(1_500_000)
    (scratch / "in").write_bytes(content)

    secure.cli("cp", scratch / "in", f"{guest}:/tmp/file")
    result = finish(secure.cli.launch("exec", guest, "cat", "/tmp/file", stdin=subprocess.DEVNULL))
    assert (result.returncode, result.stdout == content) == (0, True), result.stderr


def test_a_terminal_works(secure, guest):
    ours, theirs = pty.openpty()
    with open(ours, "wb", buffering=0) as keyboard, open(theirs, "rb") as terminal:
        script = "echo ready; read n; exit $n"
        shell = secure.cli.launch("shell", guest, "sh", "-c", script, stdin=terminal)
        assert shell.stdout.readline() == b"ready\r\n"
        keyboard.write(b"7\r")
        assert finish(shell).returncode == 7


def test_a_tunnel_is_full_duplex_and_half_closes(secure, guest):
    servers = secure.cli.launch("exec", guest, "python3", "-c", SERVERS, stdin=subprocess.DEVNULL)
    assert b"ready" in servers.stdout.readline()
    forward = secure.cli.launch("forward", guest, f"0:{TCP_PORT}")
    port = int(forward.stdout.readline().split()[0].split(b":")[1])

    data = b"x" + os.urandom(600_000)
    address = ("127.0.0.1", port)
    with (
        socket.create_connection(address, scaled(PATIENCE)) as tunnel,
        ThreadPoolExecutor() as pool,
    ):
        echo = pool.submit(read_to_end, tunnel)
        tunnel.sendall(data)
        tunnel.shutdown(socket.SHUT_WR)
        assert echo.result() == data + b"end"


def test_a_ports_url_says_https(secure, guest):
    url = urlsplit(secure.cli.json("port", "open", guest, "80", "--public")["host_url"])
    assert (url.scheme, url.port) == ("https", secure.data_plane[1])


def test_a_renewal_needs_no_restart_and_a_broken_one_changes_nothing(secure):
    with secure.connect(secure.api) as older:
        shutil.copy(secure.root[1], secure.key)
        wait_until(
            lambda: secure.subject() == "first" and "does not belong" in secure.server.log,
            "the server has seen the wrong key",
        )

        secure.renew("second")
        wait_until(lambda: secure.subject() == "second", "the new certificate is shown")
        secure.cli("ls")
        older.sendall(b"GET /healthz HTTP/1.0\r\n\r\n")
        assert read_to_end(older).startswith((b"HTTP/1.1 200", b"HTTP/1.1 408"))
    assert secure.server.log.count("does not belong") == 1


def refusal(launch, scratch, *flags):
    """No server starts: were the flags accepted, the data directory would be refused next."""
    (scratch / "file").touch()
    return Terminal(launch, {}).fails(1, "serve", "--data-dir", scratch / "file", *flags)


def test_a_wrong_file_is_named_with_what_is_wrong(launch, scratch):
    certificate, key = certify(scratch, "one")
    _, other_key = certify(scratch, "other")
    locked, missing = scratch / "locked.key", scratch / "missing.crt"
    openssl("pkey", "-in", key, "-aes256", "-passout", "pass:words", "-out", locked)

    for given, given_key, complaint in [
        (key, certificate, f"{key} holds no certificate"),
        (certificate, certificate, f"{certificate} holds no private key"),
        (certificate, other_key, f"{other_key} does not belong"),
        (certificate, locked, f"{locked} has a passphrase"),
        (missing, key, f"{missing}: No such file"),
    ]:
        assert complaint in refusal(launch, scratch, "--tls-cert", given, "--tls-key", given_key)
    assert "--tls-key is missing" in refusal(launch, scratch, "--tls-cert", certificate)


@pytest.mark.parametrize(
    ("flag", "address"), [("--listen", "0.0.0.0:0"), ("--data-listen", "[::]:0")]
)
def test_plain_http_beyond_loopback_takes_a_flag(launch, scratch, flag, address):
    message = refusal(launch, scratch, flag, address)
    assert all(part in message for part in (f"{flag} {address}", "--tls-cert", "--allow-plaintext"))

    assert "error: --data-dir" in refusal(launch, scratch, flag, address, "--allow-plaintext")
