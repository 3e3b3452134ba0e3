"""Which samples a refinement is fitted on, when a model has too many."""

from collections import Counter
from collections.abc import Iterable
from itertools import batched, chain, zip_longest
from typing import NamedTuple

import xxhash

SAMPLES = 100_000
BYTES = 48_000_000
_FAVOURED_SHARE = 0.2
_PAGE = 20_000


class Candidate(NamedTuple):
    id: str
    class_: str
    """After merging."""
    replaced: bool
    size: int
    """Of its packed body, in bytes."""
    time: int


type _Hashed = tuple[int, Candidate]


def id_hash(id_: str) -> int:
    return xxhash.xxh3_64_intdigest(id_.encode())


def chosen(candidates: Iterable[Candidate], most: int = SAMPLES, most_bytes: int = BYTES) -> list[str]:
    """The ids to fit on, the most needed first. Order and repeats among the candidates make no difference.

    Four queues take turns: the newest corrections; the newest samples, since a mistake is often taught under
    a new id; the classes in rotation, which keeps rare ones whole; and all samples by id hash. Each of the
    first three gives at most a fifth of `most`. Memory does not grow with the number of candidates, and
    choosing again among the chosen changes nothing.
    """
    favoured = int(_FAVOURED_SHARE * most)
    corrections: list[_Hashed] = []
    newest: list[_Hashed] = []
    by_class: list[_Hashed] = []
    by_hash: list[_Hashed] = []
    for page in batched(candidates, _PAGE):
        hashed = sorted((id_hash(candidate.id), candidate) for candidate in page)
        corrections = _newest(corrections + [each for each in hashed if each[1].replaced], favoured)
        newest = _newest(newest + hashed, favoured)
        by_class = _in_rotation(by_class + hashed, favoured)
        by_hash = _distinct(by_hash + hashed)[:most]

    sizes: dict[str, int] = {}
    for _, candidate in filter(
        None, chain.from_iterable(zip_longest(corrections, newest, by_class, by_hash))
    ):
        if candidate.id not in sizes:
            most_bytes -= candidate.size
            if most_bytes < 0 or len(sizes) == most:
                break
            sizes[candidate.id] = candidate.size
    return list(sizes)


def _distinct(hashed: list[_Hashed]) -> list[_Hashed]:
    """In order of hash."""
    return list(dict(sorted(hashed)).items())


def _newest(hashed: list[_Hashed], most: int) -> list[_Hashed]:
    return sorted(_distinct(hashed), key=lambda each: -each[1].time)[:most]


def _in_rotation(hashed: list[_Hashed], most: int) -> list[_Hashed]:
    taken: Counter[str] = Counter()

    def turn(each: _Hashed) -> int:
        taken[each[1].class_] += 1
        return taken[each[1].class_]

    return sorted(_distinct(hashed), key=turn)[:most]
