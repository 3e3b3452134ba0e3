"""Fitting the scale of a model in Redis, on the same samples as a model in a file would."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from itertools import batched, chain

from msgspec.structs import replace

from streambayes.algorithms.weighted.fitting import fit
from streambayes.algorithms.weighted.selection import chosen
from streambayes.algorithms.weighted.training_set import candidate
from streambayes.model.classes import merged
from streambayes.model.model import Model
from streambayes.model.samples import Entry
from streambayes.store.store import Store

_IDS_AT_ONCE = 10_000
_ENTRIES_AT_ONCE = 500


def fitted_scale(
    store: Store, borrow: Callable[[], AbstractContextManager[Model | None]], go_on: Callable[[], object]
) -> float | None:
    """None if the model has no scale to fit. `borrow` lends a copy of it, for a few milliseconds at a time.

    Calls `go_on` between pages.
    """
    with borrow() as model:
        if model is None or model.settings.counting.name != "weighted":
            return None
        settings, aliases = model.settings, dict(model.aliases)

    def entries(ids: Iterable[str]) -> Iterator[tuple[str, Entry]]:
        for page in map(store.entries, batched(ids, _ENTRIES_AT_ONCE)):
            yield from ((id_, entry) for id_, entry in page.items() if entry.body)
            go_on()

    targets = merged(aliases)
    ids = chosen(candidate(*each, targets) for each in entries(chain.from_iterable(_sample_ids(store))))
    unrefined = replace(settings, scoring=replace(settings.scoring, refine=False))
    refinement = fit(dict(entries(ids)), unrefined, aliases, go_on)
    return refinement.scale if refinement else None


def _sample_ids(store: Store) -> Iterator[list[str]]:
    cursor = None
    while cursor != 0:
        with store.redis() as client:
            cursor, page = client.zscan(store.keys.times, cursor or 0, count=_IDS_AT_ONCE)
        yield [id_.decode() for id_, _ in page]
