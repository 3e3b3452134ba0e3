"""The thread that keeps a worker's mirror current."""

import logging
import threading
import time

from streambayes.loop import Loop, Timer
from streambayes.model.settings import ModelOverrides
from streambayes.roles.monitoring.metrics import Metrics
from streambayes.store.mirror import Mirror
from streambayes.store.store import Store

log = logging.getLogger(__name__)

_REST = 0.05
"""Each update outdates the derived weights, so commits are gathered for this long."""


class MirrorLoop(Loop):
    name = "mirror"

    def __init__(
        self, store: Store, overrides: ModelOverrides, metrics: Metrics, stop: threading.Event
    ) -> None:
        super().__init__(stop, store.running.check_interval)
        self.mirror = Mirror(store, overrides, self.beat)
        self._metrics = metrics
        self._measure = Timer(1)

    def step(self) -> None:
        asked, outcome = time.time(), self.mirror.step(wait=0.5)
        if copy := self.mirror.copy:
            if outcome == "current":
                self._metrics.mirror_current(asked)
            if outcome == "loaded":
                self._metrics.mirror_loads.inc()
                log.info(
                    "loaded the model", extra={"version": copy.model.version, "samples": copy.state.samples}
                )
            if outcome == "loaded" or self._measure.due():
                self._metrics.model_size(copy.model)
                published = copy.state.refinement
                self._metrics.refinement(copy.model.refinement, published.time if published else None)
        self.stop.wait(_REST)
