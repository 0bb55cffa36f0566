"""The real `base` and `code-interpreter-v1`, built from a mock mirror and driven by E2B's SDKs."""

import asyncio
import base64
import subprocess
import sys

import e2b
import pytest
from e2b_code_interpreter import AsyncSandbox, Sandbox

import real_templates
from harness.server import ROOT
from harness.waiting import scaled
from javascript import run_javascript

pytestmark = [pytest.mark.heavy, pytest.mark.slow, pytest.mark.timeout(900)]

SECONDS = int(scaled(600))
PATIENT = {"timeout": 3600, "request_timeout": SECONDS}
DRAW = "import random, numpy; print(random.random(), numpy.random.random())"


@pytest.fixture(scope="module")
def enclosed(_world, watchdog, _shared_server):
    folder = real_templates.fetch_mirror(_shared_server)
    with real_templates.kept_server(_world, watchdog) as server:
        real_templates.build(server, _world, watchdog, folder)
        yield server


@pytest.fixture(scope="module")
def box(enclosed):
    with Sandbox.create(envs={"GREETING": "from the create"}, **PATIENT) as made:
        yield made


def printed(box, code, **options):
    execution = box.run_code(code, timeout=SECONDS, **options)
    assert execution.error is None, execution.error
    return "".join(execution.logs.stdout).split()


def test_base_has_the_tools_that_sdk_calls_need():
    script = """set -e
        type git ss curl grep pgrep apt-get pip npm jq make g++ python3-config >&2
        echo 'int main(void) { return 42; }' | cc -x c -o /usr/local/bin/answer -
        answer || echo $?; touch /code/file; node -p 6*7; python -c 'print(6*7)'; sudo id -un"""
    with e2b.Sandbox.create(**PATIENT) as base:
        assert base.commands.run(script, timeout=SECONDS).stdout.split() == [*["42"] * 3, "root"]


def test_python_is_warm_and_has_the_sandboxs_variables(box):
    first = box.run_code("import os, sys; 'pandas' in sys.modules and os.environ['GREETING']")
    assert (first.text, first.execution_count) == ("from the create", 1)
    assert box.run_code("os.environ['GREETING']", envs={"GREETING": "once"}).text == "once"
    assert printed(
        box, "print(os.getcwd(), os.environ['E2B_SANDBOX_ID'], os.environ['GREETING'])"
    ) == [*("/home/user", box.sandbox_id, "from", "the", "create")]


def test_output_results_and_errors_reach_their_callbacks(box):
    seen = []
    callbacks = {f"on_{each}": seen.append for each in ("stdout", "stderr", "result", "error")}
    code = "import sys; print('€', flush=True); print(2, file=sys.stderr); display([3]); 1 / 0"
    execution = box.run_code(code, **callbacks)

    assert ("".join(execution.logs.stdout), "".join(execution.logs.stderr)) == ("€\n", "2\n")
    assert (execution.results[0].json, execution.error.name) == ([3], "ZeroDivisionError")
    assert seen[0].line.startswith("€") and seen[-2:] == [*execution.results, execution.error]


def test_a_table_and_a_chart(box):
    table = box.run_code("import pandas; t = pandas.DataFrame({'n': [1, 2]}, ['a', 'b']); t")
    assert table.results[0].data == {"n": [1, 2]}

    (result,) = box.run_code("t.plot.bar(title='Counts');").results
    assert base64.b64decode(result.png).startswith(b"\x89PNG")
    assert (result.chart.type, result.chart.title) == ("bar", "Counts")
    assert [(each.label, each.value) for each in result.chart.elements] == [("a", 1), ("b", 2)]


def test_javascript_and_bash_keep_state(box):
    box.run_code("import os from 'os'; const n = await Promise.resolve(41)", language="javascript")
    told = box.run_code("`${n + 1} ${os.platform()} ${process.env.GREETING}`", language="js")
    assert told.text == "42 linux from the create"
    with pytest.raises(e2b.TimeoutException):
        box.run_code("while (true);", language="js", timeout=scaled(3))
    assert box.run_code("const n = 1; n + os.EOL.length", language="js").text == "2"

    box.run_code("cd /usr; n=42", language="bash")
    assert printed(box, "echo $n $PWD $USER", language="bash") == ["42", "/usr", "user"]


def test_other_languages_are_refused_by_name(box):
    with pytest.raises(e2b.SandboxException, match='the language "java"'):
        box.run_code("1", language="java")
    with pytest.raises(e2b.SandboxException, match='the language "r"'):
        box.create_code_context(language="r")


def test_contexts(box):
    context = box.create_code_context(cwd="/code")
    assert printed(box, "import os; own = 1; print(os.getcwd())", context=context) == ["/code"]
    assert box.run_code("own").error.name == "NameError"
    assert context in box.list_code_contexts()

    box.restart_code_context(context)
    assert box.run_code("own", context=context).error.name == "NameError"
    box.remove_code_context(context)
    with pytest.raises(e2b.NotFoundException):
        box.run_code("1", context=context)


def test_a_timeout_interrupts_the_cell(box):
    with pytest.raises(e2b.TimeoutException):
        box.run_code("import time; kept = 7; time.sleep(3600)", timeout=scaled(3))
    assert box.run_code("kept").text == "7"


def test_state_outlasts_a_pause_and_a_fork_whose_children_are_reseeded(box):
    box.run_code("import os, random, numpy; kept = 8; random.seed(1); numpy.random.seed(1)")
    draw_js = {"code": "console.log(Math.random())", "language": "js"}
    printed(box, **draw_js)
    box.pause()
    box.connect(timeout=3600)

    children = box.fork(count=2, timeout=3600)
    family = [box, *children]
    draws = [printed(each, DRAW) + printed(each, **draw_js) for each in family]
    assert len({number for each in draws for number in each}) == 9
    assert draws[0][:2] == printed(box, f"random.seed(1); numpy.random.seed(1); {DRAW}")
    for each in family:
        assert printed(each, "print(kept, os.environ['E2B_SANDBOX_ID'])") == ["8", each.sandbox_id]
    for each in children:
        each.kill()


def test_running_out_of_memory_costs_only_the_kernel(box):
    hog = "hoard = []\nwhile True: hoard.append(b'x' * 2**24)"
    assert box.run_code(hog, timeout=SECONDS).error.name == "KernelEnded"
    assert printed(box, "print(1)") == ["1"]


def test_async_sandboxes_draw_apart():
    async def use():
        async with await AsyncSandbox.create(**PATIENT) as box:
            lines = []
            await box.run_code(DRAW, on_stdout=lambda message: lines.append(message.line))

            context = await box.create_code_context(language="bash")
            await box.run_code("n=1", context=context)
            assert context in await box.list_code_contexts()
            await box.restart_code_context(context)
            assert (await box.run_code('test -n "$n"', context=context)).error.value == "1"
            await box.remove_code_context(context)
            with pytest.raises(e2b.NotFoundException):
                await box.remove_code_context(context)
            return "".join(lines).split()

    assert len({*asyncio.run(use()), *asyncio.run(use())}) == 4


def test_the_javascript_sdk():
    run_javascript("interpreter", seconds=600, TEMPLATE="code-interpreter-v1")


def test_the_example_returns_a_chart(tmp_path):
    command = [sys.executable, ROOT / "examples" / "data_analysis.py"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=SECONDS)

    assert result.returncode == 0, result.stderr
    assert "{'label': 'North', 'group': 'revenue', 'value': 255.0}" in result.stdout
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")
