"""Σ_t a_tc · N_itc for each word i of each document, over its parents t, with no table of pairs.

N_itc depends on t and c only through a *group*: the samples of class c that hold t. So the words of each distinct
group are counted once, and serve every document of the batch that has one of its parents.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from streambayes.algorithms.cooccurrence.sample_index import SampleIndex
from streambayes.compiled import Floats, Indices, Ints, in_place
from streambayes.model.count_table import UNIT
from streambayes.text.matrices import as_sparse, distinct, ones, run
from streambayes.text.vocabulary import Matrix

WHOLE = 2.0**62
"""Sums are integers in which this stands for 1, so the order of the groups cannot change the last bit."""

_MOST_SUMS = 100_000
"""Columns times entries that are summed at a time: few enough to stay in the processor's cache."""


def pair_sums(
    documents: Matrix, shares: Matrix, features: Indices, a: Floats, index: SampleIndex, vocabulary: int
) -> Iterator[tuple[slice, Ints]]:
    """Some columns at a time, with their sums as columns by entries.

    `shares` has each document's parents, numbered by the rows of `features` and `a`, with
    amounts that multiply a_tc and must keep every sum within 1.
    """
    parents = np.flatnonzero(np.bincount(shares.features))
    starts, slots, owners, columns = _groups(index, features[parents])
    groups = ones(starts, slots)
    weights = a[parents[owners], columns] * (WHOLE / UNIT)
    of_word = sparse.csr_array((weights, (parents[owners], _first_equal(groups))), (len(a), len(owners)))
    uses = (as_sparse(shares, len(a)) @ of_word).tocsc()
    users = Matrix(uses.indptr.astype(np.int64), uses.indices.astype(np.int32), uses.data)

    page, counts = 1 + _MOST_SUMS // (len(documents.features) + 1), np.zeros(vocabulary)
    for first in range(0, a.shape[1], page):
        end = min(first + page, a.shape[1])
        sums = np.zeros((end - first, len(documents.features)), np.int64)
        bounds = np.searchsorted(columns, np.arange(first, end + 1))
        _add_groups(sums, bounds, groups, index.increments, users, documents, counts)
        yield slice(first, end), sums


def _groups(index: SampleIndex, parents: Indices) -> tuple[Ints, Indices, Ints, Ints]:
    """In order of column: where each group starts, their slots, each one's place in `parents`, and its column."""
    starts, slots = index.postings(parents)
    owners, columns = np.repeat(np.arange(len(parents)), np.diff(starts)), index.columns[slots]
    narrow = np.min_scalar_type(columns.max(initial=0))  # which NumPy sorts in linear time
    order = np.argsort(columns.astype(narrow), kind="stable")
    firsts = np.flatnonzero(np.diff((columns * len(parents) + owners)[order], prepend=-1))
    return np.append(firsts, len(order)), slots[order], owners[order[firsts]], columns[order[firsts]]


def _first_equal(groups: Matrix) -> Ints:
    """For each group, the first with the same samples. Like features, they are told apart by a 64-bit hash."""
    slots, places = distinct(groups.features)
    hashes = np.add.reduceat(np.random.PCG64(0).random_raw(len(slots))[places], groups.starts[:-1])
    _, firsts, which = np.unique(hashes, return_index=True, return_inverse=True)
    return firsts[which]


@in_place
def _add_groups(
    sums: Ints,
    bounds: Ints,
    groups: Matrix,
    samples: Matrix,
    users: Matrix,
    documents: Matrix,
    counts: Floats,
) -> None:
    """Column c has the groups from `bounds[c]` to `bounds[c + 1]`. `counts` is all zeros, before and after."""
    for column, row in enumerate(sums):
        for group in range(bounds[column], bounds[column + 1]):
            if users.starts[group] == users.starts[group + 1]:
                continue
            members = groups.features[groups.starts[group] : groups.starts[group + 1]]
            counted = _count(counts, samples, members, 1)
            for user in run(users.starts, group):
                weight = users.amounts[user]
                for entry in run(documents.starts, users.features[user]):
                    row[entry] += np.int64(weight * counts[np.uint32(documents.features[entry])])
            if 8 * counted < len(counts):
                _count(counts, samples, members, -1)
            else:
                counts[:] = 0


@in_place
def _count(counts: Floats, samples: Matrix, members: Indices, sign: int) -> int:
    """Add some samples' words, or take them out: whole numbers, so exactly. Return how many there were."""
    counted = 0
    for member in members:
        counted += samples.starts[member + 1] - samples.starts[member]
        for at in run(samples.starts, member):
            counts[np.uint32(samples.features[at])] += sign * samples.amounts[at]
    return counted
