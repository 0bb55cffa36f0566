"""The code interpreter's server as a plain process on this host, and a client for it."""

import base64
import contextlib
import http.client
import json
import os
import subprocess

from harness import watchdog
from harness.server import ROOT
from harness.waiting import PATIENCE, scaled

TEMPLATE = ROOT / "templates" / "code-interpreter-v1"


class Execution:
    def __init__(self, events):
        self.events = events
        assert events[-1] == {"type": "end_of_execution"}
        self.stdout = "".join(each["text"] for each in self.of("stdout"))
        self.stderr = "".join(each["text"] for each in self.of("stderr"))
        self.results = self.of("result")
        self.error = next(iter(self.of("error")), None)

    def of(self, kind):
        return [each for each in self.events if each["type"] == kind]

    @property
    def text(self):
        """The last expression's value, or else what was printed."""
        assert self.error is None, self.events
        main = (each["text"] for each in self.results if each["is_main_result"])
        return next(main, self.stdout.strip())


class Interpreter:
    def __init__(self, port, home):
        self.port = port
        self.home = home
        self.variables = {}

    def become(self, identity, **variables):
        """As when the guest is restored into a new sandbox."""
        (self.home / "machine-id").write_text(identity)
        self.variables = variables

    @contextlib.contextmanager
    def open(self, method, path, body=None):
        """A dictionary is sent as JSON, and an iterator in chunks."""
        entries = "".join(f"{name}={value}\0" for name, value in self.variables.items())
        headers = {"Berth-Environment": base64.b64encode(entries.encode())}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=scaled(PATIENCE))
        with contextlib.closing(connection):
            body = json.dumps(body) if isinstance(body, dict) else body
            connection.request(method, path, body, headers)
            with connection.getresponse() as response:
                yield response

    def call(self, method, path, body=None, status=200):
        with self.open(method, path, body) as response:
            text = response.read().decode()
        assert response.status == status, text
        return json.loads(text) if status == 200 else text

    def run(self, code, **fields):
        with self.open("POST", "/execute", {"code": code, **fields}) as response:
            assert response.status == 200, response.read()
            return Execution([json.loads(line) for line in response.read().decode().splitlines()])

    @contextlib.contextmanager
    def running(self, code, **fields):
        """Yields the rest of the events once the cell has printed, and then disconnects."""
        with self.open("POST", "/execute", {"code": code, **fields}) as response:
            events = map(json.loads, response)
            assert any(each["type"] == "stdout" for each in events)
            yield events


@contextlib.contextmanager
def serve(python, parent, *flags):
    """`parent` is the watchdog's folder."""
    home = parent / f"interpreter-{os.urandom(4).hex()}"
    home.mkdir()
    (home / "machine-id").write_text("template")
    command = [python, "-m", "berth_interpreter", "--port=0", f"--machine-id={home}/machine-id"]
    variables = {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8"}
    with subprocess.Popen(
        [*command, *flags], cwd=TEMPLATE, env=variables, stdout=subprocess.PIPE
    ) as process:
        watchdog.watch_process(home, process.pid)
        try:
            yield Interpreter(int(process.stdout.readline().split()[-1]), home)
        finally:
            process.terminate()
            assert process.wait(scaled(PATIENCE)) == 0
            watchdog.sweep(home)
