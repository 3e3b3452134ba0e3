"""Turning and renumbering sparse matrices."""

import numpy as np
from scipy import sparse

from streambayes.compiled import Indices, in_place
from streambayes.features.vocabulary import Matrix


def distinct(features: Indices) -> tuple[Indices, Indices]:
    """As `np.unique` with `return_inverse`, but it sorts only the distinct ones."""
    places, entries = (
        np.empty(features.max(initial=0) + 1, np.int32),
        np.arange(len(features), dtype=np.int32),
    )
    places[features] = entries
    rising = np.sort(features[places[features] == entries])
    places[rising] = entries[: len(rising)]
    return rising, places[features]


def as_sparse(matrix: Matrix, width: int) -> sparse.csr_array:
    # With narrow starts, SciPy does not copy the features to widen them.
    starts = matrix.starts.astype(sparse.get_index_dtype(maxval=len(matrix.features)))
    return sparse.csr_array((matrix.amounts, matrix.features, starts), (len(starts) - 1, width))


def transposed(table: sparse.csr_array) -> Matrix:
    turned = table.tocsc()
    return Matrix(turned.indptr.astype(np.int64), turned.indices.astype(np.int32, copy=False), turned.data)


@in_place
def run(starts: np.ndarray, row: int) -> range:
    """The places of a row's entries, for a compiled loop."""
    return range(np.uint64(starts[row]), np.uint64(starts[row + 1]))
