"""Complement naive Bayes (Rennie, Shih, Teevan and Karger, 2003): a class is judged by all the others."""

import numpy as np

from streambayes.algorithms.multinomial import Multinomial
from streambayes.compiled import Floats
from streambayes.model.count_table import UNIT, Cells


class Complement(Multinomial):
    """score_c = −Σ f_i · ln((N_i − N_ic + α) / (T − T_c + αV)), with no prior.

    The term −ln(N_i + α) is the same for every class and is left out, which keeps the weights sparse.
    """

    def intercept(self) -> Floats:
        return np.zeros(self.width)

    def unseen(self) -> Floats:
        unseen: Floats = np.log((self.totals.sum() - self.totals) / UNIT + self.alpha * self.vocabulary)
        return unseen

    def weigh(self, cells: Cells) -> Floats:
        thousandths = cells.thousandths.astype(np.float64)
        elsewhere = (cells.spread(cells.sums(thousandths)) - thousandths) / UNIT
        weights: Floats = np.log1p(cells.counts / (elsewhere + self.alpha))
        return weights
