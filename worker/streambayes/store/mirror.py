"""The model that answers come from. It follows Redis, and stays as it is while Redis has no whole model."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Literal

from streambayes.errors import Outage
from streambayes.model.model import Model
from streambayes.model.settings import ModelOverrides
from streambayes.store.feed import BrokenFeed
from streambayes.store.model_copy import ModelCopy
from streambayes.store.state import State
from streambayes.store.store import Store

log = logging.getLogger(__name__)
log.addHandler(logging.NullHandler())  # a program that has set up no logging hears nothing

_FILLING = 30.0
"""Seconds for which a command or a program waits for a model that is being filled."""


class Mirror:
    """One thread moves it on, and any may use its model."""

    def __init__(
        self, store: Store, overrides: ModelOverrides, go_on: Callable[[], object] = lambda: None
    ) -> None:
        """Calls `go_on` between the pages of a load."""
        self._store, self._overrides, self._go_on = store, overrides, go_on
        self._lock = threading.Lock()
        self._following = False
        self._asked = 0.0
        self.copy: ModelCopy | None = None
        """Whole, though Redis may have left it behind."""
        self._lacking = "the model to load"

    @property
    def loaded(self) -> bool:
        return self.copy is not None

    @property
    def waiting_for(self) -> str | None:
        """Why there is nothing to answer from."""
        if (copy := self.copy) is None:
            return self._lacking
        classes = len(copy.model.counts.class_index.classes)
        return None if copy.model.can_answer else f"samples of two classes; the model has {classes}"

    @contextmanager
    def model(self) -> Iterator[Model | None]:
        """The model, which does not change inside the block. None while it cannot answer."""
        with self._lock:
            yield self.copy.model if self.copy and self.copy.model.can_answer else None

    def step(self, wait: float = 0) -> Literal["loaded", "current", "behind", "waiting"]:
        """Follow the feed, waiting so long for a commit, or load a new copy beside the old one."""
        fields = self._store.state_fields()
        head, copy = self._store.parse(fields), self.copy
        try:
            if head and head.dropped:
                self.copy, self._lacking = None, "a model, since this one was dropped"
            elif copy and self._following and not self._would_answer_early(head):
                if entries := copy.next_entries(head, wait):
                    with self._lock:
                        copy.apply(entries)
                return "current" if head and copy.state.position >= head.position else "behind"
            elif head is None:
                self._lacking = "a learner to create the model"
            elif not head.can_replace(copy.state if copy else None):
                head.settings_for(self._overrides)  # refuses other settings now, and not after the wait
                self._following, self._lacking = False, "the learners to catch up with the samples"
            else:
                copy = ModelCopy(self._store, fields, self._overrides)
                copy.load(self._go_on)
                if copy.model.can_answer:
                    copy.model.scorer()
                self.copy, self._following = copy, True
                return "loaded"
        except BrokenFeed as broken:
            log.warning("the mirror must load again", extra={"reason": str(broken)})
            self._following = False
            return "behind"
        return "waiting"

    def current(self, max_age: float = 0) -> Model:
        """For a command or a program: the model, at most so many seconds behind Redis while that has a whole one.

        Raises if there is no model, or if the first one is still being filled after a while.
        """
        deadline = time.monotonic() + _FILLING
        if self.copy and time.monotonic() - self._asked >= max_age:
            with suppress(Outage):  # the model in hand is whole, and a later call tries again
                while self.step() == "behind" and time.monotonic() < deadline:
                    pass
            self._asked = time.monotonic()
        while not self.copy:
            self._store.live_state()
            if time.monotonic() > deadline:
                raise Outage(
                    f"model {self._store.name!r} is still being filled from its topics, and half a model would give "
                    "wrong answers; `streambayes status` shows how much is left"
                )
            if self.step() == "waiting":
                self._go_on()
                time.sleep(0.1)
            self._asked = time.monotonic()
        return self.copy.model

    def _would_answer_early(self, head: State | None) -> bool:
        """An empty model that turns out to have a backlog must not start answering halfway through it."""
        return bool(head and not head.caught_up and self.waiting_for)
