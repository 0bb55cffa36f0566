"""Pages and cursors."""

import re

import pytest


def page_ids(api, path, limit, field="id"):
    return [[item[field] for item in page] for page in api.pages(path, limit)]


def test_empty_list_is_one_empty_page(api):
    assert api.get("/v1/sandboxes").expect(200) == {"data": [], "next_cursor": None}


def test_sandboxes_are_paged_newest_first(server):
    newest, middle, oldest = reversed([server.create().id for _ in range(3)])

    assert page_ids(server.api, "/v1/sandboxes", 2) == [[newest, middle], [oldest]]
    for limit in (0, 3, 1001, 65535):
        assert page_ids(server.api, "/v1/sandboxes", limit) == [[newest, middle, oldest]]


def test_cursor_keeps_its_place_while_sandboxes_come_and_go(server):
    oldest, newest = server.create(), server.create()
    cursor = server.api.get("/v1/sandboxes?limit=1").expect(200)["next_cursor"]
    assert re.fullmatch(r"pc1_[A-Za-z0-9_-]+\.[A-Za-z0-9_-]+", cursor)

    newest.delete()
    server.create()

    page = server.api.get(f"/v1/sandboxes?cursor={cursor}").expect(200)
    assert page == {"data": [oldest.get()], "next_cursor": None}


def test_running_processes_are_paged_by_id(api, sandbox):
    commands = [sandbox.command(["sleep", "infinity"]) for _ in range(3)]
    for command in reversed(commands):
        command.attach().close()
    sandbox.run(["true"])
    sandbox.command(["true"])

    expected = sorted(command.id for command in commands)
    pages = page_ids(api, f"{sandbox.path}/processes", 2, "process_id")
    assert pages == [expected[:2], expected[2:]]


@pytest.mark.slow
def test_one_sandboxs_snapshots_are_paged_with_cursors_of_their_own(api, sandbox):
    sandbox.act("suspend")
    older, newer = (sandbox.snapshot().id for _ in range(2))

    assert page_ids(api, f"{sandbox.path}/snapshots", 1) == [[newer], [older]]
    cursor = api.get("/v1/snapshots?limit=1").json["next_cursor"]
    reply = api.get(f"{sandbox.path}/snapshots?cursor={cursor}")
    reply.expect_error(400, "invalid_request", field="cursor")


def test_cursor_works_only_unaltered_and_on_its_own_collection(server):
    first, second = server.create(), server.create()
    for _ in range(2):
        first.spawn(["sleep", "infinity"])
    of_sandboxes = server.api.get("/v1/sandboxes?limit=1").json["next_cursor"]
    of_processes = server.api.get(f"{first.path}/processes?limit=1").json["next_cursor"]
    swapped = of_sandboxes.split(".")[0] + "." + of_processes.split(".")[1]

    for path, cursor in (
        ("/v1/sandboxes", swapped),
        ("/v1/sandboxes", of_sandboxes[:-4]),
        ("/v1/sandboxes", of_processes),
        (f"{first.path}/processes", of_sandboxes),
        (f"{second.path}/processes", of_processes),
    ):
        reply = server.api.get(f"{path}?cursor={cursor}")
        reply.expect_error(400, "invalid_request", field="cursor")


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("limit", "-1"),
        ("limit", "65536"),
        ("limit", "1.5"),
        ("limit", "ten"),
        ("cursor", "nonsense"),
        ("cursor", "pc1_a.b"),
        pytest.param("cursor", f"pc1_{'a' * 4096}.b", id="cursor-too long"),
    ],
)
def test_bad_paging_parameter_is_named(api, field, value):
    api.get(f"/v1/sandboxes?{field}={value}").expect_error(400, "invalid_request", field=field)
