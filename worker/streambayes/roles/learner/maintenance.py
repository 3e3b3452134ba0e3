"""What a learner does beside learning: it clears forgotten words from the feed, and fits precisions and scale."""

import logging
import threading
import time
from collections import Counter
from contextlib import suppress

from streambayes.algorithms.tabular.precision import collapsed_columns, measures
from streambayes.errors import Conflict, StreambayesError
from streambayes.loop import Loop, Timer
from streambayes.roles.learner.precision import refit
from streambayes.settings import WorkerSettings
from streambayes.store import leases
from streambayes.store.mirror import Mirror
from streambayes.store.scale import fitted_scale
from streambayes.store.state import State
from streambayes.store.store import Store

log = logging.getLogger(__name__)

_REST = 0.25
_LONGEST_GRACE = 45
_QUIET = 1.0
"""Seconds with no commit, after which a backfill is taken to have ended."""
_REST_PER_WORK = 30
"""While samples keep coming, calibration takes about one part in so many of the time."""
_MUCH = 0.02
"""A model has changed much when this share of its samples has come, gone or moved between classes."""


class Maintenance(Loop):
    name = "caretaker"

    def __init__(self, running: WorkerSettings, store: Store, mirror: Mirror, stop: threading.Event) -> None:
        super().__init__(stop, running.check_interval)
        self._store = store
        self._erasure = Timer(min(15 * self.interval, _LONGEST_GRACE))
        self._erased = 0
        self._calibrator = _Calibrator(store, mirror, self)

    def step(self) -> None:
        state = self._store.state()
        if state is None or state.dropped:
            self._calibrator.resign()
        else:
            if self._erasure.due():  # what was erased by the last time, which mirrors have had time to read
                self._store.trim_feed(min(self._erased, state.erased))
                self._erased = state.erased
            self._calibrator.step(state)
        self.stop.wait(_REST)

    def close(self) -> None:
        with suppress(StreambayesError):
            self._calibrator.resign()
            if (state := self._store.state()) and state.erased:  # this may be the last learner
                self._store.trim_feed(state.erased)


class _Calibrator:
    """The replica that holds the lease does all the fitting, so it alone need know what was fitted last."""

    def __init__(self, store: Store, mirror: Mirror, loop: Loop) -> None:
        self._store = store
        self._mirror = mirror
        self._loop = loop
        self._lease = leases.Lease(store, "calibration")
        self._leading = False
        self._renewal = Timer(leases.SECONDS / 5)
        self._seen: object = None
        self._seen_since = 0.0
        self._fitted: object = None
        self._fitted_sizes: Counter[str] = Counter()
        self._work = self._rested_at = 0.0
        self._examined: object = None
        self._examine_at = 0.0

    def step(self, head: State) -> None:
        content, now = _content(head), time.monotonic()
        if content != self._seen:
            self._seen, self._seen_since = content, now
        if not (head.caught_up and self._mirror.loaded and self._leads()):
            return
        if content != self._examined and now >= self._examine_at:
            with suppress(Conflict):
                if self._refit(head):
                    return
        if (content, head.scale) == self._fitted:
            return
        if now >= self._rested_at or (now - self._seen_since >= _QUIET and self._has_changed_much(head)):
            with suppress(Conflict):
                self._fit(head)

    def resign(self) -> None:
        if self._leading:
            self._leading = False
            self._lease.release()

    def _leads(self) -> bool:
        if self._renewal.due():
            self._leading = self._lease.take()
        return self._leading

    def _refit(self, head: State) -> bool:
        """Whether a precision has changed. The counters tell whether one might; only the samples tell for sure."""
        counting = head.settings.counting
        if (
            counting.derive_precision != "if-coarse"
            or not measures(counting)
            or not self._mirror_reaches(head)
        ):
            return False
        started = time.thread_time()
        with self._mirror.model() as model:
            narrow = collapsed_columns(model, margin=1) if model else {}  # rounding can add a step
        doubtful = head.fitted or narrow.keys() - counting.attribute_precision.keys()
        after = refit(self._store, head, self._go_on) if doubtful else None
        if after:
            log.info("refitted", extra={"precisions": after.settings.counting.attribute_precision})
        self._examined = _content(head)
        self._examine_at = time.monotonic() + max(_REST_PER_WORK * (time.thread_time() - started), _QUIET)
        return bool(after)

    def _fit(self, head: State) -> None:
        if not self._mirror_reaches(head):
            return
        started, sizes = time.thread_time(), self._sizes()
        scale = fitted_scale(self._store, self._mirror.model, self._go_on) or head.scale
        if scale != head.scale:
            self._store.commit(head, scale=scale)
            log.debug("calibrated", extra={"scale": scale})
        self._fitted, self._fitted_sizes = (_content(head), scale), sizes
        # The lesser of two, since a first fit also imports and compiles.
        before, self._work = self._work, time.thread_time() - started
        self._rested_at = time.monotonic() + max(_REST_PER_WORK * min(before, self._work), _QUIET)

    def _go_on(self) -> None:
        self._loop.beat()
        if not self._leads():
            raise Conflict("lease")

    def _mirror_reaches(self, head: State) -> bool:
        """Waits a moment for that."""
        for _ in range(20):
            held = copy.state if (copy := self._mirror.copy) else None
            if held and held.generation == head.generation and held.position >= head.position:
                return True
            self._loop.stop.wait(0.05)
        return False

    def _has_changed_much(self, head: State) -> bool:
        now, then = self._sizes(), self._fitted_sizes
        return head.scale is None or ((now - then) + (then - now)).total() > _MUCH * then.total()

    def _sizes(self) -> Counter[str]:
        with self._mirror.model() as model:
            class_index = model.counts.class_index if model else None
        return Counter(
            dict(zip(class_index.classes, class_index.samples, strict=True)) if class_index else {}
        )


def _content(state: State) -> object:
    """Differs whenever the counters or the classes may."""
    return state.generation, state.revision, state.mass, state.aliases, state.settings
