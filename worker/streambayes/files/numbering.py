"""Tells a file that corrects samples from one whose ids only happen to be the same, as when both count from 1."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from streambayes.compiled import Flags, Floats, Ints
from streambayes.errors import Misconfigured
from streambayes.learning.change import BatchCounts
from streambayes.learning.operations import Learn, Operation
from streambayes.model.samples import Entry, Sample
from streambayes.model.settings import Counting
from streambayes.text.matrices import as_sparse, ones

_KEPT_BY_AN_EDIT = 0.5
_NEIGHBOURS = 3


class _Replacement(NamedTuple):
    place: str
    id: str
    old: Sample
    new: Sample


class Numbering:
    """Weighs whether one file means the same by its ids as each source of the samples that it meets.

    Rows that repeat, edit, relabel or forget a sample speak for that, and rows with unrelated content against.
    One such row alone is a correction.
    """

    def __init__(self, path: str, counting: Counting) -> None:
        self._path = "standard input" if path == "-" else path
        self._counting = counting
        self._related: Counter[str | None] = Counter()
        self._unrelated: Counter[str | None] = Counter()
        self._by_id_alone = 0

    def check(
        self, operations: Sequence[Operation], places: Sequence[str], stored: Mapping[str, Entry]
    ) -> None:
        """Raises `Misconfigured` unless the file's next operations may take effect on these entries."""
        replacements = self._replacements(operations, places, stored)
        if not replacements:
            return
        unrelated = []
        for replacement, is_edit in zip(replacements, _are_edits(replacements, self._counting), strict=True):
            (self._related if is_edit else self._unrelated)[replacement.old.source] += 1
            if not is_edit:
                unrelated.append(replacement)
        for place, id_, old, _ in unrelated:
            count = self._unrelated[old.source]
            if count > max(self._related[old.source] + self._by_id_alone, 1):
                raise Misconfigured(
                    f"{place}: id {id_!r} belongs to an unrelated sample{f' from {old.source}' if old.source else ''}. "
                    f"At least {count:,} rows clash like this, and each would lose a sample. If {self._path} numbers "
                    "its rows anew, ignore its ids with --map id=. To replace those samples, add --rewrite."
                )

    def _replacements(
        self, operations: Sequence[Operation], places: Sequence[str], stored: Mapping[str, Entry]
    ) -> list[_Replacement]:
        """The operations that give an id other content. The rest are weighed at once."""
        earlier: dict[str, Sample] = {}
        found = []
        for operation, place in zip(operations, places, strict=True):
            if not isinstance(operation, Learn):
                self._by_id_alone += 1
                continue
            old = earlier.get(operation.id) or _rival(stored.get(operation.id), operation)
            new = operation.sample
            earlier[operation.id] = new
            if old is None:
                continue
            if (old.text, old.tags, old.features) == (new.text, new.tags, new.features):
                self._related[old.source] += 1
            else:
                found.append(_Replacement(place, operation.id, old, new))
        return found


def _rival(held: Entry | None, operation: Learn) -> Sample | None:
    """A later correction is none: the operation may well be what it corrected."""
    if held is None or held.body is None or (held.replaced and operation.time < held.time):
        return None
    return held.body.sample()


def _are_edits(replacements: list[_Replacement], counting: Counting) -> Flags:
    """An edit keeps half of a text's features, or all but one of a table row's.

    It is also more like its own sample than like its neighbours', or any text from a template would pass for one.
    """
    count = len(replacements)
    _, ids, olds, news = zip(*replacements, strict=True)
    matrix = BatchCounts(counting).count([*olds, *news])
    has = as_sparse(ones(matrix.starts, matrix.features), int(matrix.features.max(initial=0)) + 1)
    sizes, rows, names = np.diff(matrix.starts), np.arange(count), np.array(ids, object)

    def likeness(old: Ints) -> tuple[Floats, Floats]:
        """The share of features that each pair has in common, and how many of them differ."""
        shared = has[old].multiply(has[count:]).sum(axis=1)
        pair = sizes[old], sizes[count:]
        return 2 * shared / np.maximum(np.add(*pair), 1), np.maximum(*pair) - shared

    own, changed = likeness(rows)
    edits = np.where([bool(new.text or new.tags) for new in news], own >= _KEPT_BY_AN_EDIT, changed <= 1)
    for step in range(1, _NEIGHBOURS + 1):
        neighbours = np.roll(rows, step)
        edits &= (own > likeness(neighbours)[0]) | (names[neighbours] == names)
    harmless: Flags = edits | (sizes[count:] == 0)  # a row with no features is rejected
    return harmless
