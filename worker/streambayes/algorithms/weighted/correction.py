"""A fitted correction to `weighted`'s weights, laid out for scoring, and the test of whether it is stale.

Features go by hash and classes by name, so a correction suits any copy of the counters.
"""

import numpy as np

from streambayes.algorithms.weighted.stems import Lexicon
from streambayes.compiled import Floats, Indices, Ints, offsets
from streambayes.model.count_table import UNIT, CountTable
from streambayes.model.refinement import Correction
from streambayes.text.vocabulary import UNKNOWN, HashIndex, Matrix

HASH, WEIGHT = np.dtype("<u8"), np.dtype("<f2")
_LEAST_MASS, _LEAST_SHARE = 0.7, 0.5
_SAMPLES_FOR_SHARE = 50
"""With fewer, a signature is partly chance, and its share falls as the class grows."""
_MOST_CHANGED = 0.02


def column_type(classes: int) -> np.dtype:
    return np.min_scalar_type(classes).newbyteorder("<")


class CorrectionTable:
    """A correction, laid out for one model's columns. It follows the counters of the classes' signatures."""

    def __init__(self, correction: Correction, counts: CountTable, lexicon: Lexicon) -> None:
        self.gain, self._lexicon = correction.gain, lexicon
        signatures, kind = correction.signatures, column_type(len(correction.signatures))
        column_of = {class_: column for column, class_ in enumerate(counts.class_index.classes)}
        own_columns = np.array([column_of.get(each.class_, UNKNOWN) for each in signatures], np.int32)
        hashes = np.frombuffer(correction.hashes, HASH).copy()
        self.index = HashIndex(len(hashes))
        self.index.add(hashes)
        columns = own_columns[np.frombuffer(correction.columns, kind)]
        starts = offsets(np.frombuffer(correction.lengths, kind))
        weights = np.frombuffer(correction.weights, WEIGHT).astype(np.float64)
        self.weights = Matrix(starts, columns, weights).where(columns != UNKNOWN)
        """A row for each hash in `index`."""

        self._samples = np.array([each.samples for each in signatures])
        self._least_masses = _LEAST_MASS * UNIT * np.array([each.mass for each in signatures])
        self._least_shares = _LEAST_SHARE * np.array([each.share for each in signatures])
        self._least_shares[self._samples < _SAMPLES_FOR_SHARE] = 0

        by_class = [np.frombuffer(each.hashes, HASH) for each in signatures]
        hashes, owners = (
            np.concatenate(by_class),
            np.repeat(np.arange(len(by_class)), list(map(len, by_class))),
        )
        self._followed = HashIndex(len(hashes))  # a counter goes by its feature's hash + its column
        _, firsts = self._followed.add(hashes + own_columns[owners].astype(np.uint64))
        self._owners, self._columns = owners[firsts], own_columns[owners[firsts]]
        self._thousandths, self._groups = np.zeros(len(firsts)), np.zeros(len(firsts), np.int64)
        features = np.unique(counts.vocabulary.index.find(hashes))
        cells = counts.cells(features[features != UNKNOWN])
        self.follow(cells.spread(cells.features), cells.columns, cells.thousandths)

    def follow(self, features: Indices, columns: Indices, steps: Ints) -> None:
        """Take in changes to distinct counters."""
        found = self._followed.find(self._lexicon.hashes[features] + columns.astype(np.uint64))
        (kept,) = (found != UNKNOWN).nonzero()
        self._thousandths[found[kept]] += steps[kept]
        self._groups[found[kept]] = self._lexicon.groups[features[kept]]

    def is_stale(self, totals: Floats) -> bool:
        """Whether classes with over 2% of the fitted samples have lost 30% of their mass or half their share.

        A class's mass is Σ N_ic over its signature, and its share Σ p_ic. New samples only add mass, and leave
        the share much as it was. Forgetting, merging and relabelling take mass away. The share shows a swap
        even where the fit saw a small part of the model.
        """
        p = self._thousandths / np.maximum(totals[self._groups, self._columns], 1)
        masses, shares = (
            np.bincount(self._owners, each, len(self._samples)) for each in (self._thousandths, p)
        )
        changed = (masses < self._least_masses) | (shares < self._least_shares)
        return bool(self._samples @ changed > _MOST_CHANGED * self._samples.sum())
