"""Taking turns among processes."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from streambayes.errors import Outage
from streambayes.store.state import new_token
from streambayes.store.store import Store

_SECONDS = 10


@contextmanager
def held(store: Store, name: str) -> Iterator[Callable[[], None]]:
    """Wait for a lease and hold it. Gives a function to call every few seconds, without which it runs out."""
    holder = new_token()

    def renew() -> None:
        while not store.lease(name, holder, _SECONDS):
            time.sleep(0.2)

    renew()
    try:
        yield renew
    finally:
        with suppress(Outage):
            store.lease(name, holder, 0)
