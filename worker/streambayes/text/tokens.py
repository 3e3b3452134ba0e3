"""The tokeniser: a batch of documents to a hash of every feature occurrence, in one compiled pass.

A feature's name is its field in Redis. A word has no colon, so no two kinds of feature can collide:

    goal, 足球        a word; in an unspaced script, a character or an adjacent pair
    world cup        a pair of words
    han:nba          a word in a text of another script, where words are grouped by script
    tag:world cup    a tag
    KIND:...         whatever an algorithm makes of `features`

Names are only spelled out for the features that need one. Everything else works on the hashes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain

import numpy as np

from streambayes.compiled import CodePoints, Floats, Hashes, Ints, offsets
from streambayes.text import characters, scanning

Named = dict[str, float]
"""Ready-made features of one document: name → amount."""

_PREFIXES = ("", *(f"{script}:" for script in characters.SCRIPTS[1:]), "tag:")


@dataclass(frozen=True)
class Tokens:
    """Every occurrence of a feature in a batch. Document d has those from `starts[d]` to `starts[d + 1]`."""

    points: CodePoints
    bounds: Ints
    """Document d's text is `points[bounds[d] : bounds[d + 1]]`."""
    starts: Ints
    hashes: Hashes
    amounts: Floats
    word_ends: CodePoints
    spelling: tuple[CodePoints, CodePoints, CodePoints, np.ndarray]
    """This and `word_ends` are as in `scanning.TokenText`."""

    def names(self, tokens: Ints) -> list[str]:
        points, firsts, ends, prefixes = self.spelling
        spelled = str(points.data, "utf-32-le")
        spans = zip(prefixes[tokens].tolist(), firsts[tokens].tolist(), ends[tokens].tolist(), strict=True)
        return [_PREFIXES[prefix] + spelled[first:end] for prefix, first, end in spans]


def tokeniser(
    texts: Sequence[str],
    tags: Sequence[Sequence[str | int] | None],
    named: Sequence[Named | None],
    *,
    by_script: bool = False,
    word_pairs: bool = False,
    spelling: bool = True,
) -> Callable[[], Tokens]:
    """Lay out a batch, and give the compiled pass over it, which any thread can run.

    The three sequences have an item for each document; texts are free of markup. Without `spelling` it is
    quicker, and `Tokens.names` is of no use.
    """
    pieces = [*texts, *map(str, chain.from_iterable(filter(None, tags)))]
    foldable = len(pieces)
    pieces += chain.from_iterable(filter(None, named))
    points, bounds = code_points(pieces)
    unfolded = scanning.beyond_table(points, bounds[: foldable + 1], len(texts), characters.table())
    if len(unfolded):
        for piece in unfolded.tolist():
            pieces[piece] = characters.fold(pieces[piece])
        points, bounds = code_points(pieces)
    amounts = np.fromiter(chain.from_iterable(map(dict.values, filter(None, named))), np.float64)
    firsts = _offsets_of(tags, len(texts)), _offsets_of(named, foldable)
    return lambda: Tokens(
        points,
        bounds,
        *scanning.scan(
            points, bounds, *firsts, amounts, characters.table(), salts(), by_script, word_pairs, spelling
        ),
    )


def hash_names(names: Sequence[str]) -> Hashes:
    """The hashes that the tokeniser gives to the features of these names."""
    return scanning.hash_names(*code_points(names))


def script_groups(names: Sequence[str]) -> Ints:
    """For features made with `by_script`: an index into `SCRIPTS` for a word, and 0 for anything else."""
    return scanning.script_groups(*code_points(names), characters.table(), salts())


def _offsets_of(items: Sequence[Sequence[object] | Named | None], first: int) -> Ints:
    if not any(items):
        return np.full(len(items) + 1, first)
    return first + offsets(np.array([len(item) if item else 0 for item in items]))


def code_points(pieces: Sequence[str]) -> tuple[CodePoints, Ints]:
    bounds = offsets(np.fromiter(map(len, pieces), np.int64, len(pieces)))
    return np.frombuffer("".join(pieces).encode("utf-32-le"), np.uint32), bounds


@cache
def salts() -> Hashes:
    """XOR with one of these turns the hash of a name into the hash of that name behind a prefix."""
    return hash_names(_PREFIXES) ^ scanning.SEED
