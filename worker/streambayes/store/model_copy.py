"""A copy of a model in Redis: loaded by a scan, and then kept current from the feed."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import reduce
from operator import or_

from streambayes.errors import Outage
from streambayes.model.count_table import CounterBatch
from streambayes.model.model import Model
from streambayes.model.refinement import Refinement
from streambayes.model.settings import ModelOverrides
from streambayes.store.feed import BrokenFeed, FeedEntry, joined
from streambayes.store.state import State
from streambayes.store.store import Store

_ATTEMPTS = 3


class ModelCopy:
    """After `load`, and after each `apply`, the model is exactly the stored one as of `state.token`."""

    def __init__(self, store: Store, fields: dict[bytes, bytes], overrides: ModelOverrides) -> None:
        self._store = store
        self._fields = dict(fields)
        self.state = State.read(fields)
        self.model = Model(self.state.settings_for(overrides))
        self._fetched: tuple[str, Refinement | None] = "", None
        self._fetch_refinement(self.state)
        self.apply([])

    def load(self, go_on: Callable[[], object] = lambda: None) -> None:
        """Raises `BrokenFeed` or `Outage` if the load must start over. Calls `go_on` between pages.

        Pages are of different ages, but whatever changed meanwhile is in the feed. Reading it between pages
        keeps a busy feed from being trimmed past us.
        """
        heads: list[State | None] = []
        for page in self._store.scan_counters(heads.append):
            self.model.update(page)
            self._reach(heads.pop())
            go_on()
        if self.model.algorithm.reads_samples:
            for entries in self._store.scan_entries(heads.append):
                samples = {id_: entry.body.sample() for id_, entry in entries.items() if entry.body}
                self.model.update(CounterBatch(), samples=samples)
                self._reach(heads.pop())
                go_on()
        if not self._is_whole():
            raise self._store.damaged("its counters do not add up to what was committed")

    def _is_whole(self) -> bool:
        model, state = self.model, self.state
        if model.algorithm.reads_samples and len(model.samples) != state.samples:
            return False
        return (model.counts.mass, sum(model.counts.spellings.values())) == (state.mass, state.samples)

    def catch_up(self) -> None:
        """Apply the feed at least as far as its head is now."""
        self._reach(self._store.state())

    def _reach(self, head: State | None) -> None:
        """A page may hold commits that Redis has lost since. Then the feed never leads to the head it was read at."""
        if head is None:
            raise BrokenFeed("the model is gone")
        passed = [self.state.token]
        while head.token not in passed:
            entries = self.next_entries(head)
            self.apply(entries)
            passed = [entry.token for entry in entries]

    def next_entries(self, head: State | None, wait: float = 0) -> list[FeedEntry]:
        """The entries that follow on. `head` must have been read before the call. Raises `BrokenFeed`."""
        if head is None or (head.generation, head.settings) != (self.state.generation, self.state.settings):
            raise BrokenFeed("the model is gone or was replaced")
        entries = self._store.feed(self.state.position, wait if head.token == self.state.token else 0)
        if not entries and head.token != self.state.token:
            raise BrokenFeed("Redis no longer has the last commit")
        token = self.state.token
        for entry in entries:
            if entry.parent != token:
                raise BrokenFeed("the feed was trimmed or rolled back")
            if b"settings" in entry.state:  # since `head` was read
                raise BrokenFeed("the model's settings have changed")
            token = entry.token
        if any(b"refinement" in entry.state for entry in entries):
            self._fetch_refinement(_state_of(reduce(or_, (entry.state for entry in entries), self._fields)))
        return entries

    def _fetch_refinement(self, state: State) -> None:
        """Ahead of `apply`, which must not wait for Redis. If it is gone already, the one in hand stays."""
        if state.refinement is None:
            self._fetched = "", None
        elif refinement := self._store.refinement(state.refinement.id):
            self._fetched = state.refinement.id, refinement

    def apply(self, entries: Sequence[FeedEntry]) -> None:
        for entry in entries:
            self._fields |= entry.state
        self.state = state = _state_of(self._fields)
        totals, samples = joined(entries)
        aliases = None if self.state.aliases == self.model.aliases else self.state.aliases
        self.model.update(totals, aliases=aliases, samples=samples)
        held, refinement = self._fetched
        if refinement is not self.model.refinement:
            self.model.refine(refinement)
        if refinement is None:
            self.model.scale = state.scale or self.model.algorithm.initial_scale
        # One version gives one answer, also where the refinement is not the one that the state names.
        named = state.refinement.id if state.refinement else ""
        self.model.token = state.token if held == named else f"{state.token}.{held}"


def _state_of(fields: dict[bytes, bytes]) -> State:
    try:
        return State.read(fields)
    except ValueError:
        raise BrokenFeed("an entry's state cannot be read") from None


def load_copy(
    store: Store, overrides: ModelOverrides, go_on: Callable[[], object] = lambda: None
) -> ModelCopy:
    """The model as it stands, even halfway through being filled. Raises `Misconfigured` if there is none."""
    for _ in range(_ATTEMPTS):
        store.live_state()
        with suppress(BrokenFeed):
            if fields := store.state_fields():
                copy = ModelCopy(store, fields, overrides)
                copy.load(go_on)
                return copy
    raise Outage(f"model {store.name!r} changes faster than it can be read; try again, or raise --feed-bytes")
