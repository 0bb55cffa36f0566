"""The forms of a result that the SDKs have and Jupyter lacks."""

import contextlib
import json
import math
import sys
from typing import Any

from IPython.core.formatters import DisplayFormatter

from .charts import describe_figure

# The most cells of a table, or items of a list or dictionary, that are also sent as data.
ITEMS_MAX = 100_000


def _is_a(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _describe_column(column: Any) -> Any:
    # to_json() keeps 15 decimal places, which are few digits of a small number.
    if column.dtype == "float64":
        return [each if math.isfinite(each) else None for each in column.tolist()]
    options = {"date_format": "iso", "double_precision": 15, "default_handler": str}
    return json.loads(column.to_json(orient="values", **options))


def _describe_table(table: Any) -> dict[str, Any]:
    return {str(name): _describe_column(column) for name, column in table.items()}


def _more_forms(value: Any) -> dict[str, Any]:
    if type(value) is str:
        return {"text/plain": value}
    if isinstance(value, dict | list) and len(value) <= ITEMS_MAX:
        return {"application/json": json.loads(json.dumps(value, allow_nan=False))}
    if _is_a(value, "pandas", "DataFrame") and value.size <= ITEMS_MAX:
        return {"application/vnd.berth.table+json": _describe_table(value)}
    if _is_a(value, "matplotlib.figure", "Figure") and value.axes:
        return {"application/vnd.berth.chart+json": describe_figure(value)}
    return {}


class Formatter(DisplayFormatter):  # type: ignore[misc]
    def format(self, value: object, *arguments: Any, **options: Any) -> tuple[Any, Any]:
        forms, metadata = super().format(value, *arguments, **options)

        # A value that has no such form, for whatever reason, is still shown in the others.
        with contextlib.suppress(Exception):
            if forms:
                forms |= _more_forms(value)
        return forms, metadata
