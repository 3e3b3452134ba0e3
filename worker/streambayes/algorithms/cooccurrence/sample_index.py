"""An index of a model's samples, by feature and by sample, which follows them as they come, change and go."""

from collections.abc import Callable, Mapping
from itertools import batched
from typing import NamedTuple

import numpy as np

from streambayes.compiled import Indices, Ints, compiled, grown, offsets
from streambayes.model.algorithm import algorithm_for
from streambayes.model.classes import class_of
from streambayes.model.count_table import CountTable
from streambayes.model.samples import Sample
from streambayes.model.settings import Counting
from streambayes.text.matrices import distinct, run
from streambayes.text.vocabulary import Matrix

_START, _LENGTH, _ROOM = range(3)
"""A feature's row: where its slots are in the pool, how many they are, and how many would fit."""

_PAGE = 2_000
"""Samples tokenised at a time."""
_FEW = 1_000
"""So few forgotten samples or entries are not worth a sweep."""


class SampleRows(NamedTuple):
    """Some samples."""

    increments: Matrix
    """What each added to the counters, in thousandths."""
    columns: Ints
    weights: Ints


class SampleIndex:
    """A sample's number here is its *slot*.

    A change costs about as much as its own samples. Forgotten ones are swept out once they are the majority.
    """

    def __init__(self, counts: CountTable, counting: Counting) -> None:
        self._counts = counts
        self._counting = counting
        self._clear()

    def _clear(self) -> None:
        self._slot_of: dict[str, int] = {}
        self._columns, self._weights = np.zeros(0, np.int64), np.zeros(0, np.int64)
        self._starts = np.zeros(1, np.int64)
        self._features, self._amounts = np.zeros(0, np.int32), np.zeros(0)
        self._rows, self._slots = np.zeros((len(self._counts.vocabulary), 3), np.int64), np.zeros(0, np.int32)
        self._posting_sizes = np.zeros((len(self._rows), 2), np.int64)
        self._size = self._used = self._forgotten_entries = 0

    @property
    def columns(self) -> Ints:
        """For each slot."""
        return self._columns[: self._size]

    @property
    def weights(self) -> Ints:
        """For each slot, in thousandths; 0 once the sample is forgotten."""
        return self._weights[: self._size]

    @property
    def increments(self) -> Matrix:
        """What the sample in each slot added to the counters. The arrays have room to spare at their ends."""
        return Matrix(self._starts, self._features, self._amounts)

    def follow(
        self,
        samples: Mapping[str, Sample | None],
        observe: Callable[[SampleRows, int], None] = lambda page, sign: None,
    ) -> None:
        """Note the new content of these ids, or that they are forgotten. `observe` hears who came (1) and went (−1)."""
        self._rows = grown(self._rows, len(self._counts.vocabulary))
        self._posting_sizes = grown(self._posting_sizes, len(self._rows))
        for ids in batched(list(samples), _PAGE):
            if gone := [self._slot_of.pop(id_) for id_ in ids if id_ in self._slot_of]:
                observe(page := self.rows(np.array(gone)), -1)
                self._weights[gone] = 0
                _add_posting_sizes(self._posting_sizes, page.increments, -1)
                self._forgotten_entries += len(page.increments.features)
            if new := {id_: sample for id_ in ids if (sample := samples[id_]) is not None}:
                observe(page := self._counted(list(new.values())), 1)
                self._add(list(new), page)
        mostly_forgotten = 2 * self._forgotten_entries > self._starts[self._size] + _FEW
        if mostly_forgotten or self._size > 2 * len(self._slot_of) + _FEW:
            self._sweep()

    def postings(self, features: Indices) -> tuple[Ints, Indices]:
        """For each feature, a run of the slots that hold it, rising: where each run starts, and the slots."""
        return _postings(self._rows[features], self._slots, self._weights)

    def rows(self, slots: np.ndarray) -> SampleRows:
        lengths = self._starts[slots + 1] - self._starts[slots]
        entries = _places(self._starts[slots], lengths)
        increments = Matrix(offsets(lengths), self._features[entries], self._amounts[entries])
        return SampleRows(increments, self._columns[slots], self._weights[slots])

    def posting_sizes(self, features: Indices) -> Ints:
        """Two rows: how many samples hold each feature, and how many entries those samples have."""
        return self._posting_sizes[features].T

    def _sweep(self) -> None:
        ids, page = list(self._slot_of), self.rows(np.fromiter(self._slot_of.values(), np.int64))
        self._clear()
        self._add(ids, page)

    def _counted(self, samples: list[Sample]) -> SampleRows:
        column_of = self._counts.class_index.column_of
        columns = np.array([column_of[class_of(sample.spelling)] for sample in samples])
        algorithm = algorithm_for(self._counting)
        matrix = self._counts.vocabulary.matrix(algorithm.tokens(samples, self._counting))
        increments = algorithm.increments(matrix._replace(amounts=algorithm.values(matrix)), samples)
        return SampleRows(increments, columns, np.array([sample.weight for sample in samples]))

    def _add(self, ids: list[str], page: SampleRows) -> None:
        (starts, features, amounts), first, entry = page.increments, self._size, int(self._starts[self._size])
        self._size += len(ids)
        self._slot_of.update(zip(ids, range(first, self._size), strict=True))
        self._columns = _put(self._columns, first, page.columns)
        self._weights = _put(self._weights, first, page.weights)
        self._starts = _put(self._starts, first, entry + starts)
        self._features = _put(self._features, entry, features)
        self._amounts = _put(self._amounts, entry, amounts)
        _add_posting_sizes(self._posting_sizes, page.increments, 1)
        self._make_room(features)
        _append(self._rows, self._slots, first, starts, features)

    def _make_room(self, coming: Indices) -> None:
        """Move the rows that would overflow to the end of the pool, with room to spare."""
        rows, (features, which) = self._rows, distinct(coming)
        needed = rows[features, _LENGTH] + np.bincount(which)
        full = needed > rows[features, _ROOM]
        features, rooms = features[full], needed[full] * 3 // 2
        starts, lengths = self._used + offsets(rooms), rows[features, _LENGTH]
        self._used = int(starts[-1])
        self._slots = grown(self._slots, self._used)
        self._slots[_places(starts[:-1], lengths)] = self._slots[_places(rows[features, _START], lengths)]
        rows[features, _START], rows[features, _ROOM] = starts[:-1], rooms


def _places(starts: Ints, lengths: Ints) -> Ints:
    """Every place in some runs."""
    ends = offsets(lengths)
    places: Ints = np.repeat(starts - ends[:-1], lengths) + np.arange(ends[-1])
    return places


def _put[Array: np.ndarray](array: Array, first: int, values: Array) -> Array:
    array = grown(array, first + len(values))
    array[first : first + len(values)] = values
    return array


@compiled
def _append(rows: Ints, slots: Indices, first: int, starts: Ints, features: Indices) -> None:
    for sample in range(len(starts) - 1):
        for entry in run(starts, sample):
            feature = features[entry]
            slots[rows[feature, _START] + rows[feature, _LENGTH]] = first + sample
            rows[feature, _LENGTH] += 1


@compiled
def _postings(rows: Ints, slots: Indices, weights: Ints) -> tuple[Ints, Indices]:
    starts, kept = np.zeros(len(rows) + 1, np.int64), np.empty(rows[:, _LENGTH].sum() + 1, np.int32)
    count = np.uint64(0)
    for row in range(len(rows)):
        for slot in slots[rows[row, _START] : rows[row, _START] + rows[row, _LENGTH]]:
            kept[count] = slot
            count += np.uint64(weights[np.uint32(slot)] > 0)
        starts[row + 1] = count
    return starts, kept[:count]


@compiled
def _add_posting_sizes(posting_sizes: Ints, samples: Matrix, sign: int) -> None:
    for sample, length in enumerate(np.diff(samples.starts)):
        for entry in run(samples.starts, sample):
            posting_sizes[samples.features[entry], 0] += sign
            posting_sizes[samples.features[entry], 1] += sign * length
