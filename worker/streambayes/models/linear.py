"""The scorer for algorithms that add up a weight for each (feature, class)."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from streambayes.compiled import Flags, Floats, Indices, Ints, compiled, grown
from streambayes.features.records import Document
from streambayes.features.tokens import Tokens
from streambayes.features.vocabulary import Matrix
from streambayes.models.algorithm import Algorithm, Scores
from streambayes.models.counts import Cells, Counts
from streambayes.models.settings import Settings

_MOST_WEIGHTS = 2_000_000


class Linear(Algorithm):
    """score_c = intercept_c + Σ x_i · (unseen_c + w_ic), where w_ic is 0 if class c has no counter for i.

    x is `values` of the known features. Splitting off `unseen` is what keeps the weights as sparse as the counters.
    """

    def __init__(self, counts: Counts, settings: Settings) -> None:
        super().__init__(counts, settings)
        self._weights = _Weights()

    @abstractmethod
    def tally(self, cells: Cells, sign: int) -> None:
        """Keep whatever sums the three methods below need. See `Algorithm.account`."""

    @abstractmethod
    def weigh(self, cells: Cells) -> Floats:
        """w_ic for each cell."""

    def intercept(self) -> Floats:
        return self.log_prior()

    def unseen(self) -> Floats:
        return np.zeros(self.width)

    def known(self, cells: Cells) -> Flags:
        """Which of these features count as known."""
        return cells.seen

    def account(self, cells: Cells, sign: int) -> None:
        self.tally(cells, sign)
        self._weights.clear()
        self.__dict__.pop("_constants", None)

    def score(self, documents: Sequence[Document]) -> Scores:
        tokens = self.tokens(documents, self.settings.counting)
        matrix = self.known_matrix(tokens)
        total = tokens.amounts.sum()
        unknown_share = float(1 - matrix.amounts.sum() / total) if total else 0.0
        return Scores(self.log_scores(matrix), np.diff(matrix.starts), unknown_share)

    def contributions(self, document: Document) -> tuple[list[str], Floats]:
        matrix = self.known_matrix(self.tokens([document], self.settings.counting))
        each_alone = Matrix(np.arange(len(matrix.features) + 1), matrix.features, self.values(matrix))
        names = [self.counts.vocabulary.names[feature] for feature in matrix.features.tolist()]
        return names, self._weights.product(each_alone, np.zeros(self.width), self._constants[1])

    def known_matrix(self, tokens: Tokens) -> Matrix:
        matrix = self.counts.vocabulary.matrix(tokens)
        return matrix.where(self._weights.prepare(matrix.features, len(self.counts.vocabulary), self._derive))

    def log_scores(self, matrix: Matrix) -> Floats:
        """Score what `known_matrix` has just returned."""
        return self._weights.product(matrix._replace(amounts=self.values(matrix)), *self._constants)

    @cached_property
    def _constants(self) -> tuple[Floats, Floats]:
        return self.intercept(), self.unseen()

    def _derive(self, features: Indices) -> tuple[Cells, Floats, Flags]:
        cells = self.counts.cells(features)
        return cells, self.weigh(cells), self.known(cells)


class _Weights:
    """Weights for the features in use. Every commit outdates them all, so they are derived on demand."""

    def __init__(self) -> None:
        self._index = np.zeros((0, 3), np.uint32)  # for each feature: epoch, start, end
        self._columns = np.zeros(0, np.uint32)
        self._weights = np.zeros(0)
        self._used = 0
        self._epoch = 1

    def clear(self) -> None:
        self._used = 0
        self._epoch += 1

    def prepare(
        self, features: Indices, vocabulary: int, derive: Callable[[Indices], tuple[Cells, Floats, Flags]]
    ) -> Flags:
        """Derive what is missing, and say which of the features are known."""
        if self._used > _MOST_WEIGHTS:
            self.clear()
        self._index = grown(self._index, vocabulary)
        missing = _claim(self._index, self._epoch, features)
        if len(missing):
            cells, weights, known = derive(missing)
            starts = self._used + cells.starts
            self._used = int(starts[-1])
            self._columns, self._weights = grown(self._columns, self._used), grown(self._weights, self._used)
            self._columns[starts[0] : self._used] = cells.columns
            self._weights[starts[0] : self._used] = weights
            self._index[missing, 1] = starts[:-1]
            self._index[missing, 2] = np.where(known, starts[1:], starts[:-1])
        return _have_weights(self._index, features)

    def product(self, matrix: Matrix, intercept: Floats, unseen: Floats) -> Floats:
        return _product(*matrix, self._index, self._columns, self._weights, intercept, unseen)


@compiled
def _claim(index: np.ndarray, epoch: int, features: Indices) -> Indices:
    """The features with no weights of this epoch, each once."""
    missing = np.empty(len(features), np.int32)
    count = 0
    for feature in features:
        if index[np.uint32(feature), 0] != epoch:
            index[feature, 0] = epoch
            missing[count] = feature
            count += 1
    return missing[:count]


@compiled
def _have_weights(index: np.ndarray, features: Indices) -> Flags:
    have = np.empty(len(features), np.bool_)
    for at in range(len(features)):
        feature = np.uint32(features[at])
        have[at] = index[feature, 1] < index[feature, 2]
    return have


@compiled
def _product(
    starts: Ints,
    features: Indices,
    values: Floats,
    index: np.ndarray,
    columns: np.ndarray,
    weights: Floats,
    intercept: Floats,
    unseen: Floats,
) -> Floats:
    scores = np.zeros((len(starts) - 1, len(intercept)))
    for d in range(len(scores)):
        total = 0.0
        for entry in range(np.uint64(starts[d]), np.uint64(starts[d + 1])):
            feature, value = np.uint32(features[entry]), values[entry]
            total += value
            for cell in range(np.uint64(index[feature, 1]), np.uint64(index[feature, 2])):
                scores[d, columns[cell]] += value * weights[cell]
        for column in range(len(intercept)):
            scores[d, column] += intercept[column] + total * unseen[column]
    return scores
