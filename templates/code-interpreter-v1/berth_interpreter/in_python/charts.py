"""The data in a matplotlib figure that has been drawn, in the form of the SDKs' `chart`."""

import math
import re
from typing import Any

from .box_plots import find_boxes

Chart = dict[str, Any]

# A chart with more is of the type "unknown".
POINTS_MAX = 100_000


def _name(artist: Any, fallback: str) -> str:
    label = str(artist.get_label() or "_")
    return fallback if label.startswith("_") else label


def _scale(axis: Any) -> str:
    converter = type(axis.get_converter()).__name__
    if "Category" in converter:
        return "categorical"
    return "datetime" if "Date" in converter or "Period" in converter else str(axis.get_scale())


def _values(axis: Any, numbers: Any) -> list[Any]:
    """Turns places on an axis back into the dates or categories that they stand for."""
    if _scale(axis) == "categorical":
        names = dict(zip(axis.get_ticklocs(), _tick_labels(axis), strict=False))
        return [names.get(each, float(each)) for each in numbers]
    if _scale(axis) != "datetime":
        return [float(each) for each in numbers]

    # On an axis that pandas has made, a place counts periods.
    if frequency := getattr(axis, "freq", None) or getattr(axis.axes, "freq", None):
        from pandas import Period

        return [Period(ordinal=int(at), freq=frequency).start_time.isoformat() for at in numbers]

    from matplotlib.dates import num2date

    return [num2date(each).isoformat() for each in numbers]


def _tick_labels(axis: Any) -> list[str]:
    return [each.get_text() for each in axis.get_ticklabels()]


def _labels(axes: Any) -> Chart:
    """A unit is what ends a label in brackets, as in "Time (s)"."""
    chart: Chart = {}
    for name, label in {"x": axes.get_xlabel(), "y": axes.get_ylabel()}.items():
        unit = re.search(r"[(\[]([^()\[\]]+)[)\]]\s*$", label)
        chart |= {f"{name}_label": label or None, f"{name}_unit": unit and unit[1]}
    return chart


def _points(axes: Any, kind: str, series: list[tuple[Any, Any]]) -> Chart | None:
    if not 0 < sum(len(points) for _, points in series) <= POINTS_MAX:
        return None

    elements = []
    for number, (artist, points) in enumerate(series):
        drawn = [(x, y) for x, y in points.tolist() if None not in (x, y) and math.isfinite(x + y)]
        xs = _values(axes.xaxis, [x for x, _ in drawn])
        ys = _values(axes.yaxis, [y for _, y in drawn])
        label = _name(artist, f"{'Line' if kind == 'line' else 'Group'} {number}")
        elements.append({"label": label, "points": list(zip(xs, ys, strict=True))})

    chart = {"type": kind, "elements": elements, **_labels(axes)}
    for name, axis in {"x": axes.xaxis, "y": axes.yaxis}.items():
        chart[f"{name}_scale"] = _scale(axis)
        chart[f"{name}_ticks"] = _values(axis, axis.get_ticklocs())
        chart[f"{name}_tick_labels"] = _tick_labels(axis)
    return chart


def _lines(axes: Any) -> Chart | None:
    lines = [each for each in axes.lines if each.get_transform() == axes.transData]
    return _points(axes, "line", [(each, each.get_xydata()) for each in lines])


def _scatter(axes: Any) -> Chart | None:
    groups = [each for each in axes.collections if type(each).__name__ == "PathCollection"]
    return _points(axes, "scatter", [(each, each.get_offsets()) for each in groups])


def _category(axis: Any, place: float) -> str:
    """The label of the tick that something stands at, or else its place."""
    ticks = list(zip(axis.get_ticklocs(), _tick_labels(axis), strict=False))
    is_named = _scale(axis) == "categorical" or "Fixed" in type(axis.get_major_locator()).__name__
    if ticks and is_named:
        return str(min(ticks, key=lambda tick: abs(tick[0] - place))[1])
    (value,) = _values(axis, [place])
    return value if isinstance(value, str) else f"{value:.12g}"


def _bars(axes: Any) -> Chart | None:
    elements = []
    groups = [each for each in axes.containers if type(each).__name__ == "BarContainer"]
    for number, group in enumerate(groups):
        is_upright = group.orientation != "horizontal"
        axis = axes.xaxis if is_upright else axes.yaxis
        name = _name(group, f"Group {number}")
        for bar, value in zip(group.patches, group.datavalues, strict=True):
            if math.isfinite(value):
                label = _category(axis, bar.get_center()[0 if is_upright else 1])
                elements.append({"label": label, "group": name, "value": float(value)})
    return {"type": "bar", "elements": elements, **_labels(axes)} if elements else None


def _pie(axes: Any) -> Chart | None:
    elements = [
        {"label": _name(each, ""), "angle": float(abs(each.theta2 - each.theta1)), "radius": each.r}
        for each in axes.patches
        if type(each).__name__ == "Wedge"
    ]
    return {"type": "pie", "elements": elements} if elements else None


def _boxes(axes: Any) -> Chart | None:
    elements = [
        {"label": _category(axis, place), **figures} for axis, place, figures in find_boxes(axes)
    ]
    return {"type": "box_and_whisker", "elements": elements, **_labels(axes)} if elements else None


def _describe_axes(axes: Any) -> Chart:
    readers = (_pie, _boxes, _bars, _scatter, _lines) if axes.name == "rectilinear" else ()
    charts = filter(None, (read(axes) for read in readers))
    return {"title": axes.get_title() or None, **next(charts, {"type": "unknown", "elements": []})}


def describe_figure(figure: Any) -> Chart:
    charts = [_describe_axes(each) for each in figure.axes if each.get_label() != "<colorbar>"]
    title = figure.get_suptitle() or None
    if len(charts) == 1:
        return charts[0] | {"title": charts[0]["title"] or title}
    return {"type": "superchart", "title": title, "elements": charts}
