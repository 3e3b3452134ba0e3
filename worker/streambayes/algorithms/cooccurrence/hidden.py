"""Hidden multinomial naive Bayes: each word has a hidden parent, a mix of the document's informative words.

After Gan, Shao, Chen, Yu and Jiang, *Mathematics* 9(19):2378, 2021, and patent CN110147447. The formulas are
reconstructed from the patent's description.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from streambayes.algorithms.cooccurrence.gain_ratio import gain_ratios
from streambayes.algorithms.cooccurrence.pair_sums import WHOLE, pair_sums
from streambayes.algorithms.cooccurrence.sample_index import SampleIndex, SampleRows
from streambayes.algorithms.multinomial import Multinomial
from streambayes.compiled import Floats, Indices, Ints, compiled
from streambayes.model import work_limits as budget
from streambayes.model.algorithm import Algorithm, Contributions, Scores
from streambayes.model.count_table import UNIT, Cells, CountTable
from streambayes.model.samples import Sample
from streambayes.model.settings import Settings
from streambayes.model.sparse_table import SparseTable
from streambayes.records.types import Document
from streambayes.text.matrices import distinct, ones, product, row_numbers, rows_of, run
from streambayes.text.vocabulary import Matrix

_STEPS = 400_000_000
"""What an article's parents may cost: a step for each word that is counted in a sample, or read in the article."""
_STEPS_PER_SAMPLE = 200
"""What it costs besides to list a sample that holds a parent. It stands for memory more than for time."""
_LISTED = 3_000_000
"""The (parent, sample) and (parent, class) pairs that are listed at a time."""
_TINY = 1e-300

type _Chances = Iterator[tuple[slice, Floats]]


class Hidden(Algorithm):
    """score_c = ln P(c) + Σ f_i · ln(Σ_t W_t · p(i | t, c) / Σ_t W_t), over the document's other words t.

    p(i | t, c) = (N_itc + α) / Z_tc counts word i in the samples of class c that hold t. W_t is t's gain
    ratio, or 0 if that is below the mean. No N_itc is stored: sums over pairs come from an index of the samples.
    """

    dense = True

    def __init__(self, counts: CountTable, settings: Settings) -> None:
        super().__init__(counts, settings)
        self.index = SampleIndex(counts, settings.counting)
        self._multinomial = Multinomial(counts, settings)
        self._holding = SparseTable()  # the weight of each class's samples that hold each word
        self._lengths = SparseTable()  # Σ_i N_itc: the words in those samples
        self._w: Floats | None = None  # W_t for the whole vocabulary, until the next change

    def update_totals(self, cells: Cells, sign: int) -> None:
        self._multinomial.update_totals(cells, sign)
        self._w = None

    def follow(self, samples: Mapping[str, Sample | None]) -> None:
        for table in self._holding, self._lengths:
            table.reserve(len(self.counts.vocabulary))
        self.index.follow(samples, self._update_tables)

    def score(self, documents: Sequence[Document]) -> Scores:
        matrix, occurrences = self.known_features(documents)
        logs = np.tile(self.log_prior(), (len(documents), 1))
        for rows, (starts, _, f), pages in self._parts(matrix, slice(0, len(documents))):
            repeats = Matrix(starts, np.arange(len(f), dtype=np.int32), f - 1).where(f != 1)
            for some, chances in pages:
                logs[rows, some] += _log_likelihoods(chances, starts, repeats)
        return Scores.of(logs, matrix, occurrences)

    def contributions(self, documents: Sequence[Document], columns: Ints) -> Iterator[Contributions]:
        for rows, words, pages in self._parts(self.known_features(documents)[0], slice(0, len(documents))):
            wanted = columns[rows][row_numbers(words)]
            p = np.empty(wanted.shape)
            for some, chances in pages:
                entries, sides = np.nonzero((some.start <= wanted) & (wanted < some.stop))
                p[entries, sides] = chances[wanted[entries, sides] - some.start, entries]
            yield Contributions(words, self.counts.vocabulary.names, words.amounts[:, None] * np.log(p))

    def _parts(self, matrix: Matrix, rows: slice) -> Iterator[tuple[slice, Matrix, _Chances]]:
        """Documents and their `_chances`. They share most of their tables, so they are halved only if need be."""
        words = rows_of(matrix, rows)
        features, places = distinct(words.features)
        w = self._word_weights()[features]
        parents = Matrix(words.starts, places, w[places])
        parents = parents.where(parents.amounts > 0)
        samples, entries = self.index.posting_sizes(features)
        classes = self._holding.lengths(features)[parents.features]
        listed = samples[w > 0].sum() + classes.sum()
        if rows.stop - rows.start > 1 and (len(w) * self.width > budget.CELLS or listed > _LISTED):
            middle = (rows.start + rows.stop) // 2
            yield from self._parts(matrix, slice(rows.start, middle))
            yield from self._parts(matrix, slice(middle, rows.stop))
            return
        steps = (_STEPS_PER_SAMPLE * samples + entries)[parents.features]
        steps += classes * parents.spread(np.diff(words.starts))
        w_i = w[places]
        if not (kept := budget.affordable(parents, steps, parents.amounts, _STEPS)).all():
            w_i[w_i > 0] *= kept
        yield rows, words, self._chances(words, features, places, w_i)

    def _chances(self, words: Matrix, features: Indices, places: Indices, w_i: Floats) -> _Chances:
        """p(i | h, c) as columns by entries, some columns at a time.

        With a_tc = W_t / Z_tc, and t over all the document's words,

        p(i | h, c) = (Σ_t a_tc · N_itc + α · Σ_t a_tc − a_ic · (N_ic + α)) / (Σ_t W_t − W_i)
        """
        matrix = words._replace(features=places)
        alpha = self._multinomial.alpha
        smoothing = alpha * self._multinomial.vocabulary
        w = self._word_weights()[features]
        a, n = np.zeros((len(w), self.width)), self.counts.cells(features).dense(self.width) + alpha
        z = self._cells(self._lengths, features[w > 0]).dense(self.width) + smoothing
        a[w > 0] = w[w > 0, None] / z

        sum_w = matrix.sums(w_i)
        others = matrix.spread(sum_w) - w_i
        parents = ones(words.starts, places).where(w_i > 0)
        shares, floors = parents._replace(amounts=1 / parents.spread(sum_w)), alpha * product(parents, a)
        orphans = np.flatnonzero(others == 0)  # with no parent, they take the multinomial p
        scales = 1 / np.where(others > 0, others, 1)
        totals = self._multinomial.totals / UNIT + smoothing
        for some, sums in pair_sums(words, shares, features, a, self.index, len(self.counts.vocabulary)):
            own = (a[:, some] * n[:, some]).T.copy()
            chances = _mixed(sums, matrix, sum_w / WHOLE, floors[:, some].copy(), own, w_i, scales)
            chances[:, orphans] = (n[matrix.features[orphans], some] / totals[some]).T
            yield some, chances

    def _word_weights(self) -> Floats:
        if self._w is None:
            everything = np.arange(len(self.counts.vocabulary), dtype=np.int32)
            self._w = gain_ratios(self._cells(self._holding, everything), self.counts.sizes)
        return self._w

    def _cells(self, table: SparseTable, words: Indices) -> Cells:
        return Cells(words, *table.gather(words, np.arange(self.width, dtype=np.int32)))

    def _update_tables(self, page: SampleRows, sign: int) -> None:
        matrix = page.increments
        columns = matrix.spread(page.columns)
        weights = matrix.spread(sign * page.weights)
        lengths = matrix.spread(sign * matrix.sums(matrix.amounts).astype(np.int64))
        for column in np.unique(page.columns).tolist():
            own = np.flatnonzero(columns == column)
            self._holding.store(column, matrix.features[own], weights[own], add=True)
            self._lengths.store(column, matrix.features[own], lengths[own], add=True)


@compiled
def _mixed(
    sums: Ints, matrix: Matrix, units: Floats, floors: Floats, own: Floats, w_i: Floats, scales: Floats
) -> Floats:
    """The formula in `Hidden._chances`, from its four terms."""
    chances = np.empty(sums.shape)
    for c in range(len(sums)):
        for d in range(len(units)):
            unit, floor = units[d], floors[d, c]
            for entry in run(matrix.starts, d):
                itself = own[c, np.uint32(matrix.features[entry])] * (w_i[entry] > 0)
                chances[c, entry] = max(sums[c, entry] * unit + floor - itself, _TINY) * scales[entry]
    return chances


@compiled
def _log_likelihoods(chances: Floats, starts: Ints, repeats: Matrix) -> Floats:
    """Σ f_i · ln p_i as documents by columns. Logs are slow, so it is taken as ln Π p_i + Σ (f_i − 1) · ln p_i."""
    logs = np.empty((len(starts) - 1, len(chances)))
    for c, p in enumerate(chances):
        for d in range(len(logs)):
            total, product = 0.0, 1.0
            for entry in run(starts, d):
                if product * p[entry] < _TINY:
                    total, product = total + np.log(product), 1.0
                product *= p[entry]
            for at in run(repeats.starts, d):
                total += repeats.amounts[at] * np.log(p[np.uint32(repeats.features[at])])
            logs[d, c] = total + np.log(product)
    return logs
