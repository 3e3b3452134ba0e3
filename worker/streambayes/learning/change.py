"""What one commit does to a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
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

    def increments(self, added: Sequence[int], removed: Sequence[int] = ()) -> CounterBatch:
        rows, signs = [*added, *removed], np.repeat([1, -1], [len(added), len(removed)])
        if not rows:
            return CounterBatch()
        samples = [self.samples[row] for row in rows]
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
        added, gone, uncounted = [], [], []
        for id_, entry in entries.items():
            old, new = held.body if (held := stored.get(id_)) else None, entry.body if entry else None
            if old is new or (old and new and old.digest == new.digest):
                continue
            if old:
                gone.append(old.sample())
            if not new:
                samples[id_] = None
            elif id_ in rows:
                samples[id_] = self.samples[rows[id_]]
                added.append(rows[id_])
            else:
                samples[id_] = sample = new.sample()
                uncounted.append(sample)
        first, middle = len(self.samples), len(self.samples) + len(uncounted)
        if uncounted or gone:
            self.count(uncounted + gone)
        increments = self.increments([*added, *range(first, middle)], range(middle, len(self.samples)))
        return Change(increments, entries, stored, samples)


def _sums(names: list[str], numbers: Ints, values: Ints) -> dict[str, int]:
    """For each name, the sum of the values with its number, unless that is 0."""
    sums = np.zeros(len(names), np.int64)
    np.add.at(sums, numbers, values)
    return {name: total for name, total in zip(names, sums.tolist(), strict=True) if total}
