"""A model that learns in this process's memory, by the same rules as one in Redis."""

from collections.abc import Mapping, Sequence

from streambayes.errors import BadRecord
from streambayes.learning.batch import PreparedBatch
from streambayes.learning.change import Change
from streambayes.learning.operations import Operation
from streambayes.learning.refinement import fit_refinement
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

    def refit(self) -> None:
        """Fit the refinement to the samples as they stand, if the algorithm has one."""
        refinement = fit_refinement(lambda: [self.entries], self.settings, self.aliases)
        if refinement != self.refinement:
            self.refine(refinement)
            self.token = random_id()
