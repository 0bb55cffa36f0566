"""Every management route through a replica, which has no node for a handler to touch.

The rows are test_isolation.py's, which fails if a route has none.
"""

import pytest

import test_isolation as isolation
from harness import routes
from harness.accounts import ADMIN, Organisation
from harness.belongings import Belongings, made_up_names
from harness.waiting import wait_until
from test_isolation import Kind, Row, ask, essence, rows_of

pytestmark = [pytest.mark.slow, pytest.mark.heavy, pytest.mark.usefixtures("cluster")]

owner, stranger, table = isolation.owner, isolation.stranger, isolation.table

BODIES = {
    "POST /v1/sandboxes": {"template": "seed"},
    "POST /v1/credential-references": {"provider": "local", "name": "made", "value": "x"},
    "POST /v1/volumes": {"size_gib": 1},
    f"POST {ADMIN}/templates": {"name": "made"},
    "POST /sandboxes": {"templateID": "seed"},
    "POST /v2/sandboxes": {"templateID": "seed"},
    "POST /secrets": {"name": "made-too", "value": "x"},
    "POST /volumes": {"name": "made"},
    "POST /v3/templates": {"name": "made-too"},
}


@pytest.fixture(scope="module")
def installation(_cluster):
    return _cluster.replicas[1]


def is_fault(reply):
    return reply.status >= 500 and reply.status != 501


def test_another_organisations_things_are_as_if_they_never_were(
    installation, table, owner, stranger
):
    real = owner.names | {"own": stranger.sandbox.id}
    false = made_up_names() | {"own": stranger.sandbox.id, "mark": "unmarked"}
    false |= {f"spare_{each}": false[each] for each in ("template", "volume")}
    false["e2b_spare_sandbox"] = false["e2b_sandbox"]

    wrong = []
    for route, row in rows_of(table, Kind.NAMES) + isolation.REFERENCES:
        seen, unseen = (
            essence(ask(installation.api, route, row, names, stranger.token), names)
            for names in (real, false)
        )
        if seen != unseen or seen[0] != row.status:
            wrong.append((route, seen, unseen))
    assert not wrong, "\n".join(map(str, wrong))


test_lists_show_only_the_callers_own = isolation.test_lists_show_only_the_callers_own
test_no_route_takes_the_wrong_kind_of_token = isolation.test_no_route_takes_the_wrong_kind_of_token
test_the_data_plane_takes_only_the_token_of_the_very_thing = (
    isolation.test_the_data_plane_takes_only_the_token_of_the_very_thing
)


def test_the_routes_that_make_things_work(installation, table):
    maker = Organisation(installation)
    for route, body in BODIES.items():
        reply = ask(installation.api, route, Row(body), {}, maker.token)
        assert reply.status in (200, 201, 202), (route, reply)

    # Belongings calls the rest.
    rest = {route for route, _ in rows_of(table, Kind.MAKES)} - BODIES.keys()
    assert rest == {f"PUT {ADMIN}/blobs/{{sha256}}", f"POST {ADMIN}/templates/{{name}}/builds"}
    maker.server.delete_everything()


def test_each_route_answers_an_operator_who_names_nothing(installation, table):
    names = made_up_names()
    uploads = dict.fromkeys(routes.e2b_tables()["upload"])
    replies = {
        route: ask(installation.api, route, Row({}), names, installation.token)
        if route.startswith(("POST", "PUT", "PATCH"))
        else ask(installation.api, route, Row(), names, installation.token)
        for route in table | uploads
    }
    for path in ("/healthz", "/readyz", "/metrics", "/openapi.json", "/admin/api/openapi.json"):
        replies[path] = ask(installation.api, f"GET {path}", Row(), {}, installation.token)
    assert {route: reply for route, reply in replies.items() if is_fault(reply)} == {}


def test_each_route_serves_its_owner(installation, table, owner):
    wrong = []
    for stage in range(5):
        if stage == 1:
            owner.sandbox.act("kill")
        for route, row in rows_of(table, Kind.NAMES):
            if row.stage == stage:
                reply = ask(installation.api, route, row, owner.names, owner.token)
                is_lost = reply.status in (401, 403, 404) and b"no-such-template" not in reply.body
                if is_lost or is_fault(reply):
                    wrong.append((route, reply))
    assert not wrong, "\n".join(map(str, wrong))


def test_deleting_an_organisation_empties_its_part_of_the_bucket(cluster, installation, stranger):
    def objects_of(organisation):
        return [key for key in cluster.s3.objects() if organisation.id in key]

    doomed = Belongings(installation)
    doomed.sandbox.act("suspend")
    for worker in cluster.workers:
        with cluster.only(worker):
            doomed.server.create(snapshot_id=doomed.names["snapshot"])
    stranger.sandbox.act("suspend")
    kept = objects_of(stranger)
    assert kept and objects_of(doomed)
    words = [doomed.mark, doomed.id.replace("-", "")]
    words += [value for kind, value in doomed.names.items() if kind != "digest"]

    doomed.delete()
    wait_until(lambda: installation.api.get(doomed.path).status == 404, "it has been erased")
    assert objects_of(doomed) == []
    for worker in cluster.workers:
        wait_until(
            lambda worker=worker: not isolation.files_with(worker.data_dir, words),
            f"no file of {worker} tells of it",
            180,
        )
    assert set(kept) <= set(objects_of(stranger))
    stranger.sandbox.act("wake")
    stranger.sandbox.delete()
