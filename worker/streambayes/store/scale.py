"""Fitting the scale of a model in Redis, on the same samples as a model in a file would."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from itertools import batched

from streambayes.algorithms.weighted import calibration
from streambayes.model.model import Model
from streambayes.store.store import Store

_IDS_AT_ONCE = 10_000


def fitted_scale(
    store: Store, borrow: Callable[[], AbstractContextManager[Model | None]], go_on: Callable[[], object]
) -> float | None:
    """None if the model has no scale to fit. `borrow` lends a copy of it, for a few milliseconds at a time.

    Calls `go_on` between pages.
    """
    with borrow() as model:
        if model is None or not calibration.calibrates(model):
            return None
    ids: list[str] = []
    for page in _sample_ids(store):
        ids = calibration.chosen({*ids, *page})
        go_on()
    slices = []
    for entries in map(store.entries, batched(ids, calibration.SLICE)):
        samples = [entry.body.sample() for entry in entries.values() if entry.body]
        with borrow() as model:
            if model is None or not calibration.calibrates(model):
                return None
            slices.append(calibration.held_out(model, samples))
        go_on()
    return calibration.fit(slices)


def _sample_ids(store: Store) -> Iterator[list[str]]:
    cursor = None
    while cursor != 0:
        with store.redis() as client:
            cursor, page = client.zscan(store.keys.times, cursor or 0, count=_IDS_AT_ONCE)
        yield [id_.decode() for id_, _ in page]
