"""Scoring by tables that hold just the features of one batch."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

from streambayes.compiled import Flags, Floats, Ints, offsets
from streambayes.features.records import Document
from streambayes.features.vocabulary import Matrix
from streambayes.models.algorithm import Algorithm, Contributions, Scores
from streambayes.models.counts import Cells, Counts
from streambayes.models.matrices import as_sparse, distinct


class Piece(NamedTuple):
    """The scores of some of a batch's documents."""

    logs: Floats
    known: Ints
    known_occurrences: float
    occurrences: float


class Batch(NamedTuple):
    matrix: Matrix
    """The known features only, each numbered by its row in `cells`."""
    cells: Cells
    occurrences: float

    @classmethod
    def of(cls, scorer: Algorithm, documents: Sequence[Document]) -> Self:
        tokens, counts = (
            scorer.tokeniser(documents, scorer.settings.counting, spelling=False)(),
            scorer.counts,
        )
        matrix = counts.vocabulary.matrix(tokens)
        features, rows = distinct(matrix.features)
        cells = counts.cells(features)
        matrix = matrix._replace(features=rows).where(cells.seen[rows])
        return cls(matrix, cells, tokens.amounts.sum())

    def explained(self, counts: Counts, added: Floats) -> Contributions:
        matrix = self.matrix._replace(features=self.cells.features[self.matrix.features])
        return Contributions(matrix, counts.vocabulary.names, added)

    def scored(self, logs: Floats) -> Piece:
        return Piece(logs, np.diff(self.matrix.starts), self.matrix.amounts.sum(), self.occurrences)


def in_pieces(
    score: Callable[[Sequence[Document]], Piece], documents: Sequence[Document], size: int
) -> Scores:
    """Score so many documents at a time, which bounds the tables however large the batch is."""
    pieces = [score(documents[first : first + size]) for first in range(0, len(documents) or 1, size)]
    logs, known, seen, total = zip(*pieces, strict=True)
    unknown_share = float(1 - sum(seen) / sum(total)) if any(total) else 0.0
    return Scores(np.concatenate(logs), np.concatenate(known), unknown_share)


def product(matrix: Matrix, table: Floats) -> Floats:
    """For each document, the sum of its features' rows, each times its amount."""
    sums: Floats = as_sparse(matrix, len(table)) @ table
    return sums


def dense(cells: Cells, width: int) -> Floats:
    """The counts, as features by columns."""
    table = np.zeros((len(cells.features), width))
    table[cells.spread(np.arange(len(table))), cells.columns] = cells.counts
    return table


def only(cells: Cells, keep: Flags) -> Cells:
    """The cells of some of the features."""
    kept = cells.spread(keep)
    starts = offsets(np.diff(cells.starts)[keep])
    return Cells(cells.features[keep], starts, cells.columns[kept], cells.thousandths[kept])
