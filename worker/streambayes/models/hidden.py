"""Hidden multinomial naive Bayes: each word has a hidden parent, a mix of the document's informative words.

After Gan, Shao, Chen, Yu and Jiang, *Mathematics* 9(19):2378, 2021, and patent CN110147447. The formulas are
reconstructed from the patent's description.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from streambayes.compiled import Floats, Indices, Ints, compiled
from streambayes.features.records import Document
from streambayes.features.vocabulary import Matrix
from streambayes.models.algorithm import Algorithm, Contributions, Scores
from streambayes.models.batch import Batch, Piece, dense, in_pieces, product
from streambayes.models.counts import UNIT, Cells, Counts
from streambayes.models.gain import informative
from streambayes.models.index import Index, Page
from streambayes.models.matrices import ones, run
from streambayes.models.multinomial import Multinomial
from streambayes.models.pair_sums import WHOLE, pair_sums
from streambayes.models.samples import Sample
from streambayes.models.settings import Settings
from streambayes.models.table import Table

_DOCUMENT_COLUMNS = 120_000
"""Documents times classes that are scored at a time."""
_TINY = 1e-300


class Hidden(Algorithm):
    """score_c = ln P(c) + Σ f_i · ln(Σ_t W_t · p(i | t, c) / Σ_t W_t), over the document's other words t.

    p(i | t, c) = (N_itc + α) / Z_tc counts word i in the samples of class c that hold t. W_t is t's gain
    ratio, or 0 if that is below the mean. No N_itc is stored: sums over pairs come from an index of the samples.
    """

    reads_samples = True

    def __init__(self, counts: Counts, settings: Settings) -> None:
        super().__init__(counts, settings)
        self.index = Index(counts, settings.counting)
        self._multinomial = Multinomial(counts, settings)
        self._holding = Table()  # the weight of each class's samples that hold each word
        self._lengths = Table()  # Σ_i N_itc: the words in those samples
        self._w: Floats | None = None  # W_t for the whole vocabulary, until the next change

    def account(self, cells: Cells, sign: int) -> None:
        self._multinomial.account(cells, sign)
        self._w = None

    def follow(self, samples: Mapping[str, Sample | None]) -> None:
        for table in self._holding, self._lengths:
            table.reserve(len(self.counts.vocabulary))
        self.index.follow(samples, self._tally)

    def score(self, documents: Sequence[Document]) -> Scores:
        return in_pieces(self._score, documents, 1 + _DOCUMENT_COLUMNS // self.width)

    def contributions(self, documents: Sequence[Document]) -> Contributions:
        batch = Batch.of(self, documents)
        logs = np.log(np.concatenate(list(self._chances(batch))))
        return batch.explained(self.counts, (batch.matrix.amounts * logs).T)

    def _score(self, documents: Sequence[Document]) -> Piece:
        batch = Batch.of(self, documents)
        starts, _, f = batch.matrix
        repeats = Matrix(starts, np.arange(len(f), dtype=np.int32), f - 1).where(f != 1)
        logs = [_log_likelihoods(chances, starts, repeats) for chances in self._chances(batch)]
        return batch.scored(self.log_prior() + np.concatenate(logs, axis=1))

    def _chances(self, batch: Batch) -> Iterator[Floats]:
        """p(i | h, c) as columns by entries, some columns at a time.

        With a_tc = W_t / Z_tc, and t over all the document's words,

        p(i | h, c) = (Σ_t a_tc · N_itc + α · Σ_t a_tc − a_ic · (N_ic + α)) / (Σ_t W_t − W_i)
        """
        matrix, cells, _ = batch
        alpha = self._multinomial.alpha
        smoothing = alpha * self._multinomial.vocabulary
        w = self._word_weights()[cells.features]
        a, n = np.zeros((len(w), self.width)), dense(cells, self.width) + alpha
        z = dense(self._cells(self._lengths, cells.features[w > 0]), self.width) + smoothing
        a[w > 0] = w[w > 0, None] / z

        w_i = w[matrix.features]
        sum_w = matrix.sums(w_i)
        others = matrix.spread(sum_w) - w_i
        parents = ones(matrix.starts, matrix.features).where(w_i > 0)
        shares, floors = parents._replace(amounts=1 / parents.spread(sum_w)), alpha * product(parents, a)
        orphans = np.flatnonzero(others == 0)  # with no parent, they take the multinomial p
        scales = 1 / np.where(others > 0, others, 1)
        totals = self._multinomial.totals / UNIT + smoothing
        for some, sums in pair_sums(matrix, shares, cells.features, a, self.index):
            own = (a[:, some] * n[:, some]).T.copy()
            chances = _mixed(sums, matrix, sum_w / WHOLE, floors[:, some].copy(), own, scales)
            chances[:, orphans] = (n[matrix.features[orphans], some] / totals[some]).T
            yield chances

    def _word_weights(self) -> Floats:
        if self._w is None:
            everything = np.arange(len(self.counts.vocabulary), dtype=np.int32)
            self._w = informative(self._cells(self._holding, everything), self.counts.sizes)
        return self._w

    def _cells(self, table: Table, words: Indices) -> Cells:
        return Cells(words, *table.gather(words, np.arange(self.width, dtype=np.int32)))

    def _tally(self, page: Page, sign: int) -> None:
        matrix = page.increments
        columns = matrix.spread(page.columns)
        weights = matrix.spread(sign * page.weights)
        lengths = matrix.spread(sign * matrix.sums(matrix.amounts).astype(np.int64))
        for column in np.unique(page.columns).tolist():
            own = np.flatnonzero(columns == column)
            self._holding.store(column, matrix.features[own], weights[own], add=True)
            self._lengths.store(column, matrix.features[own], lengths[own], add=True)


@compiled
def _mixed(sums: Ints, matrix: Matrix, units: Floats, floors: Floats, own: Floats, scales: Floats) -> Floats:
    """The formula in `Hidden._chances`, from its four terms."""
    chances = np.empty(sums.shape)
    for c in range(len(sums)):
        for d in range(len(units)):
            unit, floor = units[d], floors[d, c]
            for entry in run(matrix.starts, d):
                mix = sums[c, entry] * unit + floor - own[c, np.uint32(matrix.features[entry])]
                chances[c, entry] = max(mix, _TINY) * scales[entry]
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
