"""Weights for the features in use. Every commit outdates them all, so they are derived on demand."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from streambayes.compiled import Flags, Floats, Indices, Ints, compiled, grown, in_place
from streambayes.text.matrices import run
from streambayes.text.vocabulary import Matrix


class Part(NamedTuple):
    """The feature at each of some rising `places` gets a row of `weights`, times a factor."""

    weights: Matrix
    places: Ints
    rows: Ints
    factors: Floats


Derived = tuple[list[Part], Flags]
"""The parts that some features' weights are the sum of, and whether each feature counts as known."""

_MOST_WEIGHTS = 6_000_000
_MOST_SPARSE_SHARE = 0.2
"""A sparse weight costs more memory, and a vocabulary that needs more of them seldom repeats a feature."""
_DERIVED_AT_ONCE = 1_000_000
"""Features times classes."""
_NARROW = 64
"""Up to so many classes, adding a full row is quicker than finding where a sparse one ends."""
_BLOCK = 4
_NOT_DERIVED, _UNKNOWN, _CLAIMED = 0, -1, -2
_1, _2, _3, _4 = np.arange(1, 5, dtype=np.uint64)


class Weights:
    def __init__(self, width: int) -> None:
        self._table = _FullRows(width) if width <= _NARROW else _SparseRows(width)
        self._most = _MOST_WEIGHTS * (1 if width <= _NARROW else _MOST_SPARSE_SHARE)
        self._page = 1 + _DERIVED_AT_ONCE // width
        self._row_of = np.zeros(0, np.int32)  # for each feature; rows count from 1
        self._derived: list[Indices] = []
        self._rows = 1

    def clear(self) -> None:
        for features in self._derived:
            self._row_of[features] = _NOT_DERIVED
        self._derived, self._rows = [], 1

    def known(self, matrix: Matrix, vocabulary: int, derive: Callable[[Indices], Derived]) -> Matrix:
        """Derive the weights that are missing, for features in rising order, and keep the entries of known features."""
        if self._table.size(self._rows) > self._most:
            self.clear()
        self._row_of = grown(self._row_of, vocabulary)
        claimed, known = _claim(self._row_of, matrix.features)
        if len(claimed):
            claimed.sort()
            self._derived.append(claimed)
        for first in range(0, len(claimed), self._page):
            missing = claimed[first : first + self._page]
            parts, usable = derive(missing)
            self._row_of[missing] = np.where(
                usable, np.arange(self._rows, self._rows + len(missing)), _UNKNOWN
            )
            self._table.put(self._rows, len(missing), parts)
            self._rows += len(missing)
            known &= bool(usable.all())
        return matrix if known else matrix.where(self._row_of[matrix.features] != _UNKNOWN)

    def product(self, matrix: Matrix) -> Floats:
        """For each document of what `known` has just returned, the sum of its weights, each times its amount."""
        return self._table.product(
            matrix.starts, self._row_of.take(matrix.features).view(np.uint32), matrix.amounts
        )

    def at(self, features: Indices, columns: Ints) -> Floats:
        """For features that `known` has just returned, the weights in a row of columns for each."""
        return self._table.at(self._row_of[features], columns)


class _FullRows:
    def __init__(self, width: int) -> None:
        self._width = width
        self._weights = np.zeros((1, -(-width // _BLOCK) * _BLOCK))

    def size(self, rows: int) -> int:
        return int(self._weights[:rows].size)

    def put(self, first: int, count: int, parts: list[Part]) -> None:
        self._weights = grown(self._weights, first + count)
        rows = self._weights[first : first + count]
        rows[:] = 0
        for part in parts:
            _add_to_full(rows, part)

    def product(self, starts: Ints, rows: np.ndarray, values: Floats) -> Floats:
        sums = np.zeros((len(starts) - 1, self._weights.shape[1]))
        _full_product(starts, rows, values, self._weights, sums)
        return sums[:, : self._width]

    def at(self, rows: Indices, columns: Ints) -> Floats:
        return self._weights[rows[:, None], columns]


class _SparseRows:
    def __init__(self, width: int) -> None:
        self._width = width
        self._starts, self._columns, self._weights = (
            np.zeros(2, np.uint32),
            np.zeros(0, np.uint32),
            np.zeros(0),
        )

    def size(self, rows: int) -> int:
        return int(self._starts[rows])

    def put(self, first: int, count: int, parts: list[Part]) -> None:
        rows = np.zeros(count + 1, np.int64), np.zeros(0, np.int32), np.zeros(0)
        for part in parts:
            rows = _added_to_sparse(*rows, part, self._width)
        starts = self.size(first) + rows[0]
        self._starts = grown(self._starts, first + len(starts))
        self._starts[first : first + len(starts)] = starts
        self._columns, self._weights = grown(self._columns, starts[-1]), grown(self._weights, starts[-1])
        self._columns[starts[0] : starts[-1]], self._weights[starts[0] : starts[-1]] = rows[1:]

    def product(self, starts: Ints, rows: np.ndarray, values: Floats) -> Floats:
        return _sparse_product(starts, rows, values, self._starts, self._columns, self._weights, self._width)

    def at(self, rows: Indices, columns: Ints) -> Floats:
        return _sparse_at(rows, columns, self._starts, self._columns, self._weights)


@compiled
def _claim(row_of: Indices, features: Indices) -> tuple[Indices, bool]:
    """The features that have no row, each once, and whether all the others are known."""
    missing, count, known = np.empty(len(features), np.int32), 0, True
    for feature in features:
        row = row_of[np.uint32(feature)]
        known &= row != _UNKNOWN
        if row == _NOT_DERIVED:
            row_of[feature], missing[count] = _CLAIMED, feature
            count += 1
    return missing[:count].copy(), known


@in_place
def _add_to_full(table: Floats, part: Part) -> None:
    starts, columns, weights = part.weights
    for at in range(len(part.places)):
        place, factor = np.uint64(part.places[at]), part.factors[at]
        for cell in run(starts, part.rows[at]):
            table[place, np.uint32(columns[cell])] += factor * weights[cell]


@compiled
def _added_to_sparse(
    starts: Ints, columns: Indices, weights: Floats, part: Part, width: int
) -> tuple[Ints, Indices, Floats]:
    most, count, at = starts[-1], 0, 0
    for row in part.rows:
        most += part.weights.starts[row + 1] - part.weights.starts[row]
    ends, merged, sums = np.zeros_like(starts), np.empty(most, np.int32), np.zeros(most)
    cell_of = np.full(width, -1)
    for place in range(len(starts) - 1):
        for cell in run(starts, place):
            merged[count], sums[count], cell_of[columns[cell]] = columns[cell], weights[cell], count
            count += 1
        if at < len(part.places) and part.places[at] == place:
            for cell in run(part.weights.starts, part.rows[at]):
                column = part.weights.features[cell]
                if cell_of[column] < ends[place]:
                    merged[count], cell_of[column] = column, count
                    count += 1
                sums[cell_of[column]] += part.factors[at] * part.weights.amounts[cell]
            at += 1
        ends[place + 1] = count
    return ends, merged[:count], sums[:count]


@in_place
def _full_product(starts: Ints, rows: np.ndarray, values: Floats, weights: Floats, sums: Floats) -> None:
    """Four entries at a time, to spare most loads and stores of the sums. The loop over columns is vectorised."""
    for d in range(len(sums)):
        at, end = np.uint64(starts[d]), np.uint64(starts[d + 1])
        while at + _4 <= end:
            i, j, k, m = rows[at], rows[at + _1], rows[at + _2], rows[at + _3]
            w, x, y, z = values[at], values[at + _1], values[at + _2], values[at + _3]
            for c in range(np.uint64(weights.shape[1])):
                sums[d, c] += w * weights[i, c] + x * weights[j, c] + y * weights[k, c] + z * weights[m, c]
            at += _4
        for entry in range(at, end):
            i, w = rows[entry], values[entry]
            for c in range(np.uint64(weights.shape[1])):
                sums[d, c] += w * weights[i, c]


@compiled
def _sparse_at(
    rows: Indices, wanted: Ints, starts: np.ndarray, columns: np.ndarray, weights: Floats
) -> Floats:
    found = np.zeros(wanted.shape)
    for entry, side in np.ndindex(wanted.shape):
        for cell in range(starts[rows[entry]], starts[rows[entry] + 1]):
            if columns[cell] == wanted[entry, side]:
                found[entry, side] = weights[cell]
    return found


@compiled
def _sparse_product(
    starts: Ints,
    rows: np.ndarray,
    values: Floats,
    first_cells: np.ndarray,
    columns: np.ndarray,
    weights: Floats,
    width: int,
) -> Floats:
    sums = np.zeros((len(starts) - 1, width))
    for d in range(len(sums)):
        for entry in range(np.uint64(starts[d]), np.uint64(starts[d + 1])):
            row, value = rows[entry], values[entry]
            for cell in range(np.uint64(first_cells[row]), np.uint64(first_cells[row + 1])):
                sums[d, columns[cell]] += value * weights[cell]
    return sums
