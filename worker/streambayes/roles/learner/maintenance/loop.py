"""Clears forgotten words from the feed, and fits the refinement or the precisions to the samples."""

import logging
import threading
from contextlib import suppress

from streambayes.algorithms.tabular.precision import collapsed_columns, measures
from streambayes.errors import Conflict, StreambayesError
from streambayes.learning.refinement import fit_refinement, is_refined
from streambayes.loop import Loop, Timer
from streambayes.model.settings import Settings
from streambayes.roles.learner.maintenance.fit_schedule import FitSchedule
from streambayes.roles.learner.maintenance.precision import refit
from streambayes.settings import WorkerSettings
from streambayes.store import leases
from streambayes.store.mirror import Mirror
from streambayes.store.state import State
from streambayes.store.store import Full, Store

log = logging.getLogger(__name__)

_REST = 0.25
_LONGEST_GRACE = 45


class Maintenance(Loop):
    """The learner that holds the lease does all the fitting, so it alone need know what was fitted last."""

    name = "maintenance"

    def __init__(self, running: WorkerSettings, store: Store, mirror: Mirror, stop: threading.Event) -> None:
        super().__init__(stop, running.check_interval)
        self._store = store
        self._mirror = mirror
        self._erasure = Timer(min(15 * self.interval, _LONGEST_GRACE))
        self._erased = 0
        self._lease = leases.Lease(store, "fit")
        self._leading = False
        self._renewal = Timer(leases.SECONDS / 5)
        self._schedule = FitSchedule()
        self._fitted: object = None

    def step(self) -> None:
        self._erase()
        head, copy, due = self._store.state(), self._mirror.copy, self._schedule.due()
        if head is None or head.dropped:
            self._resign()
        elif head.caught_up and copy and self._leads() and due and self._outcome(head) != self._fitted:
            with suppress(Conflict), self._schedule.fitting():
                if is_refined(head.settings):
                    self._refine(head, Settings(head.settings.counting, copy.model.settings.scoring))
                else:
                    self._fit_precisions(head)
        self.stop.wait(_REST)

    def close(self) -> None:
        with suppress(StreambayesError):
            self._resign()
            if (state := self._store.state()) and state.erased:  # this may be the last learner
                self._store.trim_feed(state.erased)

    def _erase(self) -> None:
        """Up to what was erased by the last time, which mirrors have had time to read."""
        if self._erasure.due() and (state := self._store.state()):
            self._store.trim_feed(min(self._erased, state.erased))
            self._erased = state.erased

    def _outcome(self, head: State) -> object:
        """Differs from that of the last fit if the samples have changed since, or its refinement is gone."""
        held = head.refinement and self._store.holds_refinement(head.refinement.id) and head.refinement.id
        return _content(head), held

    def _refine(self, head: State, settings: Settings) -> None:
        """Samples that change meanwhile may be missed, and then bring about another fit."""
        refinement = fit_refinement(self._store.scan_entries, settings, head.aliases, self._go_on)
        self._go_on()
        outcome = _content(head), refinement.id if refinement else None
        if outcome != self._outcome(head):
            try:
                self._store.commit(head, refinement=refinement)
            except Full:  # the former one may hold traces of forgotten samples
                if head.refinement:
                    self._store.commit(head, refinement=None)
                raise
            log.debug("fitted the refinement", extra={"samples": head.samples})
        self._fitted = outcome

    def _fit_precisions(self, head: State) -> None:
        """The counters tell whether one might have to change. Only the samples tell for sure."""
        counting = head.settings.counting
        if counting.derive_precision == "if-coarse" and measures(counting):
            with self._mirror.model() as model:
                narrow = collapsed_columns(model, margin=1) if model else {}  # rounding can add a step
                seen = self._mirror.copy.state.position if self._mirror.copy else 0
            doubtful = head.fitted or narrow.keys() - counting.attribute_precision.keys()
            if doubtful and (after := refit(self._store, head, self._go_on)):
                log.info("refitted", extra={"precisions": after.settings.counting.attribute_precision})
            if seen < head.position:  # the mirror had yet to see it all
                return
        self._fitted = self._outcome(head)

    def _leads(self) -> bool:
        if self._renewal.due():
            self._leading = self._lease.take()
        return self._leading

    def _resign(self) -> None:
        if self._leading:
            self._leading = False
            self._lease.release()

    def _go_on(self) -> None:
        self.beat()
        self._erase()
        if not self._leads():
            raise Conflict("lease")


def _content(state: State) -> object:
    """Differs whenever the counters or the classes may."""
    return state.generation, state.revision, state.mass, state.aliases, state.settings
