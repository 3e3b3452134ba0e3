"""A model's counters in memory, by name."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, cast

import numpy as np

from streambayes.compiled import Flags, Floats, Indices, Ints, offsets, run_sums
from streambayes.model.classes import Aliases, class_index
from streambayes.model.sparse_table import SparseTable
from streambayes.text.vocabulary import Vocabulary

UNIT = 1000
"""Counters are integers in thousandths, so that fractional weights add up exactly."""


@dataclass
class CounterBatch:
    """Some counters, laid out as in Redis. The values are increments in a change, and totals elsewhere."""

    features: dict[str, tuple[list[str], Ints]] = field(default_factory=dict)
    """Class → feature names, and their values."""
    classes: dict[str, int] = field(default_factory=dict)
    """Class → the weight of its samples."""
    spellings: dict[str, int] = field(default_factory=dict)
    """Spelling of a class → the number of its samples."""

    def __len__(self) -> int:
        return (
            sum(len(names) for names, _ in self.features.values()) + len(self.classes) + len(self.spellings)
        )

    @property
    def mass(self) -> int:
        """The sum of the features' values."""
        return sum(int(values.sum()) for _, values in self.features.values())


class Cells(NamedTuple):
    """The counters of some features. Feature `features[r]` has the cells from `starts[r]` to `starts[r + 1]`."""

    features: Indices
    starts: Ints
    columns: Indices
    thousandths: Ints

    @property
    def counts(self) -> Floats:
        return self.thousandths / UNIT

    @property
    def seen(self) -> np.ndarray:
        """For each feature, whether any class has it."""
        return np.diff(self.starts) > 0

    def sums(self, values: Floats) -> Floats:
        """For each feature, the sum of a value given for each cell."""
        return run_sums(self.starts, values)

    def spread[Array: np.ndarray](self, values: Array) -> Array:
        """For each cell, a value given for each feature."""
        return cast(Array, np.repeat(values, np.diff(self.starts)))

    def only(self, keep: Flags) -> Cells:
        """The cells of some of the features."""
        kept, starts = self.spread(keep), offsets(np.diff(self.starts)[keep])
        return Cells(self.features[keep], starts, self.columns[kept], self.thousandths[kept])

    def dense(self, width: int) -> Floats:
        """The counts, as features by columns."""
        table = np.zeros((len(self.features), width))
        table[self.spread(np.arange(len(table))), self.columns] = self.counts
        return table


class CountTable:
    """Keeps counters under their own class, and shows them by column, with merged classes added up."""

    def __init__(self) -> None:
        self.vocabulary = Vocabulary(compact=True)
        self.classes: dict[str, int] = {}
        self.spellings: dict[str, int] = {}
        self.class_index = class_index({}, {})
        self.sizes: Floats = np.zeros(0)
        """n_c: the weight of each column's samples."""
        self._table = SparseTable()
        self._numbers: dict[str, int] = {}
        self._columns: Indices | None = None  # for each of those numbers, until either changes

    def __len__(self) -> int:
        """The number of (feature, class) counters."""
        return self._table.size

    @property
    def features(self) -> int:
        return len(self._table.in_use())

    @property
    def mass(self) -> int:
        """The sum of the (feature, class) counters."""
        return self._table.mass

    def number(self, names: list[str]) -> Indices:
        features = self.vocabulary.add(names)
        self._table.reserve(len(self.vocabulary))
        return features

    def store(self, class_: str, features: Indices, values: Ints, *, add: bool) -> None:
        self._columns = None
        self._table.store(self._numbers.setdefault(class_, len(self._numbers)), features, values, add=add)

    def store_classes(self, counters: CounterBatch, aliases: Aliases, *, add: bool) -> None:
        for held, values in (self.classes, counters.classes), (self.spellings, counters.spellings):
            for name, value in values.items():
                held[name] = value + (held.get(name, 0) if add else 0)
                if not held[name]:
                    del held[name]
        self.class_index, self._columns = class_index(self.spellings, aliases), None
        sizes = np.zeros(len(self.class_index.classes), np.int64)
        for name, column in self.class_index.column_of.items():
            sizes[column] += self.classes.get(name, 0)
        self.sizes = sizes / UNIT

    def cells(self, features: Indices) -> Cells:
        if self._columns is None:
            self._columns = np.full(max(len(self._numbers), len(self.class_index.classes)), -1, np.int32)
            self._columns[: len(self._numbers)] = [
                self.class_index.column_of.get(c, -1) for c in self._numbers
            ]
        return Cells(features, *self._table.gather(features, self._columns))

    def lengths(self, features: Indices) -> Ints:
        """How many classes have each of some features, whatever is merged."""
        return self._table.lengths(features)

    def all_cells(self) -> Iterator[Cells]:
        """Every counter, in pages of about 200,000 at most."""
        page = 1 + 200_000 // max(len(self.class_index.classes), 8)
        for first in range(0, len(self.vocabulary), page):
            yield self.cells(np.arange(first, min(first + page, len(self.vocabulary)), dtype=np.int32))

    def totals(self) -> CounterBatch:
        """Every counter under its own class, whatever is merged."""
        everything = np.arange(len(self.vocabulary), dtype=np.int32)
        cells = Cells(
            everything, *self._table.gather(everything, np.arange(len(self._numbers), dtype=np.int32))
        )
        order = np.argsort(cells.columns, kind="stable")
        bounds = np.searchsorted(cells.columns[order], np.arange(len(self._numbers) + 1))
        names, features = self.vocabulary.names.astype(object), cells.spread(everything)
        by_class = {
            class_: (names[features[own]].tolist(), cells.thousandths[own])
            for class_, number in self._numbers.items()
            if len(own := order[bounds[number] : bounds[number + 1]])
        }
        return CounterBatch(by_class, dict(self.classes), dict(self.spellings))

    def prune(self) -> bool:
        """Drop the names of forgotten features once they are the majority. If so, features have new numbers."""
        in_use = self._table.in_use()
        if len(self.vocabulary) < 2 * len(in_use) + 10_000:
            return False
        names, self.vocabulary = self.vocabulary.names, Vocabulary(compact=True)
        self.vocabulary.add(names[in_use].tolist())
        self._table.renumber(in_use)
        return True
