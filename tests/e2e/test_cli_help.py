"""Help, the manual page, and completion in real shells. None of it needs a VM."""

import contextlib
import json
import os
import re
import socket
import subprocess

import pytest

from harness.console import Console
from harness.program import Terminal, finish, mock_server, pointing_at
from harness.programs import require
from harness.server import BERTH

UNNAMED = "sbx_0190aaaa-0000-7000-8000-000000000001"
ODD_NAMES = ["odd $(touch run) `touch run`", 'it\'s "a"; b!c\\ *:=~', "数据 é"]
PAGES = {
    "/v1/sandboxes": [
        *({"name": name, "state": "running"} for name in ["build", "esc\x1b[2J", *ODD_NAMES]),
        {"id": UNNAMED, "state": "\x1b[2J"},
    ],
    "/v1/snapshots": [{"label": "before-upgrade"}],
    "/v1/templates": [{"name": "web", "variants": [{"reference": "web:v1"}]}],
}


@pytest.fixture
def cli(launch):
    return Terminal(launch, {"HOME": "/nonexistent"})


def test_help_is_the_same_however_it_is_asked_for(cli):
    assert cli("help") == cli("--help") == cli("-h")
    assert cli("help", "admin", "key") == cli("admin", "key", "--help")
    assert cli("help", "volume", "rm") == cli("volume", "delete", "-h")
    assert cli("version") == cli("--version")
    assert 'did you mean "berth volume ls"' in cli.fails(2, "help", "volume", "sl")
    assert 'did you mean "--memory"' in cli.fails(2, "create", "--memroy=1")
    assert "berth shell" in cli.fails(125, "exec", "-it", "build", "sh")


def test_the_manual_is_sound_roff_and_covers_all_that_help_does(cli):
    man = subprocess.run(
        [require("man"), "--warnings", "-l", "-"],
        input=cli("help", "--man"),
        env={"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", "MANWIDTH": "80"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert man.stderr == ""
    page = " ".join(man.stdout.split())

    verbs = re.findall(r"^  (\S+(?: \S+)*)  ", cli("--help"), re.M)
    assert all(f"berth {verb} [FLAG...]" in page for verb in verbs)
    for verb in ("serve", "run", "template build", "admin user create"):
        words = re.findall(r"--[a-z0-9-]+|\b[A-Z]+_[A-Z0-9_]+", cli("help", *verb.split()))
        assert [word for word in words if word not in page] == []


class Shell:
    """Its `berth` is a function that shows its words, so only completion runs the program."""

    def __init__(self, console):
        self.console = console

    def complete(self, keys):
        """Types them and Enter, and returns the words that the shell then made of the line."""
        self.console.type(f"berth {keys}\r")
        self.console.expect("WORDS<")
        return self.console.expect(">WORDS").split("\x1f")[:-1]


@contextlib.contextmanager
def open_shell(name, folder, variables):
    (folder / "bin").mkdir()
    (folder / "bin/berth").symlink_to(BERTH)
    script = subprocess.run([BERTH, "completion", name], capture_output=True, check=True).stdout
    (folder / "bin/_berth").write_bytes(script)

    show = r"""berth() { printf 'WORDS%s' '<'; printf '%s\037' "$@"; printf '>%s\n' WORDS; }"""
    load = {
        "bash": "source bin/_berth",
        "zsh": "fpath=(~/bin $fpath); autoload -U compinit; compinit -uD",
    }[name]
    command = [require(name), "--norc" if name == "bash" else "-f", "-i"]
    environment = {name: v for name, v in os.environ.items() if name.startswith("BERTH_")} | {
        "PATH": f"{folder}/bin:{os.environ['PATH']}",
        "HOME": str(folder),
        "TERM": "xterm",
        "LC_ALL": "C.UTF-8",
    }
    with contextlib.closing(Console(columns=200)) as console:
        options = console.options() | {"stderr": console.slave}
        with subprocess.Popen(command, cwd=folder, env=environment | variables, **options) as shell:
            try:
                # Keys typed between two prompts would meet a terminal that is not in raw mode.
                console.type(f"{load}; {show}; PS1=READY$((1+1))\r")
                console.expect("READY2")
                yield Shell(console)
            finally:
                shell.kill()


def listing(path):
    page = PAGES.get(path.partition("?")[0])
    return 200, {}, b"ok" if page is None else json.dumps({"data": page}).encode()


@pytest.mark.parametrize("name", ["bash", "zsh"])
def test_a_shell_completes_verbs_flags_files_and_names_and_evaluates_none(name, scratch):
    (scratch / "policy.json").touch()
    cases = {
        "susp\t": ["suspend"],
        "admin ke\trev\t": ["admin", "key", "revoke"],
        "help snaps\tcr\t": ["help", "snapshot", "create"],
        "serve --runt\tfi\t": ["serve", "--runtime", "firecracker"],
        "serve --runtime=q\t": ["serve", "--runtime=qemu"],
        "create --network-policy pol\t": ["create", "--network-policy", "policy.json"],
        "create --network-policy=pol\t": ["create", "--network-policy=policy.json"],
        "create --template web:\t": ["create", "--template", "web:v1"],
        "template ls w\t": ["template", "ls", "web"],
        "rollback bu\tbef\t": ["rollback", "build", "before-upgrade"],
        "exec --user root bu\t": ["exec", "--user", "root", "build"],
        "exec build ls --us\t": ["exec", "build", "ls", "--us"],
        "cp pol\tbu\tapp": ["cp", "policy.json", "build:app"],
        "rm sbx\t": ["rm", UNNAMED],
        "rm es\t": ["rm", "es"],
        "rm 数\tit\tod\t": ["rm", *reversed(ODD_NAMES)],
        "rm 'od\t": ["rm", ODD_NAMES[0]],
        "rm 'it\t": ["rm", ODD_NAMES[1]],
        'rm "od\t': ["rm", ODD_NAMES[0]],
        'rm "it\t': ["rm", ODD_NAMES[1]],
    }
    with mock_server(listing) as (url, _), open_shell(name, scratch, pointing_at(url)) as shell:
        assert {keys: shell.complete(keys) for keys in cases} == cases
    assert not (scratch / "run").exists()


def test_completion_gives_up_on_a_server_that_does_not_answer(launch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        result = finish(launch("__complete", "berth rm ", env=pointing_at(url)))
    assert (result.returncode, result.stdout, result.stderr) == (0, b"words\n", "")
