#!/usr/bin/env python3
"""Creates a sandbox, runs one command in it, and asks whether to delete it.

    SPACE_API_TOKEN=$(cat /var/lib/berth/token) python3 examples/first_sandbox.py

Also reads SPACE_API_URL, SPACE_DATA_PLANE_URL and SPACE_TEMPLATE. Needs only the standard library.
"""

import base64
import http.client
import ipaddress
import json
import os
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any
from urllib.parse import urlsplit

Json = dict[str, Any]

COMMAND = ["sh", "-c", 'echo "Hello from $(hostname), on Linux $(uname -r)"']
POLL_SECONDS = 300
STREAM_SECONDS = 45


class Failure(Exception):
    pass


def require(condition: object, problem: str) -> None:
    if not condition:
        raise Failure(problem)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def origin(variable: str, default: str) -> str:
    """Tokens travel to this address, so it must be encrypted or stay on this machine."""
    url = os.environ.get(variable, default).rstrip("/")
    parts = urlsplit(url)
    private = parts.scheme == "http" and is_loopback(parts.hostname or "")
    require(parts.scheme == "https" or private, f"{variable} must be https, or http on loopback")
    return url


@contextmanager
def request(
    method: str, url: str, token: str, body: Json | None = None
) -> Iterator[http.client.HTTPResponse]:
    """http.client follows no redirect, so the token reaches no other address."""
    parts = urlsplit(url)
    connect = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    headers = {"Authorization": f"Bearer {token}"}
    if method != "GET":
        headers |= {"Content-Type": "application/json", "Idempotency-Key": str(uuid.uuid4())}

    with closing(connect(parts.netloc, timeout=STREAM_SECONDS)) as connection:
        target = f"{parts.path}?{parts.query}" if parts.query else parts.path
        connection.request(method, target, json.dumps(body) if body else None, headers)
        response = connection.getresponse()
        require(response.status // 100 != 3, f"{method} {url}: refusing to follow a redirect")
        if response.status >= 400:
            raise Failure(f"{method} {url}: {response.status} {response.read().decode()}")
        yield response


def take_id(reply: Json, field: str, prefix: str) -> str:
    value = str(reply.get(field))
    require(value.startswith(prefix), f"{field} is {value}, which does not begin {prefix}")
    return value


def frames(stream: http.client.HTTPResponse) -> Iterator[Json]:
    """Yields the data of each server-sent event, until the server closes the stream."""
    deadline = time.monotonic() + STREAM_SECONDS
    data = b""
    between_frames = True
    for line in stream:
        require(time.monotonic() < deadline, f"the stream is open after {STREAM_SECONDS} s")
        between_frames = line in (b"\n", b"\r\n")
        if line.startswith(b"data:"):
            data += line.removeprefix(b"data:")
        elif between_frames and data:
            yield json.loads(data)
            data = b""
    require(between_frames, "the stream ended in the middle of a frame")


class Space:
    def __init__(self) -> None:
        self.api_url = origin("SPACE_API_URL", "http://127.0.0.1:8080")
        self.data_plane_url = origin("SPACE_DATA_PLANE_URL", "http://127.0.0.1:8090")
        self.token = os.environ.get("SPACE_API_TOKEN", "")
        require(self.token, 'set SPACE_API_TOKEN; it is in the file "token" of the data folder')

    def call(self, method: str, path: str, body: Json | None = None) -> Json:
        with request(method, self.api_url + path, self.token, body) as response:
            reply: Json = json.load(response)
        require(isinstance(reply, dict), f"{method} {path}: the reply is not a JSON object")
        return reply

    def wait_for(self, path: str, state: str) -> None:
        deadline = time.monotonic() + POLL_SECONDS
        while (reply := self.call("GET", path))["state"] != state:
            if error := reply.get("terminal_error"):
                require(False, f"{reply['terminal_error_code']}: {error['message']}")
            require(reply["state"] != "failed", f"{path} has failed")
            require(time.monotonic() < deadline, f"{path} is not {state} after {POLL_SECONDS} s")
            time.sleep(1)

    def wait_for_operation(self, accepted: Json) -> None:
        self.wait_for(f"/v1/operations/{take_id(accepted, 'operation_id', 'op_')}", "succeeded")

    def run(self, sandbox: str, argv: list[str]) -> None:
        """Copies the command's output to ours, and requires it to succeed."""
        command = self.call("POST", f"{sandbox}/commands", {"command": argv, "timeout": "30s"})
        take_id(command, "process_id", "proc_")
        path = f"/v1/sessions/{take_id(command, 'session_id', 'proc_')}/events"
        url, attach = self.data_plane_url + path, command["attach"]
        require(attach["events_url"] in (path, url), f"unexpected {attach['events_url']}")

        # The process starts now, at the first attach.
        exited: Json = {}
        with request("GET", url, attach["token"]) as stream:
            for frame in frames(stream):
                require(frame["type"] not in ("error", "resync_required"), f"stream: {frame}")
                if frame["type"] in ("stdout", "stderr"):
                    output = sys.stdout if frame["type"] == "stdout" else sys.stderr
                    output.buffer.write(base64.b64decode(frame["data_base64"]))
                    output.flush()
                elif frame["type"] == "process_exited":
                    exited = frame

        code = exited.get("exit_code")
        require(type(code) is int and code == 0, f"the command's exit code is {code}")
        require(not exited["output_truncated"], "some of the output was lost")


def confirm(question: str) -> bool:
    try:
        return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        print()
        return False


def main() -> None:
    space = Space()
    template = os.environ.get("SPACE_TEMPLATE", "seed:latest")
    accepted = space.call("POST", "/v1/sandboxes", {"template": template, "runtime": "fc"})
    sandbox_id = take_id(accepted, "sandbox_id", "sbx_")
    sandbox = f"/v1/sandboxes/{sandbox_id}"
    print(f"Creating {sandbox_id} from {template}", flush=True)

    space.wait_for_operation(accepted)
    space.wait_for(sandbox, "running")
    processes = space.call("GET", f"{sandbox}/processes?limit=1")
    require(isinstance(processes.get("data"), list), "the list of processes has no data")
    space.run(sandbox, COMMAND)

    if confirm(f"Delete {sandbox_id}?"):
        space.wait_for_operation(space.call("DELETE", sandbox))
        print("Deleted.")
    else:
        print("Kept. To delete it later:")
        print('  curl -X DELETE -H "Authorization: Bearer $SPACE_API_TOKEN" \\')
        print(f'    -H "Idempotency-Key: delete-{sandbox_id}" {space.api_url}{sandbox}')


if __name__ == "__main__":
    try:
        main()
    except (Failure, OSError, ValueError, http.client.HTTPException) as failure:
        sys.exit(f"first_sandbox: {failure}")
