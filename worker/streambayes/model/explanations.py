"""Which features decided between two classes."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from streambayes.compiled import Ints, offsets
from streambayes.model.algorithm import Algorithm, Contributions
from streambayes.model.results import Contribution
from streambayes.records.types import Document
from streambayes.text.matrices import largest


def explanations(
    scorer: Algorithm, documents: Sequence[Document], columns: Ints, scale: float, most: int
) -> list[list[Contribution]]:
    """For each document, the features that did most to decide between its two columns, by falling log odds.

    A tie goes to the feature that the document has first.
    """
    parts = (
        part
        for page in scorer.pages(documents)
        for part in scorer.contributions(documents[page], columns[page])
    )
    return [explanation for part in parts for explanation in _deciding(part, scale, most)]


def _deciding(contributions: Contributions, scale: float, most: int) -> list[list[Contribution]]:
    matrix, names, added = contributions
    odds, lengths = scale * (added[:, 0] - added[:, 1]), np.diff(matrix.starts)
    places, strengths = largest(matrix.starts, np.abs(odds), max(min(most, int(lengths.max(initial=0))), 1))
    documents, ranks = np.nonzero(strengths >= 0)
    deciding = matrix.starts[documents] + places[documents, ranks]
    ranked = deciding[np.lexsort((-odds[deciding], documents))]
    parts = list(
        map(Contribution, names[matrix.features[ranked]].tolist(), odds[ranked].tolist(), strict=False)
    )
    return [parts[first:end] for first, end in pairwise(offsets(np.minimum(lengths, most)).tolist())]
