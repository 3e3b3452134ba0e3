"""The scorer for algorithms that add up a weight for each (feature, class)."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from functools import cached_property

import numpy as np

from streambayes.algorithms.weight_cache import Derived, Part, Weights
from streambayes.compiled import Flags, Floats, Indices, Ints
from streambayes.model import work_limits as budget
from streambayes.model.algorithm import Algorithm, Contributions, Scores
from streambayes.model.count_table import Cells, CountTable
from streambayes.model.settings import Settings
from streambayes.records.types import Document
from streambayes.text.matrices import in_pages, row_numbers, rows_of
from streambayes.text.tokens import Tokens
from streambayes.text.vocabulary import Matrix

_AHEAD = budget.CHARACTERS // 2
"""How much may be tokenised while the page before is scored."""


class Linear(Algorithm):
    """score_c = intercept_c + Σ x_i · (unseen_c + w_ic), where w_ic is 0 if class c has no counter for i.

    x is `values` of the known features. Splitting off `unseen` is what keeps the weights as sparse as the counters.
    """

    def __init__(self, counts: CountTable, settings: Settings) -> None:
        super().__init__(counts, settings)
        self._weights = Weights(self.width)

    @abstractmethod
    def update_sums(self, cells: Cells, sign: int) -> None:
        """Keep whatever sums the three methods below need. See `Algorithm.update_totals`."""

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

    def update_totals(self, cells: Cells, sign: int) -> None:
        self.update_sums(cells, sign)
        self._weights.clear()
        self.__dict__.pop("_constants", None)

    def score(self, documents: Sequence[Document]) -> Scores:
        return self._scores(*self._read(self._tokeniser(documents)))

    def start(self, documents: Sequence[Document], ahead: Executor) -> Callable[[], Scores]:
        if budget.sizes_of(documents).sum() > _AHEAD:
            return super().start(documents, ahead)
        read = ahead.submit(self._read, self._tokeniser(documents))
        return lambda: self._scores(*read.result())

    def pages(self, documents: Sequence[Document]) -> list[slice]:
        return in_pages(budget.sizes_of(documents), _AHEAD)

    def contributions(self, documents: Sequence[Document], columns: Ints) -> Iterator[Contributions]:
        matrix, _ = self._read(self._tokeniser(documents))
        for rows, page in self._known_pages(matrix):
            added = self.entry_logs(page, columns[rows][row_numbers(page)])
            yield Contributions(page, self.counts.vocabulary.names, added)

    def known_pages(self, tokens: Tokens) -> Iterator[tuple[slice, Matrix]]:
        return self._known_pages(self.counts.vocabulary.matrix(tokens))

    def log_scores(self, matrix: Matrix) -> Floats:
        """Score what `known_pages` has just given."""
        values, (intercept, unseen, any_unseen) = self.values(matrix), self._constants
        sums = self._weights.product(Matrix(matrix.starts, matrix.features, values))
        return (sums + matrix.sums(values)[:, None] * unseen if any_unseen else sums) + intercept

    def entry_logs(self, matrix: Matrix, columns: Ints) -> Floats:
        """What each entry adds to `log_scores` in the columns that are given for it."""
        weights = self._weights.at(matrix.features, columns)
        logs: Floats = self.values(matrix)[:, None] * (weights + self._constants[1][columns])
        return logs

    def _tokeniser(self, documents: Sequence[Document]) -> Callable[[], Tokens]:
        return self.tokeniser(documents, self.settings.counting, spelling=False)

    def _read(self, tokenise: Callable[[], Tokens]) -> tuple[Matrix, float]:
        """The matrix, and the sum of all amounts. It is compiled loops that change nothing, so it suits a thread."""
        tokens = tokenise()
        return self.counts.vocabulary.matrix(tokens), tokens.amounts.sum()

    def _scores(self, matrix: Matrix, total: float) -> Scores:
        if len(matrix.features) <= self._page:
            return Scores.of(self.log_scores(known := self._known(matrix)), known, total)
        pages = [Scores.of(self.log_scores(page), page, 0) for _, page in self._known_pages(matrix)]
        return Scores.joined(pages)._replace(occurrences=total)

    def _known_pages(self, matrix: Matrix) -> Iterator[tuple[slice, Matrix]]:
        """A page's weights last until the next page is taken."""
        for rows in in_pages(matrix.starts[1:] - matrix.starts[:-1], self._page):
            yield rows, self._known(rows_of(matrix, rows))

    @property
    def _page(self) -> int:
        """The most entries that are scored at a time."""
        return budget.CELLS // max(self.width, budget.LEAST_CELLS)

    def _known(self, matrix: Matrix) -> Matrix:
        return self._weights.known(self.within_budget(matrix), len(self.counts.vocabulary), self._derive)

    @cached_property
    def _constants(self) -> tuple[Floats, Floats, bool]:
        return self.intercept(), (unseen := self.unseen()), bool(unseen.any())

    def _derive(self, features: Indices) -> Derived:
        cells, rows = self.counts.cells(features), np.arange(len(features))
        weights = Matrix(cells.starts, cells.columns, self.weigh(cells))
        return [Part(weights, rows, rows, np.ones(len(rows)))], self.known(cells)
