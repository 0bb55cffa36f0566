"""Bash, as an interactive shell without a terminal.

Only an interactive one outlives a syntax error, and answers SIGINT by dropping the whole command.
It reports a cell's end from its prompt, which it reaches however the cell ends.
"""

import os
import re
import shlex

from .kernel import Cell
from .piped_kernel import PipedKernel

SETUP = r"""
set +o history +H
exec {__berth_reports}>&%(reports)d %(reports)d>&-
__berth_report() { printf '{"cell":"%%s","type":%%s}\n' "$__berth_cell" "$1" >&$__berth_reports; }
__berth_prompt() {
    local status=$?
    PS1= PS2=
    set +e
    ((status == 0)) ||
        __berth_report '"error","name":"ExitStatus","value":"'$status'","traceback":""'
    __berth_report '"end_of_execution"'
}
PS1= PS2= PROMPT_COMMAND='{ __berth_prompt; } 2>/dev/null'
__berth_report '"ready"'
"""

SHELL_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)


def assignments(variables: dict[str, str]) -> list[str]:
    """The shell has no way to set a variable of any other name."""
    usable = filter(SHELL_NAME.fullmatch, variables)
    return [f"{name}={shlex.quote(variables[name])}" for name in usable]


class BashKernel(PipedKernel):
    variable_name = SHELL_NAME

    def _launch(self, requests: int, reports: int, stdout: int, stderr: int) -> None:
        self._count = 0
        os.write(self._requests, (SETUP % {"reports": reports}).encode())
        command = ["bash", "--norc", "--noediting", "-i"]
        self._spawn(command, {}, requests, stdout, stderr, [reports])

    def _encode(self, cell: Cell) -> bytes:
        self._count += 1
        self._folder.mkdir(mode=0o700, exist_ok=True)
        script = self._folder / "cell"
        script.write_text(cell.code, errors="replace")

        started = f'"number_of_executions","execution_count":{self._count}'
        before = [f"__berth_cell={cell.id}", f"__berth_report '{started}'"]
        before += [f"export {each}" for each in assignments(cell.lasting)]
        before += ["RANDOM=$SRANDOM"] if cell.reseed else []
        run = [*assignments(cell.temporary), "source", shlex.quote(str(script)), "</dev/null"]
        return os.fsencode(f"{{ {'; '.join(before)}; }} 2>/dev/null; {' '.join(run)}\n")
