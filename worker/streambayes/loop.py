"""What the worker's threads share: step until told to stop, and sit out trouble."""

import logging
import random
import threading
import time
from abc import ABC, abstractmethod
from math import inf
from typing import ClassVar

from streambayes.errors import Loss, Misconfigured, Outage, Refused

log = logging.getLogger(__name__)

_REMINDER = 30.0


class Stopping(Exception):
    """Raised inside long work when the worker is told to stop."""


class Timer:
    """Due at once, and then every so many seconds."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._next = 0.0

    def due(self) -> bool:
        now = time.monotonic()
        if now < self._next:
            return False
        self._next = now + self._seconds
        return True

    def ring(self) -> None:
        """Be due now."""
        self._next = 0.0


class Loop(ABC):
    """An `Outage` or a `Refused` is always tried again. A `Loss` or any other `Misconfigured` is fatal before the
    first good step; later it is logged and waited out too, so that a worker keeps its mirror, and recovers once an
    operator has acted.
    """

    name: ClassVar[str]

    def __init__(self, stop: threading.Event, interval: float) -> None:
        self.stop = stop
        self.interval = interval
        """The longest wait between tries, and the seconds of good steps that end trouble. One step proves
        nothing: its commit or its results may yet be refused.
        """
        self.trouble: str | None = "starting"
        """Why steps have lately failed."""
        self.last_beat = time.monotonic()

    @abstractmethod
    def step(self) -> None:
        """Do a little work. Blocks briefly if there is none."""

    def abandon(self) -> None:  # noqa: B027
        """Drop the work in hand after a failed step. Must not raise."""

    def idle(self) -> None:  # noqa: B027
        """Called often while waiting to try again. Must not raise."""

    def can_go_on(self) -> bool:
        """Whether the trouble is known to be over, which cuts the wait short. Must not raise."""
        return False

    def close(self) -> None:  # noqa: B027
        """Finish the work in hand and let go of connections."""

    def in_hand(self) -> dict[str, list[str]]:
        """What it was working on, for the log of a crash."""
        return {}

    def beat(self) -> None:
        """Show that the thread is alive. Long work calls this, and is ended by it."""
        self.last_beat = time.monotonic()
        if self.stop.is_set():
            raise Stopping

    def run(self) -> None:
        started, wait, proven_at, reminder = False, 0.0, 0.0, Timer(_REMINDER)
        try:
            while True:
                self.beat()
                try:
                    self.step()
                except (Outage, Loss, Misconfigured) as error:
                    if not started and not isinstance(error, Outage | Refused):
                        raise
                    self.abandon()
                    is_news = str(error) != self.trouble and not isinstance(error, Outage)
                    if not wait or self.trouble is None or is_news:
                        reminder.ring()
                    self.trouble = str(error)
                    if reminder.due():
                        about = {"part": self.name, "kind": type(error).__name__.lower()}
                        (log.warning if isinstance(error, Outage) else log.error)(self.trouble, extra=about)
                    wait = min(2 * wait or 0.1, self.interval)
                    self._wait(wait * random.uniform(0.7, 1))
                    proven_at = inf
                else:
                    started, proven_at = True, min(proven_at, time.monotonic() + self.interval)
                    if time.monotonic() < proven_at:
                        continue
                    if wait:
                        log.info("working again", extra={"part": self.name})
                    wait, self.trouble = 0.0, None
        except Stopping:
            pass
        finally:
            self.close()

    def _wait(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while time.monotonic() < until and not self.stop.wait(0.05) and not self.can_go_on():
            self.idle()
