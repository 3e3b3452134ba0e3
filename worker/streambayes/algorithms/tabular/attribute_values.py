"""A batch's `features` as values of attributes."""

from functools import reduce
from operator import iadd
from typing import NamedTuple, Self

import numpy as np

from streambayes.compiled import Flags, Floats, Indices, Ints, offsets
from streambayes.model.feature_names import NUMBER, nominal
from streambayes.model.settings import Counting
from streambayes.records.types import Value
from streambayes.text.matrices import distinct, numbered, ones
from streambayes.text.vocabulary import Matrix

MOST_STEPS = 1e50
"""In a column any wider, one step would be less likely than the floor on a factor, in every class alike."""

AttributeValues = dict[str, Value]

_MISSING, _TEXT, _MEASURED = range(3)
_KINDS = {type(None): _MISSING, str: _TEXT, bool: _TEXT}


class NominalValues(NamedTuple):
    matrix: Matrix
    """Documents by distinct values."""
    names: list[str]


class NumericValues(NamedTuple):
    """The distinct (attribute, step) pairs of a batch, sorted."""

    matrix: Matrix
    """Documents by pairs."""
    kind: str
    attributes: list[str]
    owners: Ints
    """Each pair's place in `attributes`."""
    steps: Floats

    @classmethod
    def of(cls, starts: Ints, kind: str, attributes: list[str], owners: Indices, steps: Floats) -> Self:
        """From an owner and a step for each entry."""
        levels, ranks = distinct(steps)
        base = max(len(levels), 1)
        keys, pairs = distinct(owners.astype(np.int64) * base + ranks)
        return cls(ones(starts, pairs), kind, attributes, keys // base, levels[keys % base])

    @property
    def starts(self) -> Ints:
        """Attribute a has the pairs from `starts[a]` to `starts[a + 1]`."""
        return np.searchsorted(self.owners, np.arange(len(self.attributes) + 1))

    @property
    def names(self) -> list[str]:
        heads = [f"{self.kind}{attribute}=" for attribute in self.attributes]
        pairs = zip(self.owners.tolist(), map(int, self.steps.tolist()), strict=True)
        return [f"{heads[owner]}{step}" for owner, step in pairs]


class LogLikelihoods(NamedTuple):
    """What a model makes of a batch's distinct values."""

    logs: Floats
    """ln p(value | c), as values by columns."""
    known: Flags


def read(rows: list[AttributeValues], counting: Counting) -> tuple[NominalValues, NumericValues]:
    """The text values and the measurements of checked rows."""
    starts = offsets(np.fromiter(map(len, rows), np.int64, len(rows)))
    keys: list[str] = reduce(iadd, rows, [])  # quicker than `chain`
    values: list[Value] = reduce(iadd, map(dict.values, rows), [])
    names, owners = numbered(keys, len(rows))
    types, of_type = numbered(list(map(type, values)), len(rows))
    kinds = np.array([_KINDS.get(each, _MEASURED) for each in types], np.int8)[of_type]
    listed = np.fromiter(values, object, len(values))

    text = kinds == _TEXT
    words, of_word = numbered(listed[text].tolist())
    pairs, picks = distinct(owners[text] * len(words) + of_word)
    features, merged = numbered(
        [nominal(names[at // len(words)], words[at % len(words)]) for at in pairs.tolist()]
    )
    nominals = NominalValues(ones(offsets(text)[starts], merged[picks]), features)

    measured = kinds == _MEASURED
    numeric, places = distinct(owners[measured])
    attributes = [names[owner] for owner in numeric.tolist()]
    precisions = np.array([counting.precision_of(attribute) for attribute in attributes])
    steps = np.rint(listed[measured].astype(np.float64) / precisions[places])
    return nominals, NumericValues.of(offsets(measured)[starts], NUMBER, attributes, places, steps)
