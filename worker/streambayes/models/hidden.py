"""Hidden multinomial naive Bayes: each word has a hidden parent, a mix of the document's informative words.

After Gan, Shao, Chen, Yu and Jiang, *Mathematics* 9(19):2378, 2021, and patent CN110147447. The formulas are
reconstructed from the patent's description.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from streambayes.compiled import Floats, Indices, Ints, compiled
from streambayes.features.records import Document
from streambayes.models.algorithm import Algorithm, Scores
from streambayes.models.batch import Batch
from streambayes.models.counts import UNIT, Cells, Counts
from streambayes.models.gain import ROUNDING, GainRatios, exact_sum
from streambayes.models.index import LENGTH, START, Index, Page, Postings
from streambayes.models.multinomial import Multinomial
from streambayes.models.samples import Sample
from streambayes.models.settings import Settings
from streambayes.models.table import Table

_FIXED_POINT = 2.0**61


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
        batch = Batch.of(self.tokens(documents, self.settings.counting), self.counts)
        rows = batch.matrix.spread(np.arange(len(documents)))
        return batch.scores(self.log_prior() + self._logs(batch, rows, len(documents)))

    def contributions(self, document: Document) -> tuple[list[str], Floats]:
        batch = Batch.of(self.tokens([document], self.settings.counting), self.counts)
        names = batch.names(self.counts)
        return names, self._logs(batch, np.arange(len(names)), len(names))

    def _logs(self, batch: Batch, rows: Ints, size: int) -> Floats:
        """Add each entry's f_i · ln p(i | h, c) to its row."""
        words, multinomial = batch.cells.features, self._multinomial
        ratios = self._ratios.of(self._cells(self._holding, words), self.counts.sizes)
        logs = np.zeros((size, self.width))
        _add_logs(
            logs,
            rows,
            tuple(batch.matrix),
            np.where(ratios >= self._threshold(), ratios, 0),
            tuple(batch.cells),
            tuple(self._cells(self._lengths, words)),
            multinomial.totals,
            self.index.postings,
            UNIT * multinomial.alpha,
            multinomial.vocabulary,
        )
        return logs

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
def _fill(row: Floats, cells: tuple[Indices, Ints, Indices, Ints], word: int, plus: float) -> None:
    """Write one word's cells out in full, with a constant added."""
    _, starts, columns, values = cells
    row[:] = plus
    for cell in range(starts[word], starts[word + 1]):
        row[columns[cell]] += values[cell]


@compiled
def _add_logs(
    logs: Floats,
    rows: Ints,
    matrix: tuple[Ints, Indices, Floats],
    weights: Floats,
    counters: tuple[Indices, Ints, Indices, Ints],
    lengths: tuple[Indices, Ints, Indices, Ints],
    totals: Floats,
    postings: Postings,
    alpha: float,
    vocabulary: int,
) -> None:
    """Two sparse passes a document, in thousandths throughout. With a_tc = W_t / Z_tc, the first finds g_j,
    the sum of a_tc over the document's words that sample j holds. The second finds, for each word,

        p(i | h, c) = (Σ_{j in c} g_j · f_ji + α · Σ_t a_tc − a_ic · (N_ic + α)) / (Σ_t W_t − W_i)
    """
    starts, words, amounts = matrix
    features, width = counters[0], len(totals)
    index, slots, held, columns, _ = postings
    z, n, sum_a = np.empty(width), np.empty(width), np.empty(width)
    a, shared = np.zeros(width + 1), np.zeros(width + 1, np.int64)  # the last is for forgotten samples
    g = np.zeros(len(columns))

    def postings_of(word: int) -> range:
        start = index[features[word], START]
        return range(np.uint64(start), np.uint64(start + index[features[word], LENGTH]))

    for d in range(len(starts) - 1):
        own = words[starts[d] : starts[d + 1]]
        parents = own[weights[own] > 0]
        sum_a[:] = sum_w = 0.0
        for t in parents:
            _fill(z, lengths, t, alpha * vocabulary)
            for c in range(width):
                a[c] = weights[t] / z[c]
                sum_a[c] += a[c]
            sum_w += weights[t]
            for posting in postings_of(t):
                g[slots[posting]] += a[columns[slots[posting]]]

        largest_g = sum_a.max()
        for entry, i in enumerate(own, starts[d]):
            _fill(n, counters, i, alpha)
            if len(parents) == (1 if weights[i] else 0):
                for c in range(width):
                    logs[rows[entry], c] += amounts[entry] * np.log(n[c] / (totals[c] + alpha * vocabulary))
                continue
            # Summed as integers, so that the order in which the samples came cannot change the last bit.
            scale = _FIXED_POINT / (largest_g * n.max())
            shared[:] = 0
            for posting in postings_of(i):
                j = slots[posting]
                shared[columns[j]] += np.int64(g[j] * held[posting] * scale)
            _fill(z, lengths, i, alpha * vocabulary)
            for c in range(width):
                mix = shared[c] / scale + alpha * sum_a[c] - weights[i] / z[c] * n[c]
                logs[rows[entry], c] += amounts[entry] * np.log(max(mix, 1e-300) / (sum_w - weights[i]))

        for t in parents:
            for posting in postings_of(t):
                g[slots[posting]] = 0
