"""A real S3 server, MinIO, with one bucket."""

import hashlib
import os
import secrets
import signal
import socket
import subprocess
from pathlib import Path
from urllib.parse import quote, urlencode
from xml.etree import ElementTree

from harness.programs import require
from harness.waiting import PATIENCE, scaled, wait_until
from harness.watchdog import watch_process

BUCKET = "berth"
REGION = "us-east-1"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class S3:
    """`folder` is under the watchdog's. `netns` is a name that `ip netns` knows, a namespace's
    path, or the words that run a command in it. It keeps its port and data over a stop."""

    def __init__(self, folder, address="127.0.0.1", netns=None, port=None):
        self.folder = Path(folder)
        self.endpoint = f"{address}:{port or free_port()}"
        self.url = f"http://{self.endpoint}/{BUCKET}"
        self.environment = {
            "AWS_ACCESS_KEY_ID": "berth-test",
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(20),
        }
        if isinstance(netns, str | Path):
            netns = ["nsenter", f"--net={Path('/run/netns', netns)}"]
        self._enter = list(netns or [])
        self._process = None

    def start(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            "MINIO_ROOT_USER": self.environment["AWS_ACCESS_KEY_ID"],
            "MINIO_ROOT_PASSWORD": self.environment["AWS_SECRET_ACCESS_KEY"],
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
            "MINIO_CALLHOME_ENABLE": "off",
            "MINIO_CI_CD": "on",  # or it sets gigabytes of memory aside
        }
        command = [require("minio"), "server", "--quiet", "--address", self.endpoint]
        with open(self.folder / "log", "ab") as log:
            self._process = subprocess.Popen(
                [*self._enter, *command, self.folder / "data"],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        watch_process(self.folder, self._process.pid)
        wait_until(self._make_bucket, "MinIO has made the bucket")
        return self

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None

    close = stop

    def freeze(self):
        """Connections are still accepted, and nothing is answered."""
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def objects(self, prefix=""):
        """Each key, with its size."""
        found = {}
        while True:
            query = {"list-type": 2, "prefix": prefix, "start-after": max(found, default="")}
            page = ElementTree.fromstring(self._ask("GET", "?" + urlencode(query, quote_via=quote)))
            for entry in page.iterfind("{*}Contents"):
                found[entry.findtext("{*}Key")] = int(entry.findtext("{*}Size"))
            if page.findtext("{*}IsTruncated") != "true":
                return found

    def read(self, key):
        return self._ask("GET", f"/{key}")

    def write(self, key, content):
        self._ask("PUT", f"/{key}", content)

    def delete(self, key):
        self._ask("DELETE", f"/{key}")

    def _make_bucket(self):
        assert self._process.poll() is None, (self.folder / "log").read_text()
        return self._request("PUT", "", b"")[0] in (200, 409)

    def _ask(self, method, path, content=None):
        status, body = self._request(method, path, content)
        assert status in (200, 204), (status, body)
        return body

    def _request(self, method, path, content):
        """By curl, since that can be run in the namespace."""
        login = self.folder / "login"
        if not login.exists():
            login.write_text(f'user = "{":".join(self.environment.values())}"\n')
        command = ["curl", "-q", "--silent", "--noproxy", "*", "--config", login, "-X", method]
        command += ["--aws-sigv4", f"aws:amz:{REGION}:s3", "--max-time", str(scaled(PATIENCE))]
        command += ["-H", f"x-amz-content-sha256: {hashlib.sha256(content or b'').hexdigest()}"]
        if content is not None:
            command += ["-H", "Content-Type: application/octet-stream", "--data-binary", "@-"]
        output = subprocess.run(
            [*self._enter, *command, "--write-out", "%{http_code}", self.url + path],
            input=content or b"",
            stdout=subprocess.PIPE,
            check=False,
        ).stdout
        return int(output[-3:]), output[:-3]
