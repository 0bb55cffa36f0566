"""ipykernel, with each cell's variables and seeds taken from its request's metadata."""

import importlib
import os
import random
import sys
import time
from collections.abc import Mapping
from typing import Any

from ipykernel.ipkernel import IPythonKernel
from ipykernel.kernelapp import IPKernelApp

from .formats import Formatter

OPTIONS = [
    "--HistoryManager.enabled=False",
    "--InteractiveShell.colors=nocolor",
    "--InteractiveShell.display_page=True",
]


def set_variables(variables: Mapping[str, str | None]) -> dict[str, str | None]:
    """Returns what they were."""
    before = {name: os.environ.get(name) for name in variables}
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    if "TZ" in variables:
        time.tzset()
    return before


def reseed() -> None:
    random.seed()
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()
    if ssl := sys.modules.get("ssl"):
        ssl.RAND_add(os.urandom(48), 48)


class Kernel(IPythonKernel):  # type: ignore[misc]
    async def execute_request(self, stream: Any, ident: Any, parent: dict[str, Any]) -> None:
        setting = parent["metadata"].pop("berth")
        if setting["reseed"]:
            reseed()
        set_variables(setting["lasting"])
        before = set_variables(setting["temporary"])
        try:
            await super().execute_request(stream, ident, parent)
        finally:
            set_variables(before)


def warm_up(formatter: Formatter) -> None:
    """Showing a table and a chart loads much more than importing their libraries does."""
    importlib.import_module("numpy.random")
    table = importlib.import_module("pandas").DataFrame({"x": [1, 2], "y": [0.5, 1.5]})
    formatter.format(table)
    formatter.format(table.plot(title="x").figure)
    importlib.import_module("matplotlib.pyplot").close("all")


def main() -> None:
    connection, *flags = sys.argv[1:]
    del sys.argv[1:]

    # ipykernel does without its debugger if this import fails, and starts in half the time.
    sys.modules["debugpy"] = None  # type: ignore[assignment]
    app = IPKernelApp.instance(kernel_class=Kernel)
    app.initialize(["-f", connection, *OPTIONS])
    del sys.modules["debugpy"]

    app.shell.display_formatter = Formatter(parent=app.shell)
    app.shell.configurables.append(app.shell.display_formatter)
    if "--warm" in flags:
        warm_up(app.shell.display_formatter)

    # Only now, and after the standard library, so that no file of the user's breaks the start.
    first = next(at for at, folder in enumerate(sys.path) if folder.endswith("-packages"))
    sys.path.insert(first, "")
    app.start()
