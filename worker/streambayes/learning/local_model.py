"""A model that learns in this process's memory, by the same rules as one in Redis."""

from collections.abc import Mapping, Sequence
from itertools import batched

from streambayes.algorithms.weighted import calibration
from streambayes.errors import BadRecord
from streambayes.learning.batch import PreparedBatch
from streambayes.learning.change import Change
from streambayes.learning.operations import Operation
from streambayes.learning.rules import ModelSummary, Outcome
from streambayes.model.count_table import CounterBatch
from streambayes.model.metadata import Horizons, random_id
from streambayes.model.model import Model
from streambayes.model.samples import Entry
from streambayes.model.settings import Settings


class LocalModel(Model):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.entries: dict[str, Entry] = {}
        self.horizons = Horizons()
        self.token = random_id()

    def learn(self, operations: Sequence[Operation]) -> list[Outcome | BadRecord]:
        """Take in a batch, and give each claim's outcome."""
        prepared = PreparedBatch(operations, self.settings.counting)
        stored = {id_: self.entries[id_] for id_ in prepared.ids if id_ in self.entries}
        change, outcomes = prepared.settle(
            stored, ModelSummary(self.counts.classes, self.counts.mass, self.aliases, self.horizons)
        )
        self.commit(change)
        return outcomes

    def commit(self, change: Change) -> None:
        for id_, entry in change.entries.items():
            if entry is None:
                del self.entries[id_]
            else:
                self.entries[id_] = entry
        if change.samples or change.aliases is not None:
            self.update(change.increments, add=True, aliases=change.aliases, samples=change.samples)
            self.token = random_id()

    def restore(self, entries: Mapping[str, Entry]) -> None:
        """Take in saved entries, whose counts the counters already hold."""
        self.entries.update(entries)
        if self.algorithm.reads_samples:
            self.update(
                CounterBatch(), samples={id_: e.body.sample() for id_, e in entries.items() if e.body}
            )

    def calibrate(self) -> None:
        """Fit the scale to the samples as they stand, if the algorithm has one. The classes chosen stay."""
        if not calibration.calibrates(self):
            return
        ids = calibration.chosen(id_ for id_, entry in self.entries.items() if entry.body)
        samples = [body.sample() for id_ in ids if (body := self.entries[id_].body)]
        scale = calibration.fit(
            calibration.held_out(self, page) for page in batched(samples, calibration.SLICE)
        )
        if scale != self.scale:
            self.scale, self.token = scale, random_id()
