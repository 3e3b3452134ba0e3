"""What one commit does to a model."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from streambayes.features.vocabulary import Matrix, Vocabulary
from streambayes.models.algorithm import algorithm_for
from streambayes.models.classes import Aliases, class_of
from streambayes.models.counts import Counters
from streambayes.models.samples import Entry, Sample
from streambayes.models.settings import Counting


@dataclass
class Change:
    """Right only while each id in `entries` is as in `assumed`; an id that is not there is assumed unknown."""

    increments: Counters = field(default_factory=Counters)
    entries: Mapping[str, Entry | None] = field(default_factory=dict)
    """Id → what to store. None removes the id without a trace."""
    assumed: Mapping[str, Entry] = field(default_factory=dict)
    samples: Mapping[str, Sample | None] = field(default_factory=dict)
    """The ids whose sample is new, different or gone."""
    aliases: Aliases | None = None
    """All of them, if any changed."""


class Tally:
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
        self._matrices.append(matrix)
        self.samples += samples
        return matrix

    def increments(self, added: Sequence[int], removed: Sequence[int] = ()) -> Counters:
        rows, signs = [*added, *removed], [1] * len(added) + [-1] * len(removed)
        if not rows:
            return Counters()
        weights: Counter[str] = Counter()
        spellings: Counter[str] = Counter()
        numbers: dict[str, int] = {}
        classes = []
        for row, sign in zip(rows, signs, strict=True):
            sample = self.samples[row]
            class_ = class_of(sample.spelling)
            classes.append(numbers.setdefault(class_, len(numbers)))
            weights[class_] += sign * sample.weight
            spellings[sample.spelling] += sign

        selection = sparse.csr_array((signs, (classes, rows)), (len(numbers), len(self.samples)), np.int64)
        sums = selection @ sparse.vstack([self._sparse(matrix) for matrix in self._matrices], "csr")
        names = self._vocabulary.names[sums.indices]
        spans = {class_: slice(*sums.indptr[number : number + 2]) for class_, number in numbers.items()}
        return Counters(
            {
                class_: (names[span].tolist(), sums.data[span])
                for class_, span in spans.items()
                if len(names[span])
            },
            {class_: weight for class_, weight in weights.items() if weight},
            {spelling: samples for spelling, samples in spellings.items() if samples},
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

    def _sparse(self, matrix: Matrix) -> sparse.csr_array:
        shape = len(matrix.starts) - 1, len(self._vocabulary)
        return sparse.csr_array((matrix.amounts.astype(np.int64), matrix.features, matrix.starts), shape)
