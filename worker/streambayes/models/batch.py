"""A batch of documents beside the counters of just the features that it uses."""

from typing import NamedTuple, Self

import numpy as np

from streambayes.compiled import Flags, Floats, offsets
from streambayes.features.tokens import Tokens
from streambayes.features.vocabulary import Matrix
from streambayes.models.algorithm import Scores
from streambayes.models.counts import Cells, Counts


class Batch(NamedTuple):
    matrix: Matrix
    """The known features only, each numbered by its row in `cells`."""
    cells: Cells
    unknown_share: float

    @classmethod
    def of(cls, tokens: Tokens, counts: Counts) -> Self:
        matrix = counts.vocabulary.matrix(tokens)
        features, rows = np.unique(matrix.features, return_inverse=True)
        cells = counts.cells(features)
        matrix = matrix._replace(features=rows.astype(np.int32)).where(cells.seen[rows])
        return cls(matrix, cells, unknown_share(matrix.amounts.sum(), tokens.amounts.sum()))

    def names(self, counts: Counts) -> list[str]:
        """The name of each entry's feature."""
        features = self.cells.features[self.matrix.features]
        return [counts.vocabulary.names[feature] for feature in features.tolist()]

    def scores(self, logs: Floats) -> Scores:
        return Scores(logs, np.diff(self.matrix.starts), self.unknown_share)


def unknown_share(known: float, total: float) -> float:
    return float(1 - known / total) if total else 0.0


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
