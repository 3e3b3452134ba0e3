"""Which features decided between two classes."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from streambayes.compiled import Floats, Ints, offsets
from streambayes.features.records import Document
from streambayes.models.algorithm import Algorithm, Contributions
from streambayes.models.matrices import in_pages, largest
from streambayes.models.results import Contribution

_CELLS = 4_000_000
"""Features times classes that are explained at a time."""


def explanations(
    scorer: Algorithm, documents: Sequence[Document], columns: Ints, scale: float, most: int
) -> list[list[Contribution]]:
    """For each document, the features that did most to decide between its two columns, by falling log odds.

    A tie goes to the feature that the document has first.
    """
    sizes = np.array(list(map(_likely_features, documents)), np.int64)
    found = []
    for page in in_pages(sizes, _CELLS // scorer.width):
        found += _deciding(scorer.contributions(documents[page]), columns[page], scale, most)
    return found


def _likely_features(document: Document) -> int:
    """A word takes about four characters, and an unspaced script gives a feature for each."""
    text = document.text or ""
    return len(text) // (4 if text.isascii() else 1) + len(document.tags or ()) + len(document.features or ())


def _deciding(
    contributions: Contributions, columns: Ints, scale: float, most: int
) -> list[list[Contribution]]:
    matrix, names, added = contributions
    entries, lengths = np.arange(len(added)), np.diff(matrix.starts)
    best, second = matrix.spread(columns[:, 0]), matrix.spread(columns[:, 1])
    odds: Floats = scale * (added[entries, best] - added[entries, second])

    places, strengths = largest(matrix.starts, np.abs(odds), max(min(most, int(lengths.max())), 1))
    documents, ranks = np.nonzero(strengths >= 0)
    deciding = matrix.starts[documents] + places[documents, ranks]
    ranked = deciding[np.lexsort((-odds[deciding], documents))]
    parts = list(
        map(Contribution, names[matrix.features[ranked]].tolist(), odds[ranked].tolist(), strict=False)
    )
    return [parts[first:end] for first, end in pairwise(offsets(np.minimum(lengths, most)).tolist())]
