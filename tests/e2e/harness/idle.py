"""Idle policies, written briefly, and a way to let time pass."""

import contextlib
import sqlite3

ACCESS, COMMAND, GUEST = "access_idle", "command_idle", "guest_activity"


def policy(*stages, wake=(), extension=None):
    """An `auto_lifecycle` as the server shows it. Each stage is (condition set, at, action)."""
    limit = {"max_guest_idle_extension": extension} if extension else {}
    sets = {
        ACCESS: {"kind": "inactivity", "activity_source": "access"},
        COMMAND: {"kind": "inactivity", "activity_source": "command"},
        GUEST: {"kind": "guest_activity", **limit},
    }
    return {
        "wake": {"on": list(wake)},
        "condition_sets": {name: sets[name] for name, _, _ in stages},
        "stages": [{"condition_set": name, "at": at, "action": do} for name, at, do in stages],
    }


def set_policy(sandbox, auto_lifecycle):
    body = {"auto_lifecycle": {"mode": "set", "policy": auto_lifecycle}}
    accepted = sandbox.server.api.request("PATCH", sandbox.path, body).expect(202)
    sandbox.server.succeed(accepted["operation_id"])


def let_days_pass(server):
    """Makes every session and every use two days older. The server must not be running."""
    clocks = {
        "sessions": ("created_at", "token_expires_at", "expires_at"),
        "sandboxes": ("accessed_at", "commanded_at", "guest_busy_at", "due_at"),
    }
    with contextlib.closing(sqlite3.connect(server.data_dir / "berth.db")) as database, database:
        for table, columns in clocks.items():
            changes = ", ".join(f"{column} = {column} - :shift" for column in columns)
            database.execute(f"UPDATE {table} SET {changes}", {"shift": 2 * 24 * 3600 * 1000})
