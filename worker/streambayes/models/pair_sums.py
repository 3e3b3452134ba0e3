"""Sums over pairs of words, from the index and with no table of pairs.

Σ_t a_tc · N_itc, over a document's words t, equals Σ_j g_j · f_ji over the samples j of class c, where g_j is
the sum of a_tc over the document's words that sample j holds. So one sparse pass finds g, and a second the sums.
The second walks a word's samples or the samples that have a g, whichever are fewer.
"""

from typing import NamedTuple

import numpy as np

from streambayes.compiled import Floats, Indices, Ints, compiled
from streambayes.features.vocabulary import Matrix
from streambayes.models.counts import UNIT
from streambayes.models.index import LENGTH, START, Postings

_FIXED_POINT = 2.0**61


class _Vectors(NamedTuple):
    """For each entry, a sparse vector over the samples."""

    starts: Ints
    ends: Ints
    slots: np.ndarray
    values: Floats


def pair_sums(matrix: Matrix, features: Indices, a: Floats, bounds: Floats, postings: Postings) -> Floats:
    """Entries by columns. The matrix numbers its words by their rows in `features` and `a`.

    No entry's sum may exceed its bound. Sums are taken in integers that are scaled to it, so that neither the
    order in which the samples came nor the way they are walked can change the last bit.
    """
    rows = postings.rows[features]
    scales = _FIXED_POINT / UNIT / np.where(bounds > 0, bounds, 1)
    sums = np.zeros((len(scales), a.shape[1] + 1), np.int64)  # the last column is for forgotten samples
    starts, related, g = _relate(matrix.starts, matrix.features, a, rows, postings)
    begins, lengths = rows[matrix.features, START], rows[matrix.features, LENGTH]
    of_word = _Vectors(begins, begins + lengths, postings.slots, postings.amounts)
    of_document = _Vectors(matrix.spread(starts[:-1]), matrix.spread(starts[1:]), related, g)

    rare = lengths <= of_document.ends - of_document.starts
    common = np.flatnonzero(~rare)
    _dot(sums, np.flatnonzero(rare), of_document, of_word, postings.columns, scales)
    _dot(sums, common[np.argsort(matrix.features[common])], of_word, of_document, postings.columns, scales)
    return sums[:, :-1] / (UNIT * scales[:, None])


@compiled
def _relate(
    starts: Ints, words: Indices, a: Floats, rows: Ints, postings: Postings
) -> tuple[Ints, np.ndarray, Floats]:
    """For each document, a run of the samples that share a weighted word with it, and their g."""
    slots, columns = postings.slots, postings.columns
    ends = np.zeros(len(starts), np.int64)
    most = (len(starts) - 1) * len(columns) + 1
    related, g = np.empty(most, np.uint32), np.empty(most)
    sums, a_t = np.zeros(len(columns)), np.ones(a.shape[1] + 1)  # never 0, which marks a sample as not met
    count = 0
    for d in range(len(starts) - 1):
        for t in words[starts[d] : starts[d + 1]]:
            if a[t, 0] == 0:
                continue
            for column in range(a.shape[1]):
                a_t[column] = a[t, column]
            for posting in range(np.uint64(rows[t, START]), np.uint64(rows[t, START] + rows[t, LENGTH])):
                j = related[np.uint64(count)] = slots[posting]
                count += sums[j] == 0
                sums[j] += a_t[columns[j]]
        for at in range(np.uint64(ends[d]), np.uint64(count)):
            j = related[at]
            g[at], sums[j] = sums[j] * (columns[j] < a.shape[1]), 0
        ends[d + 1] = count
    return ends, related[:count], g[:count]


@compiled
def _dot(
    sums: Ints, entries: Ints, long: _Vectors, short: _Vectors, columns: np.ndarray, scales: Floats
) -> None:
    """Dot products by column. A long vector is written out in full once, for a run of entries that share it."""
    starts, ends, slots, values = short
    full, first, end = np.zeros(len(columns)), np.uint64(0), np.uint64(0)
    for entry in entries.astype(np.uint64):
        if long.starts[entry] != first or long.ends[entry] != end:
            for at in range(first, end):
                full[long.slots[at]] = 0
            first, end = np.uint64(long.starts[entry]), np.uint64(long.ends[entry])
            for at in range(first, end):
                full[long.slots[at]] = long.values[at]
        scale = scales[entry]
        for at in range(np.uint64(starts[entry]), np.uint64(ends[entry])):
            sums[entry, columns[slots[at]]] += np.int64(full[slots[at]] * values[at] * scale)
