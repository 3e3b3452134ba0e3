"""A sparse table of counters that changes in place: a short row of (class, count) for each feature."""

import numpy as np

from streambayes.compiled import Indices, Ints, compiled, grown


class SparseTable:
    """Features and classes are numbers here. Rows lie in one pool, and move to its end when they outgrow their room."""

    def __init__(self) -> None:
        self._rows = np.zeros((0, 2), np.int64)  # start, length
        self._classes = np.zeros(1024, np.uint16)
        self._counts = np.zeros(1024, np.int64)
        self._used = 0
        self.mass = 0
        """The sum of all counters."""

    def store(self, class_: int, features: Indices, values: Ints, *, add: bool) -> None:
        """Set one class's counters, or add to them. A counter of zero is removed."""
        self._reach(features)
        if class_ > np.iinfo(self._classes.dtype).max:
            self._classes = self._classes.astype(np.uint32)
        while len(features):
            done, self._used, growth = _store(
                self._rows, self._classes, self._counts, self._used, class_, features, values, add
            )
            self.mass += growth
            features, values = features[done:], values[done:]
            if len(features):
                self._make_room()

    def reserve(self, features: int) -> None:
        self._rows = grown(self._rows, features)

    def gather(self, features: Indices, column_of: Indices) -> tuple[Ints, Indices, Ints]:
        """Some rows as (starts, columns, counts). Classes of one column are summed; column -1 is left out.

        Each row is sorted by column, so sums over it are the same to the last bit on every replica.
        """
        self._reach(features)
        return _gather(self._rows, self._classes, self._counts, features, column_of)

    def lengths(self, features: Indices) -> Ints:
        """How many counters each of some features has."""
        self._reach(features)
        lengths: Ints = self._rows[features, 1]
        return lengths

    def in_use(self) -> Ints:
        """The features that have a counter."""
        return np.flatnonzero(self._rows[:, 1])

    def renumber(self, features: Ints) -> None:
        """Keep only these features, numbered from 0."""
        self._rows = self._rows[features]

    @property
    def size(self) -> int:
        return int(self._rows[:, 1].sum())

    def _reach(self, features: Indices) -> None:
        """A feature that was never stored has an empty row. The compiled loops check no index."""
        self.reserve(int(features.max(initial=0)) + 1)

    def _make_room(self) -> None:
        self._used = _compact(self._rows, np.argsort(self._rows[:, 0]), self._classes, self._counts)
        size = self._used + max(self._used // 4, 2 * int(self._rows[:, 1].max()), 65_536)
        for pool in self._classes, self._counts:
            pool.resize(size, refcheck=False)  # in place: a copy would double the peak of memory


@compiled
def _room(length: int) -> int:
    """The cells that a row of this length owns: one more than it needs, or up to a quarter more."""
    step = 2
    while length > 8 * step:
        step *= 2
    return (length + step - 1) // step * step


@compiled
def _move(classes: np.ndarray, counts: Ints, source: int, target: int, length: int) -> None:
    for cell in range(length):
        classes[target + cell], counts[target + cell] = classes[source + cell], counts[source + cell]


@compiled
def _store(
    rows: Ints,
    classes: np.ndarray,
    counts: Ints,
    used: int,
    class_: int,
    features: Indices,
    values: Ints,
    add: bool,
) -> tuple[int, int, int]:
    """Return how many were stored before the pool ran out, how much of it is used, and what the sum grew by."""
    growth = 0
    for at in range(len(features)):
        feature = features[at]
        start, length = rows[feature, 0], rows[feature, 1]
        cell, end = start, start + length
        while cell < end and classes[cell] != class_:
            cell += 1
        if cell < end:
            step = values[at] - (0 if add else counts[cell])
            counts[cell] += step
            growth += step
            if counts[cell] == 0:
                classes[cell], counts[cell] = classes[end - 1], counts[end - 1]
                rows[feature, 1] -= 1
        elif values[at]:
            if length == _room(length):
                if used + _room(length + 1) > len(counts):
                    return at, used, growth
                _move(classes, counts, start, used, length)
                rows[feature, 0], cell = used, used + length
                used += _room(length + 1)
            classes[cell], counts[cell] = class_, values[at]
            rows[feature, 1] += 1
            growth += values[at]
    return len(features), used, growth


@compiled
def _compact(rows: Ints, by_start: Ints, classes: np.ndarray, counts: Ints) -> int:
    used = 0
    for feature in by_start:
        _move(classes, counts, rows[feature, 0], used, rows[feature, 1])
        rows[feature, 0] = used
        used += _room(rows[feature, 1])
    return used


@compiled
def _gather(
    rows: Ints, classes: np.ndarray, counts: Ints, features: Indices, column_of: Indices
) -> tuple[Ints, Indices, Ints]:
    most = 0
    for feature in features:
        most += rows[feature, 1]
    starts = np.zeros(len(features) + 1, np.int64)
    columns = np.empty(most + 1, np.int32)
    sums = np.empty(most + 1, np.int64)
    row = np.zeros(len(column_of), np.int64)
    count = np.uint64(0)
    for at, feature in enumerate(features):
        first, last = len(row), -1
        for cell in range(np.uint64(rows[feature, 0]), np.uint64(rows[feature, 0] + rows[feature, 1])):
            column = column_of[classes[cell]]
            if column >= 0:
                row[np.uint32(column)] += counts[cell]
                first, last = min(first, column), max(last, column)
        for place in range(np.uint64(first), np.uint64(last + 1)):
            columns[count], sums[count] = place, row[place]
            count += np.uint64(row[place] != 0)
            row[place] = 0
        starts[at + 1] = count
    return starts, columns[:count], sums[:count]
