"""The examples, run unchanged. first_sandbox.py stands for a client written for SPACE."""

import http.server
import os
import re
import subprocess
import sys
import threading

import pytest

from harness.sandbox import Sandbox
from harness.server import ROOT
from harness.waiting import PATIENCE, scaled


def run_example(environment, answer="", name="first_sandbox.py", arguments=()):
    # With -I, first_sandbox.py could not import from the folder that it is in.
    isolation = "-I" if name == "first_sandbox.py" else "-EB"
    inherited = {name: v for name, v in os.environ.items() if not name.startswith("SPACE_")}
    return subprocess.run(
        [sys.executable, isolation, "-S", ROOT / "examples" / name, *arguments],
        env=inherited | environment,
        input=answer,
        capture_output=True,
        text=True,
        timeout=scaled(PATIENCE),
    )


def test_example_creates_runs_and_deletes(server):
    result = run_example(server.client_environment(), "y\n")

    assert result.returncode == 0, result.stderr
    assert "Hello from sbx-" in result.stdout
    assert server.sandbox_ids() == []


@pytest.mark.parametrize("answer", ["n\n", ""], ids=["no", "end of input"])
def test_example_keeps_the_sandbox_unless_told_to_delete(server, answer):
    result = run_example(server.client_environment(), answer)

    assert result.returncode == 0, result.stderr
    (kept,) = (Sandbox(server, each) for each in server.sandbox_ids())
    assert kept.state == "running"
    assert "-X DELETE" in result.stdout
    assert server.api.url + kept.path in result.stdout
    assert server.token not in result.stdout


def test_example_reports_a_template_that_cannot_be_used(server):
    result = run_example(server.client_environment() | {"SPACE_TEMPLATE": "absent"})

    assert result.returncode == 1
    assert "failed_precondition" in result.stderr


@pytest.mark.parametrize("variable", ["SPACE_API_URL", "SPACE_DATA_PLANE_URL"])
def test_example_refuses_plain_http_to_what_it_cannot_tell_is_loopback(server, variable):
    # The C library reads "127.1" as loopback, so nothing leaves even if the check is broken.
    environment = server.client_environment()
    environment[variable] = environment[variable].replace("127.0.0.1", "127.1")

    result = run_example(environment)

    assert result.returncode == 1
    assert f"{variable} must be https" in result.stderr
    assert server.sandbox_ids() == []


def test_example_refuses_a_redirect():
    paths = []

    class Redirect(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            paths.append(self.path)
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(302)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        do_GET = do_POST

    with http.server.HTTPServer(("127.0.0.1", 0), Redirect) as mock:
        threading.Thread(target=mock.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{mock.server_port}"
        result = run_example(
            {"SPACE_API_URL": url, "SPACE_DATA_PLANE_URL": url, "SPACE_API_TOKEN": "unused"}
        )
        mock.shutdown()

    assert result.returncode == 1
    assert "redirect" in result.stderr
    assert paths == ["/v1/sandboxes"]


@pytest.mark.slow
def test_a_review_can_be_finished_by_a_later_run(server):
    asked = run_example(server.client_environment(), "", "pause_for_review.py")
    assert asked.returncode == 0, asked.stderr
    assert "Plan: remove ./february.log ./january.log" in asked.stdout
    ids = asked.stdout.split()[-2:]
    assert Sandbox(server, ids[0]).state == "suspended"

    decided = run_example(server.client_environment(), "y\n", "pause_for_review.py", ids)
    assert decided.returncode == 0, decided.stderr
    assert decided.stdout.endswith("The plan was approved. Left: today.log\n")
    assert server.sandbox_ids() == []


@pytest.mark.slow
def test_only_the_better_of_two_forks_is_kept(server):
    result = run_example(server.client_environment(), "n\n", "fork_to_compare.py")
    assert result.returncode == 0, result.stderr

    tried = re.findall(r"^\w+: (\d+) bytes in (\S+)", result.stdout, re.M)
    (_, winner), _ = sorted(tried, key=lambda each: int(each[0]))
    assert server.sandbox_ids() == [winner]
    assert Sandbox(server, winner).output("ls work") == "deltas.gz"
