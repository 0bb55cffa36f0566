"""Running the `berth` program as a client, and a mock for it to talk to."""

import contextlib
import http.server
import json
import os
import re
import subprocess
import threading

from harness.server import BERTH, SANITIZER_MARKS
from harness.waiting import PATIENCE, scaled

SOME_TOKEN = "5" * 64


@contextlib.contextmanager
def launcher():
    """Yields a function that starts `berth`, with its output piped and only the SPACE_* given."""
    with contextlib.ExitStack() as processes:

        def start(*arguments, env=None, **options):
            inherited = {name: v for name, v in os.environ.items() if not name.startswith("SPACE_")}
            process = subprocess.Popen(
                [BERTH, *arguments],
                env=inherited | (env or {}),
                bufsize=0,
                **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options,
            )
            processes.enter_context(process)
            processes.callback(process.kill)
            return process

        yield start


def finish(process):
    stdout, stderr = process.communicate(timeout=scaled(2 * PATIENCE))
    stderr = stderr.decode(errors="replace")
    assert not any(mark in stderr for mark in SANITIZER_MARKS), stderr
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


class Terminal:
    """Runs verbs against one server."""

    def __init__(self, launch, environment):
        self.launch = lambda *words, **options: launch(*words, env=environment, **options)

    def __call__(self, *words):
        """It must succeed and say nothing on stderr. Returns its stripped output."""
        result = finish(self.launch(*words))
        assert (result.returncode, result.stderr) == (0, ""), words
        return result.stdout.decode().strip()

    def fails(self, status, *words):
        """Returns its stderr."""
        result = finish(self.launch(*words))
        assert (result.returncode, result.stdout) == (status, b""), (words, result.stderr)
        return result.stderr

    def json(self, *words):
        return json.loads(self(*words, "--json"))

    def table(self, *words):
        """Each row as a dictionary, cut where the headings begin."""
        headings, *rows = self(*words).splitlines()
        found = list(re.finditer(r"\S+( \S+)*", headings))
        ends = [each.start() for each in found[1:]] + [None]
        return [
            {
                each[0]: row[each.start() : end].strip()
                for each, end in zip(found, ends, strict=True)
            }
            for row in rows
        ]

    def states(self):
        return {row["ID"]: row["STATE"] for row in self.table("ls")}


@contextlib.contextmanager
def mock_server(answer):
    """Yields its URL and the requests so far. `answer(path)` gives a status, headers and a body."""
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.path, self.headers["Authorization"]))
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, body = answer(self.path)
            with contextlib.suppress(OSError):
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

        do_POST = do_PUT = do_GET

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as mock:
        threading.Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{mock.server_port}", requests
        finally:
            mock.shutdown()


def pointing_at(url):
    return {"SPACE_API_URL": url, "SPACE_DATA_PLANE_URL": url, "SPACE_API_TOKEN": SOME_TOKEN}
