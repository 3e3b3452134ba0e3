"""A live model for a command or a program: a replica that moves on only when it is asked to."""

import time
from collections.abc import Callable
from contextlib import suppress

from streambayes.errors import Outage
from streambayes.model.settings import ModelOverrides
from streambayes.store.feed import BrokenFeed
from streambayes.store.mirror import Mirror
from streambayes.store.store import Store

_ATTEMPTS = 3
_FILLING = 30.0
"""Seconds to wait for a model that is being filled."""


def load_mirror(store: Store, given: ModelOverrides, go_on: Callable[[], object] = lambda: None) -> Mirror:
    """The model as it stands, even halfway through being filled. Raises `Misconfigured` if there is none."""
    for _ in range(_ATTEMPTS):
        fields = store.state_fields()
        state = store.parse(fields)
        if state is None or state.dropped:
            store.live_state()
            continue
        mirror = Mirror(store, fields, given)
        try:
            mirror.load(go_on)
        except BrokenFeed:
            continue
        return mirror
    raise Outage(f"model {store.name!r} changes faster than it can be read; try again, or raise --feed-bytes")


class OnDemandMirror:
    """Never answers from half a model. Like a worker's mirror, it outlasts an outage and a refill of Redis."""

    def __init__(
        self, store: Store, given: ModelOverrides, max_age: float, go_on: Callable[[], object] = lambda: None
    ) -> None:
        self._store, self._given, self._max_age = store, given, max_age
        deadline = time.monotonic() + _FILLING
        while not store.live_state().caught_up:
            if time.monotonic() > deadline:
                raise Outage(
                    f"model {store.name!r} is still being filled from its topics, and half a model would give "
                    "wrong answers; `streambayes status` shows how much is left"
                )
            go_on()
            time.sleep(0.1)
        self._mirror = load_mirror(store, given, go_on)
        self._asked = time.monotonic()
        self._following = True

    def current(self) -> Mirror:
        """At most `max_age` seconds behind Redis, while Redis has a whole model. Raises if that was dropped."""
        if time.monotonic() - self._asked >= self._max_age:
            with suppress(BrokenFeed, Outage):  # the model in hand is whole, and a later call tries again
                self._move_on()
            self._asked = time.monotonic()
        return self._mirror

    def _move_on(self) -> None:
        if self._following:
            try:
                self._mirror.catch_up()
                return
            except BrokenFeed:
                self._following = False
        head = self._store.state()
        if head and (head.dropped or head.can_replace(self._mirror.state)):
            self._mirror, self._following = load_mirror(self._store, self._given), True
