"""Where the sums for an attribute and a class are kept, so that only the pairs which samples have take room."""

import numpy as np

from streambayes.compiled import Indices, Ints
from streambayes.model.sparse_table import SparseTable
from streambayes.text.matrices import distinct


class Slots:
    """Numbers (attribute, column) pairs from 1, as they come. Slot 0 stands for all the others."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._numbers: dict[int, int] = {}
        self._by_attribute = SparseTable()

    def __len__(self) -> int:
        return len(self._numbers) + 1

    def add(self, attributes: Indices, columns: Indices | int) -> Ints:
        """The slot of each pair."""
        pairs, places = distinct(attributes.astype(np.int64) * self._width + columns)
        first, numbers = len(self), self._numbers
        slots = np.array([numbers.setdefault(pair, len(numbers) + 1) for pair in pairs.tolist()], np.int64)
        rows, new_columns = np.divmod(pairs[slots >= first], self._width)
        for column in np.unique(new_columns).tolist():
            own = np.flatnonzero(new_columns == column)
            self._by_attribute.store(column, rows[own].astype(np.int32), first + own, add=False)
        return slots[places]

    def table(self, attributes: Ints) -> Indices:
        """Slots as attributes by columns. A negative attribute has none."""
        table, known = np.zeros((len(attributes), self._width), np.int32), np.flatnonzero(attributes >= 0)
        self._by_attribute.reserve(int(attributes.max(initial=-1)) + 1)
        starts, columns, slots = self._by_attribute.gather(
            attributes[known].astype(np.int32), np.arange(self._width, dtype=np.int32)
        )
        table[np.repeat(known, np.diff(starts)), columns] = slots
        return table
