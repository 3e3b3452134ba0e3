"""A batch's `features` as values of attributes. Each (attribute, value) is a feature, named so:

value:outlook=sunny    a text value
number:width=140       a measurement, in *steps*: whole multiples of the attribute's precision
term:goal=312          a word's weight in its document, in steps too
"""

from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import compress
from operator import iadd
from typing import NamedTuple, Self, TypeVar

import numpy as np

from streambayes.compiled import Floats, Ints, offsets
from streambayes.errors import BadRecord, Cause
from streambayes.features.records import Document, Value
from streambayes.features.vocabulary import Matrix
from streambayes.models.algorithm import nominal
from streambayes.models.settings import Counting

NOMINAL, NUMBER, TERM = "value:", "number:", "term:"

MOST_STEPS = 1e50
"""In a column any wider, one step would be less likely than the floor on a factor, in every class alike."""

Item = TypeVar("Item")

_MISSING, _TEXT, _MEASURED = range(3)
_KINDS = {type(None): _MISSING, str: _TEXT, bool: _TEXT}


class Nominals(NamedTuple):
    matrix: Matrix
    """Documents by distinct values."""
    names: list[str]


class Numbers(NamedTuple):
    """The distinct (attribute, step) pairs of a batch, sorted."""

    matrix: Matrix
    """Documents by pairs."""
    kind: str
    attributes: list[str]
    owners: Ints
    """Each pair's place in `attributes`."""
    steps: Floats

    @classmethod
    def of(cls, starts: Ints, kind: str, attributes: list[str], owners: Ints, steps: Floats) -> Self:
        """From an owner and a step for each entry."""
        distinct, ranks = np.unique(steps, return_inverse=True)
        base = max(len(distinct), 1)
        keys, pairs = np.unique(owners * base + ranks, return_inverse=True)
        return cls(_ones(starts, pairs), kind, attributes, keys // base, distinct[keys % base])

    @property
    def names(self) -> list[str]:
        heads = [f"{self.kind}{attribute}=" for attribute in self.attributes]
        pairs = zip(self.owners.tolist(), map(int, self.steps.tolist()), strict=True)
        return [f"{heads[owner]}{step}" for owner, step in pairs]


def check_measurements(features: Mapping[str, Value], counting: Counting) -> None:
    precisions, largest = counting.attribute_precision, MOST_STEPS * counting.precision
    if not precisions:  # the usual case, in which a row passes without a look at its names
        smallest = -largest
        for value in features.values():
            if not (smallest < value < largest if type(value) is float else type(value) in _KINDS):
                break
        else:
            return
    for name, value in features.items():
        if type(value) in _KINDS:
            continue
        limit = MOST_STEPS * precisions[name] if name in precisions else largest
        if not -limit < value < limit:  # type: ignore[operator]
            raise BadRecord(
                Cause.INVALID_FIELD,
                f"feature {name!r} is {value}, but at its precision a measurement must be a finite number "
                f"within ±{limit:g}; send null for a missing one, or set --attribute-precision",
            )


def read(documents: Sequence[Document], counting: Counting) -> tuple[Nominals, Numbers]:
    """The text values and the measurements of checked documents."""
    rows = [document.features or {} for document in documents]
    starts = offsets(np.fromiter(map(len, rows), np.int64, len(rows)))
    keys: list[str] = reduce(iadd, rows, [])  # quicker than `chain`
    listed: list[Value] = reduce(iadd, map(dict.values, rows), [])
    values = np.fromiter(listed, object, len(listed))
    names, owners = _numbered(keys, len(rows))
    types, of_type = _numbered(list(map(type, listed)), len(rows))
    kinds = np.array([_KINDS.get(each, _MEASURED) for each in types], np.int8)[of_type]

    text = kinds == _TEXT
    words, of_word = _numbered(values[text].tolist())
    pairs, picks = np.unique(owners[text] * len(words) + of_word, return_inverse=True)
    spelled, merged = _numbered(
        [nominal(names[at // len(words)], words[at % len(words)]) for at in pairs.tolist()]
    )
    nominals = Nominals(_ones(offsets(text)[starts], merged[picks]), spelled)

    measured = kinds == _MEASURED
    numeric = np.bincount(owners[measured], minlength=len(names)) > 0
    attributes, owners = list(compress(names, numeric.tolist())), offsets(numeric)[owners[measured]]
    precisions = np.array([counting.precision_of(attribute) for attribute in attributes])
    steps = np.rint(values[measured].astype(np.float64) / precisions[owners])
    return nominals, Numbers.of(offsets(measured)[starts], NUMBER, attributes, owners, steps)


def _numbered(items: list[Item], rows: int = 1) -> tuple[list[Item], Ints]:
    """The distinct items, and each item's place among them. Quick if they are so many equal rows, as in a table."""
    if rows > 1 and items == (row := items[: len(items) // rows]) * rows:
        distinct, in_row = _numbered(row)
        return distinct, np.tile(in_row, rows)
    places = {item: place for place, item in enumerate(dict.fromkeys(items))}
    return list(places), np.fromiter(map(places.__getitem__, items), np.int64, len(items))


def _ones(starts: Ints, features: Ints) -> Matrix:
    return Matrix(starts, features.astype(np.int32), np.ones(len(features)))
