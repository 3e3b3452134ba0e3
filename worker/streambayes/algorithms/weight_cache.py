"""Weights for the features in use. Every commit outdates them all, so they are derived on demand."""

from collections.abc import Callable

import numpy as np

from streambayes.compiled import Flags, Floats, Indices, Ints, compiled, grown
from streambayes.model.count_table import Cells
from streambayes.text.vocabulary import Matrix

Derive = Callable[[Indices], tuple[Cells, Floats, Flags]]
"""From features to their cells, each cell's weight, and whether each feature counts as known."""

_MOST_WEIGHTS = 6_000_000
_MOST_SPARSE_SHARE = 0.2
"""A sparse weight costs more memory, and a vocabulary that needs more of them seldom repeats a feature."""
_DERIVED_AT_ONCE = 1_000_000
"""Features times classes."""
_NARROW = 32
"""Up to so many classes, adding a full row is quicker than finding where a sparse one ends."""
_BLOCK = 4
_NOT_DERIVED, _UNKNOWN = 0, -1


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

    def known(self, matrix: Matrix, vocabulary: int, derive: Derive) -> Matrix:
        """Derive the weights that are missing, and keep the entries of known features."""
        if self._table.size(self._rows) > self._most:
            self.clear()
        self._row_of = grown(self._row_of, vocabulary)
        claimed, known = _claim(self._row_of, matrix.features, self._rows)
        for first in range(0, len(claimed), self._page):
            missing = claimed[first : first + self._page]
            self._derived.append(missing)
            cells, weights, usable = derive(missing)
            self._table.put(self._rows, cells, weights)
            self._rows += len(missing)
            self._row_of[missing[~usable]] = _UNKNOWN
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

    def put(self, first: int, cells: Cells, weights: Floats) -> None:
        end = first + len(cells.features)
        self._weights = grown(self._weights, end)
        self._weights[first:end] = 0
        self._weights[cells.spread(np.arange(first, end)), cells.columns] = weights

    def product(self, starts: Ints, rows: np.ndarray, values: Floats) -> Floats:
        return _full_product(starts, rows, values, self._weights)[:, : self._width]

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

    def put(self, first: int, cells: Cells, weights: Floats) -> None:
        starts = self.size(first) + cells.starts
        self._starts = grown(self._starts, first + len(starts))
        self._starts[first : first + len(starts)] = starts
        self._columns, self._weights = grown(self._columns, starts[-1]), grown(self._weights, starts[-1])
        self._columns[starts[0] : starts[-1]], self._weights[starts[0] : starts[-1]] = cells.columns, weights

    def product(self, starts: Ints, rows: np.ndarray, values: Floats) -> Floats:
        return _sparse_product(starts, rows, values, self._starts, self._columns, self._weights, self._width)

    def at(self, rows: Indices, columns: Ints) -> Floats:
        return _sparse_at(rows, columns, self._starts, self._columns, self._weights)


@compiled
def _claim(row_of: Indices, features: Indices, next_row: int) -> tuple[Indices, bool]:
    """Give a row to each feature that has none. Return those, and whether all the others are known."""
    missing, count, known = np.empty(len(features), np.int32), 0, True
    for feature in features:
        row = row_of[np.uint32(feature)]
        known &= row != _UNKNOWN
        if row == _NOT_DERIVED:
            row_of[feature], missing[count] = next_row + count, feature
            count += 1
    return missing[:count].copy(), known


@compiled
def _full_product(starts: Ints, rows: np.ndarray, values: Floats, weights: Floats) -> Floats:
    """A block of columns at a time, so that its sums stay in registers."""
    sums = np.empty((len(starts) - 1, weights.shape[1]))
    for d in range(len(sums)):
        for block in range(weights.shape[1] // _BLOCK):
            column = _BLOCK * block
            a = b = c = e = 0.0
            for entry in range(np.uint64(starts[d]), np.uint64(starts[d + 1])):
                row, value = rows[entry], values[entry]
                a += value * weights[row, column]
                b += value * weights[row, column + 1]
                c += value * weights[row, column + 2]
                e += value * weights[row, column + 3]
            sums[d, column], sums[d, column + 1], sums[d, column + 2], sums[d, column + 3] = a, b, c, e
    return sums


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
