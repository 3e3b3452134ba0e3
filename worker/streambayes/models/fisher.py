"""Robinson's two-class score by Fisher's method, as bogofilter computes it, with its Unsure band."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtr, chdtrc

from streambayes.compiled import Flags, Floats
from streambayes.features.records import Document
from streambayes.features.vocabulary import Matrix
from streambayes.models.algorithm import Algorithm, Scores
from streambayes.models.batch import Batch, dense
from streambayes.models.classes import class_of, spelling_of
from streambayes.models.counts import Cells, Counts
from streambayes.models.settings import Settings

UNSURE = "unsure"

_ASSUMED = 0.52
"""x: the spamminess of a token, or a message, about which nothing is known."""
_STRENGTH = 0.0178
"""s: how many samples that assumption is worth."""
_LEAST_DEVIATION = 0.375


class Fisher(Algorithm):
    """score = (1 + Q − P) / 2, with P = χ²_tail(−2 Σ ln(1 − f), 2N) and Q = χ²_tail(−2 Σ ln f, 2N).

    f is a token's smoothed spamminess, and the sums run over the N tokens whose f is far from a half.
    The score stands as the probability of spam.
    """

    most_classes = 2

    def __init__(self, counts: Counts, settings: Settings) -> None:
        super().__init__(counts, settings)
        spam = counts.roster.column_of.get(name := class_of(spelling_of(settings.scoring.spam_class)))
        if name in counts.roster.classes:
            spam = counts.roster.classes.index(name)
        self._has_spam = spam is not None
        self._spam = spam or 0

    @classmethod
    def values(cls, matrix: Matrix) -> Floats:
        return np.ones(len(matrix.features))

    def account(self, cells: Cells, sign: int) -> None:
        """Nothing is summed over the vocabulary."""

    def score(self, documents: Sequence[Document]) -> Scores:
        batch, logs, telling = self._evidence(documents)
        freedom = 2 * batch.matrix.sums(telling.astype(np.float64))
        spam, ham = (-2 * batch.matrix.sums(logs[:, column].copy()) for column in self._spam_and_ham)
        scores = np.empty((len(documents), 2))
        # Each side is summed from tails, as 1 − score would round a tiny probability to nothing.
        scores[:, self._spam] = (chdtrc(freedom, spam) + chdtr(freedom, ham)) / 2
        scores[:, 1 - self._spam] = (chdtrc(freedom, ham) + chdtr(freedom, spam)) / 2
        scores[np.ix_(freedom == 0, self._spam_and_ham)] = _ASSUMED, 1 - _ASSUMED
        result = batch.scores(np.log(np.maximum(scores, np.finfo(np.float64).tiny)))
        return result._replace(declined=self._declined(scores[:, self._spam]))

    def contributions(self, document: Document) -> tuple[list[str], Floats]:
        """ln f and ln(1 − f): what a token adds to the two sums, which the score is not linear in."""
        batch, logs, _ = self._evidence([document])
        return batch.names(self.counts), logs

    @property
    def _spam_and_ham(self) -> list[int]:
        return [self._spam, 1 - self._spam]

    def _evidence(self, documents: Sequence[Document]) -> tuple[Batch, Floats, Flags]:
        """For each entry: ln f and ln(1 − f) by column, or zeros, and whether it is far enough from a half."""
        batch = Batch.of(self.tokens(documents, self.settings.counting), self.counts)
        holding = dense(batch.cells, 2)[batch.matrix.features]
        rates = holding / self.counts.sizes
        samples = holding[:, 0] + holding[:, 1]
        p = rates[:, self._spam] / (rates[:, 0] + rates[:, 1])
        f = (_STRENGTH * _ASSUMED + samples * p) / (_STRENGTH + samples)
        telling = np.abs(f - 0.5) > _LEAST_DEVIATION
        logs = np.zeros((len(f), 2))
        logs[telling, self._spam], logs[telling, 1 - self._spam] = np.log(f[telling]), np.log1p(-f[telling])
        return batch, logs, telling

    def _declined(self, scores: Floats) -> dict[int, str]:
        scoring = self.settings.scoring
        if not self._has_spam:
            reason = f"neither class is {scoring.spam_class!r}: say which is spam with --spam-class"
            return dict.fromkeys(range(len(scores)), reason)
        unsure = (scoring.ham_cutoff < scores) & (scores < scoring.spam_cutoff)
        return dict.fromkeys(np.flatnonzero(unsure).tolist(), UNSURE)
