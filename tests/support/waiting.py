"""Waiting for events, which is how tests stay independent of the machine's speed."""

import time


def wait_until(condition):
    """Polls until something has happened, and returns what the condition then gave."""
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result
