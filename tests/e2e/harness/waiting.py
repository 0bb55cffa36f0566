"""Deadlines. Each is stretched by BERTH_DEADLINE_SCALE, as the server's own are."""

import os
import time

SCALE = float(os.environ.get("BERTH_DEADLINE_SCALE") or 1)


def scaled(seconds):
    return seconds * SCALE


# For anything that ought to happen soon. It only decides how long a failing test takes.
PATIENCE = 90


def wait_until(condition, what, seconds=PATIENCE):
    """Calls `condition` until it gives a true value, and returns that."""
    deadline = time.monotonic() + scaled(seconds)
    pause = 0.01
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {scaled(seconds):g} s in vain until {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)
    return value
