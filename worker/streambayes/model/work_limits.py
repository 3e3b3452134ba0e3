"""What one article, and one page of a batch, may cost.

An article is cut down by its own content and the model's alone, so its scores never depend on its batch.
"""

from collections.abc import Sequence

import msgspec
import numpy as np

from streambayes.compiled import Flags, Floats, Ints
from streambayes.records.types import Document
from streambayes.text.vocabulary import Matrix

CELLS = 4_000_000
"""The (feature, class) pairs that an article is scored on, and that are worked on at a time."""
LEAST_CELLS = 16
"""What a feature costs, however few classes have it."""
CHARACTERS = 4 * 1024 * 1024
"""How much is tokenised at a time."""


def sizes_of(documents: Sequence[Document]) -> Ints:
    """About how many characters each has."""
    sizes = [
        len(d.text or "") + (len(msgspec.msgpack.encode((d.tags, d.features))) if d.tags or d.features else 0)
        for d in documents
    ]
    return np.array(sizes, np.int64)


def affordable(matrix: Matrix, costs: Floats | Ints, merits: Floats | Ints, budget: int) -> Flags:
    """The entries that each document's budget buys, by falling merit. A tie goes to the earlier."""
    bought = np.ones(len(costs), bool)
    for d in np.flatnonzero(matrix.sums(costs.astype(np.float64)) > budget).tolist():
        own = slice(matrix.starts[d], matrix.starts[d + 1])
        order = np.argsort(-merits[own], kind="stable")
        bought[own][order] = np.cumsum(costs[own][order]) <= budget
    return bought
