"""What the server knows of the sandbox that it finds itself in.

It starts before the template's snapshot is taken, so there is no sandbox yet, and a fork copies it
into another. Berth's proxy therefore sends the variables with each request.
"""

import base64
import os
from pathlib import Path

from .events import RefusalError


class Sandbox:
    def __init__(self, machine_id: Path) -> None:
        self._machine_id = machine_id
        self.variables: dict[str, str] = {}

    def identity(self) -> str:
        """Differs between any two sandboxes."""
        try:
            return self._machine_id.read_text(errors="replace")
        except OSError:
            return os.uname().nodename

    def take_variables(self, header: str) -> None:
        """`header` is the base64 of entries NAME=value, each followed by a NUL."""
        try:
            entries = os.fsdecode(base64.b64decode(header, validate=True)).split("\0")
        except ValueError:
            raise RefusalError("the header Berth-Environment is not base64") from None
        pairs = (entry.partition("=") for entry in entries)
        self.variables = {name: value for name, _, value in pairs if name}
