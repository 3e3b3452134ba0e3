"""Waiting for something that another process does."""

import time
from collections.abc import Callable


def eventually[T](check: Callable[[], T], timeout: float = 30) -> T:
    """Calls `check` until it returns something true, and returns that.

    A failed assertion inside `check` means "not yet"; the last one is raised when time runs out.
    """
    deadline = time.monotonic() + timeout
    while True:
        try:
            outcome = check()
            assert outcome, f"still {outcome!r} after {timeout:g} s"
            return outcome
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        time.sleep(0.05)
