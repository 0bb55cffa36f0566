"""Python, in ipykernel with in_python/ loaded, over Jupyter's messaging protocol.

The sockets are in a private folder, so messages are not signed.
"""

import json
import math
import os
import sys
import threading
from pathlib import Path
from typing import Any

import zmq

from . import events
from .events import Event
from .kernel import Cell, Kernel

# Appended, so that the folder is no more than a last resort for a cell's own imports.
SCRIPT = f"""import sys
sys.path.append({str(Path(__file__).parent.parent)!r})
from berth_interpreter.in_python.main import main
main()"""

CHANNELS = {"shell": 1, "iopub": 2, "stdin": 3, "control": 4, "hb": 5}
DELIMITER = b"<IDS|MSG>"
GREETING = "greeting"
GREETING_INTERVAL_MS = 1000

FORMATS = {
    "text/plain": "text",
    "text/html": "html",
    "text/markdown": "markdown",
    "text/latex": "latex",
    "image/svg+xml": "svg",
    "image/png": "png",
    "image/jpeg": "jpeg",
    "application/pdf": "pdf",
    "application/json": "json",
    "application/javascript": "javascript",
    "application/vnd.berth.table+json": "data",
    "application/vnd.berth.chart+json": "chart",
}


def translate(kind: str, content: dict[str, Any]) -> Event | None:
    match kind:
        case "execute_input":
            return events.started(content["execution_count"])
        case "stream":
            return events.output(content["name"], content["text"])
        case "error":
            return events.error(
                content["ename"], content["evalue"], "\n".join(content["traceback"])
            )
        case "execute_result" | "display_data" | "update_display_data":
            data = content["data"]
            known = {FORMATS[each]: data[each] for each in data if each in FORMATS}
            extra = {each: data[each] for each in data if each not in FORMATS}
            is_main = kind == "execute_result"
            return {"type": "result", "is_main_result": is_main, "extra": extra, **known}
        case "status" if content["execution_state"] == "idle":
            return {"type": events.END}
    return None


class PythonKernel(Kernel):
    # A long call into C heeds the interrupt when it returns, and the state is worth the wait.
    patience = math.inf
    arguments: tuple[str, ...] = ()

    def _start(self) -> None:
        address = self._folder / "socket"
        ports = {f"{name}_port": number for name, number in CHANNELS.items()}
        connection = self._folder / "connection.json"
        connection.write_text(
            json.dumps({"transport": "ipc", "ip": str(address), "key": ""} | ports)
        )

        self._sending = threading.Lock()
        self._shell = zmq.Context.instance().socket(zmq.DEALER)
        self._iopub = zmq.Context.instance().socket(zmq.SUB)
        self._resources.callback(self._close_sockets)
        self._iopub.subscribe(b"")

        # With a limit, the kernel would drop messages, and a cell's last one might be among them.
        self._iopub.rcvhwm = 0
        self._shell.connect(f"ipc://{address}-{CHANNELS['shell']}")
        self._iopub.connect(f"ipc://{address}-{CHANNELS['iopub']}")

        command = [sys.executable, "-P", "-c", SCRIPT, str(connection), *self.arguments]
        self._spawn(command, {"JPY_PARENT_PID": str(os.getpid())})

    def _close_sockets(self) -> None:
        with self._sending:
            self._shell.close(linger=0)
            self._iopub.close(linger=0)

    def _request(self, kind: str, name: str, metadata: object, content: object) -> None:
        header = {"msg_id": name, "msg_type": kind, "session": "berth", "version": "5.3"}
        parts = [json.dumps(each).encode() for each in (header, {}, metadata, content)]
        with self._sending:
            if self._shell.closed:
                return

            # The replies say nothing that is not also published.
            while self._shell.poll(0):
                self._shell.recv_multipart()
            self._shell.send_multipart([DELIMITER, b"", *parts])

    def _greet(self) -> None:
        self._request("kernel_info_request", GREETING, {}, {})

    def _send(self, cell: Cell) -> None:
        setting = {"lasting": cell.lasting, "temporary": cell.temporary, "reseed": cell.reseed}
        content = {"code": cell.code, "stop_on_error": False}
        self._request("execute_request", cell.id, {"berth": setting}, content)

    def _relay(self) -> None:
        frames = self._iopub.recv_multipart()
        parts = frames[frames.index(DELIMITER) + 2 :][:4]
        header, parent, _, content = (json.loads(each.decode(errors="replace")) for each in parts)
        cause = parent.get("msg_id", "")
        if cause == GREETING:
            self.settled.set()
        elif event := translate(header["msg_type"], content):
            self._emit(event, cause)

    def _read(self) -> None:
        poller = zmq.Poller()
        poller.register(self._iopub, zmq.POLLIN)
        poller.register(self._exit_fd, zmq.POLLIN)

        self._greet()
        while True:
            # What is published before the subscription arrives is lost, and needs asking again.
            is_starting = not self.settled.is_set()
            if is_starting and self._shell.poll(0):
                self._greet()

            ready = dict(poller.poll(GREETING_INTERVAL_MS if is_starting else None))
            if self._iopub in ready:
                self._relay()
            elif ready:
                return


class WarmPythonKernel(PythonKernel):
    arguments = ("--warm",)
