"""Multinomial naive Bayes: each occurrence of a feature is a draw from its class's distribution."""

import numpy as np

from streambayes.algorithms.linear import Linear
from streambayes.compiled import Floats
from streambayes.model.count_table import UNIT, Cells, CountTable
from streambayes.model.settings import Settings


class Multinomial(Linear):
    """score_c = ln P(c) + Σ f_i · ln((N_ic + α) / (T_c + αV))"""

    def __init__(self, counts: CountTable, settings: Settings) -> None:
        super().__init__(counts, settings)
        self.alpha = settings.scoring.alpha
        self.totals = np.zeros(self.width)  # T_c, in thousandths: whole numbers, so they never drift
        self.vocabulary = 0

    def update_sums(self, cells: Cells, sign: int) -> None:
        self.totals += sign * np.bincount(cells.columns, cells.thousandths, self.width)
        self.vocabulary += sign * int(cells.seen.sum())

    def unseen(self) -> Floats:
        return np.log(self.alpha / (self.totals / UNIT + self.alpha * self.vocabulary))

    def weigh(self, cells: Cells) -> Floats:
        return np.log1p(cells.counts / self.alpha)
