"""The scorer for algorithms that add up a weight for each (feature, class)."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import cached_property

import numpy as np

from streambayes.compiled import Flags, Floats, Indices
from streambayes.features.records import Document
from streambayes.features.tokens import Tokens
from streambayes.features.vocabulary import Matrix
from streambayes.models.algorithm import Algorithm, Contributions, Scores
from streambayes.models.counts import Cells, Counts
from streambayes.models.settings import Settings
from streambayes.models.weights import Weights


class Linear(Algorithm):
    """score_c = intercept_c + Σ x_i · (unseen_c + w_ic), where w_ic is 0 if class c has no counter for i.

    x is `values` of the known features. Splitting off `unseen` is what keeps the weights as sparse as the counters.
    """

    def __init__(self, counts: Counts, settings: Settings) -> None:
        super().__init__(counts, settings)
        self._weights = Weights(self.width)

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
        return self._scores(*self._read(self.tokeniser(documents, self.settings.counting, spelling=False)))

    def start(self, documents: Sequence[Document], ahead: Executor) -> Callable[[], Scores]:
        read = ahead.submit(self._read, self.tokeniser(documents, self.settings.counting, spelling=False))
        return lambda: self._scores(*read.result())

    def contributions(self, documents: Sequence[Document]) -> Contributions:
        matrix = self.known_matrix(self.tokeniser(documents, self.settings.counting, spelling=False)())
        return Contributions(matrix, self.counts.vocabulary.names, self.entry_logs(matrix))

    def known_matrix(self, tokens: Tokens) -> Matrix:
        return self._known(self.counts.vocabulary.matrix(tokens))

    def log_scores(self, matrix: Matrix) -> Floats:
        """Score what `known_matrix` has just returned."""
        return self._sums(matrix._replace(amounts=self.values(matrix))) + self._constants[0]

    def entry_logs(self, matrix: Matrix) -> Floats:
        """What each entry adds to `log_scores`, as entries by columns."""
        return self._sums(Matrix(np.arange(len(matrix.features) + 1), matrix.features, self.values(matrix)))

    def _read(self, tokenise: Callable[[], Tokens]) -> tuple[Matrix, float]:
        """The matrix, and the sum of all amounts. It is compiled loops that change nothing, so it suits a thread."""
        tokens = tokenise()
        return self.counts.vocabulary.matrix(tokens), tokens.amounts.sum()

    def _scores(self, matrix: Matrix, total: float) -> Scores:
        matrix = self._known(matrix)
        unknown_share = float(1 - matrix.amounts.sum() / total) if total else 0.0
        return Scores(self.log_scores(matrix), matrix.starts[1:] - matrix.starts[:-1], unknown_share)

    def _known(self, matrix: Matrix) -> Matrix:
        return self._weights.known(matrix, len(self.counts.vocabulary), self._derive)

    def _sums(self, matrix: Matrix) -> Floats:
        sums, unseen = self._weights.product(matrix), self._constants[1]
        return sums + matrix.sums(matrix.amounts)[:, None] * unseen if unseen.any() else sums

    @cached_property
    def _constants(self) -> tuple[Floats, Floats]:
        return self.intercept(), self.unseen()

    def _derive(self, features: Indices) -> tuple[Cells, Floats, Flags]:
        cells = self.counts.cells(features)
        return cells, self.weigh(cells), self.known(cells)
