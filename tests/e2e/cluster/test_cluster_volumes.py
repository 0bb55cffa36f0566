"""Volumes between workers."""

import pytest

from harness.marks import check_mark, mark
from harness.waiting import wait_until
from test_volumes import content, make_volume, mount

pytestmark = [pytest.mark.slow, pytest.mark.heavy]


@pytest.fixture
def volume(cluster):
    made = make_volume(cluster, size_gib=1)
    yield made
    cluster.start().delete_everything()
    cluster.api.delete(f"/v1/volumes/{made}").expect(202)
    wait_until(
        lambda: not any(list(each.data_dir.glob(f"volumes/*{made}*")) for each in cluster.workers),
        "no worker has the volume",
    )


def test_a_volume_follows_its_writer_and_then_serves_readers_everywhere(cluster, volume):
    first, second = cluster.workers
    writer = cluster.create_on(first, volume_mounts=[mount(volume)])
    writer.output("echo one >/data/note")

    cluster.drain(first)
    writer.wait_for_state("running")
    assert second.has(writer)
    writer.output("echo two >>/data/note")
    writer.delete()

    for worker in cluster.workers:
        reader = cluster.create_on(worker, volume_mounts=[mount(volume, "read_only")])
        assert reader.output("cat /data/note") == "one\ntwo"


def test_content_is_the_same_through_the_steward_and_in_a_writer_elsewhere(cluster, volume):
    assert content(cluster, volume, "PUT", "/note", b"put").status < 300
    writer = cluster.create_on(cluster.other_than(cluster.steward()), volume_mounts=[mount(volume)])
    assert writer.output("cat /data/note; printf written >/data/note") == "put"
    assert content(cluster, volume, "GET", "/note").body == b"written"

    writer.output("printf last >/data/note")
    writer.delete()
    assert content(cluster, volume, "GET", "/note").body == b"last"


def test_a_lost_writer_and_its_volume_go_back_to_the_same_moment(cluster, volume):
    first, second = cluster.workers
    writer = cluster.create_on(first, volume_mounts=[mount(volume)])
    mark(writer, "saved")
    writer.output("echo saved >/data/note")
    writer.act("suspend")
    writer.act("wake")
    mark(writer, "later")
    writer.output("echo later >/data/note; sync")

    first.kill()
    wait_until(lambda: second.has(writer) and writer.state == "running", "it runs again")
    check_mark(writer, "saved")
    assert writer.output("sync; cat /data/note") == "saved"

    # The first still has the later content, and must not use it.
    first.start().wait_for(state="ready")
    writer.delete()
    reader = cluster.create_on(first, volume_mounts=[mount(volume, "read_only")])
    assert reader.output("cat /data/note") == "saved"
