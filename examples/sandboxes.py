"""What the examples of the lifecycle share. Requests and streams are as in first_sandbox.py."""

import base64
import http.client
import os
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from first_sandbox import POLL_SECONDS, Failure, Json, Space, frames, request, require


def result_of(space: Space, accepted: Json) -> Json:
    """Waits for the operation that a change was accepted as."""
    path = f"/v1/operations/{accepted['operation_id']}"
    deadline = time.monotonic() + POLL_SECONDS
    while (operation := space.call("GET", path))["state"] in ("queued", "running"):
        require(time.monotonic() < deadline, f"{path} has not ended after {POLL_SECONDS} s")
        time.sleep(0.1)

    if operation["state"] != "succeeded":
        raise Failure(f"{operation['kind']}: {operation['terminal_error']['message']}")
    result: Json = operation["result"]
    return result


@dataclass(frozen=True)
class Sandbox:
    space: Space
    id: str

    @staticmethod
    def create(space: Space, name: str) -> "Sandbox":
        template = os.environ.get("SPACE_TEMPLATE", "seed:latest")
        accepted = space.call("POST", "/v1/sandboxes", {"template": template, "name": name})
        sandbox = Sandbox(space, accepted["sandbox_id"])
        try:
            result_of(space, accepted)
        except BaseException:
            sandbox.delete()
            raise
        return sandbox

    def call(self, method: str, route: str, body: Json | None = None) -> Json:
        return self.space.call(method, f"/v1/sandboxes/{self.id}{route}", body)

    def act(self, action: str, body: Json | None = None) -> Json:
        """Carries out an action such as "suspend", and returns its result."""
        return result_of(self.space, self.call("POST", f":{action}", body))

    def delete(self) -> None:
        result_of(self.space, self.call("DELETE", ""))

    def command(self, script: str) -> Json:
        """Records a shell script, which starts when its lines are first read."""
        return self.call("POST", "/commands", {"command": ["sh", "-ec", script]})

    def lines(self, command: Json) -> Iterator[str]:
        """Its output from the start. It must succeed, but a reader may leave before it ends."""
        url = f"{self.space.data_plane_url}/v1/sessions/{command['session_id']}/events"
        pending = b""
        exit_code = None
        with request("GET", url, command["attach"]["token"]) as stream:
            for frame in frames(stream):
                require(frame["type"] != "error", f"stream: {frame}")
                exit_code = frame.get("exit_code", exit_code)
                pending += base64.b64decode(frame.get("data_base64", ""))
                *whole, pending = pending.split(b"\n")
                yield from (line.decode(errors="replace") for line in whole)

        if pending:
            yield pending.decode(errors="replace")
        require(exit_code == 0, f"the command's exit code is {exit_code}")

    def run(self, script: str) -> str:
        return "\n".join(self.lines(self.command(script)))


def run_example(main: Callable[[], None]) -> None:
    try:
        main()
    except (Failure, OSError, ValueError, http.client.HTTPException) as failure:
        sys.exit(f"{os.path.basename(sys.argv[0])}: {failure}")
