"""Holding a model still while it is read."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from streambayes.errors import Outage
from streambayes.store.commit import PAUSE
from streambayes.store.leases import held
from streambayes.store.state import State
from streambayes.store.store import Store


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
