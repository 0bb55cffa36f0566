"""`berth env`. That the SDKs work by it is shown in sdk/, whose variables come from it."""

import json
import subprocess

from harness.program import Terminal, mock_server, pointing_at

NO_SERVER = 6


def test_local_server_is_described_for_both_kinds_of_client(launch, server):
    assert Terminal(launch, {}).json("env", "--data-dir", server.data_dir) == {
        **server.client_environment(),
        "E2B_API_URL": server.api.url,
        "E2B_SANDBOX_URL": server.data_plane.url,
        "E2B_VOLUME_API_URL": server.data_plane.url,
        "E2B_API_KEY": f"e2b_{server.token}",
        "E2B_DOMAIN": "localhost",
    }


def test_shell_gets_each_value_as_it_is(launch, scratch):
    token = """a'$(:>ran)'"`:>ran`\\';b"""
    with mock_server(lambda path: (200, {}, b"ok" if path == "/readyz" else b"{}")) as (url, _):
        cli = Terminal(launch, pointing_at(url) | {"SPACE_API_TOKEN": token})
        script, variables = cli("env"), json.loads(cli("env", "--json"))

    shown = subprocess.check_output(
        ["sh", "-c", 'eval "$0"; env', script], env={}, cwd=scratch, text=True
    )
    assert variables["SPACE_API_TOKEN"] == token
    assert variables.items() <= dict(line.split("=", 1) for line in shown.splitlines()).items()
    assert not (scratch / "ran").exists()


def test_nothing_is_printed_for_a_token_that_is_refused(launch, server):
    cli = Terminal(launch, server.client_environment() | {"SPACE_API_TOKEN": "0" * 64})

    assert "token" in cli.fails(NO_SERVER, "env")
