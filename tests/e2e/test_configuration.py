"""The configuration file, and `berth serve --check`."""

import json
import os
import re
import subprocess

import pytest

from harness.certificates import certify
from harness.program import Terminal, finish
from harness.server import BERTH, ROOT

SECRET = "hunter2secret"
HEX = "5a" * 32

# How editors and pages leave a file. Each takes its text and gives its bytes.
SAVED = {
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "pasted": lambda text: "".join(f"\t\u00a0{x} \u200b\n\n" for x in text.splitlines()).encode(),
}


@pytest.fixture
def check(launch, scratch):
    """Runs `serve --check` on a file with that content. Returns the status and the messages."""

    def run(content, *flags, **variables):
        path = scratch / "berth.conf"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        places = {"BERTH_DATA_DIR": f"{scratch}/data", "BERTH_CACHE_DIR": f"{scratch}/cache"}
        environment = places | {"BERTH_RUNTIME": ""} | variables
        result = finish(launch("serve", "--check", "--config", path, *flags, env=environment))
        assert result.stdout == b""
        return result.returncode, result.stderr.replace(f"{scratch}/", "")

    return run


def test_the_sample_is_valid_as_it_is_and_with_every_line_in_use(check, scratch, launch):
    sample = (ROOT / "deploy/berth.conf").read_text()
    assert check(sample)[0] == 0

    certificate, key = certify(scratch, "site")
    certificate.rename(scratch / "fullchain.pem")
    key.rename(scratch / "privkey.pem")
    in_use = re.sub(r"^#(?=[a-z])", "", sample, flags=re.M).replace("/etc/berth/", "")
    status, messages = check(in_use)
    assert status == 0, messages

    text = Terminal(launch, {})("serve", "--help")
    defaults = dict(re.findall(r"^  --(\S+).*\n.* Default: ([^/\s]+)$", text, re.M))
    shown = dict(re.findall(r"^(\S+) = (.*)", in_use, re.M))
    assert "listen" in shown.keys() & defaults.keys()
    assert all(shown[name] == defaults[name] for name in shown.keys() & defaults.keys())
    assert not (scratch / "data").exists() and not (scratch / "cache").exists()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("lisen = 1", 'there is no setting "lisen" (did you mean "listen"?)'),
        ("--max_builds = 1", '(did you mean "max-builds"?)'),
        ("BERTH_RUNTIME=qemu", '(did you mean "runtime"?)'),
        ("runtime: qemu", '"=" is missing; write "runtime = auto|firecracker|qemu"'),
        ("[server]", "no sections"),
        ("runtime =", "runtime has no value"),
        ("runtime = xen", 'runtime must be auto|firecracker|qemu, not "xen"'),
        ("runtime = “qemu”", "curly quotes"),
        ("log-format = json", "log-format is already set on line 2"),
        ("data-dir = ~/berth", "not expanded"),
        ("listen = 0.0.0.0:0", "is not a loopback address"),
        ("data-listen = 127.0.0.1:8080", "are both 127.0.0.1:8080"),
        ("egress-deny = https://b.test", "is not a destination"),
        ("egress-profiles = {", "egress-profiles is not valid JSON"),
        ("egress-profiles = @absent.json", "absent.json: No such file"),
        ("egress-profiles = @berth.conf", "berth.conf is not valid JSON at line 1"),
        ("seed-network-policy = berth.conf", "berth.conf, line 1, column 1"),
        ("tls-cert = absent.pem", "--tls-key is missing"),
        ("registry-ca = berth.conf", "holds no certificate"),
        ("key-file = absent", "cannot read the key file absent"),
        ("token-file = berth.conf", "does not hold a token"),
        ("port-domain = *.a.test", "no scheme, star"),
        ("role = worker", "needs DATABASE_URL"),
        (f"database-url = mysql://u:{SECRET}@h/d", "must be like postgresql://"),
        (f"egress-proxy = ftp://u:{SECRET}@h", "--egress-proxy"),
        (f"s3-url = s3://u:{SECRET}@h", "must be a URL"),
        (f"listen = postgresql://u:{SECRET}@h/d", "must be an address"),
        (f"postgresql://u:{SECRET}@h/d?sslmode=require", "not a setting's name"),
        (SECRET, "a line must be"),
        (f"key-file = {HEX}", "a file's name, not its content"),
    ],
)
def test_an_error_gives_the_file_the_line_and_the_cause_but_no_secret(check, line, cause):
    status, messages = check(f"# é\nlog-format = text\negress-deny = a.test\n{line}\n")
    assert status != 0
    assert messages.startswith("berth: error: berth.conf, line 4: ") and cause in messages
    assert SECRET not in messages and HEX not in messages


def test_a_flag_wins_over_a_variable_and_that_over_the_file(check):
    content = "listen = 0.0.0.0:1\nallow-plaintext = Yes"
    assert "0.0.0.0:1 is not" in check(content)[1]
    assert "0.0.0.0:2 is not" in check(content, BERTH_LISTEN="0.0.0.0:2")[1]
    assert "0.0.0.0:3 is not" in check(content, "--listen=0.0.0.0:3", BERTH_LISTEN="0.0.0.0:2")[1]
    assert "line 1: listen must be" in check("listen = 1", "--listen=127.0.0.1:0")[1]


def test_a_password_that_all_can_read_is_warned_of(check, scratch):
    content = f"database-url = postgresql://u:{SECRET}@h/d"
    for mode, warns in [(0o644, True), (0o640, False)]:
        (scratch / "berth.conf").touch()
        (scratch / "berth.conf").chmod(mode)
        status, messages = check(content)
        assert (status, "has a password" in messages, SECRET in messages) == (0, warns, False)


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_every_file_reads_the_same_however_it_was_saved(check, scratch, save):
    certificate, key = certify(scratch, "site")
    texts = {
        "证书 #1.pem": certificate.read_text(),
        "tls.key": key.read_text(),
        "key": HEX + "\n",
        "token": "7" * 64 + "\n",
    }
    for name, text in texts.items():
        (scratch / name).write_bytes(save(text))
        (scratch / name).chmod(0o600)
    profiles = json.dumps({"a": {"allow": [{"domain": "a.test"}]}}, indent=1)
    (scratch / "profiles.json").write_bytes(save(profiles))

    content = """# Größe
        tls-cert = "证书 #1.pem"  # renewed monthly
        tls-key=tls.key
        registry-ca \t= '证书 #1.pem'
        key-file = key
        token-file = token
        egress-profiles = @profiles.json
    """
    assert check(save(content)) == (
        0,
        "berth: the settings are valid; the configuration file is berth.conf\n",
    )


def test_a_bundle_that_openssl_cannot_read_is_warned_of(check, scratch):
    text = certify(scratch, "root")[0].read_text()
    for name, warns in [("windows", False), ("old mac", True)]:
        (scratch / "bundle").write_bytes(SAVED[name](text))
        messages = check("", SSL_CERT_FILE=str(scratch / "bundle"))[1]
        assert ("finds no certificate" in messages) == warns


def test_clients_and_other_verbs_find_a_server_that_the_file_moves(warm_server, launch, scratch):
    (scratch / "token").write_text("7" * 64)
    path = scratch / "berth.conf"
    path.write_text("max-sandboxes = 1\ntoken-file = token\n")
    server = warm_server("--config", path)
    server.launch()

    path.write_text(f"data-dir = {server.data_dir}\ntoken-file = token\n")
    cli = Terminal(launch, {"BERTH_CONFIG": str(path)})
    assert finish(cli.launch("ls", "--json")).stdout == b"[]\n"
    assert "a server is using" in cli.fails(1, "backup", "create", scratch / "backup")

    endpoints = (server.data_dir / "endpoints").stat()
    assert finish(cli.launch("serve", "--check")).returncode == 0
    assert (server.data_dir / "endpoints").stat().st_ino == endpoints.st_ino

    # A line that is being edited stops the server's verbs, and not the clients.
    path.write_text(path.read_text() + "lisen = 1\n")
    assert cli.json("ls") == []
    assert "line 3" in cli.fails(2, "doctor")
    assert "No such file" in cli.fails(2, "ls", "--config", scratch / "absent")


@pytest.mark.parametrize(
    "lines", ["port-domain = a b", "tls-cert = absent.pem\ntls-key = absent.pem", "role = api"]
)
def test_doctor_reports_a_setting_with_which_the_server_would_not_start(launch, scratch, lines):
    path = scratch / "berth.conf"
    path.write_text(f"data-dir = data\nlisten = 127.0.0.1:0\ndata-listen = 127.0.0.1:0\n{lines}")

    result = finish(launch("doctor", "--config", path))

    assert result.returncode == 1
    assert re.search(rb"^broken +settings .*berth.conf, line [45]: ", result.stdout, re.M)


def test_a_user_has_a_file_of_their_own_unless_another_is_named(scratch):
    (scratch / "berth").mkdir()
    (scratch / "berth/berth.conf").write_text("lisen = 1")
    as_user = ["unshare", "--map-user=1000", "--map-group=1000"] if os.geteuid() == 0 else []

    def messages(**variables):
        places = {f"XDG_{kind}_HOME": str(scratch) for kind in ("CONFIG", "DATA", "CACHE")}
        environment = {"PATH": os.environ["PATH"]} | places | variables
        command = [*as_user, BERTH, "serve", "--check"]
        return subprocess.run(command, env=environment, capture_output=True, text=True).stderr

    assert f"{scratch}/berth/berth.conf, line 1" in messages()
    assert "the settings are valid" in messages(BERTH_CONFIG=os.devnull)
