"""The default algorithm: length-normalised documents, and features weighted by how well they separate classes."""

import numpy as np

from streambayes.compiled import Flags, Floats, Ints, grown
from streambayes.features.characters import SCRIPTS
from streambayes.features.tokens import script_groups
from streambayes.features.vocabulary import Matrix
from streambayes.models.counts import Cells, Counts
from streambayes.models.linear import Linear
from streambayes.models.settings import Settings


class Weighted(Linear):
    """score_c = 0.1 · ln n_c + Σ √(f_i / L) · (1 − H(q_i) / ln K) · ln(1 + V · p_ic / 2)

    p_ic = N_ic / T_c, and q_i is p_i normalised over the classes. T_c, V and K are taken within a feature's
    group: the main script of its text, or tags and `features`. Without groups, a bilingual model would
    classify by language.
    """

    by_script = True
    initial_scale = 4.0

    def __init__(self, counts: Counts, settings: Settings) -> None:
        super().__init__(counts, settings)
        self.totals = np.zeros((len(SCRIPTS), self.width))  # T_c by group, in thousandths
        self.vocabularies = np.zeros(len(SCRIPTS))  # V by group
        self._groups = np.zeros(0, np.int8)
        self._grouped = 0

    @classmethod
    def values(cls, matrix: Matrix) -> Floats:
        return np.sqrt(matrix.amounts / matrix.spread(matrix.sums(matrix.amounts)))

    @staticmethod
    def rounded(thousandths: Floats) -> Floats:
        return np.maximum(np.rint(thousandths), 1)

    def tally(self, cells: Cells, sign: int) -> None:
        groups = self.groups(cells)
        places = cells.spread(groups) * self.width + cells.columns
        self.totals += sign * np.bincount(places, cells.thousandths, self.totals.size).reshape(
            self.totals.shape
        )
        self.vocabularies += sign * np.bincount(groups, cells.seen, len(SCRIPTS))

    def intercept(self) -> Floats:
        return 0.1 * np.log(self.counts.sizes) * (self.settings.scoring.prior == "learned")

    def known(self, cells: Cells) -> Flags:
        known: Flags = cells.seen & (self._classes()[self.groups(cells)] > 1)
        return known

    def weigh(self, cells: Cells) -> Floats:
        groups = self.groups(cells)
        p = cells.thousandths / self.totals[cells.spread(groups), cells.columns]
        q = p / cells.spread(cells.sums(p))
        separation = 1 + cells.sums(q * np.log(q)) / np.log(np.maximum(self._classes(), 2))[groups]
        weights: Floats = cells.spread(separation) * np.log1p(cells.spread(self.vocabularies[groups]) * p / 2)
        return weights

    def groups(self, cells: Cells) -> Ints:
        names = self.counts.vocabulary.names
        if self._grouped < len(names):
            self._groups = grown(self._groups, len(names))
            self._groups[self._grouped : len(names)] = script_groups(names[self._grouped :])
            self._grouped = len(names)
        return self._groups[cells.features].astype(np.int64)

    def _classes(self) -> Ints:
        """K by group."""
        classes: Ints = np.count_nonzero(self.totals, axis=1)
        return classes
