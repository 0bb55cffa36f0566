"""Pictures of every page, wide and narrow, light and dark, of a server that has been used.

BERTH_TEST_PICTURES names a folder to keep them in. Its tree.png is docs/console.png.
"""

import os
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from browsing import NARROW, SANDBOX_TABS, SECTIONS, WIDE
from gateway_ends import policy
from harness import templates
from harness.accounts import ADMIN, MANAGING
from harness.belongings import add_secret, add_volume

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(900)]

VIEWS = {"wide": (WIDE, "light"), "dark": (WIDE, "dark"), "narrow": (NARROW, "light")}
WORK = """
mkdir -p src tests && echo 'print("hello")' > src/main.py && echo '# Notes' > README.md
for name in a.test b.test denied.test; do (exec 3<>/dev/tcp/$name/80); done; true
"""
LOAD = "echo up; while :; do head -c $((RANDOM * 150)) /dev/zero | md5sum; sleep 3; done"


def furnish(server, afterwards):
    """Returns the sandbox that has the most to show."""
    rules = policy("a.test", "*.w.test")
    rules["egress"]["deny"] = [{"domain": "denied.test"}]
    server.create(name="review-docs").act("suspend")
    sandbox = server.create(name="fix-login", network_policy=rules, metadata={"team": "web"})
    sandbox.output(["bash", "-c", WORK])
    snapshot = sandbox.snapshot("tests-failing")
    first = server.create(name="patch-session", snapshot_id=snapshot.id)
    server.create(name="patch-cookie", snapshot_id=snapshot.id).act("suspend")
    first.snapshot("tests-passing")
    first.act("pause")
    sandbox.output("echo pass > tests/test_login.py; rm README.md")
    sandbox.fork()[0].act("kill")
    sandbox.spawn(["bash", "-c", LOAD], b"up")

    secret = add_secret(server.api, "github-token")
    afterwards(lambda: server.api.delete(f"/v1/credential-references/{secret}"))
    volume = add_volume(server.api, "datasets")["target_id"]
    afterwards(lambda: server.api.delete(f"/v1/volumes/{volume}"))
    server.api.post(f"{sandbox.path}/ports/8000/open", {"visibility": "public"})
    server.api.post(f"{ADMIN}/orgs/{MANAGING}/api-keys", {"name": "ci"}).expect(201)
    return sandbox


def test_no_page_is_wider_than_its_window(new_tab, enclosed, world, tmp_path, request):
    folder = Path(os.environ.get("BERTH_TEST_PICTURES") or tmp_path)
    folder.mkdir(exist_ok=True)
    sandbox = furnish(enclosed, request.addfinalizer)
    build = templates.start(enclosed, "web", templates.recipe("seed", templates.run("ls -l /")))
    own = f"sandboxes/{sandbox.id}"
    places = {each: each for each in SECTIONS}
    places |= {f"sandbox-{each}": f"{own}/{each}" for each in SANDBOX_TABS}
    places |= {"template": "templates/web", "build": f"templates/web/builds/{build.id}"}
    places |= {"file": f"{own}/files?path=/etc/passwd", "sandbox": own}
    build.succeed()

    for view, (viewport, scheme) in VIEWS.items():
        tab = new_tab(viewport=viewport, color_scheme=scheme)
        page = tab.page

        def take(name, page=page, view=view, width=viewport["width"]):
            page.screenshot(path=folder / f"{view}-{name}.png")
            assert page.evaluate("document.documentElement.scrollWidth") == width, name

        page.goto(tab.url)
        tab.shows("With a token")
        take("login")
        tab.log_in()
        for name, place in places.items():
            tab.visit(place)
            if name == "sandbox-terminal":
                tab.type_line("clear; ls --color -l . /; echo done$?")
                tab.terminal_shows("done0")
            elif name == "sandbox":
                # The line has a dozen points.
                expect(page.locator(".cpu .line").last).to_have_attribute(
                    "d", re.compile("(L[^L]+){12}")
                )
            take(name)

        tab.visit("snapshots")
        tab.choose("Diff", tab.row("tests-failing"))
        tab.shows("test_login.py")
        take("diff")
        tab.visit("api?search=fork")
        page.locator("summary").first.click()
        tab.shows("RESPONSES")
        take("route")
        tab.visit("sandboxes")
        tab.row("fix-login").locator("[aria-haspopup]").click()
        take("menu")
        page.keyboard.press("Escape")
        tab.click("New sandbox")
        tab.shows("Allowed hosts")
        take("create")

    tab = new_tab(viewport={"width": 1200, "height": 630}).log_in()
    tab.open_sandbox(sandbox, "snapshots")
    tab.page.mouse.move(0, 0)
    tab.page.screenshot(path=folder / "tree.png")
    templates.delete(enclosed, "web")
