"""The interpreter's Python, on this host with the template's libraries."""

import base64
import hashlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

from interpreter_process import TEMPLATE, serve

pytestmark = pytest.mark.heavy

DRAW = "import random, numpy; print(random.random(), numpy.random.random())"
SEED = "import random, numpy; random.seed(1); numpy.random.seed(1)"


def install_libraries():
    """Returns a Python that has them. It is kept in the user's cache for later runs."""
    requirements = TEMPLATE / "requirements.txt"
    key = hashlib.sha256(requirements.read_bytes() + sys.version.encode()).hexdigest()[:8]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "berth-tests"
    folder = cache / f"interpreter-{key}"
    python = folder / "bin" / "python"
    if not (folder / "complete").exists():
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        install = ["install", "--quiet", "--no-compile", "-r", requirements]
        subprocess.run([sys.executable, "-m", "pip", "--python", python, *install], check=True)
        (folder / "complete").touch()
    return python


@pytest.fixture(scope="module")
def interpreter(watchdog):
    with serve(install_libraries(), watchdog.folder, "--warm") as started:
        started.call("GET", "/health")
        yield started


@pytest.fixture
def run(interpreter):
    return interpreter.run


@pytest.fixture
def chart(run):
    def draw(code):
        execution = run(f"import matplotlib.pyplot as plt, pandas as pd\n{code}\nplt.show()")
        assert execution.error is None, execution.error
        (result,) = execution.results
        assert base64.b64decode(result["png"]).startswith(b"\x89PNG")
        return result["chart"]

    return draw


def test_warming_loads_the_libraries_and_leaves_no_trace(run):
    first = run("import sys; ['pandas' in sys.modules, 'matplotlib.pyplot' in sys.modules]")
    assert first.events[0] == {"type": "number_of_executions", "execution_count": 1}
    assert [each["json"] for each in first.results] == [[True, True]]


def test_state_output_and_errors(run):
    printed = run("x = 41; print('\\u2028'); import os; os.system('echo child >&2');")
    assert (printed.stdout, printed.results) == ("\u2028\n", [])
    assert "child" in printed.stderr
    assert run("import asyncio; await asyncio.sleep(0); x + 1").text == "42"
    assert run("'it\\'s'").text == "it's"
    assert run("!echo shell").text == "shell"
    assert run("").results == []

    error = run("1 / 0").error
    assert (error["name"], error["value"]) == ("ZeroDivisionError", "division by zero")
    assert "1 / 0" in error["traceback"] and "\x1b" not in error["traceback"]
    assert run("input()").error["name"] == "StdinNotImplementedError"


def test_a_disconnect_interrupts_the_cell_and_keeps_the_state(interpreter, run):
    with interpreter.running("kept = 7; print(flush=True)\nwhile True: pass", env_vars={"T": "1"}):
        pass
    assert run("import os; kept, os.getenv('T')").text == "(7, None)"


def test_a_new_sandbox_brings_its_variables_and_fresh_seeds(interpreter, run):
    seeded = run(f"{SEED}; {DRAW}").text.split()
    run(SEED)
    assert run(DRAW).text.split() == seeded

    run(SEED)
    interpreter.become("fork", A="box", B="box")
    assert set(run(DRAW).text.split()).isdisjoint(seeded)

    read = "import os; os.getenv('A'), os.getenv('B')"
    run("import os; os.environ['A'] = 'own'")
    assert run(read, env_vars={"A": "cell"}).text == "('cell', 'box')"
    assert run(read).text == "('own', 'box')"


def test_a_new_context_has_its_folder_and_is_replaced_if_it_ends(interpreter, run):
    (interpreter.home / "work").mkdir()
    (interpreter.home / "work" / "zmq.py").write_text("raise SystemExit")
    (interpreter.home / "work" / "mine.py").write_text("answer = 42")
    inside = {"context_id": interpreter.call("POST", "/contexts", {"cwd": "work"})["id"]}

    assert run("import mine; mine.answer", **inside).text == "42"
    assert "status 3" in run("import os; os._exit(3)", **inside).error["value"]
    assert run("mine", **inside).error["name"] == "NameError"

    drawn = run("import matplotlib.pyplot as plt; plt.plot([1, 2]);", **inside)
    assert drawn.results[0]["chart"]["type"] == "line"


def test_tables_and_other_forms(run):
    table = "import pandas as pd; pd.DataFrame({'a': [1.5, None], 2: pd.to_datetime(['2020'] * 2)})"
    (result,) = run(table).results
    assert result["data"] == {"a": [1.5, None], "2": ["2020-01-01T00:00:00.000"] * 2}
    assert "<table" in result["html"]
    assert run("pd.DataFrame({'a': [1.23456789e-12]})").results[0]["data"] == {
        "a": [1.23456789e-12]
    }

    assert "json" not in run("[float('nan')]").results[0]
    (shown,) = run("display({'text/markdown': '*a*', 'x/y': 'z'}, raw=True)").results
    assert (shown["markdown"], shown["extra"], shown["is_main_result"]) == (
        "*a*",
        {"x/y": "z"},
        False,
    )


def test_lines_and_points(chart):
    line = chart(
        "plt.plot([1, 2, 3], [4, None, 6], label='v'); plt.xlabel('T (s)'); plt.title('t')"
    )
    assert line["elements"] == [{"label": "v", "points": [[1, 4], [3, 6]]}]
    assert (line["type"], line["title"], line["x_unit"], line["y_label"]) == (
        "line",
        "t",
        "s",
        None,
    )

    points = chart("plt.colorbar(plt.scatter(['a', 'b'], [1, 10], c=[1, 2])); plt.yscale('log')")
    assert points["elements"][0]["points"] == [["a", 1], ["b", 10]]
    assert (points["type"], points["x_scale"], points["y_scale"]) == (
        "scatter",
        "categorical",
        "log",
    )


@pytest.mark.parametrize("draw", ["plt.plot(series)", "series.plot()"])
def test_dates_on_an_axis(chart, draw):
    line = chart(
        f"series = pd.Series([1, 2, 3], pd.date_range('2024', periods=3, freq='MS'))\n{draw}"
    )
    assert line["x_scale"] == "datetime"
    assert [x[:10] for x, _ in line["elements"][0]["points"]] == [
        f"2024-0{n}-01" for n in (1, 2, 3)
    ]


@pytest.mark.parametrize("kind", ["bar", "barh"])
def test_bars(chart, kind):
    bars = chart(f"pd.DataFrame({{'g': [1, 2], 'h': [3, -4]}}, ['a', 'b']).plot.{kind}()")
    found = [(each["group"], each["label"], each["value"]) for each in bars["elements"]]
    assert found == [("g", "a", 1), ("g", "b", 2), ("h", "a", 3), ("h", "b", -4)]


@pytest.mark.parametrize(
    ("draw", "labels"),
    [
        ("plt.bar([2020, 2021, 2022], 1); plt.xticks([2020, 2022])", "2020 2021 2022"),
        ("plt.bar(list('abcd'), 1); plt.xticks([0, 3])", "a b c d"),
        ("plt.bar(list('ab'), 1); plt.xticks([0, 1], ['x', 'y'])", "x y"),
        ("plt.bar([-2, 8], 1); plt.bar([2, 12], 1); plt.xticks([0, 10], ['x', 'y'])", "x y x y"),
        ("plt.hist([0, 1, 2], 4); plt.xticks([0, 2])", "0.25 0.75 1.25 1.75"),
        ("pd.DataFrame({'g': [1, 2], 'h': [3, 4]}).plot.bar()", "0 1 0 1"),
    ],
)
def test_bars_keep_their_names_whatever_the_ticks(chart, draw, labels):
    assert [each["label"] for each in chart(draw)["elements"]] == labels.split()


def test_a_shared_axis_names_the_bars_of_both(chart):
    draw = "for each in plt.subplots(2, sharex=True)[1]: each.bar(['x', 'y'], 1)"
    upper, lower = chart(f"{draw}\nplt.title('t', loc='left')")["elements"]

    assert [each["label"] for each in upper["elements"] + lower["elements"]] == list("xyxy")
    assert lower["title"] == "t"


@pytest.mark.parametrize("options", ["", "patch_artist=True", "orientation='horizontal'"])
def test_boxes(chart, options):
    boxes = chart(f"plt.boxplot([[1, 2, 3, 4, 50], [1, 2]], tick_labels=['a', 'b'], {options})")
    figures = {"min": 1, "first_quartile": 2, "median": 3, "third_quartile": 4, "max": 4}
    assert [each["label"] for each in boxes["elements"]] == ["a", "b"]
    assert boxes["elements"][0] == {"label": "a", **figures, "outliers": [50]}


def test_several_charts_in_a_figure(chart):
    both = chart("_, (a, b) = plt.subplots(2); a.pie([1, 3], labels=['x', 'y']); b.imshow([[1]])")
    pie, image = both["elements"]
    assert (both["type"], pie["type"], image["type"]) == ("superchart", "pie", "unknown")
    assert [(each["label"], each["angle"]) for each in pie["elements"]] == [("x", 90), ("y", 270)]
