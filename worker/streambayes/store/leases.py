"""Taking turns among processes."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from streambayes.errors import Outage
from streambayes.model.metadata import random_id
from streambayes.store.commit import PAUSE
from streambayes.store.state import State
from streambayes.store.store import Store

SECONDS = 10
"""How long a lease lasts unless it is taken again."""


class Lease:
    """One contender for a lease. If its process dies, the lease runs out."""

    def __init__(self, store: Store, name: str) -> None:
        self._redis = store.redis
        self._key = store.keys.lease(name)
        self._holder = random_id()

    def take(self) -> bool:
        """Take or renew it. False if another holds it."""
        return self._hold_for(SECONDS)

    def wait(self) -> None:
        """Block until `take` succeeds."""
        while not self.take():
            time.sleep(0.2)

    def release(self) -> None:
        self._hold_for(0)

    def _hold_for(self, seconds: int) -> bool:
        return bool(self._redis.run("lease", [self._key], self._holder, 1000 * seconds, when_full=True))


@contextmanager
def held(store: Store, name: str) -> Iterator[Callable[[], None]]:
    """Wait for a lease and hold it. Gives a function to call every few seconds, without which it runs out."""
    lease = Lease(store, name)
    lease.wait()
    try:
        yield lease.wait
    finally:
        with suppress(Outage):
            lease.release()


@contextmanager
def paused(store: Store) -> Iterator[tuple[State, Callable[[], None]]]:
    """Hold back commits. Gives the state, and a function to call every few seconds to keep the pause up.

    If this process dies, the pause ends by itself. Raises `Outage` at the end if the model changed all the same.
    """
    store.live_state()
    with held(store, PAUSE) as renew:
        before = store.live_state()
        yield before, renew
        after = store.live_state()
        if (after.generation, after.revision) != (before.generation, before.revision):
            raise Outage("the model changed although commits were paused; try again")
