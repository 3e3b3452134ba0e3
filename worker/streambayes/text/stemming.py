"""A word's stem is its first few letters, within its script group. Only the stem's hash is ever needed.

A shorter word, a word with a digit, a pair of words, a character or pair of an unspaced script, a tag and a
named feature have no stem.
"""

from collections.abc import Sequence

import numpy as np

from streambayes.compiled import CodePoints, Hashes, Indices, Ints, compiled, in_place
from streambayes.text import characters
from streambayes.text.characters import FOLD, IGNORED, SPACED
from streambayes.text.scanning import SEED, mix, split_prefix
from streambayes.text.tokens import Tokens, code_points, salts
from streambayes.text.vocabulary import UNKNOWN

NO_STEM = np.uint64(0)
_SALT = np.uint64(0xB7E151628AED2A6B)
"""Tells the stem `house` from the word."""
_ZERO, _NINE = ord("0"), ord("9")


def stems_of_names(names: Sequence[str], groups: Ints, length: int) -> Hashes:
    """The hash of each feature's stem, or `NO_STEM`. `groups` is their `script_groups`."""
    return _of_names(*code_points(names), groups, characters.table(), length)


def stems_of_new_words(tokens: Tokens, features: Indices, length: int) -> tuple[Ints, Hashes]:
    """The tokens that have a stem and an `UNKNOWN` feature, and their stems. They need no spelling."""
    texts = tokens.points, tokens.bounds, tokens.starts, tokens.word_ends
    return _of_new_words(
        *texts, tokens.spelling[-1], (features == UNKNOWN).nonzero()[0], characters.table(), salts(), length
    )


@compiled
def _of_names(points: CodePoints, bounds: Ints, groups: Ints, table: CodePoints, length: int) -> Hashes:
    stems = np.empty(len(groups), np.uint64)
    for name in range(len(groups)):
        end = np.uint64(bounds[name + 1])
        salt, first = split_prefix(points, np.uint64(bounds[name]), end)
        stems[name] = _stem(points, first, end, salt, table, length) if groups[name] else NO_STEM
    return stems


@compiled
def _of_new_words(
    points: CodePoints,
    bounds: Ints,
    starts: Ints,
    word_ends: CodePoints,
    prefixes: np.ndarray,
    places: Ints,
    table: CodePoints,
    prefix_salts: Hashes,
    length: int,
) -> tuple[Ints, Hashes]:
    stems, count, d = np.empty(len(places), np.uint64), 0, 0
    for token in places:
        if not word_ends[token]:
            continue
        while starts[d + 1] <= token:
            d += 1
        first = end = bounds[d] + word_ends[token]
        while first > bounds[d] and table[points[first - 1]] & (SPACED | IGNORED):
            first -= 1
        stem = _stem(points, np.uint64(first), np.uint64(end), prefix_salts[prefixes[token]], table, length)
        places[count], stems[count] = token, stem
        count += stem != NO_STEM
    return places[:count], stems[:count]


@in_place
def _stem(
    points: CodePoints, first: np.uint64, end: np.uint64, salt: np.uint64, table: CodePoints, length: int
) -> np.uint64:
    state, letters = SEED, 0
    for at in range(first, end):
        entry = table[points[at]]
        point = np.uint32(points[at] ^ entry & FOLD)
        if not entry & IGNORED:
            if not entry & SPACED or _ZERO <= point <= _NINE:
                return NO_STEM
            state = mix(state, point) if letters < length else state
            letters += 1
    return _SALT ^ salt ^ state if 0 < length <= letters else NO_STEM
