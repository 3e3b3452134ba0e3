"""A word's stem is its first few letters, within its script group. Only the stem's hash is ever needed.

A word with a digit, a pair of words, a character or pair of an unspaced script, a tag and a named feature
have no stem.
"""

from collections.abc import Sequence

import numpy as np

from streambayes.compiled import CodePoints, Hashes, Ints, compiled, in_place
from streambayes.text import characters
from streambayes.text.characters import SPACED
from streambayes.text.scanning import _TAG, _hash, _split_prefix
from streambayes.text.tokens import Tokens, _code_points

NO_STEM = np.uint64(0)
_SALT = np.uint64(0xB7E151628AED2A6B)
"""Tells the stem `house` from the word."""
_ZERO, _NINE = ord("0"), ord("9")


def stems_of_names(names: Sequence[str], groups: Ints, length: int) -> Hashes:
    """The hash of each feature's stem, or `NO_STEM`. `groups` is their `script_groups`."""
    return _of_names(*_code_points(names), groups, characters.table(), length)


def stems_of_tokens(tokens: Tokens, places: Ints, length: int) -> Hashes:
    """The same for some tokens, which must have their spelling."""
    return _of_tokens(tokens.hashes, *tokens.spelling, places, characters.table(), length)


@compiled
def _of_names(points: CodePoints, bounds: Ints, groups: Ints, table: CodePoints, length: int) -> Hashes:
    stems = np.zeros(len(groups), np.uint64)
    for name in np.flatnonzero(groups):
        end = np.uint64(bounds[name + 1])
        salt, first = _split_prefix(points, np.uint64(bounds[name]), end)
        stems[name] = _stem(points, first, end, salt, table, length)
    return stems


@compiled
def _of_tokens(
    hashes: Hashes,
    points: CodePoints,
    firsts: CodePoints,
    ends: CodePoints,
    prefixes: np.ndarray,
    places: Ints,
    table: CodePoints,
    length: int,
) -> Hashes:
    stems = np.zeros(len(places), np.uint64)
    for at, token in enumerate(places):
        first, end = np.uint64(firsts[token]), np.uint64(ends[token])
        if prefixes[token] != _TAG:
            salt = hashes[token] ^ _hash(points, first, end) if prefixes[token] else np.uint64(0)
            stems[at] = _stem(points, first, end, salt, table, length)
    return stems


@in_place
def _stem(
    points: CodePoints, first: np.uint64, end: np.uint64, salt: np.uint64, table: CodePoints, length: int
) -> np.uint64:
    for at in range(first, end):
        if not table[points[at]] & SPACED or _ZERO <= points[at] <= _NINE:
            return NO_STEM
    return _SALT ^ salt ^ _hash(points, first, min(end, first + np.uint64(length))) if length else NO_STEM
