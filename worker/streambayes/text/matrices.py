"""What the algorithms do with sparse matrices, and with other runs laid end to end."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from scipy import sparse

from streambayes.compiled import Floats, Indices, Ints, compiled, in_place, offsets
from streambayes.text.vocabulary import Matrix

_DENSE = 16
"""Numbers lie close together if there is one for every so many in their range."""


def distinct[Array: np.ndarray](numbers: Array) -> tuple[Array, Indices]:
    """The distinct ones of some whole numbers, rising, and each number's place among them."""
    if not len(numbers) or np.ptp(numbers) > _DENSE * len(numbers):
        rising, places = np.unique(numbers, return_inverse=True)
        return cast(Array, rising), places.astype(np.int32)
    lowest = numbers.min()  # they lie close together, so marking them is several times quicker than sorting
    above = (numbers - lowest).astype(np.intp)
    marked = np.bincount(above) > 0
    rising = lowest + np.flatnonzero(marked).astype(numbers.dtype)
    return cast(Array, rising), (np.cumsum(marked, dtype=np.int32) - 1)[above]


def numbered[Item](items: list[Item], rows: int = 1) -> tuple[list[Item], Ints]:
    """The distinct items, and each item's place among them. Quick if they are so many equal rows, as in a table."""
    if rows > 1 and items == (row := items[: len(items) // rows]) * rows:
        firsts, in_row = numbered(row)
        return firsts, np.tile(in_row, rows)
    places = {item: place for place, item in enumerate(dict.fromkeys(items))}
    return list(places), np.fromiter(map(places.__getitem__, items), np.int64, len(items))


def ones(starts: Ints, features: np.ndarray) -> Matrix:
    return Matrix(starts, features.astype(np.int32, copy=False), np.ones(len(features)))


def side_by_side(parts: Sequence[Matrix]) -> Matrix:
    """One matrix with all the parts' entries for each document, in the order of the parts."""
    order = np.argsort(np.concatenate([row_numbers(part) for part in parts]), kind="stable")
    starts, features, amounts = zip(*parts, strict=True)
    return Matrix(np.sum(starts, axis=0), np.concatenate(features)[order], np.concatenate(amounts)[order])


def in_pages(sizes: Ints, most: int) -> list[slice]:
    """Slices of some items, and at least one. Each has a single item, or sizes that add up to `most` or less."""
    starts = offsets(sizes)
    if starts[-1] <= most:
        return [slice(0, len(sizes))]
    pages, first = [], 0
    while first < len(sizes):
        end = max(int(np.searchsorted(starts, starts[first] + most, "right")) - 1, first + 1)
        pages.append(slice(first, end))
        first = end
    return pages


def rows_of(matrix: Matrix, page: slice) -> Matrix:
    """Some of the documents."""
    starts = matrix.starts[page.start : page.stop + 1]
    own = slice(starts[0], starts[-1])
    return Matrix(starts - starts[0], matrix.features[own], matrix.amounts[own])


def row_numbers(matrix: Matrix) -> Ints:
    """Each entry's document."""
    return matrix.spread(np.arange(len(matrix.starts) - 1))


def as_sparse(matrix: Matrix, width: int) -> sparse.csr_array:
    # With narrow starts, SciPy does not copy the features to widen them.
    starts = matrix.starts.astype(sparse.get_index_dtype(maxval=len(matrix.features)))
    return sparse.csr_array((matrix.amounts, matrix.features, starts), (len(starts) - 1, width))


def product(matrix: Matrix, table: Floats) -> Floats:
    """For each document, the sum of its features' rows, each times its amount."""
    sums: Floats = as_sparse(matrix, len(table)) @ table
    return sums


@in_place
def run(starts: np.ndarray, row: int) -> range:
    """The places of a row's entries, for a compiled loop."""
    return range(np.uint64(starts[row]), np.uint64(starts[row + 1]))


@compiled
def largest(starts: Ints, values: Floats, count: int) -> tuple[Ints, Floats]:
    """The places and sizes of each run's largest values, falling and padded with −1. A tie goes to the earlier."""
    places = np.zeros((len(starts) - 1, count), np.int64)
    best = np.full((len(starts) - 1, count), -1.0)
    for row in range(len(best)):
        for at in run(starts, row):
            value, rank = values[at], count - 1
            if value > best[row, rank]:
                while rank and value > best[row, rank - 1]:
                    places[row, rank], best[row, rank] = places[row, rank - 1], best[row, rank - 1]
                    rank -= 1
                places[row, rank], best[row, rank] = np.int64(at) - starts[row], value
    return places, best
