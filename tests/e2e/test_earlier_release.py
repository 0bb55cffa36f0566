"""An upgrade from the build that BERTH_EARLIER_BUILD_DIR names, with its VMs running."""

import contextlib
import os
from pathlib import Path

import pytest

from egress_rig import RESOLVER
from harness import templates
from harness.images import Image, busybox_layer
from harness.marks import check_mark, check_mark_and_witness, mark, start_witness
from harness.program import Terminal, finish
from harness.server import BERTH, Server
from rules import credential_rule, store_secret, thin_out_roots
from test_volumes import make_volume, mount

EARLIER = os.environ.get("BERTH_EARLIER_BUILD_DIR")
HUSH = "hush-81c2aa"

pytestmark = pytest.mark.skipif(not EARLIER, reason="BERTH_EARLIER_BUILD_DIR names no build")


class Upgradable(Server):
    program = BERTH

    def command_line(self):
        return [self.program if word == BERTH else word for word in super().command_line()]


@pytest.fixture
def old(world, watchdog, show_log):
    server = Upgradable(
        watchdog.folder,
        env={"SSL_CERT_FILE": str(world.network.public_authority.certificate), "DATABASE_URL": ""},
        prefix=world.network.resolving_by(RESOLVER, []),
    )
    server.program = Path(EARLIER).resolve() / "berth"
    show_log(server)
    with contextlib.closing(server):
        yield server.start()


@pytest.mark.timeout(900)
def test_all_that_it_stored_and_ran_is_taken_over(old, world, launch):
    rule = credential_rule(store_secret(old, "forge", HUSH), "a.test", "/v1/")
    egress = {"default_action": "deny", "allow": [{"domain": "a.test"}]}
    running = old.create(network_policy={"egress": egress, "network_credential_rules": [rule]})
    witness = start_witness(thin_out_roots(running))
    mark(running, "earlier")
    snapshot = running.snapshot("kept")
    mark(running, "later")

    suspended = old.create(volume_mounts=[mount(make_volume(old, size_gib=1))])
    mark(suspended, "suspended")
    suspended.output("echo kept >/data/note")
    suspended.act("suspend")

    origin = templates.origin_of(old, Image([busybox_layer()]))
    templates.build(old, "tiny", templates.recipe(origin, templates.run("echo built >/note")))
    token, pids = old.token, running.pids()

    old.program = BERTH
    server = old.restart()

    assert (server.token, running.pids()) == (token, pids)
    assert witness.id in running.running_ids()
    check_mark_and_witness(running, "later")
    running.output("curl -sS https://a.test/v1/")
    assert world.requests("a.test")[-1].headers["x-api-key"] == HUSH
    cli = Terminal(launch, server.client_environment())
    assert finish(cli.launch("audit", running.id)).returncode == 0

    check_mark_and_witness(running.fork()[0], "later")
    running.rollback("kept")
    check_mark_and_witness(running, "earlier")
    check_mark(server.create(snapshot_id=snapshot.id), "earlier")

    suspended.act("wake")
    check_mark(suspended, "suspended")
    assert suspended.output("cat /data/note") == "kept"
    assert server.create(template="tiny").output("cat /note") == "built"
    server.delete_everything()
