"""The tokeniser: a batch of documents to a hash of every feature occurrence, in one compiled pass.

A feature's name is its field in Redis. A word has no colon, so no two kinds of feature can collide:

    goal, 足球        a word; in an unspaced script, a character or an adjacent pair
    world cup        a pair of words
    han:nba          a word in a text of another script, where words are grouped by script
    tag:world cup    a tag
    KIND:...         whatever an algorithm makes of `features`

Names are only spelled out for the features that need one. Everything else works on the hashes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain

import numpy as np

from streambayes.compiled import CodePoints, Flags, Floats, Hashes, Indices, Ints, compiled, offsets
from streambayes.features import characters
from streambayes.features.characters import (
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

Named = dict[str, float]
"""Ready-made features of one document: name → amount."""

_PREFIXES = ("", *(f"{script}:" for script in SCRIPTS[1:]), "tag:")
_TAG = len(_PREFIXES) - 1
_SEED = np.uint64(0x243F6A8885A308D3)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SPACE = ord(" ")
_COLON = ord(":")


@dataclass(frozen=True)
class Tokens:
    """Every occurrence of a feature in a batch. Document d has those from `starts[d]` to `starts[d + 1]`."""

    starts: Ints
    hashes: Hashes
    amounts: Floats
    spans: Indices
    """For each token: where its name starts and ends in `spelled`, and which prefix goes in front."""
    spelled: CodePoints

    def names(self, tokens: Ints) -> list[str]:
        spelled = str(self.spelled.data, "utf-32-le")
        starts, ends, prefixes = self.spans[tokens].T.tolist()
        return [
            _PREFIXES[p] + spelled[start:end] for start, end, p in zip(starts, ends, prefixes, strict=True)
        ]


def tokenise(
    texts: Sequence[str],
    tags: Sequence[Sequence[str | int]],
    named: Sequence[Named],
    *,
    by_script: bool = False,
    word_pairs: bool = False,
) -> Tokens:
    """Tokenise a batch. The three sequences have an item for each document; texts are free of markup."""
    pieces = [*texts, *map(str, chain.from_iterable(tags))]
    foldable = len(pieces)
    pieces += chain.from_iterable(named)
    points, bounds = _code_points(pieces)
    unfolded = np.flatnonzero(_beyond_table(points, bounds[: foldable + 1], len(texts), characters.table()))
    if len(unfolded):
        for piece in unfolded.tolist():
            pieces[piece] = characters.fold(pieces[piece])
        points, bounds = _code_points(pieces)
    return Tokens(
        *_scan(
            points,
            bounds,
            len(texts) + _offsets_of(tags),
            foldable + _offsets_of(named),
            np.array(
                [amount for features in filter(None, named) for amount in features.values()], np.float64
            ),
            characters.table(),
            _salts(),
            by_script,
            word_pairs,
        )
    )


def hash_names(names: Sequence[str]) -> Hashes:
    """The hashes that the tokeniser gives to the features of these names."""
    return _hash_names(*_code_points(names))


def script_groups(names: Sequence[str]) -> Ints:
    """For features made with `by_script`: an index into `SCRIPTS` for a word, and 0 for anything else."""
    return _script_groups(*_code_points(names), characters.table(), _salts())


def _offsets_of(items: Sequence[Sequence[object] | Named]) -> Ints:
    return offsets(np.fromiter(map(len, items), np.int64, len(items)))


def _code_points(pieces: Sequence[str]) -> tuple[CodePoints, Ints]:
    return np.frombuffer("".join(pieces).encode("utf-32-le"), np.uint32), _offsets_of(pieces)


@cache
def _salts() -> Hashes:
    """XOR with one of these turns the hash of a name into the hash of that name behind a prefix."""
    return hash_names(_PREFIXES) ^ _SEED


@compiled
def _mix(state: np.uint64, point: np.uint32) -> np.uint64:
    return ((state << np.uint64(23) | state >> np.uint64(41)) ^ np.uint64(point)) * _MULTIPLIER


@compiled
def _hash(points: CodePoints, start: int, end: int) -> np.uint64:
    state = _SEED
    for at in range(start, end):
        state = _mix(state, points[at])
    return state


@compiled
def _split_prefix(points: CodePoints, start: int, end: int) -> tuple[np.uint64, int]:
    """The salt of a name's prefix, which is 0 if it has none, and where the rest starts."""
    for at in range(start, end):
        if points[at] == _COLON:
            return _hash(points, start, at + 1), at + 1
    return np.uint64(0), start


@compiled
def _hash_name(points: CodePoints, start: int, end: int) -> np.uint64:
    salt, start = _split_prefix(points, start, end)
    return salt ^ _hash(points, start, end)


@compiled
def _hash_names(points: CodePoints, bounds: Ints) -> Hashes:
    hashes = np.empty(len(bounds) - 1, np.uint64)
    for name in range(len(hashes)):
        hashes[name] = _hash_name(points, bounds[name], bounds[name + 1])
    return hashes


@compiled
def _script_groups(points: CodePoints, bounds: Ints, table: CodePoints, salts: Hashes) -> Ints:
    groups = np.zeros(len(bounds) - 1, np.int64)
    for name in range(len(groups)):
        salt, start = _split_prefix(points, bounds[name], bounds[name + 1])
        if start == bounds[name] < bounds[name + 1]:
            groups[name] = max(table[points[start]] >> SCRIPT_SHIFT, LATIN)
        for script in range(1, _TAG):
            if salts[script] == salt:
                groups[name] = script
    return groups


@compiled
def _beyond_table(points: CodePoints, bounds: Ints, texts: int, table: CodePoints) -> Flags:
    """Which texts and tags hold a character that the table cannot fold."""
    beyond = np.empty(len(bounds) - 1, np.bool_)
    for piece in range(len(beyond)):
        seen = np.uint32(0)
        for point in points[bounds[piece] : bounds[piece + 1]]:
            seen |= table[point]
        beyond[piece] = seen & (CONTEXTUAL if piece < texts else CONTEXTUAL | LONG_SEPARATOR)
    return beyond


@compiled
def _scan(
    points: CodePoints,
    bounds: Ints,
    first_tag: Ints,
    first_name: Ints,
    named_amounts: Floats,
    table: CodePoints,
    salts: Hashes,
    by_script: bool,
    word_pairs: bool,
) -> tuple[Ints, Hashes, Floats, Indices, CodePoints]:
    documents = len(first_tag) - 1
    most = 2 * bounds[documents] + len(bounds)
    starts = np.zeros(documents + 1, np.int64)
    hashes = np.empty(most, np.uint64)
    amounts = np.empty(most, np.float64)
    spans = np.empty((most, 3), np.int32)
    spelled = np.empty(len(points) + documents, np.uint32)
    votes = np.empty(len(SCRIPTS), np.int64)
    count = used = 0
    for d in range(documents):
        count, used = _words(
            points[bounds[d] : bounds[d + 1]], table, word_pairs, hashes, spans, spelled, count, used
        )
        if by_script:
            _group_by_script(hashes[starts[d] : count], spans[starts[d] : count], salts, votes)
        else:
            spans[starts[d] : count, 2] = 0
        for tag in range(first_tag[d], first_tag[d + 1]):
            start, used = _copy_tag(points[bounds[tag] : bounds[tag + 1]], table, spelled, used)
            if start < used:
                count = _emit(
                    hashes, spans, count, salts[_TAG] ^ _hash(spelled, start, used), start, used, _TAG
                )
        amounts[starts[d] : count] = 1
        for name in range(first_name[d], first_name[d + 1]):
            start = used
            for point in points[bounds[name] : bounds[name + 1]]:
                spelled[used] = point
                used += 1
            amounts[count] = named_amounts[name - first_name[0]]
            count = _emit(hashes, spans, count, _hash_name(spelled, start, used), start, used, 0)
        starts[d + 1] = count
    return starts, hashes[:count], amounts[:count], spans[:count], spelled[:used]


@compiled
def _emit(
    hashes: Hashes, spans: Indices, count: int, value: np.uint64, start: int, end: int, mark: int
) -> int:
    at = np.uint64(count)
    hashes[at] = value
    spans[at, 0], spans[at, 1], spans[at, 2] = start, end, mark
    return count + 1


@compiled
def _words(
    text: CodePoints,
    table: CodePoints,
    word_pairs: bool,
    hashes: Hashes,
    spans: Indices,
    spelled: CodePoints,
    count: int,
    used: int,
) -> tuple[int, int]:
    """Append one text's tokens, each marked with its script, and return the new `count` and `used`."""
    last_word = -1  # where the word before starts in `spelled`
    last_state, last_script = _SEED, -1  # the unspaced character just before
    at, end = np.uint64(0), np.uint64(len(text))  # unsigned indices need no check for wrapping around
    while at < end:
        entry = table[text[at]]
        script = np.int64(entry >> SCRIPT_SHIFT)
        if entry & SPACED:
            if word_pairs and last_word >= 0:
                spelled[used] = _SPACE
                used += 1
            start, state = used, _SEED
            while at < end:
                entry = table[text[at]]
                if entry & SPACED:
                    point = np.uint32(text[at] ^ entry & FOLD)
                    spelled[np.uint64(used)] = point
                    used += 1
                    state = _mix(state, point)
                elif not entry & IGNORED:
                    break
                at += np.uint64(1)
            count = _emit(hashes, spans, count, state, start, used, script)
            if word_pairs and last_word >= 0:
                script = np.int64(table[spelled[last_word]] >> SCRIPT_SHIFT)
                count = _emit(hashes, spans, count, _hash(spelled, last_word, used), last_word, used, script)
            last_word, last_script = start, -1
            continue
        if entry & UNSPACED:
            point = np.uint32(text[at] ^ entry & FOLD)
            spelled[np.uint64(used)] = point
            used += 1
            state = _mix(_SEED, point)
            count = _emit(hashes, spans, count, state, used - 1, used, script)
            if last_script >= 0:
                count = _emit(hashes, spans, count, _mix(last_state, point), used - 2, used, last_script)
            last_word, last_state, last_script = -1, state, script
        elif not entry & IGNORED:
            last_script = -1
        at += np.uint64(1)
    return count, used


@compiled
def _group_by_script(hashes: Hashes, spans: Indices, salts: Hashes, votes: Ints) -> None:
    """Put the text's main script in front of each word of another. Numbers have no vote and pass for Latin."""
    votes[:] = 0
    for token in range(len(hashes)):
        votes[np.uint32(spans[token, 2])] += 1
    main = LATIN + np.argmax(votes[LATIN:])
    for token in range(len(hashes)):
        prefix = 0 if max(spans[token, 2], LATIN) == main else main
        hashes[token] ^= salts[np.uint32(prefix)]
        spans[token, 2] = prefix


@compiled
def _copy_tag(tag: CodePoints, table: CodePoints, spelled: CodePoints, used: int) -> tuple[int, int]:
    """Append a tag, folded, and return where it starts and ends once trimmed."""
    start = used
    for point in tag:
        spelled[used] = point ^ table[point] & FOLD
        used += 1
    while start < used and spelled[start] <= _SPACE:
        start += 1
    while start < used and spelled[used - 1] <= _SPACE:
        used -= 1
    return start, used
