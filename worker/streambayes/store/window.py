"""Keeping a model to its window. It all goes straight to Redis, and works when Redis is full."""

import time
from typing import NamedTuple

from streambayes.errors import Conflict
from streambayes.models.bookkeeping import Window, now_ms
from streambayes.models.change import Tally
from streambayes.models.paging import Progress
from streambayes.settings import Running
from streambayes.store.durability import replicated
from streambayes.store.leases import Lease, held
from streambayes.store.state import State
from streambayes.store.store import Paused, Store

_LEASE = "window"
_FIRST_PAGE, _LARGEST_PAGE = 100, 10_000

_Place = tuple[int, str]
"""A time and an id. They sort here as they do in Redis."""


class _Outside(NamedTuple):
    samples: int
    oldest: list[_Place]
    """A page of those samples, and of the markers that have served their purpose."""


class Trimmer:
    """Lets go of what is outside the window, oldest first. Several may work on one model at once."""

    def __init__(self, store: Store, commit_counters: int = Running().commit_counters) -> None:
        self._store = store
        self._commit_counters = commit_counters
        self._lease = Lease(store, _LEASE)
        self._page = _FIRST_PAGE

    def outside(self, window: Window) -> int:
        """How many of the stored samples this window would let go."""
        return self._look(window, None, 0).samples

    def change(self, window: Window, progress: Progress) -> int:
        """Set the window and apply it. Gives the number of samples that were outside. Safe to repeat."""
        with replicated(self._store), held(self._store, _LEASE) as renew:
            state = self._store.live_state()
            total = self.outside(window)
            if window != state.window:
                # The horizon goes, so that a wider window can take older samples again.
                self._store.commit(state, window=window, horizon=None)
            while True:
                try:
                    if not self._trim(self._store.live_state()):
                        return total
                except Conflict:
                    pass
                except Paused:
                    time.sleep(0.2)
                progress(max(total - self.outside(window), 0), total)
                renew()

    def step(self, state: State) -> bool:
        """Let go of one page, unless someone else is at it. True if there may be more to do at once."""
        if state.window == Window() or not self._look(state.window, state.horizon, 1).oldest:
            return False
        if not self._lease.take():
            return False
        try:
            return self._trim(self._store.live_state())
        except Conflict:
            return True
        except Paused:
            return False
        finally:
            self._lease.release()

    def _trim(self, state: State) -> bool:
        """Commit one page. False if it was the last: under traffic, there would always be another."""
        places = self._look(state.window, state.horizon, self._page).oldest
        if not places:
            return False
        ids = [id_ for _, id_ in places]
        stored = self._store.entries(ids)
        if [(entry.time, id_) for id_, entry in stored.items()] != places:
            raise Conflict("sample")
        change = Tally(state.settings.counting).change(stored, dict.fromkeys(ids), {})
        self._store.commit(state, change, horizon=max(*places, state.horizon or places[0]))
        full = len(places) >= self._page
        fitting = len(places) * self._commit_counters // max(len(change.increments), 1)
        if full or fitting < len(places):
            self._page = max(min(fitting, 4 * self._page, _LARGEST_PAGE), 1)
        return full

    def _look(self, window: Window, horizon: _Place | None, most: int) -> _Outside:
        keys = self._store.keys
        since = None if window.milliseconds is None else now_ms() - window.milliseconds
        count, *lists = self._store.redis.run(
            "window",
            [keys.times, keys.markers],
            window.samples or "",
            "" if since is None else since,
            most,
            when_full=True,
        )
        samples, markers = (
            [(int(float(score)), id_.decode()) for id_, score in zip(flat[::2], flat[1::2], strict=True)]
            for flat in lists
        )
        # Behind the horizon everything is stale, which is all that a marker is there to say.
        bounds = [*samples[-1:], *([horizon] if horizon else [])]
        if since is not None and count == len(samples):
            bounds.append((since, ""))
        last = max(bounds, default=None)
        return _Outside(count, samples + [place for place in markers if last and place <= last])
