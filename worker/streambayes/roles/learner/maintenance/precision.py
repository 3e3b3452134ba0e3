"""Giving a live model the precisions that a file of its present samples would get.

They depend on the samples alone, so they go back when a column widens, and a refill ends at the same ones.
"""

from collections.abc import Callable, Iterator
from itertools import chain

from streambayes.algorithms.tabular.precision import with_precisions
from streambayes.learning.change import BatchCounts, Change
from streambayes.model.count_table import CounterBatch
from streambayes.model.model import Model
from streambayes.model.samples import Sample
from streambayes.model.settings import Settings
from streambayes.store.leases import paused
from streambayes.store.state import State
from streambayes.store.store import Store


def refit(store: Store, state: State, go_on: Callable[[], object]) -> State | None:
    """The new state, if a precision had to change. Only then is learning paused. Calls `go_on` between pages."""
    if _fitted(store, state, go_on) == state.settings:
        return None
    with paused(store) as (state, renew):

        def hold() -> None:
            go_on()
            renew()

        if (settings := _fitted(store, state, hold)) == state.settings:
            return None
        fitted = (
            settings.counting.attribute_precision.keys() - state.stated.counting.attribute_precision.keys()
        )
        change = Change(_difference(store, state.settings, settings, hold))
        store.commit(state, change, settings=settings, fitted=sorted(fitted))
    return store.live_state()


def _fitted(store: Store, state: State, go_on: Callable[[], object]) -> Settings:
    return with_precisions(state.stated, chain.from_iterable(_pages(store, go_on)))


def _difference(store: Store, old: Settings, new: Settings, go_on: Callable[[], object]) -> CounterBatch:
    difference = Model(new)
    for samples in _pages(store, go_on):
        rows = range(len(samples))
        for settings, added, removed in (new, rows, ()), (old, (), rows):
            counts = BatchCounts(settings.counting)
            counts.count(samples)
            difference.update(counts.increments(added, removed), add=True)
    return difference.counts.totals()


def _pages(store: Store, go_on: Callable[[], object]) -> Iterator[list[Sample]]:
    """Each sample once."""
    seen: set[str] = set()
    for entries in store.scan_entries():
        yield [entry.body.sample() for id_, entry in entries.items() if entry.body and id_ not in seen]
        seen.update(entries)
        go_on()
