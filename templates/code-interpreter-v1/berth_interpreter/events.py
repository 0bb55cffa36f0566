"""The lines of a reply to /execute, and the refusals that take a reply's place."""

import time
from http import HTTPStatus
from typing import Any

Event = dict[str, Any]

END = "end_of_execution"


class RefusalError(Exception):
    def __init__(self, message: str, status: HTTPStatus = HTTPStatus.BAD_REQUEST) -> None:
        super().__init__(message)
        self.status = status


def started(count: int) -> Event:
    return {"type": "number_of_executions", "execution_count": count}


def output(stream: str, text: str) -> Event:
    return {"type": stream, "text": text, "timestamp": time.time_ns()}


def error(name: str, value: str, traceback: str = "") -> Event:
    return {"type": "error", "name": name, "value": value, "traceback": traceback}
