"""The tokeniser's compiled loops. They read *pieces* (texts, tags and names) laid end to end as code points."""

from typing import NamedTuple

import numpy as np

from streambayes.compiled import CodePoints, Floats, Hashes, Ints, compiled, in_place
from streambayes.text.characters import (
    CONTEXTUAL,
    FOLD,
    IGNORED,
    LATIN,
    LONG_SEPARATOR,
    SCRIPT_SHIFT,
    SCRIPTS,
    SPACED,
    UNSPACED,
)

SEED = np.uint64(0x243F6A8885A308D3)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_TAG = len(SCRIPTS)
"""The prefix that comes after those of the scripts."""
_SPACE, _COLON, _ASCII = np.uint32(ord(" ")), ord(":"), 127
_0, _1, _2 = np.uint64(0), np.uint64(1), np.uint64(2)


class TokenText(NamedTuple):
    """Token t is named by prefix number `prefixes[t]`, and then `points[firsts[t] : ends[t]]`."""

    points: CodePoints
    firsts: CodePoints
    ends: CodePoints
    prefixes: np.ndarray
    word_ends: CodePoints
    """Where a spaced word ends in its own text, which is known without spelling it. 0 for any other token."""


@compiled
def scan(
    points: CodePoints,
    bounds: Ints,
    first_tag: Ints,
    first_name: Ints,
    named_amounts: Floats,
    table: CodePoints,
    salts: Hashes,
    by_script: bool,
    word_pairs: bool,
    spelling: bool,
) -> tuple[Ints, Hashes, Floats, CodePoints, tuple[CodePoints, CodePoints, CodePoints, np.ndarray]]:
    """The fields of `Tokens`. Document d is piece d, and the pieces from `first_tag[d]` and `first_name[d]`."""
    documents = len(first_tag) - 1
    most = 2 * bounds[documents] + len(bounds)
    starts, hashes = np.zeros(documents + 1, np.int64), np.empty(most, np.uint64)
    spelled = np.empty(len(points) + documents + 1, np.uint32)
    firsts, ends, word_ends = np.empty(most, np.uint32), np.empty(most, np.uint32), np.empty(most, np.uint32)
    out = TokenText(spelled, firsts, ends, np.empty(most, np.uint8), word_ends)
    votes = np.empty(len(SCRIPTS), np.int64)
    count = used = _0
    for d in range(documents):
        text, first = points[bounds[d] : bounds[d + 1]], count
        mixed = by_script and not _is_ascii(text)
        if spelling or word_pairs or mixed:
            count, used = _words(text, table, hashes, out, count, used, True)
        else:  # with the constant, the loop is compiled without that third of its work
            count, _ = _words(text, table, hashes, out, count, used, False)
        if word_pairs:
            count = _word_pairs(table, hashes, out, first, count)
        out.prefixes[first:count] = 0
        if mixed:
            _group_by_script(table, salts, hashes, out, first, count, votes)
        for tag in range(first_tag[d], first_tag[d + 1]):
            start, used = _copy_tag(points[bounds[tag] : bounds[tag + 1]], table, spelled, used)
            if start < used:
                out.prefixes[count] = _TAG
                count = _emit(hashes, out, count, salts[_TAG] ^ _hash(spelled, start, used), start, used)
        for name in range(first_name[d], first_name[d + 1]):
            start = used
            for point in points[bounds[name] : bounds[name + 1]]:
                spelled[used] = point
                used += _1
            out.prefixes[count] = 0
            value = _hash_name(points, np.uint64(bounds[name]), np.uint64(bounds[name + 1]))
            count = _emit(hashes, out, count, value, start, used)
        starts[d + 1] = count
    amounts = np.ones(starts[-1])
    for d in range(documents):
        for name in range(first_name[d], first_name[d + 1]):
            amounts[starts[d + 1] - first_name[d + 1] + name] = named_amounts[name - first_name[0]]
    return starts, hashes[:count], amounts, word_ends, (spelled[:used], firsts, ends, out.prefixes)


@compiled
def beyond_table(points: CodePoints, bounds: Ints, texts: int, table: CodePoints) -> Ints:
    """The texts and tags that hold a character which the table cannot fold."""
    beyond = np.zeros(len(bounds) - 1, np.bool_)
    for piece in range(len(beyond)):
        own, seen = points[bounds[piece] : bounds[piece + 1]], np.uint32(0)
        if not _is_ascii(own):
            for point in own:
                seen |= table[point]
            beyond[piece] = seen & (CONTEXTUAL if piece < texts else CONTEXTUAL | LONG_SEPARATOR)
    return np.flatnonzero(beyond)


@compiled
def hash_names(points: CodePoints, bounds: Ints) -> Hashes:
    hashes = np.empty(len(bounds) - 1, np.uint64)
    for name in range(len(hashes)):
        hashes[name] = _hash_name(points, np.uint64(bounds[name]), np.uint64(bounds[name + 1]))
    return hashes


@compiled
def script_groups(points: CodePoints, bounds: Ints, table: CodePoints, salts: Hashes) -> Ints:
    groups = np.zeros(len(bounds) - 1, np.int64)
    for name in range(len(groups)):
        start, end = np.uint64(bounds[name]), np.uint64(bounds[name + 1])
        salt, rest = split_prefix(points, start, end)
        if rest == start < end:
            groups[name] = max(table[points[start]] >> SCRIPT_SHIFT, LATIN)
        for script in range(1, _TAG):
            if salts[script] == salt:
                groups[name] = script
    return groups


@in_place
def _words(
    text: CodePoints,
    table: CodePoints,
    hashes: Hashes,
    out: TokenText,
    count: np.uint64,
    used: np.uint64,
    spell: bool,
) -> tuple[np.uint64, np.uint64]:
    """Append one text's words, spelled with one space after each, and return the new `count` and `used`.

    A processor cannot guess where a word ends, so there is no branch for it. Every letter writes the word so
    far as the next token, and the first separator moves on from that token.
    """
    state, first, in_word = SEED, used, False
    before = _0  # the hash of the unspaced character just before, if there is one
    for at, given in enumerate(text):
        entry = table[given]
        point = np.uint32(given ^ entry & FOLD)
        if not entry & (UNSPACED | IGNORED):
            letter = entry & SPACED != 0
            count += np.uint64(in_word > letter)
            state, first = mix(state if in_word else SEED, point), first if in_word else used
            hashes[count], out.word_ends[count] = state, at + 1
            if spell:
                out.points[used] = point if letter else _SPACE
                used += np.uint64(letter | in_word)
                out.firsts[count], out.ends[count] = first, used
            in_word, before = letter, _0
        elif entry & UNSPACED:
            out.points[used], state = point, mix(SEED, point)
            used += _1
            count = _emit(hashes, out, count + np.uint64(in_word), state, used - _1, used)
            if before:
                count = _emit(hashes, out, count, mix(before, point), used - _2, used)
            in_word, before = False, state
    return count + np.uint64(in_word), used


@in_place
def _word_pairs(
    table: CodePoints, hashes: Hashes, out: TokenText, first: np.uint64, count: np.uint64
) -> np.uint64:
    """Append a token for each two spaced words in a row, and return the new `count`."""
    for token in range(first + _1, count):
        start, end = np.uint64(out.firsts[token - _1]), np.uint64(out.ends[token])
        if table[out.points[start]] & table[out.points[out.firsts[token]]] & SPACED:
            count = _emit(hashes, out, count, _hash(out.points, start, end), start, end)
    return count


@in_place
def _group_by_script(
    table: CodePoints,
    salts: Hashes,
    hashes: Hashes,
    out: TokenText,
    first: np.uint64,
    end: np.uint64,
    votes: Ints,
) -> None:
    """Put the text's main script in front of each word of another. Numbers have no vote and pass for Latin."""
    votes[:] = 0
    for token in range(first, end):
        script = out.prefixes[token] = np.uint8(table[out.points[out.firsts[token]]] >> SCRIPT_SHIFT)
        votes[script] += 1
    main = LATIN
    for other in range(LATIN, len(votes)):
        if votes[other] > votes[main]:
            main = other
    prefix, salt = np.uint8(main), salts[main]
    for token in range(first, end):
        foreign = max(out.prefixes[token], np.uint8(LATIN)) != prefix
        out.prefixes[token] = prefix if foreign else 0
        hashes[token] ^= salt if foreign else _0


@in_place
def _copy_tag(
    tag: CodePoints, table: CodePoints, spelled: CodePoints, used: np.uint64
) -> tuple[np.uint64, np.uint64]:
    """Append a tag, folded, and return where it starts and ends once trimmed."""
    start = used
    for point in tag:
        spelled[used] = point ^ table[point] & FOLD
        used += _1
    while start < used and spelled[start] <= _SPACE:
        start += _1
    while start < used and spelled[used - _1] <= _SPACE:
        used -= _1
    return start, used


@in_place
def _emit(
    hashes: Hashes, out: TokenText, token: np.uint64, value: np.uint64, first: np.uint64, end: np.uint64
) -> np.uint64:
    hashes[token], out.firsts[token], out.ends[token], out.word_ends[token] = value, first, end, 0
    return token + _1


@in_place
def _is_ascii(points: CodePoints) -> bool:
    bits = np.uint32(0)
    for at in range(len(points)):
        bits = np.uint32(bits | points[at])
    return bool(bits <= _ASCII)


@in_place
def mix(state: np.uint64, point: np.uint32) -> np.uint64:
    return ((state << np.uint64(23) | state >> np.uint64(41)) ^ np.uint64(point)) * _MULTIPLIER


@in_place
def _hash(points: CodePoints, start: np.uint64, end: np.uint64) -> np.uint64:
    state = SEED
    for at in range(start, end):
        state = mix(state, points[at])
    return state


@in_place
def split_prefix(points: CodePoints, start: np.uint64, end: np.uint64) -> tuple[np.uint64, np.uint64]:
    """The salt of a name's prefix, which is 0 if it has none, and where the rest starts."""
    for at in range(start, end):
        if points[at] == _COLON:
            return _hash(points, start, at + _1), at + _1
    return _0, start


@in_place
def _hash_name(points: CodePoints, start: np.uint64, end: np.uint64) -> np.uint64:
    salt, rest = split_prefix(points, start, end)
    return salt ^ _hash(points, rest, end)
