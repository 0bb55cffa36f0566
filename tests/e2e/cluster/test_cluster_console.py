"""The console on a replica whose data plane has a public URL."""

import pytest
from playwright.sync_api import expect

from browsing import Tab, chromium

pytestmark = [pytest.mark.slow, pytest.mark.heavy]


def test_one_replicas_ticket_opens_anothers_console_with_its_terminal_and_nodes(cluster, tmp_path):
    issuer, replica = cluster.replicas
    sandbox = cluster.create()
    replica.flags += ["--data-public-url", replica.data_url]
    replica.restart()
    ticket = issuer.api.post("/auth/v1/tickets").expect(201)["ticket"]

    with chromium() as browser:
        tab = Tab(browser, replica)
        tab.page.goto(f"{tab.url}#ticket={ticket}")
        tab.shows(sandbox.id)
        tab.open_sandbox(sandbox, "terminal")
        tab.type_line("echo relayed$((6*7))")
        tab.terminal_shows("relayed42")

        worker = cluster.other_than(cluster.worker_of(sandbox))
        tab.visit("nodes")
        expect(tab.page.locator("tbody tr")).to_have_count(len(cluster.workers))
        row = tab.row(worker.address[0])
        tab.choose("Cordon", row)
        expect(row).to_contain_text("Cordoned")
        tab.page.screenshot(path=tmp_path / "nodes.png")
        assert worker.get()["scheduling_status"] == "cordoned"
        tab.choose("Uncordon", row)
        expect(row).to_contain_text("Ready")
        assert tab.close() == []
