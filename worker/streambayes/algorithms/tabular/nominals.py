"""Attributes whose values are text."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from streambayes.algorithms.tabular.attribute_values import LogLikelihoods
from streambayes.algorithms.tabular.histogram import ValueHistogram
from streambayes.algorithms.tabular.slots import Slots
from streambayes.compiled import Flags, grown
from streambayes.model.count_table import UNIT, Cells, CountTable
from streambayes.model.feature_names import NOMINAL, attribute_of, nominal
from streambayes.text.vocabulary import UNKNOWN


class NominalAttributes:
    """p = (N_vc + 1) / (Σ_v N_vc + the number of values)

    A value counts once a sample has it or a schema declares it. Any other is skipped.
    """

    def __init__(self, counts: CountTable, declared: Mapping[str, Sequence[str]]) -> None:
        self._counts = counts
        self._width = len(counts.class_index.classes)
        self._histogram = ValueHistogram(counts, NOMINAL)
        self._declared = {nominal(name, value) for name, values in declared.items() for value in values}
        self._declared_sizes = Counter(map(attribute_of, self._declared))
        self._slots = Slots(self._width)
        self._totals = np.zeros(1, np.int64)  # Σ_v N_vc for each slot, in thousandths
        self._undeclared = np.zeros(1, np.int64)

    def update_totals(self, cells: Cells, sign: int) -> Flags:
        """As `Algorithm.update_totals` for the features that are text values. Says which those are."""
        own = self._histogram.select(cells)
        if not own.any():
            return own
        cells = cells.only(own)
        owners, size = self._histogram.owners[cells.features], len(self._histogram.attributes)
        slots = self._slots.add(cells.spread(owners), cells.columns)
        self._totals, self._undeclared = grown(self._totals, len(self._slots)), grown(self._undeclared, size)
        np.add.at(self._totals, slots, sign * cells.thousandths)
        declared = self._are_declared(self._counts.vocabulary.names[cells.features].tolist())
        np.add.at(self._undeclared, owners[cells.seen & ~declared], sign)
        return own

    def log_likelihoods(self, names: list[str]) -> LogLikelihoods:
        features = self._counts.vocabulary.find(names)
        counts = np.zeros((len(names), self._width))
        counts[features != UNKNOWN] = self._counts.cells(features[features != UNKNOWN]).dense(self._width)
        attributes = list(map(attribute_of, names))
        owners = self._histogram.find(attributes)
        totals = self._totals[self._slots.table(owners)] / UNIT
        values = self._undeclared[owners] + [self._declared_sizes[attribute] for attribute in attributes]
        declared = self._are_declared(names) & totals.any(axis=1)
        logs = np.log((counts + 1) / (totals + np.maximum(values, 1)[:, None]))
        return LogLikelihoods(logs, counts.any(axis=1) | declared)

    def _are_declared(self, names: list[str]) -> Flags:
        return np.array([name in self._declared for name in names], bool)
