"""The counters of (attribute, value) features, grouped by attribute and sorted by value."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streambayes.compiled import Flags, Floats, Indices, Ints, compiled, grown, offsets
from streambayes.model.count_table import Cells, CountTable
from streambayes.model.feature_names import NOMINAL, attribute_of, step_of

NONE = -1


class ValueCounts(NamedTuple):
    """The values that samples have. Attribute a has those from `starts[a]` to `starts[a + 1]`, rising."""

    starts: Ints
    steps: Floats
    cells: Cells
    """A row for each value."""

    @property
    def known(self) -> Flags:
        """For each attribute, whether any sample has a value for it."""
        return np.diff(self.starts) > 0


class ValueHistogram:
    """A view of the features of one kind. It copies no counter, so it cannot fall behind them."""

    def __init__(self, counts: CountTable, kind: str) -> None:
        self._counts = counts
        self._kind = kind
        self.attributes: dict[str, int] = {}
        """Name → number."""
        self.owners = np.zeros(0, np.int32)
        """Each feature's attribute, or `NONE` if it is of another kind."""
        self.steps = np.zeros(0)
        self._latest = np.zeros(0, np.int32)  # each attribute's last feature + 1, which starts a chain
        self._earlier = np.zeros(0, np.int32)
        self._parsed = 0
        self._last_bars: tuple[list[str], ValueCounts] | None = None
        self._parse_new_names()

    def select(self, cells: Cells) -> Flags:
        """Say which of these features are of this kind. Call it whenever the counters have changed."""
        self._parse_new_names()
        own: Flags = self.owners[cells.features] != NONE
        if own.any():
            self._last_bars = None
        return own

    def find(self, attributes: Sequence[str]) -> Ints:
        return np.array([self.attributes.get(attribute, NONE) for attribute in attributes], np.int64)

    def bars(self, attributes: list[str]) -> ValueCounts:
        """They are kept until a counter changes, since the batches of a table all have the same attributes."""
        if self._last_bars is None or self._last_bars[0] != attributes:
            starts, features = _by_step(self._latest, self._earlier, self.steps, self.find(attributes))
            cells = self._counts.cells(features)
            seen = cells.seen
            bars = ValueCounts(offsets(seen)[starts], self.steps[features[seen]], cells.only(seen))
            self._last_bars = attributes, bars
        return self._last_bars[1]

    def _parse_new_names(self) -> None:
        names, first = self._counts.vocabulary.names, self._parsed
        if first == len(names):
            return
        self._parsed = len(names)
        self.owners, self.steps = grown(self.owners, len(names)), grown(self.steps, len(names))
        self._earlier = grown(self._earlier, len(names))
        self.owners[first:] = NONE
        new = first + np.flatnonzero(np.strings.startswith(names[first:], self._kind))
        if own := names[new].tolist():
            numbers = self.attributes
            self.owners[new] = [numbers.setdefault(name, len(numbers)) for name in map(attribute_of, own)]
            if self._kind != NOMINAL:
                self.steps[new] = list(map(step_of, own))
            self._latest = grown(self._latest, len(self.attributes))
            _chain(self._latest, self._earlier, self.owners, new)


@compiled
def _chain(latest: Indices, earlier: Indices, owners: Indices, features: Ints) -> None:
    for feature in features:
        earlier[feature] = latest[owners[feature]]
        latest[owners[feature]] = feature + 1


@compiled
def _by_step(latest: Indices, earlier: Indices, steps: Floats, attributes: Ints) -> tuple[Ints, Indices]:
    starts = np.zeros(len(attributes) + 1, np.int64)
    features = np.empty(len(earlier), np.int32)
    count = 0
    for at, attribute in enumerate(attributes):
        link = 0 if attribute == NONE else latest[attribute]
        while link:
            features[count] = link - 1
            link = earlier[link - 1]
            count += 1
        own = features[starts[at] : count]
        own[:] = own[np.argsort(steps[own], kind="mergesort")]
        starts[at + 1] = count
    return starts, features[:count]
