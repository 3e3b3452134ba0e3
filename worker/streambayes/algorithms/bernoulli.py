"""Bernoulli naive Bayes: every feature of the vocabulary is present or absent, and both are evidence."""

import numpy as np

from streambayes.algorithms.linear import Linear
from streambayes.compiled import Floats, Ints
from streambayes.model.count_table import UNIT, Cells, CountTable
from streambayes.model.settings import Settings


class Bernoulli(Linear):
    """score_c = ln P(c) + Σ_present ln p_ic + Σ_absent ln(1 − p_ic), with p_ic = (N_ic + α) / (n_c + 2α).

    The intercept takes every feature as absent, and a present one adds its log odds. So an article costs
    only its own features, however large the vocabulary.
    """

    by_presence = True

    def __init__(self, counts: CountTable, settings: Settings) -> None:
        super().__init__(counts, settings)
        self.alpha = settings.scoring.alpha
        self.vocabulary = 0
        self.histogram = CounterHistogram(self.width)

    def update_sums(self, cells: Cells, sign: int) -> None:
        self.vocabulary += sign * int(cells.seen.sum())
        self.histogram.add(cells, sign)

    def intercept(self) -> Floats:
        sizes, (columns, thousandths, features) = self.counts.sizes, self.histogram.bars()
        all_unseen = self.vocabulary * -np.log1p(self.alpha / (sizes + self.alpha))
        corrections = features * np.log1p(-thousandths / UNIT / (sizes[columns] + self.alpha))
        absent: Floats = all_unseen + np.bincount(columns, corrections, self.width)
        return self.log_prior() + absent

    def unseen(self) -> Floats:
        return np.log(self.alpha / (self.counts.sizes + self.alpha))

    def weigh(self, cells: Cells) -> Floats:
        counts = cells.counts
        return np.log1p(counts / self.alpha) - np.log1p(
            -counts / (self.counts.sizes[cells.columns] + self.alpha)
        )


class CounterHistogram:
    """How many features have each counter value in each column: all that a sum over the vocabulary depends on."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._parts: list[Ints] = [np.zeros((3, 0), np.int64)]

    def add(self, cells: Cells, sign: int) -> None:
        self._parts.append(
            self._summed(np.stack([cells.columns, cells.thousandths, np.full(len(cells.columns), sign)]))
        )
        if len(self._parts) > 64:
            self.bars()

    def bars(self) -> Ints:
        """Three rows: column, counter value, and number of features."""
        if len(self._parts) > 1:
            self._parts = [self._summed(np.concatenate(self._parts, axis=1))]
        return self._parts[0]

    def _summed(self, bars: Ints) -> Ints:
        columns, thousandths, features = bars
        values, rank = np.unique(thousandths, return_inverse=True)
        keys, bar = np.unique(rank * self._width + columns, return_inverse=True)
        sums = np.bincount(bar, features).astype(np.int64)
        summed: Ints = np.stack([keys % self._width, values[keys // self._width], sums])[:, sums != 0]
        return summed
