"""Robinson's two-class score by Fisher's method, as bogofilter computes it, with its Unsure band."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import chdtr, chdtrc

from streambayes.compiled import Floats, Ints
from streambayes.model.algorithm import Algorithm, Contributions, Scores
from streambayes.model.classes import class_of, spelling_of
from streambayes.model.count_table import Cells, CountTable
from streambayes.model.settings import Settings
from streambayes.records.types import Document
from streambayes.text.matrices import distinct, ones, product, row_numbers

UNSURE = "unsure"

_ASSUMED = 0.52
"""x: the spamminess of a token, or a message, about which nothing is known."""
_STRENGTH = 0.0178
"""s: how many samples that assumption is worth."""
_LEAST_DEVIATION = 0.375
_TINY = 1e-300


class Fisher(Algorithm):
    """score = (1 + Q − P) / 2, with P = χ²_tail(−2 Σ ln(1 − f), 2N) and Q = χ²_tail(−2 Σ ln f, 2N).

    f is a token's smoothed spamminess, and the sums run over the N tokens whose f is far from a half.
    The score stands as the probability of spam.
    """

    by_presence = True
    most_classes = 2

    def __init__(self, counts: CountTable, settings: Settings) -> None:
        super().__init__(counts, settings)
        name, class_index = class_of(spelling_of(settings.scoring.spam_class)), counts.class_index
        spam = (class_index.column_of | {c: at for at, c in enumerate(class_index.classes)}).get(name)
        self._has_spam = spam is not None
        self._spam = spam or 0

    def update_totals(self, cells: Cells, sign: int) -> None:
        """Nothing is summed over the vocabulary."""

    def score(self, documents: Sequence[Document]) -> Scores:
        """The score and its complement are each summed from tails, so that a tiny one is not rounded to 0."""
        matrix, occurrences = self.known_features(documents)
        features, places = distinct(matrix.features)
        tokens, (logs, decisive) = ones(matrix.starts, places), self._evidence(self.counts.cells(features))
        freedom, sums = 2 * product(tokens, decisive)[:, None], -2 * product(tokens, logs)
        scores = (chdtrc(freedom, sums) + chdtr(freedom, sums[:, ::-1])) / 2
        assumed = np.where(np.arange(2) == self._spam, _ASSUMED, 1 - _ASSUMED)
        logs = np.log(np.where(freedom > 0, np.maximum(scores, _TINY), assumed))
        return Scores.of(logs, matrix, occurrences)._replace(
            declined=self._declined(np.exp(logs[:, self._spam]))
        )

    def contributions(self, documents: Sequence[Document], columns: Ints) -> Iterator[Contributions]:
        """ln f and ln(1 − f): what a token adds to the two sums, which the score is not linear in."""
        matrix, _ = self.known_features(documents)
        logs, _ = self._evidence(self.counts.cells(matrix.features))
        added = np.take_along_axis(logs, columns[row_numbers(matrix)], axis=1)
        yield Contributions(matrix, self.counts.vocabulary.names, added)

    def _evidence(self, cells: Cells) -> tuple[Floats, Floats]:
        """For each token: ln f and ln(1 − f) by column, and 1. Or zeros, if f is too near a half."""
        holding = cells.dense(2)
        rates = holding / self.counts.sizes
        samples = holding[:, 0] + holding[:, 1]
        p = rates[:, self._spam] / np.maximum(rates[:, 0] + rates[:, 1], _TINY)
        f = (_STRENGTH * _ASSUMED + samples * p) / (_STRENGTH + samples)
        decisive = np.abs(f - 0.5) > _LEAST_DEVIATION
        logs = np.zeros((len(f), 2))
        logs[decisive, self._spam], logs[decisive, 1 - self._spam] = (
            np.log(f[decisive]),
            np.log1p(-f[decisive]),
        )
        return logs, decisive.astype(np.float64)

    def _declined(self, scores: Floats) -> dict[int, str]:
        scoring = self.settings.scoring
        if not self._has_spam:
            reason = f"neither class is {scoring.spam_class!r}: say which is spam with --spam-class"
            return dict.fromkeys(range(len(scores)), reason)
        unsure = (scoring.ham_cutoff < scores) & (scores < scoring.spam_cutoff)
        return dict.fromkeys(np.flatnonzero(unsure).tolist(), UNSURE)
