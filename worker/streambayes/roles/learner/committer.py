"""Sending one commit at a time in the background, while the learner prepares the next batch."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress

from streambayes.loop import Loop
from streambayes.roles.monitoring.metrics import Metrics
from streambayes.store.commit import Commit
from streambayes.store.store import Paused, Store


class Committer:
    def __init__(self, store: Store, metrics: Metrics, loop: Loop) -> None:
        self._store, self._metrics, self._loop = store, metrics, loop
        self._thread = ThreadPoolExecutor(1, "commit")
        self._in_flight: Future[None] | None = None

    def start(self, commit: Commit, then: Callable[[], None]) -> None:
        """Call `finish` first. `then` runs in the background, once Redis holds the commit."""
        self._in_flight = self._thread.submit(self._send, commit, then)

    def finish(self) -> None:
        """Wait for the commit in flight, and raise what it raised."""
        in_flight, self._in_flight = self._in_flight, None
        if in_flight:
            while not wait([in_flight], timeout=1).done:
                self._loop.last_beat = time.monotonic()
                self._loop.idle()
            in_flight.result()

    def _send(self, commit: Commit, then: Callable[[], None]) -> None:
        """`verify` or `export` may hold commits back. That is no outage, and the same commit will do later."""
        while True:
            with suppress(Paused), self._metrics.commit_seconds.time():
                self._store.send(commit)
                break
            while self._store.is_paused():
                if self._loop.stop.wait(0.1):
                    raise Paused("stopped while commits were paused")
        then()
