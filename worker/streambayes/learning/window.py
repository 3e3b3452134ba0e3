"""Where a window begins, followed statement by statement, so that the size of a batch makes no difference."""

from collections import Counter
from collections.abc import Sequence
from heapq import heappop, heappush
from typing import NamedTuple

from streambayes.model.metadata import Place, later


class Oldest(NamedTuple):
    """Of a model's samples, or of its markers."""

    total: int = 0
    places: Sequence[Place] = ()
    """In order: one for each statement of the batch, if the limit is within its reach."""


class Cutoff:
    """Keeps the most recent `limit` entries. Those up to `horizon` count as gone, even while they are stored."""

    def __init__(self, limit: int | None, oldest: Oldest, horizon: Place | None) -> None:
        self.horizon = horizon
        self._limit = limit
        self._total = oldest.total
        self._heap = list(oldest.places)
        self._removed: Counter[Place] = Counter()

    def has_passed(self, place: Place) -> bool:
        return self.horizon is not None and place <= self.horizon

    def remove(self, place: Place) -> None:
        if not self.has_passed(place):
            self._removed[place] += 1
            self._total -= 1

    def add(self, place: Place) -> None:
        heappush(self._heap, place)
        self._total += 1
        while self._limit and self._total > self._limit and self._heap:
            if self._removed[oldest := heappop(self._heap)]:
                self._removed[oldest] -= 1
            else:
                self._total -= 1
                self.horizon = later(self.horizon, oldest)
