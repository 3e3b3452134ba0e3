"""Features and rankings for the peers, by the quickest means that Python and NumPy offer."""

from collections.abc import Iterable, Sequence
from itertools import chain
from operator import add

import numpy as np

TOP = 3

# Lowers ASCII letters and turns all other ASCII but digits into spaces, in one pass over UTF-8.
_CLEAN = bytes(b if b > 127 else ord(chr(b).lower()) if chr(b).isalnum() else ord(" ") for b in range(256))


def spaced_words(text: str) -> bytes:
    return text.encode().translate(_CLEAN)


def spaced_characters(text: str) -> bytes:
    return spaced_words(" ".join(text))


def words(text: str) -> list[bytes]:
    return spaced_words(text).split()


def characters_and_pairs(text: str) -> Iterable[str]:
    return chain(text, map(add, text, text[1:]))


# For libraries that split on spaces and form pairs themselves, and for those that take a list of features.
SPACED = {"en": spaced_words, "zh": spaced_characters}
FEATURES = {"en": words, "zh": characters_and_pairs}
NGRAMS = {"en": 1, "zh": 2}


def best(probabilities: np.ndarray, classes: Sequence[str]) -> list[dict[str, float]]:
    """Each row's three likeliest classes, the best first."""
    order = np.argsort(-probabilities, axis=1)[:, :TOP]
    names = np.array(classes, dtype=object)[order].tolist()
    values = np.take_along_axis(probabilities, order, axis=1).tolist()
    return [{a: p, b: q, c: r} for (a, b, c), (p, q, r) in zip(names, values, strict=True)]
