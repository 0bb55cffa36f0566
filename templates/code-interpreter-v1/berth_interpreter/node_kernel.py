"""JavaScript, in node with in_node/ loaded."""

import json
from pathlib import Path

from .kernel import Cell
from .piped_kernel import PipedKernel

RUNNER = Path(__file__).parent / "in_node" / "runner.js"

# In a script from the command line, require() and import() look in the current folder.
SCRIPT = (
    "require(process.argv[1])"
    ".serve((name, options) => import(name, options), ...process.argv.slice(2).map(Number))"
)


class NodeKernel(PipedKernel):
    def _launch(self, requests: int, reports: int, stdout: int, stderr: int) -> None:
        command = ["node", "--eval", SCRIPT, str(RUNNER), str(requests), str(reports)]
        self._spawn(command, {}, stdout=stdout, stderr=stderr, pass_fds=[requests, reports])

    def _encode(self, cell: Cell) -> bytes:
        fields = ("id", "code", "temporary", "lasting", "reseed")
        return json.dumps({name: getattr(cell, name) for name in fields}).encode() + b"\n"
