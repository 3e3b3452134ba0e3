"""When a learner may next fit, so that fits come soon and cost learning and classifying little."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

_SHARE = 0.24
"""Of one core, over time."""
_MOST_SAVED = 10.0
"""Processor seconds that an idle learner saves up."""
_BUSY = 0.5
"""A worker that uses this much of a core for its roles has a backlog."""
_REST_PER_WORK_IF_BUSY, _LEAST_REST_IF_BUSY, _LEAST_REST = 12, 10.0, 1.0


class FitSchedule:
    """Ask it from the thread that fits."""

    def __init__(self) -> None:
        self._saved = self._work = 0.0
        self._looked = self._ended = self._last_idle = time.monotonic()
        self._others = _others_time()
        self._busy = False

    def due(self) -> bool:
        now = time.monotonic()
        if (passed := now - self._looked) >= _LEAST_REST / 2:
            others = _others_time()
            self._busy = others - self._others > _BUSY * passed
            self._saved = min(self._saved + _SHARE * passed, _MOST_SAVED)
            self._looked, self._others = now, others
            self._last_idle = self._last_idle if self._busy else now
        if self._busy:
            rest = max(_REST_PER_WORK_IF_BUSY * self._work, _LEAST_REST_IF_BUSY)
            return self._saved >= 0 and now >= max(self._ended, self._last_idle) + rest
        return self._saved >= 0 and now >= self._ended + _LEAST_REST

    @contextmanager
    def fitting(self) -> Iterator[None]:
        started, first = time.thread_time(), not self._work
        try:
            yield
        finally:
            work = time.thread_time() - started
            self._work = (
                min(work, _LEAST_REST / 10) if first else work
            )  # a first fit also imports and compiles
            self._saved -= self._work
            self._ended = time.monotonic()


def _others_time() -> float:
    return time.process_time() - time.thread_time()
