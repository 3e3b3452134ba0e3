"""An inverted index of a model's samples, which follows them as they come, change and go."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from streambayes.compiled import Flags, Floats, Indices, Ints, compiled, grown, offsets
from streambayes.features.vocabulary import Matrix
from streambayes.models.classes import class_of
from streambayes.models.counts import Counts
from streambayes.models.paging import pages
from streambayes.models.samples import Sample

_START, _LENGTH, _ROOM = range(3)
"""A feature's row: where its postings are in the pool, how many they are, and how many would fit."""

_PAGE = 2_000
"""Samples tokenised at a time."""
_FEW = 1_000
"""So few forgotten samples or postings are not worth a sweep."""


class Page(NamedTuple):
    """Some samples that came (`sign` 1) or went (−1)."""

    sign: int
    increments: Matrix
    columns: Ints
    weights: Ints


class Index:
    """A sample's number here is its *slot*.

    A change costs about as much as its own samples. Forgotten ones are swept out once they are the majority.
    """

    def __init__(self, counts: Counts, increments: Callable[[Sequence[Sample]], Matrix]) -> None:
        """`increments` says what samples have added to the counters, by the features' numbers in `counts`."""
        self._counts = counts
        self._increments = increments
        self._slot_of: dict[str, int] = {}
        self._samples: list[Sample | None] = []
        self._rows = np.zeros((0, 3), np.int64)
        self._slots, self._amounts = np.zeros(0, np.int32), np.zeros(0)
        self._columns, self._weights = np.zeros(0, np.uint32), np.zeros(0, np.int64)
        self._used = self._live = self._dead = 0

    @property
    def columns(self) -> np.ndarray:
        """For each slot."""
        return self._columns[: len(self._samples)]

    @property
    def weights(self) -> Ints:
        """For each slot, in thousandths; 0 once the sample is forgotten."""
        return self._weights[: len(self._samples)]

    def postings(self, features: Indices, among: Flags) -> Matrix:
        """Features by rising slots: what each of the chosen samples added to the counter, in thousandths."""
        return Matrix(*_gather(self._rows[features], self._slots, self._amounts, among))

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
        self._weights[slots] = 0
        for slot in slots:
            self._samples[slot] = None
        self._live -= len(matrix.features)
        self._dead += len(matrix.features)
        return page

    def _make_room(self, features: Indices, extra: Ints) -> None:
        """Move the rows that would overflow to the end of the pool, with room to spare."""
        needed = self._rows[features, _LENGTH] + extra
        full = needed > self._rows[features, _ROOM]
        features, rooms = features[full], needed[full] * 3 // 2
        starts = self._used + offsets(rooms)
        self._used = int(starts[-1])
        self._slots, self._amounts = grown(self._slots, self._used), grown(self._amounts, self._used)
        _move(self._rows, self._slots, self._amounts, features, starts)

    def _sweep(self) -> None:
        alive = self.weights > 0
        renumbered = np.cumsum(alive, dtype=np.int32) - 1
        starts, slots, amounts = _gather(self._rows, self._slots, self._amounts, alive)
        self._rows = np.stack([starts[:-1], np.diff(starts), np.diff(starts)], axis=1)
        self._slots, self._amounts = renumbered[slots], amounts.copy()
        self._used, self._dead = len(slots), 0
        self._columns, self._weights = self.columns[alive], self.weights[alive]
        self._samples = [sample for sample in self._samples if sample is not None]
        moved = renumbered[list(self._slot_of.values())].tolist()
        self._slot_of = dict(zip(self._slot_of, moved, strict=True))


@compiled
def _move(rows: Ints, slots: Indices, amounts: Floats, features: Indices, starts: Ints) -> None:
    for at, feature in enumerate(features):
        old, new = rows[feature, _START], starts[at]
        for posting in range(rows[feature, _LENGTH]):
            slots[new + posting], amounts[new + posting] = slots[old + posting], amounts[old + posting]
        rows[feature, _START], rows[feature, _ROOM] = new, starts[at + 1] - new


@compiled
def _append(
    rows: Ints, slots: Indices, amounts: Floats, first: int, starts: Ints, features: Indices, added: Floats
) -> None:
    for sample in range(len(starts) - 1):
        for entry in range(starts[sample], starts[sample + 1]):
            feature = features[entry]
            posting = rows[feature, _START] + rows[feature, _LENGTH]
            slots[posting], amounts[posting] = first + sample, added[entry]
            rows[feature, _LENGTH] += 1


@compiled
def _gather(rows: Ints, slots: Indices, amounts: Floats, among: Flags) -> tuple[Ints, Indices, Floats]:
    most = rows[:, _LENGTH].sum() + 1
    starts = np.zeros(len(rows) + 1, np.int64)
    kept_slots, kept_amounts = np.empty(most, np.int32), np.empty(most)
    kept = np.uint64(0)
    for row in range(len(rows)):
        for posting in range(np.uint64(rows[row, _START]), np.uint64(rows[row, _START] + rows[row, _LENGTH])):
            kept_slots[kept], kept_amounts[kept] = slots[posting], amounts[posting]
            kept += np.uint64(among[np.uint32(slots[posting])])
        starts[row + 1] = kept
    return starts, kept_slots[:kept], kept_amounts[:kept]
