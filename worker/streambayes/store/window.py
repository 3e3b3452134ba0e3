"""Keeping a model to its window. It all goes straight to Redis, and works when Redis is full."""

import time
from contextlib import suppress

from msgspec.structs import replace

from streambayes.errors import Conflict
from streambayes.learning.change import BatchCounts
from streambayes.learning.rules import ModelSummary
from streambayes.learning.window import Oldest
from streambayes.model.metadata import FormerWindow, Horizons, Place, Window, later
from streambayes.offsets import Move
from streambayes.progress import Progress
from streambayes.records.times import now_ms
from streambayes.store.durability import replicated
from streambayes.store.migration import migrate
from streambayes.store.state import State
from streambayes.store.store import Paused, Store

_FIRST_PAGE, _LARGEST_PAGE = 100, 10_000
_FORMER_WINDOWS = 20
"""As many as fit into the metadata of a Kafka offset."""


def windowed_summary(store: Store, state: State, statements: int) -> ModelSummary:
    """What a batch of so many statements needs in order to apply the window. Nothing may be outside it yet."""

    def oldest(key: str, total: int, limit: int | None) -> Oldest:
        return Oldest(total, store.places(key, 0, statements) if limit and total + statements > limit else ())

    window = state.window_in_force
    return replace(
        store.summary(state),
        window=window,
        samples=oldest(store.keys.times, state.samples, window.samples),
        markers=oldest(store.keys.markers, _count(store, store.keys.markers), window.markers),
    )


class Trimmer:
    """Removes what is outside the window, oldest first. Several may work on one model at once."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._page = _FIRST_PAGE

    def outside(self, window: Window) -> int:
        """How many of the stored samples this window would let go now."""
        times, horizon = self._store.keys.times, window.horizon(now_ms())
        too_many = _count(self._store, times) - window.samples if window.samples else 0
        return max(too_many, _count(self._store, times, f"({horizon[0]}") if horizon else 0)

    def change(self, window: Window, progress: Progress) -> int:
        """As `apply`, for a command: it outlasts a failover, and needs no learner."""
        with replicated(self._store):
            migrate(self._store)
            total = self.apply(window, progress)
            self._store.trim_feed(self._store.live_state().erased)
        return total

    def make_room(self) -> None:
        """Redis is full, so a backlog cannot wait for its window. Former windows are given up only for a gain."""
        state = self._store.state()
        if state and state.window and (not state.ending_window or self.outside(state.window)):
            self.apply(state.window)

    def apply(self, window: Window, progress: Progress = lambda done, total: None) -> int:
        """Set the window, and apply it whatever waits in Kafka. Gives how many samples were outside."""
        total = self.outside(window)
        while not self._set(window):
            pass
        epoch = None
        while True:
            state = self._store.live_state()
            if epoch is None and not state.ending_window:
                epoch = state.epoch
            try:
                # Under traffic there would always be another short page, and those are the learners' to remove.
                if epoch not in (None, state.epoch) or not self.step(state, now_ms(), ending=True)[1]:
                    return total
            except Conflict:
                pass
            except Paused:
                time.sleep(0.2)
            progress(max(total - self.outside(window), 0), total)

    def step(self, state: State, now: int | None, *, ending: bool) -> tuple[bool, bool]:
        """Commit one page. Says whether there was one, and whether another is likely.

        With `ending`, the model has learned all that came under the former window, if one is still in force.
        """
        former = state.ending_window if ending else None
        window, keys = state.window_in_force, self._store.keys
        horizon = window.horizon(former.time if former else now, state.horizon)
        samples = self._outside(keys.times, window.samples, horizon)
        markers = self._outside(keys.markers, window.markers, state.marker_horizon)
        if samples or markers:
            return True, self._remove(state, samples, markers) or bool(former)
        if former:  # the horizon starts anew, so that a wider window can take older samples again
            ended = state.windows_ended + 1
            following = [*(each.window for each in state.former_windows), state.window][ended]
            self._store.commit(state, windows_ended=ended, horizon=following.horizon(former.time))
        return bool(former), bool(former)

    def _set(self, window: Window) -> bool:
        """False if the cursors moved meanwhile."""
        state = self._store.live_state()
        if window == state.window and not state.ending_window:
            return True
        offsets = {str(partition): cursor for partition, cursor in state.cursors.items()}
        former = [
            *state.former_windows[: state.windows_ended],
            FormerWindow(state.window_in_force, now_ms(), offsets),
        ]
        former = former[-_FORMER_WINDOWS:]
        unmoved = {partition: Move(cursor, cursor) for partition, cursor in state.cursors.items()}
        with suppress(Conflict):
            self._store.commit(
                state, None, unmoved, window=window, former_windows=former, windows_ended=len(former) - 1
            )
            return True
        return False

    def _outside(self, key: str, limit: int | None, horizon: Place | None) -> list[Place]:
        too_many = _count(self._store, key) - limit if limit else 0
        most = min(max(too_many, _count(self._store, key, str(horizon[0])) if horizon else 0), self._page)
        if most < 1 or (
            too_many < 1 and later(horizon, min(self._store.places(key, 0, 0), default=None)) != horizon
        ):
            return []
        places = self._store.places(key, 0, most - 1)
        return [place for at, place in enumerate(places) if at < too_many or (horizon and place <= horizon)]

    def _remove(self, state: State, samples: list[Place], markers: list[Place]) -> bool:
        """True if the page was full."""
        places = samples + markers
        ids = [id_ for _, id_ in places]
        stored = self._store.entries(ids)
        if [(entry.time, id_) for id_, entry in stored.items()] != places:
            raise Conflict("sample")
        change = BatchCounts(state.settings.counting).change(stored, dict.fromkeys(ids), {})
        change.horizons = Horizons(
            later(state.horizon, max(samples, default=None)),
            later(state.marker_horizon, max(markers, default=None)),
        )
        self._store.commit(state, change)
        full = len(places) >= self._page
        fitting = len(places) * self._store.running.commit_counters // max(len(change.increments), 1)
        if full or fitting < len(places):
            self._page = max(min(fitting, 4 * self._page, _LARGEST_PAGE), 1)
        return full


def _count(store: Store, key: str, up_to: str = "+inf") -> int:
    with store.redis() as client:
        return int(client.zcount(key, "-inf", up_to))
