"""Hidden multinomial naive Bayes: each word has a hidden parent, a mix of the document's informative words.

After Gan, Shao, Chen, Yu and Jiang, *Mathematics* 9(19):2378, 2021, and patent CN110147447. The formulas are
reconstructed from the patent's description.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from streambayes.compiled import Floats, Indices, Ints, compiled
from streambayes.features.records import Document
from streambayes.models.algorithm import Algorithm, Scores
from streambayes.models.batch import Batch, Piece, dense, in_pieces, product
from streambayes.models.counts import UNIT, Cells, Counts
from streambayes.models.gain import ROUNDING, GainRatios, exact_sum
from streambayes.models.index import Index, Page
from streambayes.models.multinomial import Multinomial
from streambayes.models.pair_sums import pair_sums
from streambayes.models.samples import Sample
from streambayes.models.settings import Settings
from streambayes.models.table import Table

_DOCUMENT_COLUMNS = 5_000
_DOCUMENT_SAMPLES = 4_000_000
"""Documents times classes, and documents times samples, that are scored at a time."""


class Hidden(Algorithm):
    """score_c = ln P(c) + Σ f_i · ln(Σ_t W_t · p(i | t, c) / Σ_t W_t), over the document's other words t.

    p(i | t, c) = (N_itc + α) / Z_tc counts word i in the samples of class c that hold t. W_t is t's gain
    ratio, or 0 if that is below the mean. No N_itc is stored: sums over pairs come from an index of the samples.
    """

    reads_samples = True

    def __init__(self, counts: Counts, settings: Settings) -> None:
        super().__init__(counts, settings)
        self.index = Index(counts, self.added_by)
        self._multinomial = Multinomial(counts, settings)
        self._holding = Table()  # the weight of each class's samples that hold each word
        self._lengths = Table()  # Σ_i N_itc: the words in those samples
        self._ratios = GainRatios()
        self._least_ratio: float | None = None

    def account(self, cells: Cells, sign: int) -> None:
        self._multinomial.account(cells, sign)
        self._least_ratio = None

    def follow(self, samples: Mapping[str, Sample | None]) -> None:
        for table in self._holding, self._lengths:
            table.reserve(len(self.counts.vocabulary))
        self.index.follow(samples, self._tally)

    def score(self, documents: Sequence[Document]) -> Scores:
        samples = len(self.index.postings.columns)
        size = 1 + min(_DOCUMENT_COLUMNS // self.width, _DOCUMENT_SAMPLES // (samples + 1))
        return in_pieces(self._score, documents, size)

    def contributions(self, document: Document) -> tuple[list[str], Floats]:
        batch = Batch.of(self.tokens([document], self.settings.counting), self.counts)
        return batch.names(self.counts), batch.matrix.amounts[:, None] * self._log_chances(batch)

    def _score(self, documents: Sequence[Document]) -> Piece:
        batch = Batch.of(self.tokens(documents, self.settings.counting), self.counts)
        entries = batch.matrix._replace(features=np.arange(len(batch.matrix.features), dtype=np.int32))
        return batch.scored(self.log_prior() + product(entries, self._log_chances(batch)))

    def _log_chances(self, batch: Batch) -> Floats:
        """ln p(i | h, c) for each entry. With a_tc = W_t / Z_tc, and t over all the document's words,

        p(i | h, c) = (Σ_t a_tc · N_itc + α · Σ_t a_tc − a_ic · (N_ic + α)) / (Σ_t W_t − W_i)
        """
        matrix, cells, _ = batch
        alpha = self._multinomial.alpha
        smoothing = alpha * self._multinomial.vocabulary
        ratios = self._ratios.of(self._cells(self._holding, cells.features), self.counts.sizes)
        w = np.where(ratios >= self._threshold(), ratios, 0)
        parents, a = cells.features[w > 0], np.zeros((len(w), self.width))
        a[w > 0] = w[w > 0, None] / (dense(self._cells(self._lengths, parents), self.width) + smoothing)
        n = dense(cells, self.width) + alpha

        sum_a = product(matrix._replace(amounts=np.ones(len(matrix.features))), a)
        bounds = matrix.spread(sum_a.max(axis=1)) * n.max(axis=1)[matrix.features]
        chances = pair_sums(matrix, cells.features, a, bounds, self.index.postings)
        totals = self._multinomial.totals / UNIT + smoothing
        _mix(chances, matrix.starts, matrix.features, w, a, n, alpha * sum_a, totals)
        return np.log(chances, out=chances)

    def _threshold(self) -> float:
        if self._least_ratio is None:
            everything = np.arange(len(self.counts.vocabulary), dtype=np.int32)
            ratios = self._ratios.of(self._cells(self._holding, everything), self.counts.sizes)
            mean = exact_sum(ratios) / max(self._multinomial.vocabulary, 1)
            self._least_ratio = max(mean - ROUNDING, ROUNDING)
        return self._least_ratio

    def _cells(self, table: Table, words: Indices) -> Cells:
        return Cells(words, *table.gather(words, np.arange(self.width, dtype=np.int32)))

    def _tally(self, page: Page) -> None:
        matrix = page.increments
        columns = matrix.spread(page.columns)
        weights = matrix.spread(page.sign * page.weights)
        lengths = matrix.spread(page.sign * matrix.sums(matrix.amounts).astype(np.int64))
        for column in np.unique(page.columns).tolist():
            own = np.flatnonzero(columns == column)
            self._holding.store(column, matrix.features[own], weights[own], add=True)
            self._lengths.store(column, matrix.features[own], lengths[own], add=True)


@compiled
def _mix(
    sums: Floats,
    starts: Ints,
    words: Indices,
    w: Floats,
    a: Floats,
    n: Floats,
    floors: Floats,
    totals: Floats,
) -> None:
    """Turn each entry's Σ_t a_tc · N_itc into p(i | h, c), or into the multinomial p if it has no parent."""
    for d in range(len(starts) - 1):
        sum_w = w[words[starts[d] : starts[d + 1]]].sum()
        for entry in range(np.uint64(starts[d]), np.uint64(starts[d + 1])):
            i = np.uint32(words[entry])
            others = sum_w - w[i]
            for c in range(len(totals)):
                mix = max(sums[entry, c] + floors[d, c] - a[i, c] * n[i, c], 1e-300)
                sums[entry, c] = mix / others if others > 0 else n[i, c] / totals[c]
