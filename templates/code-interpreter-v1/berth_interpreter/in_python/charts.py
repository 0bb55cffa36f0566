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


def _names(axis: Any) -> dict[float, str]:
    """The places on an axis that stand for a name."""
    if _scale(axis) == "categorical":
        # Its ticks may have been thinned, and their labels hidden or replaced.
        categories = {float(place): str(name) for name, place in axis.units._mapping.items()}
    elif "Fixed" in type(axis.get_major_locator()).__name__:
        categories = {}
    else:
        return {}
    ticks = zip(axis.get_ticklocs(), _tick_labels(axis), strict=False)
    return categories | {float(place): label for place, label in ticks if label}


def _values(axis: Any, numbers: Any) -> list[Any]:
    """Turns places on an axis back into the dates or categories that they stand for."""
    if _scale(axis) == "categorical":
        names = _names(axis)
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
    """Also those that a shared axis hides."""
    return [str(each) for each in axis.get_major_formatter().format_ticks(axis.get_ticklocs())]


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


def _categories(axis: Any, places: list[float]) -> list[str]:
    """The names that a series stands at, or else its places.

    Series that share names stand beside them. But if two of one series are nearest to the same
    name, the names are too few, and only what stands right at one has it.
    """
    names = _names(axis)
    at = [round(each, 9) for each in places]
    if names:
        near = [each if each in names else min(names, key=lambda n: abs(n - each)) for each in at]
        if len(set(near)) == len(set(at)):
            at = near

    values = (each if isinstance(each, str) else f"{each:.12g}" for each in _values(axis, places))
    return [names.get(place, value) for place, value in zip(at, values, strict=True)]


def _bars(axes: Any) -> Chart | None:
    elements = []
    groups = [each for each in axes.containers if type(each).__name__ == "BarContainer"]
    for number, group in enumerate(groups):
        is_upright = group.orientation != "horizontal"
        drawn = [
            each
            for each in zip(group.patches, group.datavalues, strict=True)
            if math.isfinite(each[1])
        ]
        places = [float(bar.get_center()[0 if is_upright else 1]) for bar, _ in drawn]
        labels = _categories(axes.xaxis if is_upright else axes.yaxis, places)
        name = _name(group, f"Group {number}")
        for label, (_, value) in zip(labels, drawn, strict=True):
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
    boxes = list(find_boxes(axes))
    if not boxes:
        return None

    labels = _categories(boxes[0][0], [place for _, place, _ in boxes])
    elements = [{"label": label, **box[2]} for label, box in zip(labels, boxes, strict=True)]
    return {"type": "box_and_whisker", "elements": elements, **_labels(axes)}


def _describe_axes(axes: Any) -> Chart:
    readers = (_pie, _boxes, _bars, _scatter, _lines) if axes.name == "rectilinear" else ()
    charts = filter(None, (read(axes) for read in readers))
    title = axes.get_title() or axes.get_title("left") or axes.get_title("right") or None
    return {"title": title, **next(charts, {"type": "unknown", "elements": []})}


def describe_figure(figure: Any) -> Chart:
    charts = [_describe_axes(each) for each in figure.axes if each.get_label() != "<colorbar>"]
    title = figure.get_suptitle() or None
    if len(charts) == 1:
        return charts[0] | {"title": charts[0]["title"] or title}
    return {"type": "superchart", "title": title, "elements": charts}
