"""Reading one HTTP request. http.server would not do: it takes neither chunks nor a long header."""

import json
import re
from dataclasses import dataclass
from http import HTTPStatus
from io import BufferedIOBase
from typing import Any

from .events import RefusalError

HEAD_MAX = 2 << 20
BODY_MAX = 32 << 20


@dataclass
class Request:
    method: str
    path: str
    headers: dict[str, str]
    body: bytes

    def fields(self, **kinds: type) -> dict[str, Any]:
        """The body's members, which must be among `kinds`. One that is absent or null is empty."""
        try:
            given = json.loads(self.body or b"{}")
        except (ValueError, RecursionError) as problem:
            raise RefusalError(f"the body is not JSON: {problem}") from None
        if not isinstance(given, dict):
            raise RefusalError("the body must be an object")

        for name, value in given.items():
            if name not in kinds:
                raise RefusalError(f'Berth\'s interpreter does not have the field "{name}"')
            if not isinstance(value, kinds[name] | None):
                raise RefusalError(
                    f"{name} must be {'a string' if kinds[name] is str else 'a map'}"
                )
        return {name: given.get(name) or kind() for name, kind in kinds.items()}


def _read_head(source: BufferedIOBase) -> list[str]:
    lines, room = [], HEAD_MAX
    while (line := source.readline(room)) not in (b"\r\n", b"\n"):
        if not line.endswith(b"\n"):
            raise RefusalError(f"the request's head is cut short, or is over {HEAD_MAX} bytes")
        room -= len(line)
        lines.append(line.decode("latin-1").strip())
    return lines


def _read_part(source: BufferedIOBase, size: str, base: int, room: int) -> bytes:
    if not re.fullmatch("[0-9a-fA-F]{1,16}" if base == 16 else "[0-9]{1,18}", size):
        raise RefusalError("the body's length is not a number")
    length = int(size, base)
    if length > room:
        raise RefusalError(f"a body is at most {BODY_MAX} bytes", HTTPStatus(413))
    if len(part := source.read(length)) < length:
        raise RefusalError("the body is cut short")
    return part


def _read_chunks(source: BufferedIOBase) -> bytes:
    body = bytearray()
    while True:
        size = source.readline(256).decode("latin-1").partition(";")[0].strip()
        if not (part := _read_part(source, size, 16, BODY_MAX - len(body))):
            _read_head(source)
            return bytes(body)
        body += part
        source.readline(2)


def read_request(source: BufferedIOBase) -> Request:
    first, *lines = _read_head(source) or [""]
    if len(words := first.split()) != 3:
        raise RefusalError("the request's first line is not HTTP's")

    pairs = (line.partition(":") for line in lines)
    headers = {name.lower(): value.strip() for name, _, value in pairs}
    if "transfer-encoding" in headers:
        body = _read_chunks(source)
    else:
        body = _read_part(source, headers.get("content-length", "0"), 10, BODY_MAX)
    return Request(words[0], words[1].partition("?")[0], headers, body)
