"""The model that a worker answers from. It follows Redis, and stays as it is while Redis has no whole model."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from streambayes.loop import Loop, Timer
from streambayes.model.model import Model
from streambayes.model.settings import ModelOverrides
from streambayes.roles.monitoring.metrics import Metrics
from streambayes.store.feed import BrokenFeed
from streambayes.store.mirror import Mirror
from streambayes.store.state import State
from streambayes.store.store import Store

log = logging.getLogger(__name__)

_REST = 0.05
"""Each update outdates the derived weights, so commits are gathered for this long."""


class MirrorLoop(Loop):
    name = "mirror"

    def __init__(self, store: Store, given: ModelOverrides, metrics: Metrics, stop: threading.Event) -> None:
        super().__init__(stop, store.running.check_interval)
        self._store = store
        self._given = given
        self._metrics = metrics
        self._lock = threading.Lock()
        self._mirror: Mirror | None = None
        self._following = False
        self._measure = Timer(1)
        self.waiting_for: str | None = "the model to load"
        """Why there is nothing to answer from."""

    @property
    def loaded(self) -> bool:
        return self._mirror is not None

    @property
    def state(self) -> State | None:
        """That of the model that is answering, which Redis may have left behind."""
        return mirror.state if (mirror := self._mirror) else None

    @contextmanager
    def model(self) -> Iterator[Model | None]:
        """The model, which does not change inside the block. None while it cannot answer."""
        with self._lock:
            yield self._mirror.model if self._mirror and self._mirror.model.can_answer else None

    def step(self) -> None:
        fields = self._store.state_fields()
        head = self._store.parse(fields)
        try:
            if head and head.dropped:
                self._hold(None, "a model, since this one was dropped")
            elif self._mirror and self._following and not self._would_answer_early(head):
                self._follow(self._mirror, head)
            elif head is None:
                self._hold(self._mirror, "a learner to create the model")
            elif not head.can_replace(self.state):
                head.settings_for(self._given)
                self._following = False
                self._hold(self._mirror, "the learners to catch up with the samples")
            else:
                self._load(fields)
        except BrokenFeed as broken:
            log.warning("the mirror must load again", extra={"reason": str(broken)})
            self._following = False
        self.stop.wait(_REST)

    def _would_answer_early(self, head: State | None) -> bool:
        """An empty model that turns out to have a backlog must not start answering halfway through it."""
        return bool(head and not head.caught_up and self.waiting_for)

    def _load(self, fields: dict[bytes, bytes]) -> None:
        mirror = Mirror(self._store, fields, self._given)
        mirror.load(self.beat)
        if mirror.model.can_answer:
            mirror.model.scorer()
        self._hold(mirror)
        self._following = True
        self._metrics.mirror_loads.inc()
        self._metrics.model_size(mirror.model)
        log.info("loaded the model", extra={"version": mirror.model.version, "samples": mirror.state.samples})

    def _follow(self, mirror: Mirror, head: State | None) -> None:
        asked = time.time()
        entries = mirror.next_entries(head, wait=0.5)
        if entries:
            with self._lock:
                mirror.apply(entries)
            self._hold(mirror)
        if head and mirror.state.position >= head.position:
            self._metrics.mirror_current(asked)
        if self._measure.due():
            self._metrics.model_size(mirror.model)

    def _hold(self, mirror: Mirror | None, lacking: str | None = None) -> None:
        with self._lock:
            self._mirror = mirror
        if mirror is None:
            self._following, self.waiting_for = False, lacking
        elif mirror.model.can_answer:
            self.waiting_for = None
        else:
            self.waiting_for = (
                f"samples of two classes; the model has {len(mirror.model.counts.class_index.classes)}"
            )
