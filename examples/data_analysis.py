#!/usr/bin/env python3
"""An agent that explores a table in a sandbox, and returns a chart. It uses E2B's SDK.

scripts/build-templates
pip install e2b-code-interpreter
eval "$(berth env)"
python3 examples/data_analysis.py [TABLE.csv [CHART.png]]

It needs no model and no key: scripted_model() stands in for one. To use a real one, give analyse()
a function that sends it INSTRUCTIONS and the turns so far, and returns the code that it writes.
"""

import base64
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from e2b_code_interpreter import Sandbox
from e2b_code_interpreter.models import Execution

INSTRUCTIONS = """You analyse the table in data.csv. Reply with one cell of Python at a time; state
is kept, and you are shown what each cell gives. Finish by showing one matplotlib chart."""

TURNS_MAX = 8
OBSERVATION_MAX = 4000

SAMPLE = """region,month,revenue
North,January,120
North,February,135
South,January,90
South,February,160
West,January,70
West,February,65
"""


@dataclass
class Turn:
    code: str
    observation: str


Model = Callable[[str, list[Turn]], str]


def scripted_model(instructions: str, turns: list[Turn]) -> str:
    """Looks at the columns, and then totals the last with numbers by the first with none."""
    if not turns:
        return """import pandas as pd
table = pd.read_csv("data.csv")
for name, column in table.items():
    print("number" if pd.api.types.is_numeric_dtype(column) else "label", name)"""

    columns = [line.partition(" ") for line in turns[0].observation.splitlines()]
    labels = [name for kind, _, name in columns if kind == "label"]
    numbers = [name for kind, _, name in columns if kind == "number"]
    if not labels or not numbers:
        sys.exit(f"The table needs a column of labels and one of numbers:\n{turns[0].observation}")
    return f"""totals = table.groupby({labels[0]!r})[{numbers[-1]!r}].sum().nlargest(20)
totals.plot.bar(title={f"Total {numbers[-1]} by {labels[0]}"!r}, rot=0);"""


def observe(execution: Execution) -> str:
    """What the model is shown. An error is part of that, so that it can try again."""
    parts = [*execution.logs.stdout, *execution.logs.stderr, execution.text or ""]
    if execution.error:
        parts.append(f"{execution.error.name}: {execution.error.value}")
    return "".join(parts)[-OBSERVATION_MAX:]


def analyse(table: bytes, model: Model) -> bytes:
    """Returns a PNG. The model's code runs in the sandbox, which can reach nothing."""
    turns: list[Turn] = []
    with Sandbox.create(allow_internet_access=False) as sandbox:
        sandbox.files.write("data.csv", table)
        while len(turns) < TURNS_MAX:
            code = model(INSTRUCTIONS, turns)
            execution = sandbox.run_code(code)
            turns.append(Turn(code, observe(execution)))
            print(f"--- cell {len(turns)}\n{code}\n--- gave\n{turns[-1].observation}")

            for result in execution.results:
                if result.png:
                    print(result.chart.to_dict() if result.chart else "a picture")
                    return base64.b64decode(result.png)
    sys.exit(f"There is no chart after {TURNS_MAX} cells")


def main() -> None:
    # Without these the SDK would turn to E2B's own service.
    if not {"E2B_API_URL", "E2B_SANDBOX_URL"} <= os.environ.keys():
        sys.exit('Point the SDK at your server first: eval "$(berth env)"')

    table = Path(sys.argv[1]).read_bytes() if len(sys.argv) > 1 else SAMPLE.encode()
    chart = Path(sys.argv[2] if len(sys.argv) > 2 else "chart.png")
    chart.write_bytes(analyse(table, scripted_model))
    print(f"The chart is in {chart}")


if __name__ == "__main__":
    main()
