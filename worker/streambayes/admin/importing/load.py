"""From a model file to a model in Redis.

An import counts the file's samples anew, in ordinary commits onto the marker of a drop. Workers idle on that
marker, so none sees half a model, and the last commit lifts it.
"""

import sys
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

from msgspec import structs

from streambayes.admin.drop import TRANSFER
from streambayes.errors import BadRecord, Conflict, Misconfigured, Outage
from streambayes.learning.batch import PreparedBatch
from streambayes.learning.change import Change
from streambayes.learning.operations import Learn
from streambayes.learning.rules import ModelSummary
from streambayes.model.algorithm import algorithm_for
from streambayes.model.file.format import ModelReader
from streambayes.model.samples import Entry
from streambayes.model.settings import ModelOverrides, Settings
from streambayes.progress import Progress
from streambayes.store.durability import replicated
from streambayes.store.leases import held
from streambayes.store.state import State
from streambayes.store.store import NoRoom, Paused, Store

_PAGE_BYTES = 1 << 20
"""About as much work for Redis as a learner's largest commit."""

Entries = Mapping[str, Entry]


class Import:
    """Raises `Misconfigured` on creation if the settings would make another model under the file's own name."""

    def __init__(
        self,
        file: ModelReader,
        name: str,
        overrides: ModelOverrides,
        refuse: Callable[[str, BadRecord], object],
    ) -> None:
        """`refuse` hears of each sample that the new settings cannot count."""
        self._file = file
        self._refuse = refuse
        overrides.new()  # refuses a bad setting
        stored = file.header.settings
        self.settings = Settings(
            structs.replace(stored.counting, **overrides.counting),
            structs.replace(stored.scoring, **overrides.scoring),
        )
        self.relearns = self.settings.counting.named != stored.counting.named
        if self.relearns and name == file.header.name:
            raise Misconfigured(
                f"with other counting settings this is no longer model {name!r}: give it a new name with --model"
            )
        self._total = sum({k: n for page in file.counters() for k, n in page.spellings.items()}.values())
        self._refused: set[str] = set()
        self.samples = 0
        """Those counted so far."""
        self._classes: set[str] = set()
        self._mass = 0

    def newer_in(self, store: Store) -> int:
        """How many of that model's samples the file lacks, or holds in another version."""
        digests = {id_: e.body.digest for page in self._file.entries() for id_, e in page.items() if e.body}
        live = (item for page in store.scan_entries() for item in page.items())
        return len({id_ for id_, entry in live if entry.body and digests.get(id_) != entry.body.digest})

    def rehearse(self, progress: Progress) -> None:
        """Count the samples, and store nothing."""
        for page in self._pages(progress):
            self._note(self._change(page))

    def run(self, store: Store, progress: Progress, **positions: Any) -> State:
        """Replace whatever has the model's name. `positions` are its cursors, topic ids and the like."""
        header = self._file.header
        store.check_policy()
        with replicated(store), held(store, TRANSFER) as renew:
            store.drop(settings=self.settings, **positions)
            marker = store.state()
            try:
                if marker is None:
                    raise Conflict("generation")
                for page in self._pages(progress):
                    renew()
                    self._commit(store, marker, page)
                store.commit(
                    marker,
                    dropped=False,
                    imported=True,
                    aliases=header.aliases,
                    refinement=None if self.relearns else header.refinement,
                    window=header.window,
                    horizon=header.horizon,
                    marker_horizon=header.marker_horizon,
                )
            except (Conflict, Outage) as error:
                why = error if isinstance(error, Outage) else "something else has replaced the model"
                raise Outage(
                    f"the import is unfinished, so workers idle until it is run again: {why}"
                ) from None
        return store.live_state()

    def _pages(self, progress: Progress) -> Iterator[Entries]:
        """Each id once, in pages small enough not to hold up Redis for its other users."""
        seen: set[str] = set()
        page: dict[str, Entry] = {}
        size = 0
        for entries in self._file.entries():
            for id_ in entries.keys() - seen:
                entry = page[id_] = entries[id_]
                size += len(id_) + len(entry.body.packed if entry.body else b"")
                if size >= _PAGE_BYTES:
                    yield page
                    page, size = {}, 0
                    progress(self.samples, self._total)
            seen.update(entries)
        yield page

    def _commit(self, store: Store, marker: State, page: Entries) -> None:
        change = self._change(page)
        try:
            store.commit(marker, change)
        except Paused:  # by a command that was at work on the former model
            while store.is_paused():
                time.sleep(0.2)
            self._commit(store, marker, page)
        except NoRoom:
            if len(page) < 2:
                raise
            items = iter(page.items())
            for half in dict(islice(items, len(page) // 2)), dict(items):
                self._commit(store, marker, half)
        else:
            self._note(change)

    def _change(self, page: Entries) -> Change:
        """Samples keep their times and flags, and markers come along, so that older copies stay stale."""
        counting = self.settings.counting
        operations = []
        for id_, entry in page.items():
            if entry.body:
                sample = entry.body.sample()
                try:
                    algorithm_for(counting).check(sample.features or {}, counting)
                    operations.append(Learn(id_, entry.time, sample))
                except BadRecord as bad:
                    self._leave_out(id_, bad)
        summary = ModelSummary(self._classes, self._mass, max_classes=sys.maxsize)
        change, outcomes = PreparedBatch(operations, counting).settle({}, summary)
        for operation, outcome in zip(operations, outcomes, strict=True):
            if isinstance(outcome, BadRecord):
                self._leave_out(operation.id, outcome)
        return replace(
            change, entries={id_: e for id_, e in page.items() if id_ in change.entries or not e.body}
        )

    def _leave_out(self, id_: str, bad: BadRecord) -> None:
        if id_ not in self._refused:
            self._refused.add(id_)
            self._refuse(f"sample {id_!r}", bad)

    def _note(self, change: Change) -> None:
        self.samples += len(change.samples)
        self._classes.update(change.increments.classes)
        self._mass += change.increments.mass
