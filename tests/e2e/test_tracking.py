"""Change tracking: files:changes_enable, changes_disable and modified."""

import base64
import uuid

import pytest

HOME = "/home/user"


class Tracker:
    """Tracks a new folder of the sandbox, in which its scripts run."""

    def __init__(self, sandbox, script=":"):
        self.sandbox = sandbox
        self.name = uuid.uuid4().hex
        self.root = f"{HOME}/{self.name}"
        sandbox.output(f"mkdir {self.root}; cd {self.root}; {script}")

    def post(self, verb, **body):
        return self.sandbox.server.api.post(f"{self.sandbox.path}/files:{verb}", body)

    def enable(self, **settings):
        state = self.post("changes_enable", **({"roots": [self.name]} | settings)).expect(200)
        assert state["monitoring_enabled"]
        self.last = self.post("modified", since=state["observed_since"]).expect(200)
        return state

    def run(self, script):
        self.sandbox.output(script, cwd=self.root)

    def news(self, overflowed=False):
        """The kinds of change to each path since the last call."""
        self.last = self.post("modified", cursor=self.last["cursor"]).expect(200)
        assert self.last["overflowed"] == overflowed
        return {each["path"]: set(each["kinds"]) for each in self.last["files"]}


@pytest.fixture(scope="class")
def shared(_shared_server):
    sandbox = _shared_server.create()
    yield sandbox
    sandbox.delete()


class TestInOneSandbox:
    def test_each_change_is_listed_once_by_cursor_and_again_by_time(self, shared):
        tracker = Tracker(shared, "mkdir -p old/deep; touch old/deep/edited gone moved mode")
        started = tracker.enable()
        assert tracker.last["files"] == []

        tracker.run(
            "echo x >>old/deep/edited; rm gone; mv moved here; chmod 600 mode;"
            "mkdir -p a/b/c; : >a/b/c/new; : >$(printf 'caf\\351')"
        )
        assert tracker.news() == {
            "old/deep/edited": {"modified"},
            "gone": {"removed"},
            "moved": {"renamed"},
            "here": {"created"},
            "mode": {"chmod"},
            "a/b/c/new": {"created"},
            "caf\ufffd": {"created"},
        }
        files = tracker.last["files"]
        assert {each["root"] for each in files} == {tracker.root}
        assert [
            base64.b64decode(each["path_base64"]) for each in files if "path_base64" in each
        ] == [b"caf\xe9"]
        assert tracker.news() == {}

        assert tracker.enable() == started, "the same settings do not start it afresh"
        assert tracker.last["files"] == files
        assert tracker.post("modified", window_seconds=3600).expect(200)["files"] == files
        assert (
            tracker.post("modified", since="2999-01-01T00:00:00+02:00").expect(200)["files"] == []
        )

        tracker.run("echo x >>here")
        assert not tracker.post("changes_disable").expect(200)["monitoring_enabled"]
        tracker.run("echo x >>mode")
        assert tracker.news() == {"here": {"modified"}}
        assert not tracker.last["monitoring_enabled"]

    def test_globs_and_the_default_excludes_choose_the_files(self, shared):
        tracker = Tracker(shared, "mkdir -p src/build build node_modules .git")
        names = ["a.py", "a.txt", "src/b.js", "src/build/c.py", "build/d.py"]
        names += ["node_modules/e.js", ".git/f.py"]
        tracker.enable(include_globs=["*.{py,js}"], exclude_globs=["/build/"])
        tracker.run(f"touch {' '.join(names)}")
        assert tracker.news().keys() == {"a.py", "src/b.js", "src/build/c.py"}

        earlier = tracker.last
        tracker.enable(use_default_excludes=False)
        tracker.run(f"touch {' '.join(names)}")
        tracker.last = earlier
        assert tracker.news(overflowed=True).keys() == set(names)

    def test_a_root_that_is_made_again_is_tracked_again(self, shared):
        tracker = Tracker(shared, ": >old")
        tracker.enable()
        shared.spawn("echo inside; exec sleep 999", until=b"inside", cwd=tracker.root)
        shared.output(f"rm -r {tracker.root}; mkdir -p {tracker.root}/d; : >{tracker.root}/d/new")
        assert tracker.news() == {"old": {"removed"}, "d/new": {"created"}}

    def test_more_changes_than_are_kept_are_an_overflow(self, shared):
        tracker = Tracker(shared)
        tracker.enable(roots=["/dev/shm"])
        deep = "/".join(["d" * 250] * 14)
        tracker.run(f"mkdir -p /dev/shm/{deep}; cd /dev/shm/{deep}; touch $(seq 200)")
        assert 100 < len(tracker.news(overflowed=True)) < 200
        assert tracker.last["retained_since"] > tracker.last["observed_since"]

        tracker.run(": >/dev/shm/later")
        assert tracker.news() == {"later": {"created"}}

    def test_bad_settings_are_refused_and_leave_the_tracking_as_it_was(self, shared):
        tracker = Tracker(shared, ": >file")
        tracker.enable()
        tracker.post("changes_enable", roots=["missing"]).expect_error(
            404, "not_found", resource="path"
        )
        for verb, body, status, words in [
            ("changes_enable", {"roots": [f"{tracker.root}/file"]}, 400, "not a folder"),
            ("changes_enable", {"roots": ["/proc"]}, 400, "does not report"),
            ("changes_enable", {"roots": ["."] * 17}, 400, "at most 16"),
            ("changes_enable", {"roots": "."}, 422, "array"),
            ("changes_enable", {"include_globs": ["a", "!b"]}, 400, "include_globs[1]"),
            ("modified", {}, 400, "one of"),
            ("modified", {"window_seconds": 5, "cursor": tracker.last["cursor"]}, 400, "one of"),
            ("modified", {"window_seconds": 0}, 400, "window_seconds"),
            ("modified", {"since": "yesterday"}, 400, "since"),
            ("modified", {"cursor": "pc1_a.b"}, 400, "cursor"),
        ]:
            refusal = tracker.post(verb, **body).expect_error(status, "invalid_request")
            assert words in refusal.error["message"]

        tracker.run("rm file")
        assert tracker.news() == {"file": {"removed"}}


def test_tracking_goes_on_after_a_suspend_and_says_when_a_rollback_has_rewound_it(sandbox):
    tracker = Tracker(sandbox)
    assert tracker.post("modified", window_seconds=1).expect(200)["observed_since"] is None
    tracker.enable(roots=None)
    before, after = (f"{tracker.name}/{each}" for each in ("before", "after"))

    tracker.run(": >before")
    sandbox.snapshot("early")
    sandbox.act("suspend")
    tracker.post("modified", window_seconds=1).expect_error(409, "conflict")
    sandbox.act("wake")
    tracker.run(": >undone")
    assert tracker.news().keys() == {before, f"{tracker.name}/undone"}

    sandbox.rollback("early")
    tracker.run(": >after; echo x >after")
    assert tracker.news(overflowed=True).keys() == {before, after}
