"""A model that learns in this process's memory, by the same rules as one in Redis."""

from collections.abc import Mapping, Sequence
from itertools import batched

from streambayes.algorithms.weighted import calibration
from streambayes.errors import BadRecord
from streambayes.learning.batch import Lesson
from streambayes.learning.change import Change
from streambayes.learning.operations import Claim
from streambayes.learning.rules import Outcome, Standing
from streambayes.model.count_table import Counters
from streambayes.model.metadata import Horizons, new_token
from streambayes.model.model import Model
from streambayes.model.samples import Entry
from streambayes.model.settings import Settings


class LocalModel(Model):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.entries: dict[str, Entry] = {}
        self.horizons = Horizons()
        self.token = new_token()

    def learn(self, claims: Sequence[Claim]) -> list[Outcome | BadRecord]:
        """Take in a batch, and give each claim's outcome."""
        lesson = Lesson(claims, self.settings.counting)
        stored = {id_: self.entries[id_] for id_ in lesson.ids if id_ in self.entries}
        change, outcomes = lesson.settle(
            stored, Standing(self.counts.classes, self.counts.mass, self.aliases, self.horizons)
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
            self.token = new_token()

    def restore(self, entries: Mapping[str, Entry]) -> None:
        """Take in saved entries, whose counts the counters already hold."""
        self.entries.update(entries)
        if self.algorithm.reads_samples:
            self.update(Counters(), samples={id_: e.body.sample() for id_, e in entries.items() if e.body})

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
            self.scale, self.token = scale, new_token()
