"""A model that learns in this process's memory, by the same rules as one in Redis."""

import secrets
from collections.abc import Sequence

from streambayes.errors import BadRecord
from streambayes.models.change import Change
from streambayes.models.claims import Claim
from streambayes.models.lesson import Lesson, Outcome, Standing
from streambayes.models.model import Model
from streambayes.models.samples import Entry
from streambayes.models.settings import Settings


class LocalModel(Model):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.entries: dict[str, Entry] = {}

    def learn(self, claims: Sequence[Claim]) -> list[Outcome | BadRecord]:
        """Take in a batch, and give each claim's outcome."""
        lesson = Lesson(claims, self.settings.counting)
        stored = {id_: self.entries[id_] for id_ in lesson.ids if id_ in self.entries}
        change, outcomes = lesson.settle(
            stored, Standing(self.counts.classes, self.counts.mass, self.aliases)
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
            samples = change.samples if self.algorithm.reads_samples else None
            self.update(change.increments, add=True, aliases=change.aliases, samples=samples)
            self.token = secrets.token_hex(8)
