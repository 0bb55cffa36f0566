"""Finding a box plot's figures again. matplotlib keeps only the lines, so this goes by their shape.

A point here is (place, value): (x, y) for a box that stands, and (y, x) for one that lies.
"""

import math
from collections.abc import Iterator
from typing import Any

Shape = list[tuple[float, float]]

# More lines than this are not searched.
LINES_MAX = 2000


def _is_at(shape: Shape, *places: float) -> bool:
    pairs = zip(sorted(place for place, _ in shape), places, strict=False)
    return len(shape) == len(places) and all(math.isclose(*each, abs_tol=1e-9) for each in pairs)


def _read_box(box: Shape, lines: list[Shape], marks: list[Shape]) -> tuple[float, Any] | None:
    places, values = sorted({at for at, _ in box}), sorted({value for _, value in box})
    if len(places) != 2 or len(values) > 2:
        return None

    middle = sum(places) / 2
    whiskers = [each for each in lines if _is_at(each, middle, middle)]
    medians = [each for each in lines if _is_at(each, *places)]
    if len(whiskers) != 2 or not medians:
        return None

    reach = [value for whisker in whiskers for _, value in whisker]
    beyond = (point for each in marks for point in each if _is_at([point], middle))
    return middle, {
        "min": min(reach),
        "first_quartile": values[0],
        "median": medians[0][0][1],
        "third_quartile": values[-1],
        "max": max(reach),
        "outliers": [value for _, value in beyond if not min(reach) <= value <= max(reach)],
    }


def find_boxes(axes: Any) -> Iterator[tuple[Any, float, dict[str, Any]]]:
    """Yields each box's axis of categories, its place on that, and its figures."""
    if len(axes.lines) > LINES_MAX:
        return
    marks = [each.get_xydata() for each in axes.lines if each.get_linestyle() == "None"]
    lines = [each.get_xydata() for each in axes.lines if each.get_linestyle() != "None"]
    filled = [
        each.get_path().vertices for each in axes.patches if type(each).__name__ == "PathPatch"
    ]
    boxes = [each[:5] for each in lines + filled if len(each) in (5, 6)]
    lines = [each for each in lines if len(each) == 2]

    for axis, step in ((axes.xaxis, 1), (axes.yaxis, -1)) if boxes else ():
        turned = [[each[:, ::step].tolist() for each in kind] for kind in (boxes, lines, marks)]
        for box in turned[0]:
            if found := _read_box(box, turned[1], turned[2]):
                yield axis, *found
