"""Class names: how they are matched, spelled and merged."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from streambayes.text.characters import fold_case


class Alias(NamedTuple):
    """As of `time`, a class is read as the class spelled `into`. None undoes that."""

    time: int
    into: str | None


Aliases = Mapping[str, Alias]


class ClassIndex(NamedTuple):
    """The classes that answers can name, sorted, after merging. A class's place here is its *column*."""

    classes: list[str]
    spellings: list[str]
    samples: list[int]
    column_of: dict[str, int]
    """For each class that has counters."""


def spelling_of(name: str | int) -> str:
    return unicodedata.normalize("NFC", str(name).strip())


@lru_cache(maxsize=16_384)
def class_of(spelling: str) -> str:
    """The name under which a class is counted."""
    return fold_case(spelling)


def merged(aliases: Aliases) -> dict[str, str]:
    """The spelling that each merged class ends up with, when the merges are taken in order of time."""
    targets: dict[str, str] = {}
    for name, (_, into) in sorted(aliases.items(), key=lambda item: (item[1].time, item[0])):
        if into is None:
            continue
        target = targets.get(class_of(into), into)
        if class_of(target) == name:  # renamed back
            target = into
        targets = {other: target if class_of(old) == name else old for other, old in targets.items()}
        targets[name] = target
    return targets


def class_index(spellings: Mapping[str, int], aliases: Aliases) -> ClassIndex:
    """Work out the classes from the number of samples that used each spelling."""
    targets = merged(aliases)
    uses: defaultdict[str, Counter[str]] = defaultdict(Counter)
    read_as = {}
    for spelling, samples in spellings.items():
        name = class_of(spelling)
        target = targets.get(name, spelling)
        read_as[name] = class_of(target)
        uses[class_of(target)][target] += samples
    classes = sorted(uses)
    columns = {name: column for column, name in enumerate(classes)}
    return ClassIndex(
        classes,
        [min(uses[name].items(), key=lambda use: (-use[1], use[0]))[0] for name in classes],
        [uses[name].total() for name in classes],
        {name: columns[target] for name, target in read_as.items()},
    )
