"""A batch's `features` as values of attributes. Each (attribute, value) is a feature, named so:

value:outlook=sunny    a text value
number:width=140       a measurement, in *steps*: whole multiples of the attribute's precision
term:goal=312          a word's weight in its document, in steps too
"""

from collections.abc import Mapping, Sequence
from itertools import chain, compress, repeat
from typing import NamedTuple, Self, TypeVar, cast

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
    names = list(chain.from_iterable(rows))
    values = list(chain.from_iterable(map(dict.values, rows)))
    kinds = np.frombuffer(bytes(map(_KINDS.get, map(type, values), repeat(_MEASURED))), np.uint8)

    text = kinds == _TEXT
    chosen = text.tobytes()
    pairs, picks = _numbered(list(zip(compress(names, chosen), compress(values, chosen), strict=True)))
    spelled, merged = _numbered([nominal(name, cast(str | bool, value)) for name, value in pairs])
    nominals = Nominals(_ones(offsets(text)[starts], merged[picks]), spelled)

    measured = kinds == _MEASURED
    chosen = measured.tobytes()
    attributes, owners = _numbered(list(compress(names, chosen)))
    precisions = np.array([counting.precision_of(attribute) for attribute in attributes])
    steps = np.rint(np.fromiter(compress(values, chosen), np.float64, len(owners)) / precisions[owners])
    return nominals, Numbers.of(offsets(measured)[starts], NUMBER, attributes, owners, steps)


def _numbered(items: list[Item]) -> tuple[list[Item], Ints]:
    """The distinct items, and each item's place among them."""
    places = {item: place for place, item in enumerate(dict.fromkeys(items))}
    return list(places), np.fromiter(map(places.__getitem__, items), np.int64, len(items))


def _ones(starts: Ints, features: Ints) -> Matrix:
    return Matrix(starts, features.astype(np.int32), np.ones(len(features)))
