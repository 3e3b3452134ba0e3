"""Naive Bayes over bins of equal count, for values that almost never repeat, such as TF-IDF weights."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from streambayes.algorithms.bernoulli import Bernoulli
from streambayes.algorithms.tabular.attribute_values import AttributeValues, LogLikelihoods, NumericValues
from streambayes.algorithms.tabular.base import Tabular
from streambayes.algorithms.tabular.histogram import ValueCounts, ValueHistogram
from streambayes.compiled import Flags, Floats, Ints, compiled
from streambayes.model.count_table import UNIT, Cells, CountTable
from streambayes.model.feature_names import COUNT, TERM
from streambayes.model.settings import Counting, Settings
from streambayes.records.types import Document, Value
from streambayes.text.matrices import distinct, run
from streambayes.text.vocabulary import Matrix, Vocabulary

_TERM_STEPS = 10_000
"""The steps in a term weight of 1."""
_PRESENCE_ALPHA = 0.01
_TERM_SMOOTHING = 10
"""How many samples' worth of smoothing is spread over a term's bins."""
_TIE = 1e-9
"""Distances to two means that differ by less, in steps, are equal but for rounding."""


class _Presence(Bernoulli):
    dense = True  # for the bins that go with each word

    def __init__(self, counts: CountTable, settings: Settings) -> None:
        super().__init__(counts, replace(settings, scoring=replace(settings.scoring, alpha=_PRESENCE_ALPHA)))


class Binned(Tabular):
    """An attribute's values are cut into segments of equal count, and each becomes the nearest segment mean.

    A measurement's bin b, out of k, scores (N_bc + 1) / (N_c + k). A word, tag or term weight is present or
    absent as under `bernoulli`, and if present its bin scores (N_bc + 10/k) / (N_c + 10) on top. Bins are
    derived on reading, so they follow the stream and ignore its order.
    """

    by_presence = True
    word_algorithm = _Presence

    def __init__(self, counts: CountTable, settings: Settings) -> None:
        super().__init__(counts, settings)
        self._terms = ValueHistogram(counts, TERM)

    @classmethod
    def check(cls, features: Mapping[str, Value], counting: Counting) -> None:
        (cls.word_algorithm.check if counting.term_weights else super().check)(features, counting)

    @classmethod
    def split(
        cls, documents: Sequence[Document], counting: Counting
    ) -> tuple[list[AttributeValues], dict[int, Document]]:
        if not counting.term_weights:
            return super().split(documents, counting)
        rows, texts = [], {}
        for at, document in enumerate(documents):
            nominals: AttributeValues = {}
            weights: AttributeValues = {}
            for name, value in (document.features or {}).items():
                (nominals if isinstance(value, str | bool) else weights)[name] = value
            rows.append(nominals)
            texts[at] = Document(text=document.text, tags=document.tags, features=weights)
        return rows, texts

    @classmethod
    def terms(cls, words: Matrix, vocabulary: Vocabulary) -> list[NumericValues]:
        """A word's value is f_i / L: its IDF would scale all its values alike, and move none to another bin."""
        if not len(words.features):
            return []
        features, owners = distinct(words.features)
        names = vocabulary.names[features].tolist()
        is_weight = np.array([name.startswith(COUNT) for name in names])[owners]
        lengths = np.where(is_weight, 1, words.spread(words.sums(np.where(is_weight, 0, words.amounts))))
        steps = np.rint(_TERM_STEPS * words.amounts / lengths)
        return [NumericValues.of(words.starts, TERM, names, owners, steps)]

    def update_numbers(self, cells: Cells, sign: int) -> Flags:
        return self.numbers.select(cells) | self._terms.select(cells)

    def log_likelihoods(self, numbers: NumericValues) -> LogLikelihoods:
        bars = (self._terms if numbers.kind == TERM else self.numbers).bars(numbers.attributes)
        bins, are_terms = self.settings.scoring.bins, numbers.kind == TERM
        logs = _bin_logs(numbers.steps, numbers.starts, bars, self.width, bins, are_terms)
        return LogLikelihoods(logs, bars.known[numbers.owners])


@compiled
def _segment_means(values: Floats, counts: Ints, segments: int) -> Floats:
    """The means of the segments that are not empty. Equal values stay together, where their middle falls."""
    sums, sizes = np.zeros(segments), np.zeros(segments)
    below, total = 0, counts.sum()
    for at, count in enumerate(counts):
        segment = segments * (2 * below + count) // (2 * total)
        sums[segment] += values[at] * count
        sizes[segment] += count
        below += count
    means: Floats = sums[sizes > 0] / sizes[sizes > 0]
    return means


@compiled
def _nearest(means: Floats, rising: Floats) -> Ints:
    """The nearest mean to each value. A tie goes to the lower."""
    nearest = np.empty(len(rising), np.int64)
    mean = 0
    for at, value in enumerate(rising):
        while mean + 1 < len(means) and value - means[mean] > means[mean + 1] - value + _TIE:
            mean += 1
        nearest[at] = mean
    return nearest


@compiled
def _bin_logs(
    steps: Floats, bounds: Ints, bars: ValueCounts, width: int, segments: int, are_terms: bool
) -> Floats:
    """Attribute a is asked about `steps[bounds[a] : bounds[a + 1]]`."""
    starts, values, (_, cell_starts, columns, thousandths) = bars
    logs = np.zeros((len(steps), width))
    for attribute in range(len(starts) - 1):
        first, end = starts[attribute], starts[attribute + 1]
        if first == end:
            continue
        heights = np.zeros(end - first, np.int64)
        for bar in range(first, end):
            for cell in run(cell_starts, bar):
                heights[bar - first] += thousandths[cell]
        lowest = values[first]  # as the origin, so that timestamps keep their last digits
        means = _segment_means(values[first:end] - lowest, heights, segments)

        in_bin, in_all = np.zeros((len(means), width)), np.zeros(width)
        for bar, bin_ in enumerate(_nearest(means, values[first:end] - lowest), first):
            for cell in run(cell_starts, bar):
                in_bin[bin_, columns[cell]] += thousandths[cell]
                in_all[columns[cell]] += thousandths[cell]

        smoothing = UNIT * (_TERM_SMOOTHING if are_terms else len(means))
        asked = steps[bounds[attribute] : bounds[attribute + 1]] - lowest
        for at, bin_ in enumerate(_nearest(means, asked), bounds[attribute]):
            for column in range(width):
                share = (in_bin[bin_, column] + smoothing / len(means)) / (in_all[column] + smoothing)
                logs[at, column] = np.log(share)
    return logs
