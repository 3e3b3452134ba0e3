"""A fitted correction to `weighted`'s weights, laid out for scoring, and the test of whether it is stale.

Features go by hash and classes by name, so a correction suits any copy of the counters.
"""

import numpy as np

from streambayes.compiled import Floats, Ints, offsets
from streambayes.model.count_table import UNIT, Cells, CountTable
from streambayes.model.refinement import Correction
from streambayes.text.vocabulary import UNKNOWN, HashIndex, Matrix

HASH, WEIGHT = np.dtype("<u8"), np.dtype("<f2")
_LEAST_MASS, _LEAST_SHARE = 0.7, 0.5
_SAMPLES_FOR_SHARE = 50
"""With fewer, a signature is partly chance, and its share falls as the class grows."""
_MOST_CHANGED = 0.02


def column_type(classes: int) -> np.dtype:
    return np.min_scalar_type(classes).newbyteorder("<")


def summary(
    cells: Cells, owners: Ints, columns: Ints, groups: np.ndarray, totals: Floats
) -> tuple[Floats, Floats]:
    """Each class's mass, Σ N_ic over its signature, and its share, Σ p_ic.

    `owners` is the class of each of the cells' features, and `columns` the column of each class.
    """
    (own,) = (cells.columns == cells.spread(columns.astype(np.int32)[owners])).nonzero()
    rows, thousandths = cells.starts.searchsorted(own, "right") - 1, cells.thousandths[own]
    shares = thousandths / totals[groups[cells.features[rows]], cells.columns[own]]
    return np.bincount(owners[rows], thousandths / UNIT, len(columns)), np.bincount(
        owners[rows], shares, len(columns)
    )


class CorrectionTable:
    """A correction, laid out for one model's columns."""

    def __init__(self, correction: Correction, classes: list[str]) -> None:
        self.gain = correction.gain
        signatures, kind = correction.signatures, column_type(len(correction.signatures))
        column_of = {class_: column for column, class_ in enumerate(classes)}
        self._columns = np.array([column_of.get(each.class_, UNKNOWN) for each in signatures])
        self.index = HashIndex()
        self.index.add(np.frombuffer(correction.hashes, HASH).copy())
        columns = self._columns.astype(np.int32)[np.frombuffer(correction.columns, kind)]
        starts = offsets(np.frombuffer(correction.lengths, kind))
        weights = np.frombuffer(correction.weights, WEIGHT).astype(np.float64)
        self.weights = Matrix(starts, columns, weights).where(columns != UNKNOWN)
        """A row for each hash in `index`."""

        probes = [np.frombuffer(each.hashes, HASH) for each in signatures]
        self._probes = np.concatenate(probes)
        self._owners = np.repeat(np.arange(len(probes)), list(map(len, probes)))
        self._samples = np.array([each.samples for each in signatures])
        self._least_masses = _LEAST_MASS * np.array([each.mass for each in signatures])
        self._least_shares = _LEAST_SHARE * np.array([each.share for each in signatures])
        self._least_shares[self._samples < _SAMPLES_FOR_SHARE] = 0

    def is_stale(self, counts: CountTable, groups: np.ndarray, totals: Floats) -> bool:
        """Whether classes with over 2% of the fitted samples have lost 30% of their mass or half their share.

        New samples only add mass, and leave the share much as it was. Forgetting, merging and relabelling take
        mass away. The share shows a swap even where the fit saw a small part of the model.
        """
        features = counts.vocabulary.index.find(self._probes)
        cells = counts.cells(features[features != UNKNOWN])
        masses, shares = summary(cells, self._owners[features != UNKNOWN], self._columns, groups, totals)
        changed = (masses < self._least_masses) | (shares < self._least_shares)
        return bool(self._samples[changed].sum() > _MOST_CHANGED * self._samples.sum())
