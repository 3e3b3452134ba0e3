"""What one commit does to a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from msgspec import msgpack
from msgspec.structs import replace
from scipy import sparse

from streambayes.compiled import Ints
from streambayes.model.algorithm import algorithm_for
from streambayes.model.classes import Aliases, class_of
from streambayes.model.count_table import CounterBatch
from streambayes.model.metadata import Horizons
from streambayes.model.samples import Entry, Sample
from streambayes.model.settings import Counting
from streambayes.text.matrices import as_sparse, numbered
from streambayes.text.vocabulary import Matrix, Vocabulary

type _Term = tuple[int, Sample, int]
"""A row, the sample whose class takes its counts, and 1 or -1."""


@dataclass
class Change:
    """Right only while each id in `entries` is as in `assumed`; an id that is not there is assumed unknown."""

    increments: CounterBatch = field(default_factory=CounterBatch)
    entries: Mapping[str, Entry | None] = field(default_factory=dict)
    """Id → what to store. None removes the id without a trace."""
    assumed: Mapping[str, Entry] = field(default_factory=dict)
    samples: Mapping[str, Sample | None] = field(default_factory=dict)
    """The ids whose sample is new, different or gone."""
    aliases: Aliases | None = None
    """All of them, if any changed."""
    horizons: Horizons | None = None
    """Both, if either moved."""


class BatchCounts:
    """Counts samples, and sums the counts of any of them, added or taken out, into increments by class."""

    def __init__(self, counting: Counting) -> None:
        self._counting = counting
        self._vocabulary = Vocabulary()
        self._matrices: list[Matrix] = []
        self.samples: list[Sample] = []
        """A sample's place here is its *row*."""

    def count(self, samples: Sequence[Sample]) -> Matrix:
        """Give these samples the next rows."""
        matrix = algorithm_for(self._counting).count(samples, self._counting, self._vocabulary)
        self._matrices.append(matrix._replace(amounts=matrix.amounts.astype(np.int64)))
        self.samples += samples
        return matrix

    def increments(
        self, added: Sequence[int], removed: Sequence[int] = (), others: Sequence[_Term] = ()
    ) -> CounterBatch:
        rows = [*added, *removed]
        samples = [self.samples[row] for row in rows] + [sample for _, sample, _ in others]
        if not samples:
            return CounterBatch()
        rows += [row for row, _, _ in others]
        signs = np.array([1] * len(added) + [-1] * len(removed) + [sign for _, _, sign in others])
        spellings, spelling_of_row = numbered([sample.spelling for sample in samples])
        classes, class_of_spelling = numbered(list(map(class_of, spellings)))
        class_of_row = class_of_spelling[spelling_of_row]
        weights = signs * np.array([sample.weight for sample in samples])

        shape = len(classes), len(self.samples)
        selection = sparse.csr_array((signs, (class_of_row, np.array(rows))), shape, np.int64)
        counted = [as_sparse(matrix, len(self._vocabulary)) for matrix in self._matrices]
        sums = selection @ sparse.vstack(counted, "csr")
        names = self._vocabulary.names[sums.indices]
        features = {
            class_: (names[start:end].tolist(), sums.data[start:end])
            for class_, (start, end) in zip(classes, pairwise(sums.indptr), strict=True)
            if start < end
        }
        return CounterBatch(
            features, _sums(classes, class_of_row, weights), _sums(spellings, spelling_of_row, signs)
        )

    def change(
        self, stored: Mapping[str, Entry], entries: Mapping[str, Entry | None], rows: Mapping[str, int]
    ) -> Change:
        """The change from `stored` to `entries`. `rows` says which of the new samples are counted already."""
        samples: dict[str, Sample | None] = {}
        added: list[int] = []
        others: list[_Term] = []
        uncounted: dict[bytes, tuple[int, Sample]] = {}

        def row_for(sample: Sample) -> int:
            """A class makes no difference to the counts, so both sides of a relabel share a row."""
            content = msgpack.encode(replace(sample, spelling="", source=None))
            return uncounted.setdefault(content, (len(self.samples) + len(uncounted), sample))[0]

        for id_, entry in entries.items():
            old, new = held.body if (held := stored.get(id_)) else None, entry.body if entry else None
            if old is new or (old and new and old.digest == new.digest):
                continue
            if old:
                others.append((row_for(gone := old.sample()), gone, -1))
            if not new:
                samples[id_] = None
            elif id_ in rows:
                samples[id_] = self.samples[rows[id_]]
                added.append(rows[id_])
            else:
                samples[id_] = sample = new.sample()
                others.append((row_for(sample), sample, 1))
        if uncounted:
            self.count([sample for _, sample in uncounted.values()])
        return Change(self.increments(added, (), others), entries, stored, samples)


def _sums(names: list[str], numbers: Ints, values: Ints) -> dict[str, int]:
    """For each name, the sum of the values with its number, unless that is 0."""
    sums = np.zeros(len(names), np.int64)
    np.add.at(sums, numbers, values)
    return {name: total for name, total in zip(names, sums.tolist(), strict=True) if total}
