"""The default algorithm: length-normalised documents, and features weighted by how well they separate classes."""

from collections.abc import Sequence

import numpy as np

from streambayes.algorithms.linear import Linear
from streambayes.compiled import Flags, Floats, Ints, compiled, grown, offsets
from streambayes.model.count_table import UNIT, Cells, CountTable
from streambayes.model.samples import Sample
from streambayes.model.settings import Settings
from streambayes.text.characters import SCRIPTS
from streambayes.text.tokens import script_groups
from streambayes.text.vocabulary import Matrix

_NAMES_AT_ONCE = 20_000


class Weighted(Linear):
    """score_c = 0.1 · ln n_c + Σ √(f_i / L) · (1 − H(q_i) / ln K) · ln(1 + V · p_ic / 2)

    p_ic = N_ic / T_c, and q_i is p_i normalised over the classes. T_c, V and K are taken within a feature's
    group: the main script of its text, or tags and `features`. Without groups, a bilingual model would
    classify by language. In a group that one class alone has used, H is 0 and every feature speaks for it.
    """

    by_script = True
    initial_scale = 4.0

    def __init__(self, counts: CountTable, settings: Settings) -> None:
        super().__init__(counts, settings)
        self.totals = np.zeros((len(SCRIPTS), self.width))  # T_c by group, in thousandths
        self.vocabularies = np.zeros(len(SCRIPTS))  # V by group
        self._groups = np.zeros(0, np.int8)
        self._grouped = 0

    @classmethod
    def values(cls, matrix: Matrix) -> Floats:
        return _roots_of_shares(matrix.starts, matrix.amounts, matrix.sums(matrix.amounts))

    @staticmethod
    def rounded(thousandths: Floats) -> Floats:
        return np.maximum(np.rint(thousandths), 1)

    def update_sums(self, cells: Cells, sign: int) -> None:
        groups = self.groups(cells)
        places = cells.spread(groups) * self.width + cells.columns
        self.totals += sign * np.bincount(places, cells.thousandths, self.totals.size).reshape(
            self.totals.shape
        )
        self.vocabularies += sign * np.bincount(groups, cells.seen, len(SCRIPTS))

    def intercept(self) -> Floats:
        return self._prior(self.counts.sizes)

    def weigh(self, cells: Cells) -> Floats:
        groups = self.groups(cells)
        totals = self.totals[cells.spread(groups), cells.columns]
        return _weights(cells, totals, self.vocabularies[groups], self._classes()[groups])

    def leave_one_out(self, samples: Sequence[Sample], columns: Ints) -> tuple[Floats, Flags]:
        """Each sample's scores once it alone is taken out of its column, and whether they mean anything."""
        matrix = self.counts.vocabulary.matrix(self.tokens(samples, self.settings.counting))
        added = self.increments(matrix._replace(amounts=self.values(matrix)), samples).amounts
        rows = matrix.spread(np.arange(len(samples)))

        # Each entry of the matrix gets its own copy of its feature's counters, less what its sample added.
        cells = self.counts.cells(matrix.features)
        own = cells.columns == cells.spread(columns[rows])
        missing = cells.sums((own * cells.thousandths).astype(np.float64)) < added
        left = cells.thousandths - own * cells.spread(added.astype(np.int64))
        kept = left > 0
        cells = Cells(cells.features, offsets(kept)[cells.starts], cells.columns[kept], left[kept])

        # Likewise T, V and K of its group.
        groups = self.groups(cells)
        places = rows * len(SCRIPTS) + groups
        before = self.totals[groups, columns[rows]]
        own_totals = np.maximum(before - np.bincount(places, added)[places], 0)
        vocabularies = self.vocabularies[groups] - np.bincount(places, ~cells.seen)[places]
        classes = self._classes()[groups] - ((before > 0) & (own_totals == 0))
        totals = np.where(
            own[kept],
            np.maximum(cells.spread(own_totals), 1),
            self.totals[cells.spread(groups), cells.columns],
        )

        known = cells.seen
        known_matrix = matrix.where(known)
        values = np.zeros(len(known))
        values[known] = self.values(known_matrix)
        terms = cells.spread(values) * _weights(cells, totals, vocabularies, classes)
        sums = np.bincount(cells.spread(rows) * self.width + cells.columns, terms, len(samples) * self.width)

        sizes = np.tile(np.rint(self.counts.sizes * UNIT), (len(samples), 1))
        sizes[np.arange(len(samples)), columns] -= [sample.weight for sample in samples]
        held = matrix.sums(missing.astype(np.float64)) == 0
        usable = held & (sizes > 0).all(axis=1) & (np.diff(known_matrix.starts) > 0)
        return self._prior(np.maximum(sizes, 1) / UNIT) + sums.reshape(sizes.shape), usable

    def groups(self, cells: Cells) -> Ints:
        names = self.counts.vocabulary.names
        self._groups = grown(self._groups, len(names))
        while page := names[self._grouped : self._grouped + _NAMES_AT_ONCE].tolist():
            self._groups[self._grouped : self._grouped + len(page)] = script_groups(page)
            self._grouped += len(page)
        return self._groups[cells.features].astype(np.int64)

    def _prior(self, sizes: Floats) -> Floats:
        return 0.1 * np.log(sizes) * (self.settings.scoring.prior == "learned")

    def _classes(self) -> Ints:
        """K by group."""
        classes: Ints = np.count_nonzero(self.totals, axis=1)
        return classes


def _weights(cells: Cells, totals: Floats, vocabularies: Floats, classes: Ints) -> Floats:
    """w_ic, from T_c for each cell, and V and K for each feature."""
    p = cells.thousandths / totals
    q = p / cells.spread(cells.sums(p))
    separation = 1 + cells.sums(q * np.log(q)) / np.log(np.maximum(classes, 2))
    weights: Floats = cells.spread(separation) * np.log1p(cells.spread(vocabularies) * p / 2)
    return weights


@compiled
def _roots_of_shares(starts: Ints, amounts: Floats, lengths: Floats) -> Floats:
    roots = np.empty(len(amounts))
    for d, length in enumerate(lengths):
        for entry in range(np.uint64(starts[d]), np.uint64(starts[d + 1])):
            roots[entry] = np.sqrt(amounts[entry] / length)
    return roots
