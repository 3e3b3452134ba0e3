"""An inverted index of a model's samples, which follows them as they come, change and go."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from streambayes.compiled import Floats, Indices, Ints, compiled, grown, offsets
from streambayes.features.vocabulary import Matrix
from streambayes.models.classes import class_of
from streambayes.models.counts import Counts
from streambayes.models.paging import pages
from streambayes.models.samples import Sample

START, LENGTH, ROOM = range(3)

_PAGE = 2_000
"""Samples tokenised at a time."""
_FEW = 1_000
"""So few forgotten samples or postings are not worth a sweep."""


class Postings(NamedTuple):
    """The index as compiled loops read it. A sample's number here is its *slot*."""

    rows: Ints
    """For each feature: the `START` and `LENGTH` of its postings, and the `ROOM` that they have."""
    slots: np.ndarray
    amounts: Floats
    """What the posting's sample added to the feature's counter, in thousandths."""
    columns: np.ndarray
    """For each slot. A forgotten sample stays until the next sweep, in a column past the last."""
    weights: Ints
    """For each slot, in thousandths; 0 once the sample is forgotten."""


class Page(NamedTuple):
    """Some samples that came (`sign` 1) or went (−1)."""

    sign: int
    increments: Matrix
    columns: Ints
    weights: Ints


class Index:
    """A change costs about as much as its own samples. Forgotten ones are swept out once they are the majority."""

    def __init__(self, counts: Counts, increments: Callable[[Sequence[Sample]], Matrix]) -> None:
        """`increments` says what samples have added to the counters, by the features' numbers in `counts`."""
        self._counts = counts
        self._increments = increments
        self._width = len(counts.roster.classes)
        self._slot_of: dict[str, int] = {}
        self._samples: list[Sample | None] = []
        self._rows = np.zeros((0, 3), np.int64)
        self._slots, self._amounts = np.zeros(0, np.uint32), np.zeros(0)
        self._columns, self._weights = np.zeros(0, np.uint32), np.zeros(0, np.int64)
        self._used = self._live = self._dead = 0

    @property
    def postings(self) -> Postings:
        size = len(self._samples)
        return Postings(self._rows, self._slots, self._amounts, self._columns[:size], self._weights[:size])

    def follow(
        self, samples: Mapping[str, Sample | None], tell: Callable[[Page], None] = lambda page: None
    ) -> None:
        """Note the new content of these ids, or that they are forgotten."""
        self._rows = grown(self._rows, len(self._counts.vocabulary))
        for page in pages(list(samples), _PAGE):
            if gone := [self._slot_of.pop(id_) for id_ in page if id_ in self._slot_of]:
                tell(self._remove(gone))
            if new := {id_: sample for id_ in page if (sample := samples[id_]) is not None}:
                tell(self._add(new))
        if self._dead > self._live + _FEW or len(self._samples) > 2 * len(self._slot_of) + _FEW:
            self._sweep()

    def holders(self, feature: int) -> list[Sample]:
        """The samples that have a feature."""
        start, length, _ = self._rows[feature]
        return self._held(self._slots[start : start + length].tolist())

    def _held(self, slots: list[int]) -> list[Sample]:
        return [sample for slot in slots if (sample := self._samples[slot]) is not None]

    def _add(self, new: dict[str, Sample]) -> Page:
        samples, first, end = list(new.values()), len(self._samples), len(self._samples) + len(new)
        column_of = self._counts.roster.column_of
        columns = np.array([column_of[class_of(sample.spelling)] for sample in samples])
        weights = np.array([sample.weight for sample in samples])
        self._slot_of.update(zip(new, range(first, end), strict=True))
        self._samples += samples
        self._columns, self._weights = grown(self._columns, end), grown(self._weights, end)
        self._columns[first:end], self._weights[first:end] = columns, weights

        matrix = self._increments(samples)
        self._make_room(*np.unique(matrix.features, return_counts=True))
        _append(self._rows, self._slots, self._amounts, first, *matrix)
        self._live += len(matrix.features)
        return Page(1, matrix, columns, weights)

    def _remove(self, slots: list[int]) -> Page:
        matrix = self._increments(self._held(slots))
        page = Page(-1, matrix, self._columns[slots].astype(np.int64), self._weights[slots])
        self._columns[slots], self._weights[slots] = self._width, 0
        for slot in slots:
            self._samples[slot] = None
        self._live -= len(matrix.features)
        self._dead += len(matrix.features)
        return page

    def _make_room(self, features: Indices, extra: Ints) -> None:
        """Move the rows that would overflow to the end of the pool, with room to spare."""
        needed = self._rows[features, LENGTH] + extra
        full = needed > self._rows[features, ROOM]
        features, rooms = features[full], needed[full] * 3 // 2
        starts = self._used + offsets(rooms)
        self._used = int(starts[-1])
        self._slots, self._amounts = grown(self._slots, self._used), grown(self._amounts, self._used)
        _move(self._rows, self._slots, self._amounts, features, starts)

    def _sweep(self) -> None:
        alive = self.postings.weights > 0
        renumbered = np.where(alive, np.cumsum(alive) - 1, -1)
        self._slots, self._amounts = _swept(self._rows, self._slots, self._amounts, renumbered)
        self._used, self._dead = len(self._slots), 0
        self._columns, self._weights = self.postings.columns[alive], self.postings.weights[alive]
        self._samples = [sample for sample in self._samples if sample is not None]
        slots = renumbered[list(self._slot_of.values())].tolist()
        self._slot_of = dict(zip(self._slot_of, slots, strict=True))


@compiled
def _move(rows: Ints, slots: np.ndarray, amounts: Floats, features: Indices, starts: Ints) -> None:
    for at, feature in enumerate(features):
        old, new = rows[feature, START], starts[at]
        for posting in range(rows[feature, LENGTH]):
            slots[new + posting], amounts[new + posting] = slots[old + posting], amounts[old + posting]
        rows[feature, START], rows[feature, ROOM] = new, starts[at + 1] - new


@compiled
def _append(
    rows: Ints, slots: np.ndarray, amounts: Floats, first: int, starts: Ints, features: Indices, added: Floats
) -> None:
    for sample in range(len(starts) - 1):
        for entry in range(starts[sample], starts[sample + 1]):
            feature = features[entry]
            posting = rows[feature, START] + rows[feature, LENGTH]
            slots[posting], amounts[posting] = first + sample, added[entry]
            rows[feature, LENGTH] += 1


@compiled
def _swept(rows: Ints, slots: np.ndarray, amounts: Floats, renumbered: Ints) -> tuple[np.ndarray, Floats]:
    most = rows[:, LENGTH].sum()
    kept_slots, kept_amounts = np.empty(most, np.uint32), np.empty(most)
    used = 0
    for feature in range(len(rows)):
        start = used
        for posting in range(rows[feature, START], rows[feature, START] + rows[feature, LENGTH]):
            if renumbered[slots[posting]] >= 0:
                kept_slots[used], kept_amounts[used] = renumbered[slots[posting]], amounts[posting]
                used += 1
        rows[feature, START], rows[feature, LENGTH], rows[feature, ROOM] = start, used - start, used - start
    return kept_slots[:used].copy(), kept_amounts[:used].copy()
